/* The layouts are those of SQLite's file format, which is documented and frozen. Pages
 * gather in a batch, and learn their numbers when it is appended to the file, as another connection would
 * append it: between transactions, and with a new change counter, which makes SQLite drop its cache. */
#include "trace/store/page_table.h"

#include "base/memory.h"
#include "base/vector.h"
#include "trace/store/row_record.h"

#include <sqlite3.h>

enum {
    PAGE = DATABASE_PAGE_SIZE,
    BATCH_BYTES = 4 << 20,
    PAGES_PER_WRITE = 16,             /* SQLite's own files take under 128 KB at a time */
    LOCK_PAGE = (1 << 30) / PAGE + 1, /* holds the bytes that SQLite locks, and nothing else */
    CHANGE_COUNTER_AT = 24,
    PAGE_COUNT_AT = 28,
    COUNT_VALID_FOR_AT = 92,

    LEAF = 13,
    LEAF_HEADER = 8,
    INTERIOR = 5,
    INTERIOR_HEADER = 12,
    LINK = 4,
    MOST_CHILDREN = (PAGE - INTERIOR_HEADER) / (2 + LINK + LONGEST_VARINT),
    MOST_IN_LEAF = PAGE - 35,
    LEAST_IN_LEAF = (PAGE - 12) * 32 / 255 - 23,
};

typedef struct {
    uint32_t page; /* its number; until its batch is appended, its index there */
    uint64_t last_row;
} Child;

typedef struct {
    uint8_t bytes[PAGE];
    size_t header_size, cell_count, content; /* cells fill the page from its end down to `content` */
} Page;

struct PageTable {
    RowSink *sink;
    const char *name;
    uint64_t row_count;
    Page page;
    Text batch;
    VECTOR(size_t) page_links, batch_links; /* where an index in the batch stands for a page's number */
    VECTOR(Child) children;
    size_t numbered_children;
};

static void put_big_endian(uint8_t *at, uint64_t value, size_t size) {
    while (size--) {
        at[size] = (uint8_t)value;
        value >>= 8;
    }
}

