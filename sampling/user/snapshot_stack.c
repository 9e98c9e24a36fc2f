#include "sampling/user/snapshot_stack.h"

typedef struct {
    UnwindSource source;
    const Snapshot *snapshot;
    CodeMap *code;
    uint64_t last_base; /* of the code last looked up */
    bool found_unwind_data;
} Walk;

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    const Snapshot *snapshot = ((Walk *)user)->snapshot;
    uint64_t offset = address - snapshot->frame.registers[UNWIND_RSP];
    if (offset >= snapshot->stack_size || snapshot->stack_size - offset < sizeof *value) {
        return false;
    }
    memcpy(value, snapshot->stack + offset, sizeof *value);
    return true;
}

static bool read_image(void *user, uint64_t address, void *bytes, size_t size) {
    Walk *walk = user;
    return code_map_read(walk->code, walk->last_base, address, bytes, size);
}

static bool find_function(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    Walk *walk = user;
    const CodeRegion *region = code_map_find(walk->code, address, walk->snapshot->time_ns);
    if (!region) {
        return false;
    }
    *base = walk->last_base = region->base;
    bool found = unwind_search_table(&walk->source, region->table, region->function_count,
                                     (uint32_t)(address - region->base), function);
    walk->found_unwind_data |= found;
    return found;
}

void snapshot_stack(const Snapshot *snapshot, CodeMap *code, SpoolSample *sample, uint64_t *addresses) {
    Walk walk = {{&walk, read_stack, read_image, find_function}, snapshot, code, 0, false};
    UnwindFrame frame = snapshot->frame;
    bool complete;
    uint32_t depth = unwind_walk(&walk.source, &frame, addresses, SNAPSHOT_MOST_FRAMES, &complete);
    /* Code without unwind data is taken for a leaf, whose "return address" may then be anything. */
    if (depth > 1 && !walk.found_unwind_data &&
        !code_map_find(code, addresses[depth - 1], snapshot->time_ns)) {
        depth--;
    }
    sample->time_ns = snapshot->time_ns;
    sample->stack_base = snapshot->stack_base;
    sample->depth = depth;
    sample->truncated = !complete || (depth == 1 && !code_map_find(code, addresses[0], snapshot->time_ns));
}
