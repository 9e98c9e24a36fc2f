#include "trace/spool/own_code.h"

#include "base/vector.h"

typedef struct {
    VECTOR(SpoolOwnCode) ranges;
    bool is_sorted;
} ProcessCode;

void own_code_add(OwnCode *own, uint32_t pid, SpoolOwnCode range) {
    uint64_t *slot = int_map_slot(&own->by_pid, pid);
    *slot = *slot ? *slot : (uint64_t)NEW(ProcessCode);
    ProcessCode *code = (ProcessCode *)*slot;
    vector_push(&code->ranges, range);
    code->is_sorted = false;
}

static int by_begin(const void *a, const void *b) {
    return COMPARE(((const SpoolOwnCode *)a)->begin, ((const SpoolOwnCode *)b)->begin);
}

static const SpoolOwnCode *range_holding(const ProcessCode *code, uint64_t address) {
    size_t low = 0;
    for (size_t high = code->ranges.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (code->ranges.items[middle].begin <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low && address < code->ranges.items[low - 1].end ? &code->ranges.items[low - 1] : NULL;
}

size_t own_code_filter(void *context, uint32_t pid, uint64_t *addresses, size_t count) {
    ProcessCode *code = (ProcessCode *)int_map_get(&((const OwnCode *)context)->by_pid, pid);
    if (!code) {
        return count;
    }
    if (!code->is_sorted) {
        vector_sort(&code->ranges, by_begin);
        code->is_sorted = true;
    }
    size_t kept = 0;
    bool is_under_agent = false;
    for (size_t i = 0; i < count; i++) {
        const SpoolOwnCode *own = range_holding(code, addresses[i]);
        is_under_agent = own ? !own->function : is_under_agent;
        if (!own) {
            addresses[kept++] = addresses[i];
        } else if (is_under_agent) {
            kept = 0; /* all that the agent called goes with it */
        } else if (kept == 0 || own->is_moved) {
            /* It stands for a return address, even as the leaf, and so is looked up a byte earlier. */
            addresses[kept++] = own->function + 1;
        }
    }
    /* Agent frames with no thunk above them are installing probes, which is not the program's own time. */
    return is_under_agent ? 0 : kept;
}

void own_code_free(OwnCode *own) {
    for (size_t i = 0; i < own->by_pid.capacity; i++) {
        ProcessCode *code = own->by_pid.entries[i].used ? (ProcessCode *)own->by_pid.entries[i].value : NULL;
        if (code) {
            vector_free(&code->ranges);
            free(code);
        }
    }
    int_map_free(&own->by_pid);
}
