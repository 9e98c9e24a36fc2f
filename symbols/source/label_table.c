#include "symbols/source/label_table.h"

#include "base/map.h"
#include "symbols/source/by_address.h"

/* A label that is not public is called from its own object file, and so from nearby. */
enum { CALL_OPCODE = 0xE8, CALL_SIZE = 5, FARTHEST_CALLER = 128 << 10 };

typedef struct {
    const char *name; /* NULL for a boundary */
    uint32_t rva, size;
    LabelKind kind;
} Entry;

struct LabelTable {
    SymbolSource source;
    LabelReader *read; /* NULL once it has */
    const void *input;
    Arena names;
    VECTOR(Entry) code, data; /* the first by address */
    bool is_incomplete;
};

/* What assemblers and their macro packages call the labels within a function. */
static bool is_local(Str name) {
    return str_starts_with(name, STR(".")) || str_starts_with(name, STR("$")) ||
           str_starts_with(name, STR("L$")) || str_starts_with(name, STR("@@"));
}

void label_table_add(LabelTable *table, Str name, uint32_t rva, LabelKind kind) {
    if (!name.size || !rva || is_local(name)) {
        return;
    }
    Entry entry = {.name = arena_str(&table->names, name), .rva = rva, .kind = kind};
    if (kind == LABEL_OF_DATA) {
        vector_push(&table->data, entry);
    } else {
        vector_push(&table->code, entry);
    }
}

void label_table_add_boundary(LabelTable *table, uint32_t rva) {
    vector_push(&table->code, (Entry){.rva = rva});
}

void label_table_set_incomplete(LabelTable *table) {
    table->is_incomplete = true;
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    if (a->rva != b->rva) {
        return COMPARE(a->rva, b->rva);
    }
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : str_compare(str_from(a->name), str_from(b->name));
}

/* Notes the targets of what looks like a call near `rva`, from `*scanned` on. */
static void find_calls_near(const PeImage *image, uint32_t rva, uint64_t *scanned, IntMap *called) {
    enum { PAGE = 4096 };
    uint64_t at = MAX(*scanned, (rva - MIN(rva, FARTHEST_CALLER)) / PAGE * PAGE);
    for (; at < MIN((uint64_t)rva + FARTHEST_CALLER, UINT32_MAX); at += PAGE) {
        ByteSpan code = pe_is_code(image, (uint32_t)at) ? pe_bytes_from(image, (uint32_t)at) : (ByteSpan){0};
        for (uint32_t i = 0; i < PAGE && i + CALL_SIZE <= code.size; i++) {
            if (code.data[i] == CALL_OPCODE) {
                ByteReader distance = br_at(code, i + 1);
                int_map_slot(called, (uint32_t)(at + i + CALL_SIZE + br_u32(&distance)));
            }
        }
    }
    *scanned = at;
}

/* NASM spells a local label FUNCTION.label. */
static bool is_within(const PeImage *image, const Entry *entry, const char *function) {
    PeRuntimeFunction range;
    size_t length = function ? strlen(function) : 0;
    return (length && !strncmp(entry->name, function, length) && entry->name[length] == '.') ||
           (image && pe_runtime_function_at(image, entry->rva, &range) && range.begin != entry->rva);
}

static void classify_plain_labels(LabelTable *table) {
    const PeImage *image = table->source.image;
    IntMap called = {0};
    uint64_t scanned = 0;
    const char *function = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < table->code.count; i++) {
        Entry entry = table->code.items[i];
        if (entry.kind == LABEL_OF_ANY_CODE) {
            if (image) {
                find_calls_near(image, entry.rva, &scanned, &called);
            }
            entry.kind = int_map_find(&called, entry.rva) ? LABEL_OF_FUNCTION : LABEL_OF_FRAGMENT;
            if (entry.kind == LABEL_OF_FRAGMENT && is_within(image, &entry, function)) {
                continue;
            }
        }
        function = entry.name ? entry.name : function;
        table->code.items[kept++] = entry;
    }
    table->code.count = kept;
    int_map_free(&called);
}

