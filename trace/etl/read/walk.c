/* Each buffer belongs to one CPU, whose records are in order, so the walk merges one cursor for each CPU
 * of each file. Records are 8-aligned in their buffer. Byte 3 of each is 0xC0 and byte 2 its header's type
 * (in pairs, for 32 and 64 bits), or byte 3 is 0x90 for a WPP message. A cursor checks a record's size
 * against its buffer and its header once; the fixed fields are then read directly. */
#include "trace/etl/read/walk.h"

#include "base/map.h"
#include "trace/etl/read/expander.h"

enum {
    MARKER_HEADER = 0xC0,
    MARKER_MESSAGE = 0x90,
    MESSAGE_HEADER_SIZE = 8,
    EVENT_HAS_ITEMS = 1,
    EVENT_IS_TEXT = 4
};
enum { MESSAGE_SEQUENCE = 1, MESSAGE_GUID = 2, MESSAGE_COMPONENT = 4, MESSAGE_TIME = 8, MESSAGE_IDS = 0x20 };
enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 2048, MOST_EXPANDED_BYTES = 1 << 30 };

typedef struct {
    uint8_t size, size_at, time_at, pointer_size;
    EtlForm form;
} Layout;

static const Layout layouts[] = {
    [1] = {32, 4, 16, 4, ETL_FORM_KERNEL},   [2] = {32, 4, 16, 8, ETL_FORM_KERNEL},   /* system */
    [3] = {24, 4, 16, 4, ETL_FORM_KERNEL},   [4] = {24, 4, 16, 8, ETL_FORM_KERNEL},   /* compact */
    [16] = {16, 4, 8, 4, ETL_FORM_KERNEL},   [17] = {16, 4, 8, 8, ETL_FORM_KERNEL},   /* perfinfo */
    [10] = {48, 0, 16, 4, ETL_FORM_CLASSIC}, [20] = {48, 0, 16, 8, ETL_FORM_CLASSIC}, /* full */
    [11] = {72, 0, 16, 4, ETL_FORM_CLASSIC}, [21] = {72, 0, 16, 8, ETL_FORM_CLASSIC}, /* instance */
    [18] = {80, 0, 16, 4, ETL_FORM_EVENT},   [19] = {80, 0, 16, 8, ETL_FORM_EVENT},
};
static const Layout message_layout = {MESSAGE_HEADER_SIZE, 0, 0, 8, ETL_FORM_MESSAGE};

typedef struct {
    const uint8_t *records; /* the buffer's content after its header */
    size_t position, prefetched, size;
    const Layout *layout; /* these three describe the record at `position` */
    size_t record_size;
    int64_t time_ns;
    EtlFile *file;
    EtlBuffer *buffer, *next_buffer, *end_buffer;
    bool cut; /* the buffer's end is missing, which is already noted */
    Expanded expanded;
} Cursor;

typedef struct {
    int64_t time_ns;
    Cursor *cursor;
} Waiting;

struct EtlWalk {
    VECTOR(Cursor) cursors;
    Cursor *current;      /* the earliest */
    VECTOR(Waiting) heap; /* the others */
    Expander *expander;
    EtlRecord record;
    bool started, several_files;
    IntMap seen; /* for the current instant: a record's hash to the file that first had it */
    int64_t seen_ns;
    uint64_t bytes_read, bytes_in_all, unreleased, expanded_bytes;
};

#define LOAD(name, type)                                                                                     \
    static inline type name(const uint8_t *at) {                                                             \
        type value;                                                                                          \
        memcpy(&value, at, sizeof value);                                                                    \
        return value;                                                                                        \
    }
LOAD(load_u16, uint16_t)
LOAD(load_u32, uint32_t)
LOAD(load_u64, uint64_t)

static void expand_buffer(EtlWalk *walk, Cursor *cursor) {
    size_t wanted = cursor->size;
    walk->expanded_bytes -= cursor->expanded.capacity;
    cursor->size = 0;
    if (walk->expanded_bytes + wanted <= MOST_EXPANDED_BYTES) {
        expander_take(walk->expander, cursor->file, cursor->buffer, &cursor->expanded);
        cursor->records = cursor->expanded.bytes;
        cursor->size = cursor->expanded.size;
    } else {
        etl_file_add_damage(cursor->file, cursor->buffer->offset, "its buffers need over 1 GB at once");
        cursor->cut = true;
    }
    walk->expanded_bytes += cursor->expanded.capacity;
    if (cursor->size < wanted && !cursor->cut) {
        etl_file_add_damage(cursor->file, cursor->buffer->offset,
                            "a buffer is damaged, or compressed with something other than XPRESS");
        cursor->cut = true;
    }
}

