#include "trace/spool/passes/held_stacks.h"

#include "base/units.h"
#include "base/vector.h"

/* Between two calls of a wait that no look told apart, less than this is taken for the work between them. */
#define SHORTEST_UNSEEN_WAIT_NS (500 * NS_PER_US)

typedef struct {
    int64_t start_ns, end_ns;
    TraceId id, probe;
} MetCall;

typedef struct {
    EstimatedWait seen;
    /* A thread runs when a call starts or ends, so the nearest such times on either side limit the wait. */
    int64_t floor_ns, ceiling_ns;
    VECTOR(MetCall) calls; /* those under way at some time between its first look and its last */
} Wait;

struct HeldStack {
    VECTOR(Pause) pauses;
    VECTOR(Wait) waits;
    bool is_sorted;
    size_t next_pause, next_wait; /* those before are over before the latest call began */
};

static HeldStack *stack_for(HeldStacks *stacks, TraceId process, uint64_t stack_base) {
    uint64_t *slot = int_map_slot(&stacks->by_stack, stack_key(process, stack_base));
    *slot = *slot ? *slot : (uint64_t)NEW(HeldStack);
    return (HeldStack *)*slot;
}

void held_stacks_add_pause(HeldStacks *stacks, TraceId process, uint64_t stack_base, Pause pause) {
    HeldStack *stack = stack_for(stacks, process, stack_base);
    vector_push(&stack->pauses, pause);
}

void held_stacks_add_wait(HeldStacks *stacks, TraceId process, EstimatedWait wait) {
    HeldStack *stack = stack_for(stacks, process, wait.row.stack_base);
    uint32_t *probes = wait.probe_count ? ARENA_ARRAY(&stacks->arena, uint32_t, wait.probe_count) : NULL;
    for (size_t i = 0; i < wait.probe_count; i++) {
        probes[i] = wait.probes[i];
    }
    wait.probes = probes;
    wait.row.reason = wait.row.reason ? arena_cstr(&stacks->arena, wait.row.reason) : NULL;
    vector_push(&stack->waits,
                (Wait){.seen = wait, .floor_ns = MIN(wait.first_ns, 0), .ceiling_ns = INT64_MAX});
}

static int by_time(const void *a, const void *b) {
    return COMPARE(((const Pause *)a)->time_ns, ((const Pause *)b)->time_ns);
}

static int by_first_look(const void *a, const void *b) {
    return COMPARE(((const Wait *)a)->seen.first_ns, ((const Wait *)b)->seen.first_ns);
}

static void sort_once(HeldStack *stack) {
    if (!stack->is_sorted) {
        vector_sort(&stack->pauses, by_time);
        vector_sort(&stack->waits, by_first_look);
        stack->is_sorted = true;
    }
}

HeldStack *held_stacks_find(const HeldStacks *stacks, TraceId process, uint64_t stack_base) {
    HeldStack *stack = (HeldStack *)int_map_get(&stacks->by_stack, stack_key(process, stack_base));
    if (stack) {
        sort_once(stack);
    }
    return stack;
}

/* A probe times its own work in the agent and takes it out of the calls around it, pauses and all. So such a
 * pause is left only in the probe's own call. */
int64_t held_stack_take_out_pauses(HeldStack *stack, uint32_t depth, TraceCall *call) {
    const Pause *pauses = stack->pauses.items;
    int64_t in_own_probe_ns = 0;
    while (stack->next_pause < stack->pauses.count && pauses[stack->next_pause].time_ns < call->start_ns) {
        stack->next_pause++;
    }
    for (size_t i = stack->next_pause;
         i < stack->pauses.count && pauses[i].time_ns - call->start_ns <= call->duration_ns; i++) {
        bool is_in_callee = pauses[i].depth > depth || (pauses[i].depth && pauses[i].probe != call->probe);
        if (is_in_callee && pauses[i].leaf == LEAF_IN_AGENT) {
            continue;
        }
        int64_t taken_ns = MIN(pauses[i].length_ns, MAX(call->duration_ns - call->overhead_ns, 0));
        call->overhead_ns += taken_ns;
        call->callees_ns -= is_in_callee ? MIN(taken_ns, call->callees_ns) : 0;
        in_own_probe_ns += !is_in_callee && pauses[i].leaf != LEAF_IN_PROGRAM ? taken_ns : 0;
    }
    return in_own_probe_ns;
}

/* `next` is the first wait that was still seen at `time_ns` or later. */
static void note_running(HeldStack *stack, size_t next, int64_t time_ns) {
    Wait *waits = stack->waits.items;
    if (next > 0) {
        waits[next - 1].ceiling_ns = MIN(waits[next - 1].ceiling_ns, time_ns);
    }
    if (next < stack->waits.count && time_ns <= waits[next].seen.first_ns) {
        waits[next].floor_ns = MAX(waits[next].floor_ns, time_ns);
    }
}

void held_stack_note_running(HeldStack *stack, int64_t time_ns) {
    size_t next = 0;
    for (size_t high = stack->waits.count; next < high;) {
        size_t middle = (next + high) / 2;
        if (stack->waits.items[middle].seen.last_ns < time_ns) {
            next = middle + 1;
        } else {
            high = middle;
        }
    }
    note_running(stack, next, time_ns);
}