static uint32_t get_link(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static void page_start(Page *page, uint8_t kind) {
    *page = (Page){{kind}, kind == LEAF ? LEAF_HEADER : INTERIOR_HEADER, 0, PAGE};
}

static bool page_has_room(const Page *page, size_t size) {
    return page->header_size + 2 * (page->cell_count + 1) + size <= page->content;
}

static uint8_t *page_add_cell(Page *page, size_t size) {
    enum { CELL_COUNT_AT = 3, CONTENT_AT = 5 };
    page->content -= size;
    put_big_endian(page->bytes + page->header_size + 2 * page->cell_count++, page->content, 2);
    put_big_endian(page->bytes + CELL_COUNT_AT, page->cell_count, 2);
    put_big_endian(page->bytes + CONTENT_AT, page->content, 2);
    return page->bytes + page->content;
}

/* Takes the file from SQLite, which takes it back at its next statement. NULL after a failure. */
static sqlite3_file *borrow_file(RowSink *sink) {
    sqlite3_file *file = NULL;
    row_sink_commit(sink);
    row_sink_execute(sink,
                     "PRAGMA locking_mode = NORMAL; PRAGMA user_version; PRAGMA locking_mode = EXCLUSIVE");
    bool is_idle = sqlite3_txn_state(sink->database, NULL) == SQLITE_TXN_NONE;
    return row_sink_check(sink, is_idle ? sqlite3_file_control(sink->database, NULL,
                                                               SQLITE_FCNTL_FILE_POINTER, (void *)&file)
                                        : SQLITE_BUSY)
               ? file
               : NULL;
}

static void write_pages(RowSink *sink, sqlite3_file *file, uint32_t first, const void *bytes, size_t count) {
    int status = file->pMethods->xWrite(file, bytes, (int)count * PAGE, (sqlite3_int64)(first - 1) * PAGE);
    row_sink_check(sink, status);
}

static uint32_t page_number(uint32_t pages_before, size_t index) {
    uint32_t number = pages_before + 1 + (uint32_t)index;
    return number + (pages_before < LOCK_PAGE && number >= LOCK_PAGE);
}

static void number_pages(PageTable *table, uint32_t pages_before) {
    for (size_t i = 0; i < table->batch_links.count; i++) {
        uint8_t *link = (uint8_t *)table->batch.data + table->batch_links.items[i];
        put_big_endian(link, page_number(pages_before, get_link(link)), LINK);
    }
    for (; table->numbered_children < table->children.count; table->numbered_children++) {
        Child *child = &table->children.items[table->numbered_children];
        child->page = page_number(pages_before, child->page);
    }
}

/* With a `root`, the last page of the batch goes there. */
static void append_batch(PageTable *table, uint32_t root) {
    RowSink *sink = table->sink;
    size_t count = table->batch.size / PAGE - (root != 0);
    uint8_t first[PAGE];
    sqlite3_file *file = borrow_file(sink);
    if (file && row_sink_check(sink, file->pMethods->xRead(file, first, PAGE, 0))) {
        uint32_t before = get_link(first + PAGE_COUNT_AT);
        number_pages(table, before);
        for (size_t done = 0, run; done < count; done += run) {
            uint32_t number = page_number(before, done);
            run = MIN(MIN(count - done, PAGES_PER_WRITE), (uint32_t)(LOCK_PAGE - number));
            write_pages(sink, file, number, table->batch.data + done * PAGE, run);
        }
        if (root) {
            write_pages(sink, file, root, table->batch.data + count * PAGE, 1);
        }
        uint32_t changes = get_link(first + CHANGE_COUNTER_AT) + 1;
        put_big_endian(first + CHANGE_COUNTER_AT, changes, LINK);
        put_big_endian(first + COUNT_VALID_FOR_AT, changes, LINK);
        put_big_endian(first + PAGE_COUNT_AT, count ? page_number(before, count - 1) : before, LINK);
        write_pages(sink, file, 1, first, 1);
    }
    text_truncate(&table->batch, 0);
    table->batch_links.count = 0;
}

static uint32_t next_in_batch(const PageTable *table) {
    return (uint32_t)(table->batch.size / PAGE);
}

static void end_page(PageTable *table, uint64_t last_row) {
    for (size_t i = 0; i < table->page_links.count; i++) {
        vector_push(&table->batch_links, table->batch.size + table->page_links.items[i]);
    }
    table->page_links.count = 0;
    vector_push(&table->children, (Child){next_in_batch(table), last_row});
    text_bytes(&table->batch, table->page.bytes, PAGE);
}

static void add_overflow_pages(PageTable *table, const uint8_t *bytes, size_t size) {
    for (size_t part; size; bytes += part, size -= part) {
        part = MIN(size, PAGE - LINK);
        uint8_t page[PAGE] = {0};
        memcpy(page + LINK, bytes, part);
        if (part < size) {
            put_big_endian(page, next_in_batch(table) + 1, LINK);
            vector_push(&table->batch_links, table->batch.size);
        }
        text_bytes(&table->batch, page, PAGE);
    }
}

static size_t size_in_leaf(size_t size) {
    if (size <= MOST_IN_LEAF) {
        return size;
    }
    size_t filling_whole_pages = LEAST_IN_LEAF + (size - LEAST_IN_LEAF) % (PAGE - LINK);
    return filling_whole_pages <= MOST_IN_LEAF ? filling_whole_pages : LEAST_IN_LEAF;
}

PageTable *page_table_open(RowSink *sink, const char *name) {
    PageTable *table = NEW(PageTable);
    table->sink = sink;
    table->name = name;
    page_start(&table->page, LEAF);
    return table;
}

void page_table_add(PageTable *table, ByteSpan record) {
    uint8_t head[2 * LONGEST_VARINT];
    size_t head_size = put_varint(head, record.size);
    head_size += put_varint(head + head_size, table->row_count + 1);
    size_t local = size_in_leaf(record.size);
    size_t size = head_size + local + (local < record.size ? LINK : 0);
    if (!page_has_room(&table->page, size)) {
        end_page(table, table->row_count);
        page_start(&table->page, LEAF);
        if (table->batch.size >= BATCH_BYTES) {
            append_batch(table, 0);
        }
    }
    table->row_count++;
    uint8_t *cell = page_add_cell(&table->page, size);
    memcpy(cell, head, head_size);
    memcpy(cell + head_size, record.data, local);
    if (local < record.size) {
        put_big_endian(cell + size - LINK, next_in_batch(table), LINK);
        vector_push(&table->page_links, table->page.content + size - LINK);
        add_overflow_pages(table, record.data + local, record.size - local);
    }
}

/* The children are shared evenly, since no page may be left with only one. */
static void add_level(PageTable *table) {
    Child *lower = table->children.items;
    size_t count = table->children.count;
    size_t pages = (count + MOST_CHILDREN - 1) / MOST_CHILDREN;
    table->children.items = NULL;
    table->children.count = table->children.capacity = table->numbered_children = 0;
    for (size_t i = 0; i < pages; i++) {
        const Child *last = &lower[count * (i + 1) / pages - 1];
        page_start(&table->page, INTERIOR);
        for (const Child *child = &lower[count * i / pages]; child < last; child++) {
            uint8_t cell[LINK + LONGEST_VARINT];
            put_big_endian(cell, child->page, LINK);
            size_t size = LINK + put_varint(cell + LINK, child->last_row);
            memcpy(page_add_cell(&table->page, size), cell, size);
        }
        put_big_endian(table->page.bytes + INTERIOR_HEADER - LINK, last->page, LINK);
        end_page(table, last->last_row);
    }
    free(lower);
}

static uint32_t root_page(const PageTable *table) {
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(table->sink->database, "SELECT rootpage FROM sqlite_schema WHERE name = ?", -1, &query,
                       NULL);
    sqlite3_bind_text(query, 1, table->name, -1, SQLITE_STATIC);
    int status = sqlite3_step(query);
    uint32_t root = (uint32_t)sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    row_sink_check(table->sink, status == SQLITE_ROW ? SQLITE_OK : SQLITE_ERROR);
    return root;
}

void page_table_finish(PageTable *table) {
    if (!table->row_count) {
        return;
    }
    end_page(table, table->row_count);
    while (table->children.count > 1) {
        append_batch(table, 0);
        add_level(table);
    }
    append_batch(table, root_page(table));
}

void page_table_free(PageTable *table) {
    if (table) {
        text_free(&table->batch);
        vector_free(&table->page_links);
        vector_free(&table->batch_links);
        vector_free(&table->children);
        free(table);
    }
}