static bool load_buffer(EtlWalk *walk, Cursor *cursor) {
    if (cursor->next_buffer == cursor->end_buffer) {
        return false;
    }
    const EtlBuffer *buffer = cursor->buffer = cursor->next_buffer++;
    const EtlFile *file = cursor->file;
    ByteSpan stored = span_of(file->bytes.data + buffer->offset + ETL_BUFFER_HEADER_SIZE,
                              buffer->stored - ETL_BUFFER_HEADER_SIZE);
    walk->bytes_read += buffer->stored;
    etl_file_pace(file, &walk->unreleased, buffer->stored);
    cursor->position = cursor->prefetched = 0;
    cursor->size = buffer->filled - ETL_BUFFER_HEADER_SIZE;
    cursor->cut = load_u32(file->bytes.data + buffer->offset) != buffer->stored;
    if (buffer->compressed) {
        expand_buffer(walk, cursor);
    } else {
        cursor->records = stored.data;
        cursor->size = MIN(cursor->size, stored.size);
    }
    return true;
}

/* A message has only the fields that its flags name. Without a time it stays where it stands. */
static void read_message(const Cursor *cursor, EtlRecord *record) {
    ByteReader reader = br_at(span_of(cursor->records + cursor->position, cursor->record_size), 4);
    record->id = br_u16(&reader);
    uint16_t flags = br_u16(&reader);
    record->provider = (EtlGuid){0};
    br_skip(&reader, flags & MESSAGE_SEQUENCE ? 4 : 0);
    br_copy(&reader, &record->provider, flags & MESSAGE_COMPONENT ? 4 : flags & MESSAGE_GUID ? 16 : 0);
    uint64_t tick = flags & MESSAGE_TIME ? br_u64(&reader) : 0;
    record->time_ns = tick ? etl_time_ns(cursor->file, tick) : cursor->time_ns;
    record->tid = flags & MESSAGE_IDS ? br_u32(&reader) : ETL_NO_ID;
    record->pid = flags & MESSAGE_IDS ? br_u32(&reader) : ETL_NO_ID;
    record->version = 0;
    record->payload = br_rest(&reader);
}

static inline bool measure_record(Cursor *cursor) {
    const uint8_t *at = cursor->records + cursor->position;
    size_t left = cursor->size - cursor->position;
    if (left < MESSAGE_HEADER_SIZE) {
        return false;
    }
    const Layout *layout = &message_layout;
    if (at[3] == MARKER_HEADER && at[2] < COUNT_OF(layouts) && layouts[at[2]].size) {
        layout = &layouts[at[2]];
    } else if (at[3] != MARKER_MESSAGE) {
        return false;
    }
    cursor->layout = layout;
    cursor->record_size = load_u16(at + layout->size_at);
    if (cursor->record_size < layout->size || cursor->record_size > left) {
        return false;
    }
    if (layout == &message_layout) {
        EtlRecord message;
        read_message(cursor, &message);
        cursor->time_ns = message.time_ns;
    } else {
        cursor->time_ns = etl_time_ns(cursor->file, load_u64(at + layout->time_at));
    }
    /* Each record's size leads to the next, so without this the walk waits for memory at every step. */
    size_t ahead = MIN(cursor->position + PREFETCH_DISTANCE, cursor->size);
    for (; cursor->prefetched < ahead; cursor->prefetched += CACHE_LINE) {
        __builtin_prefetch(cursor->records + cursor->prefetched);
    }
    return true;
}

static void note_bad_record(const Cursor *cursor) {
    bool is_padding = cursor->records[cursor->position] == 0xFF && cursor->records[cursor->size - 1] == 0xFF;
    if (!is_padding && !cursor->cut) {
        uint64_t inside = cursor->buffer->compressed ? 0 : ETL_BUFFER_HEADER_SIZE + cursor->position;
        etl_file_add_damage(cursor->file, cursor->buffer->offset + inside, "a record is damaged");
    }
}

/* Moves to the first good record at or after `position`. */
static inline bool settle(EtlWalk *walk, Cursor *cursor) {
    do {
        if (cursor->position < cursor->size) {
            if (measure_record(cursor)) {
                return true;
            }
            note_bad_record(cursor);
        }
    } while (load_buffer(walk, cursor));
    return false;
}

static inline bool is_earlier(Waiting a, Waiting b) {
    return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.cursor < b.cursor);
}

static void replace_top(EtlWalk *walk, Waiting item) {
    Waiting *heap = walk->heap.items;
    size_t hole = 0;
    for (size_t child = 1; child < walk->heap.count; child = 2 * hole + 1) {
        child += child + 1 < walk->heap.count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], item)) {
            break;
        }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = item;
}

static Cursor *take_top(EtlWalk *walk) {
    if (!walk->heap.count) {
        return NULL;
    }
    Cursor *top = walk->heap.items[0].cursor;
    replace_top(walk, walk->heap.items[--walk->heap.count]);
    return top;
}

static inline void advance(EtlWalk *walk) {
    Cursor *cursor = walk->current;
    cursor->position += ALIGN_UP(cursor->record_size, 8);
    if (!settle(walk, cursor)) {
        walk->current = take_top(walk);
    } else if (walk->heap.count && walk->heap.items[0].time_ns < cursor->time_ns) {
        walk->current = walk->heap.items[0].cursor;
        replace_top(walk, (Waiting){cursor->time_ns, cursor});
    }
}

