#include "trace/spool/passes/own_code.h"

#include "symbols/unwind/frame_list.h"
#include "trace/store/format.h"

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
    address = frame_address(address);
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

static const ProcessCode *code_of(const OwnCode *own, uint32_t pid) {
    ProcessCode *code = (ProcessCode *)int_map_get(&own->by_pid, pid);
    if (code && !code->is_sorted) {
        vector_sort(&code->ranges, by_begin);
        code->is_sorted = true;
    }
    return code;
}

StackLeaf own_code_probes(OwnCode *own, uint32_t pid, const uint64_t *addresses, size_t count,
                          ProbeIds *probes) {
    const ProcessCode *code = code_of(own, pid);
    StackLeaf leaf = LEAF_IN_PROGRAM;
    probes->count = 0;
    for (size_t i = 0; code && i < count; i++) {
        const SpoolOwnCode *range = range_holding(code, addresses[i]);
        if (range && range->kind == OWN_FORWARDER) {
            leaf = i == 0 ? LEAF_IN_THUNK : leaf;
        } else if (range && range->kind == OWN_WATCHED) {
            vector_push(probes, range->probe);
        } else if (range && !range->function) {
            leaf = LEAF_IN_AGENT;
            probes->count = 0; /* probed functions that the agent calls are not recorded */
        } else if (range && range->kind == OWN_THUNK) {
            leaf = i == 0 ? LEAF_IN_THUNK : leaf;
            vector_push(probes, range->probe);
        }
    }
    return leaf;
}

static bool has_jumped_away(const SpoolOwnCode *thunk, uint64_t callee) {
    return thunk->function_size && callee != TRACE_OVERHEAD_ADDRESS &&
           frame_address(callee) - thunk->function > thunk->function_size;
}

size_t own_code_filter(void *context, uint32_t pid, uint64_t *addresses, size_t count) {
    const ProcessCode *code = code_of(context, pid);
    if (!code) {
        return count;
    }
    size_t kept = 0;
    bool is_under_agent = false;
    for (size_t i = 0; i < count; i++) {
        const SpoolOwnCode *own = range_holding(code, addresses[i]);
        own = own && own->kind == OWN_WATCHED ? NULL : own;
        bool calls_agent = is_under_agent; /* as a transparent probe does, from among moved instructions */
        is_under_agent = own ? !own->function && own->kind != OWN_FORWARDER : is_under_agent;
        if (!own) {
            addresses[kept++] = addresses[i];
        } else if (is_under_agent) {
            kept = 0; /* all that the agent called goes with it */
        } else if ((own->kind == OWN_MOVED && !calls_agent) ||
                   (kept && has_jumped_away(own, addresses[kept - 1]))) {
            /* It stands for a return address, even as the leaf, and so is looked up a byte earlier. */
            addresses[kept++] = own->function + 1;
        } else if (kept == 0) {
            addresses[kept++] = TRACE_OVERHEAD_ADDRESS;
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
