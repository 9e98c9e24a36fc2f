/* Stacks and what they are made of. Frames and stacks are known by a 64-bit hash and written when first
 * seen, so that memory holds none of their content. */
#include "symbols/unwind/frame_list.h"
#include "trace/store/format.h"
#include "trace/store/interpreted.h"
#include "trace/store/writer_state.h"

enum { SMALLEST_FRAME_CACHE = 1 << 13, LARGEST_FRAME_CACHE = 1 << 19, STACK_CACHE = 1 << 14 };

/* Both caches have their entries in pairs, so that two do not keep evicting each other.
 * A pair fills one line of the processor's cache, and a spare one leaves room to align them. */
enum { PAIR_BYTES = 64, SPARE_PAIR = 2 };

struct CachedFrame {
    uint64_t hash; /* of the address, and of all else but the time that gives it a meaning */
    TimeSpan holds;
    TraceId frame;
};

struct CachedStack {
    uint64_t hash; /* the same, of all its addresses */
    TimeSpan holds;
    TraceId stack;
};

typedef struct {
    TraceId module, function, file;
    uint32_t line;
    int64_t rva;
    bool is_return, is_guessed;
} Frame;

TraceId writer_function(TraceWriter *writer, TraceId module, const char *name) {
    if (!name) {
        return 0;
    }
    text_truncate(&writer->scratch, 0);
    text_bytes(&writer->scratch, &module, sizeof module);
    text_add(&writer->scratch, name);
    StrMapEntry *entry = str_map_slot(&writer->functions, text_str(&writer->scratch));
    if (!entry->value) {
        entry->value = writer->functions.count;
        RowStream *row = &writer->tables[TABLE_FUNCTION];
        row_id(row, entry->value);
        row_id(row, module);
        row_text(row, name);
        row_end(row);
    }
    return (TraceId)entry->value;
}

TraceId writer_file(TraceWriter *writer, const char *path) {
    if (!path) {
        return 0;
    }
    StrMapEntry *entry = str_map_slot(&writer->files, str_from(path));
    if (!entry->value) {
        entry->value = writer->files.count;
        RowStream *row = &writer->tables[TABLE_FILE];
        row_id(row, entry->value);
        row_text(row, path);
        row_end(row);
    }
    return (TraceId)entry->value;
}

static TraceId intern_frame(TraceWriter *writer, const Frame *frame) {
    const uint64_t key[] = {(uint64_t)frame->module << 32 | frame->function,
                            (uint64_t)frame->file << 32 | frame->line, (uint64_t)frame->rva,
                            frame->is_return + 2u * frame->is_guessed};
    uint64_t *id = int_map_slot(&writer->frames, hash_bytes(key, sizeof key));
    if (!*id) {
        *id = writer->frames.count;
        RowStream *row = &writer->tables[TABLE_FRAME];
        row_null(row);
        row_id(row, frame->module);
        row_number(row, frame->rva);
        row_number(row, frame->is_return);
        row_number(row, 0);
        row_id(row, frame->function);
        row_id(row, frame->file);
        row_id(row, frame->line);
        row_number(row, frame->is_guessed);
        row_end(row);
    }
    return (TraceId)*id;
}

/* Each source file is a module, which keeps functions of one name apart. */
void trace_name_interpreted(TraceWriter *writer, uint64_t address, const char *function, const char *file,
                            uint32_t line) {
    Frame frame = {.rva = TRACE_UNKNOWN, .line = line, .is_return = true};
    frame.module = writer_named_module(writer, file, TRACE_INTERPRETED_SYMBOLS);
    frame.function = writer_function(writer, frame.module, function);
    frame.file = writer_file(writer, file);
    *int_map_slot(&writer->interpreted, address) = intern_frame(writer, &frame);
}

static void resolve_frame(TraceWriter *writer, TraceId process_id, int64_t time_ns, uint64_t tagged_address,
                          bool is_return, CachedFrame *cached) {
    const ProcessState *states = writer->process_states.items;
    const ProcessState *process = &states[process_id];
    uint64_t address = frame_address(tagged_address), inside = address - is_return;
    cached->holds = (TimeSpan){TRACE_UNKNOWN, TIME_NEVER};
    Frame frame = {.is_return = is_return, .is_guessed = frame_is_guessed(tagged_address)};
    cached->frame = (TraceId)int_map_get(&writer->interpreted, address);
    if (cached->frame) {
        return;
    }
    if (address == TRACE_OVERHEAD_ADDRESS || address == FRAME_GAP) {
        const char *name = address == FRAME_GAP ? TRACE_GAP_FUNCTION : TRACE_OVERHEAD_FUNCTION;
        cached->frame = intern_frame(
            writer, &(Frame){.function = writer_function(writer, 0, name), .rva = TRACE_UNKNOWN});
        return;
    }
    const CodeRange *range = code_ranges_find(&process->methods, inside, time_ns, &cached->holds);
    if (range) {
        MethodName *method = &writer->methods.items[range->id];
        if (!method->function) {
            method->module = writer_named_module(writer, method->module_name, "jit");
            method->function = writer_function(writer, method->module, method->name);
        }
        frame.module = method->module;
        frame.function = method->function;
    } else {
        range = code_ranges_find(&process->modules, inside, time_ns, &cached->holds);
        range = range ? range : code_ranges_find(&states[0].modules, inside, time_ns, &cached->holds);
        frame.module = range ? range->id : 0;
    }
    frame.rva = (int64_t)(address - (frame.module ? range->base : 0));
    cached->frame = intern_frame(writer, &frame);
}