/* Above the version, bits 8 to 10 count hardware counters and bit 15 announces a PEBS index. */
static inline void read_kernel(const uint8_t *at, EtlRecord *record) {
    record->id = load_u16(at + 6);
    record->version = at[0];
    if (at[1]) {
        ByteReader reader = br_from(record->payload);
        br_skip(&reader, at[1] & 0x80 ? 8 : 0);
        record->counters = br_array(&reader, at[1] & 7u, 8);
        record->payload = br_rest(&reader);
    }
}

static void split_off_items(EtlRecord *record) {
    ByteReader reader = br_from(record->payload);
    for (bool more = true; more;) {
        ByteReader item = br_record(&reader, br_u16(&reader) - 2u);
        br_skip(&item, 2);
        more = br_u16(&item) & 1;
    }
    record->items = span_of(record->payload.data, br_ok(&reader) ? reader.pos : 0);
    record->payload = br_rest(&reader);
}

static inline void read_record(const Cursor *cursor, EtlRecord *record) {
    const uint8_t *at = cursor->records + cursor->position;
    const Layout *layout = cursor->layout;
    record->file = cursor->file;
    record->time_ns = cursor->time_ns;
    record->cpu = cursor->buffer->cpu;
    record->form = layout->form;
    record->pointer_size = layout->pointer_size;
    record->payload = span_of(at + layout->size, cursor->record_size - layout->size);
    record->items = record->counters = (ByteSpan){0};
    bool has_ids = layout->time_at == 16;
    record->tid = has_ids ? load_u32(at + 8) : ETL_NO_ID;
    record->pid = has_ids ? load_u32(at + 12) : ETL_NO_ID;
    if (layout->form == ETL_FORM_KERNEL) {
        read_kernel(at, record);
    } else if (layout->form == ETL_FORM_MESSAGE) {
        read_message(cursor, record);
    } else {
        bool is_event = layout->form == ETL_FORM_EVENT;
        memcpy(&record->provider, at + 24, sizeof record->provider);
        record->id = is_event ? load_u16(at + 40) : at[4];
        record->version = at[is_event ? 42 : 6];
        if (is_event) {
            record->is_text = at[4] & EVENT_IS_TEXT;
            record->opcode = at[45];
            memcpy(&record->activity, at + 64, sizeof record->activity);
        }
        if (is_event && at[4] & EVENT_HAS_ITEMS) {
            split_off_items(record);
        }
    }
}

static bool is_copy(EtlWalk *walk, const EtlRecord *record) {
    if (record->time_ns != walk->seen_ns) {
        walk->seen_ns = record->time_ns;
        int_map_free(&walk->seen);
    }
    uint64_t hash = hash_mix(hash_bytes(record->payload.data, record->payload.size),
                             (uint64_t)record->tid << 32 | record->id);
    uint64_t *owner = int_map_slot(&walk->seen, hash);
    *owner = *owner ? *owner : (uintptr_t)record->file;
    return *owner != (uintptr_t)record->file;
}

const EtlRecord *etl_walk_next(EtlWalk *walk) {
    do {
        if (walk->started && walk->current) {
            advance(walk);
        }
        walk->started = true;
        if (!walk->current) {
            return NULL;
        }
        read_record(walk->current, &walk->record);
    } while (walk->several_files && is_copy(walk, &walk->record));
    return &walk->record;
}

static int by_time(const void *a, const void *b) {
    return is_earlier(*(const Waiting *)b, *(const Waiting *)a) -
           is_earlier(*(const Waiting *)a, *(const Waiting *)b);
}

EtlWalk *etl_walk_start(EtlFile *files, size_t count) {
    EtlWalk *walk = NEW(EtlWalk);
    walk->several_files = count > 1;
    walk->expander = expander_new(files, count);
    for (EtlFile *file = files; file < files + count; file++) {
        for (size_t i = 0; i < file->buffers.count; i++) {
            EtlBuffer *buffer = &file->buffers.items[i];
            if (i == 0 || buffer->cpu != buffer[-1].cpu) {
                vector_push(&walk->cursors,
                            (Cursor){.file = file, .next_buffer = buffer, .time_ns = file->origin_ns});
            }
            vector_last(&walk->cursors)->end_buffer = buffer + 1;
            walk->bytes_in_all += buffer->stored;
        }
    }
    for (size_t i = 0; i < walk->cursors.count; i++) {
        Cursor *cursor = &walk->cursors.items[i];
        if (settle(walk, cursor)) {
            vector_push(&walk->heap, (Waiting){cursor->time_ns, cursor});
        }
    }
    vector_sort(&walk->heap, by_time);
    walk->current = take_top(walk);
    return walk;
}

void etl_walk_mark(EtlWalk *walk) {
    walk->current->buffer->marked = true;
}

double etl_walk_progress(const EtlWalk *walk) {
    return walk->bytes_in_all ? (double)walk->bytes_read / (double)walk->bytes_in_all : 1;
}

void etl_walk_free(EtlWalk *walk) {
    for (size_t i = 0; i < walk->cursors.count; i++) {
        free(walk->cursors.items[i].expanded.bytes);
    }
    expander_free(walk->expander);
    vector_free(&walk->cursors);
    vector_free(&walk->heap);
    int_map_free(&walk->seen);
    free(walk);
}