static void turn_boundaries_into_sizes(LabelTable *table) {
    Entry *entries = table->code.items;
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < table->code.count; i++) {
        while (next < table->code.count && entries[next].rva <= entries[i].rva) {
            next++;
        }
        if (entries[i].name) {
            bool has_end = next < table->code.count && !table->is_incomplete;
            entries[i].size = has_end ? entries[next].rva - entries[i].rva : 0;
            entries[kept++] = entries[i];
        }
    }
    table->code.count = kept;
}

static LabelTable *table_of(SymbolSource *source) {
    LabelTable *table = (LabelTable *)source;
    if (table->read) {
        table->read(table, source->image, table->input);
        table->read = NULL;
        vector_sort(&table->code, compare_entries);
        classify_plain_labels(table);
        turn_boundaries_into_sizes(table);
    }
    return table;
}

static SymbolLabel label_of(LabelTable *table, size_t index) {
    const Entry *entry = &table->code.items[index];
    return (SymbolLabel){.decorated = entry->name,
                         .rva = entry->rva,
                         .source = &table->source,
                         .size = entry->size,
                         .kind = entry->kind == LABEL_OF_FRAGMENT ? SYMBOL_FRAGMENT
                                 : entry->kind == LABEL_OF_THUNK  ? SYMBOL_THUNK
                                                                  : SYMBOL_FUNCTION};
}

static void find_labels(SymbolSource *source, Str decorated, SymbolLabelList *found) {
    LabelTable *table = table_of(source);
    for (size_t i = 0; i < table->code.count; i++) {
        const Entry *entry = &table->code.items[i];
        if (entry->kind != LABEL_OF_THUNK && str_equal(str_from(entry->name), decorated)) {
            vector_push(found, label_of(table, i));
        }
    }
}

static void list_labels(SymbolSource *source, SymbolLabelList *list) {
    LabelTable *table = table_of(source);
    for (size_t i = 0; i < table->code.count; i++) {
        if (table->code.items[i].kind == LABEL_OF_FUNCTION) {
            vector_push(list, label_of(table, i));
        }
    }
}

static void labels_at(SymbolSource *source, uint32_t rva, SymbolLabelList *found) {
    LabelTable *table = table_of(source);
    for (size_t i = COUNT_UP_TO(&table->code, rva - 1), end = COUNT_UP_TO(&table->code, rva); i < end; i++) {
        vector_push(found, label_of(table, i));
    }
}

static SymbolLabel label_before(SymbolSource *source, uint32_t rva) {
    LabelTable *table = table_of(source);
    size_t count = COUNT_UP_TO(&table->code, rva);
    return count ? label_of(table, COUNT_UP_TO(&table->code, table->code.items[count - 1].rva - 1))
                 : (SymbolLabel){0};
}

static uint32_t label_after(SymbolSource *source, uint32_t rva) {
    const LabelTable *table = table_of(source);
    size_t next = COUNT_UP_TO(&table->code, rva);
    return next < table->code.count ? table->code.items[next].rva : 0;
}

/* A name that two files use for statics of their own stands for neither. */
static bool find_global(SymbolSource *source, TypeTable *types, Str name, SymbolGlobal *found) {
    (void)types;
    const LabelTable *table = table_of(source);
    size_t matches = 0;
    for (size_t i = 0; i < table->data.count; i++) {
        if (str_equal(str_from(table->data.items[i].name), name)) {
            *found = (SymbolGlobal){.name = table->data.items[i].name, .rva = table->data.items[i].rva};
            matches++;
        }
    }
    return matches == 1;
}

static void close_source(SymbolSource *source) {
    LabelTable *table = (LabelTable *)source;
    vector_free(&table->code);
    vector_free(&table->data);
    arena_free(&table->names);
    free(table);
}

SymbolSource *label_table_open(LabelReader *read, const void *input) {
    static const SymbolSourceOperations operations = {.close = close_source,
                                                      .find_labels = find_labels,
                                                      .list_labels = list_labels,
                                                      .labels_at = labels_at,
                                                      .label_before = label_before,
                                                      .label_after = label_after,
                                                      .find_global = find_global};
    LabelTable *table = NEW(LabelTable);
    table->source = (SymbolSource){.operations = &operations, .label_origin = SYMBOL_FROM_PUBLIC};
    table->read = read;
    table->input = input;
    return &table->source;
}