/* The cache grows with the number of frames, since a miss costs several times as much as a hit. */
static void fit_frame_cache(TraceWriter *writer) {
    size_t size = writer->frame_cache_size;
    if (!size || (writer->frames.count > size * 2 && size < LARGEST_FRAME_CACHE)) {
        free(writer->frame_cache);
        writer->frame_cache_size = size ? MIN(size * 32, LARGEST_FRAME_CACHE) : SMALLEST_FRAME_CACHE;
        writer->frame_cache = NEW_ARRAY(CachedFrame, writer->frame_cache_size + SPARE_PAIR);
        memory_will_fill(writer->frame_cache, writer->frame_cache_size * sizeof(CachedFrame));
    }
}

static bool holds_at(TimeSpan span, int64_t time_ns) {
    return time_ns >= span.from_ns && time_ns < span.until_ns;
}

static void *find_pair(void *cache, size_t entries, uint64_t hash) {
    _Static_assert(2 * sizeof(CachedFrame) == PAIR_BYTES && 2 * sizeof(CachedStack) == PAIR_BYTES,
                   "a pair is a line");
    return (char *)cache + -(uintptr_t)cache % PAIR_BYTES + (hash & (entries / 2 - 1)) * PAIR_BYTES;
}

static CachedFrame *frame_pair(const TraceWriter *writer, uint64_t hash) {
    return find_pair(writer->frame_cache, writer->frame_cache_size, hash);
}

/* All but the time that gives an address a meaning. */
static uint64_t salt_for(const TraceWriter *writer, TraceId process, bool is_return) {
    return hash_mix((uint64_t)writer->code_version << 32 | process, is_return);
}

/* Two chains, which the processor runs side by side. */
static uint64_t hash_addresses(const uint64_t *addresses, size_t count) {
    uint64_t even = count, odd = count % 2 ? hash_mix(0, addresses[count - 1]) : 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        even = hash_mix(even, addresses[i]);
        odd = hash_mix(odd, addresses[i + 1]);
    }
    return hash_mix(even, odd);
}

/* Fills the writer's `frame_ids`, and returns when they hold. */
static TimeSpan find_frames(TraceWriter *writer, TraceId process, int64_t time_ns, const uint64_t *addresses,
                            size_t count, bool leaf_is_return) {
    fit_frame_cache(writer);
    vector_reserve(&writer->frame_ids, count);
    /* The frames lie all over a large cache, and memory can fetch many at once. */
    const uint64_t leaf_salt = salt_for(writer, process, leaf_is_return),
                   salt = salt_for(writer, process, true);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(frame_pair(writer, hash_mix(addresses[i], i ? salt : leaf_salt)));
    }
    TimeSpan holds = {TRACE_UNKNOWN, TIME_NEVER};
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hash_mix(addresses[i], i ? salt : leaf_salt);
        CachedFrame *pair = frame_pair(writer, hash), *frame = pair + (pair->hash != hash);
        if (frame->hash != hash || !holds_at(frame->holds, time_ns)) {
            pair[1] = pair[0];
            frame = pair;
            frame->hash = hash;
            resolve_frame(writer, process, time_ns, addresses[i], i > 0 || leaf_is_return, frame);
        }
        writer->frame_ids.items[i] = frame->frame;
        holds =
            (TimeSpan){MAX(holds.from_ns, frame->holds.from_ns), MIN(holds.until_ns, frame->holds.until_ns)};
    }
    return holds;
}

void trace_filter_stacks(TraceWriter *writer, TraceStackFilter *filter, void *context) {
    writer->filter = filter;
    writer->filter_context = context;
}

TraceId trace_stack(TraceWriter *writer, TraceId process, int64_t time_ns, const uint64_t *addresses,
                    size_t count, unsigned flags) {
    if (!count) {
        return 0;
    }
    bool leaf_is_return = flags & TRACE_STACK_ALL_RETURNS;
    if (writer->filter) {
        vector_reserve(&writer->addresses, count);
        uint64_t *kept = memcpy(writer->addresses.items, addresses, count * sizeof *addresses);
        count =
            writer->filter(writer->filter_context, writer->processes.all.items[process].number, kept, count);
        leaf_is_return = leaf_is_return || kept[0] != addresses[0];
        addresses = kept;
    }
    bool truncated = flags & TRACE_STACK_TRUNCATED;
    uint64_t hash =
        hash_mix(hash_addresses(addresses, count) + truncated, salt_for(writer, process, leaf_is_return));
    if (!writer->stack_cache) {
        writer->stack_cache = NEW_ARRAY(CachedStack, STACK_CACHE + SPARE_PAIR);
    }
    /* Many stacks are seen only once, so a stack becomes the first of its pair when it is seen again. */
    CachedStack *pair = find_pair(writer->stack_cache, STACK_CACHE, hash),
                *cached = pair + (pair->hash != hash);
    if (cached->hash != hash || !holds_at(cached->holds, time_ns)) {
        cached->hash = hash;
        cached->holds = find_frames(writer, process, time_ns, addresses, count, leaf_is_return);
        cached->stack = stack_rows_id(&writer->stacks, writer->frame_ids.items, count, truncated);
    } else if (cached != pair) {
        CachedStack again = *cached;
        *cached = *pair;
        cached = pair;
        *cached = again;
    }
    return cached->stack;
}

TraceId trace_named_stack(TraceWriter *writer, const TraceNamedFrame *frames, size_t count) {
    writer->frame_ids.count = 0;
    for (size_t i = 0; i < count; i++) {
        Frame frame = {.rva = TRACE_UNKNOWN, .line = frames[i].line};
        frame.module = writer_named_module(writer, frames[i].module, "given");
        frame.function = writer_function(writer, frame.module, frames[i].function);
        frame.file = writer_file(writer, frames[i].file);
        vector_push(&writer->frame_ids, intern_frame(writer, &frame));
    }
    return stack_rows_id(&writer->stacks, writer->frame_ids.items, count, false);
}