int64_t held_stack_drop_waits(HeldStack *stack, int64_t from_ns, int64_t to_ns) {
    int64_t start_ns = from_ns;
    size_t kept = 0;
    for (size_t i = 0; i < stack->waits.count; i++) {
        Wait wait = stack->waits.items[i];
        if (wait.seen.last_ns >= from_ns && wait.seen.first_ns <= to_ns) {
            start_ns = MIN(start_ns, wait.seen.first_ns);
        } else {
            stack->waits.items[kept++] = wait;
        }
    }
    stack->waits.count = kept;
    return start_ns;
}

void held_stack_limit_waits(HeldStack *stack, TraceId id, const TraceCall *row) {
    MetCall call = {row->start_ns, row->start_ns + MAX(row->duration_ns, 0), id, row->probe};
    Wait *waits = stack->waits.items;
    while (stack->next_wait < stack->waits.count && waits[stack->next_wait].seen.last_ns < call.start_ns) {
        stack->next_wait++;
    }
    size_t after = stack->next_wait;
    note_running(stack, after, call.start_ns);
    for (size_t i = after; i < stack->waits.count && waits[i].seen.first_ns <= call.end_ns; i++) {
        if (call.end_ns > call.start_ns) {
            vector_push(&waits[i].calls, call);
        }
        after += waits[i].seen.last_ns < call.end_ns;
    }
    note_running(stack, after, call.end_ns);
}

static bool may_lie_in(const EstimatedWait *wait, const MetCall *call) {
    bool may = !call || wait->is_truncated;
    for (size_t i = 0; !may && i < wait->probe_count; i++) {
        may = wait->probes[i] == call->probe;
    }
    return may;
}

/* `call` is the innermost one throughout, or NULL. */
static void write_part(TraceWriter *writer, const EstimatedWait *wait, int64_t from_ns, int64_t to_ns,
                       const MetCall *call) {
    bool was_seen = (from_ns <= wait->first_ns && wait->first_ns <= to_ns) ||
                    (from_ns <= wait->last_ns && wait->last_ns <= to_ns);
    if (to_ns > from_ns &&
        (was_seen || (to_ns - from_ns >= SHORTEST_UNSEEN_WAIT_NS && may_lie_in(wait, call)))) {
        TraceWait row = wait->row;
        row.start_ns = from_ns;
        row.duration_ns = to_ns - from_ns;
        row.call = call ? call->id : 0;
        trace_add_wait(writer, &row);
    }
}

/* Waits that leave the same registers and stack look like one. Calls that began or ended meanwhile show where
 * they part. */
static void write_parts(TraceWriter *writer, const Wait *wait, int64_t from_ns, int64_t end_ns) {
    VECTOR(const MetCall *) open = {0};
    for (size_t next = 0; from_ns < end_ns;) {
        const MetCall *inner = open.count ? *vector_last(&open) : NULL;
        int64_t starts_ns = next < wait->calls.count ? wait->calls.items[next].start_ns : INT64_MAX;
        int64_t ends_ns = inner ? inner->end_ns : INT64_MAX;
        int64_t to_ns = MAX(MIN(MIN(starts_ns, ends_ns), end_ns), from_ns);
        write_part(writer, &wait->seen, from_ns, to_ns, inner);
        from_ns = to_ns;
        if (starts_ns < ends_ns) {
            vector_push(&open, &wait->calls.items[next++]);
        } else if (inner) {
            open.count--;
        }
    }
    vector_free(&open);
}

/* A wait that would reach past one of its limits is moved, which keeps the totals, and only then cut. */
static void write_waits(TraceWriter *writer, HeldStack *stack) {
    int64_t end_ns = INT64_MIN;
    sort_once(stack);
    for (size_t i = 0; i < stack->waits.count; i++) {
        const Wait *wait = &stack->waits.items[i];
        const TraceWait *row = &wait->seen.row;
        int64_t floor_ns = MAX(wait->floor_ns, MIN(end_ns, wait->seen.first_ns));
        int64_t ceiling_ns =
            MIN(wait->ceiling_ns, i + 1 < stack->waits.count ? wait[1].seen.first_ns : INT64_MAX);
        end_ns = MIN(MAX(row->start_ns, floor_ns) + row->duration_ns, MAX(ceiling_ns, wait->seen.last_ns));
        end_ns = MAX(end_ns, wait->seen.last_ns);
        write_parts(writer, wait, MAX(end_ns - row->duration_ns, floor_ns), end_ns);
    }
}

static HeldStack *stack_at(const HeldStacks *stacks, size_t slot) {
    return stacks->by_stack.entries[slot].used ? (HeldStack *)stacks->by_stack.entries[slot].value : NULL;
}

void held_stacks_write_waits(HeldStacks *stacks, TraceWriter *writer) {
    for (size_t slot = 0; slot < stacks->by_stack.capacity; slot++) {
        if (stack_at(stacks, slot)) {
            write_waits(writer, stack_at(stacks, slot));
        }
    }
}

void held_stacks_free(HeldStacks *stacks) {
    for (size_t slot = 0; slot < stacks->by_stack.capacity; slot++) {
        HeldStack *stack = stack_at(stacks, slot);
        for (size_t i = 0; stack && i < stack->waits.count; i++) {
            vector_free(&stack->waits.items[i].calls);
        }
        if (stack) {
            vector_free(&stack->pauses);
            vector_free(&stack->waits);
            free(stack);
        }
    }
    int_map_free(&stacks->by_stack);
    arena_free(&stacks->arena);
    *stacks = (HeldStacks){0};
}
