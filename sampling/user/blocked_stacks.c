#include "sampling/user/blocked_stacks.h"

#include "base/system.h"
#include "base/units.h"
#include "sampling/user/snapshot_stack.h"
#include "sampling/user/thread_state.h"

#define POLL_NS (50 * NS_PER_MS)
#define FIRST_PATIENCE_NS (200 * NS_PER_MS)
/* For the last visits in all, since a closing console leaves only seconds. */
#define ENDING_NS (2 * NS_PER_SECOND)
/* A hold wakes the thread, which can hide that it woke by itself. So it is held again, ever more rarely. */
enum { PATIENCE_GROWTH = 8 };

typedef struct {
    uint64_t activity; /* a figure that moves whenever the thread runs */
    int64_t polled_ns, due_ns, patience_ns;
    bool was_just_held, had_last_hold;
} ThreadNotes;

struct BlockedStacks {
    Spool *spool;
    Holder holder;
    bool has_tried_holder, has_holder;
    int64_t deadline_ns; /* 0 until the last visits begin */
    Arena arena;
    IntMap notes; /* thread id to ThreadNotes */
    uint64_t addresses[SNAPSHOT_MOST_FRAMES];
};

BlockedStacks *blocked_stacks_new(Spool *spool) {
    BlockedStacks *stacks = NEW(BlockedStacks);
    stacks->spool = spool;
    return stacks;
}

Holder *blocked_stacks_holder(BlockedStacks *stacks) {
    return &stacks->holder;
}

bool blocked_stacks_open_holder(BlockedStacks *stacks) {
    if (!stacks->has_tried_holder) {
        Error why = {0};
        stacks->has_tried_holder = true;
        stacks->has_holder = holder_open(&stacks->holder, &why);
        if (!stacks->has_holder) {
            spool_note(stacks->spool, "waits", "Threads that stayed blocked have no stacks: %s", why.message);
        }
    }
    return stacks->has_holder;
}

/* `reason` is NULL where the system does not tell whether a thread waits. */
static void hold(BlockedStacks *stacks, WatchedProcess *process, WatchedThread *thread, const char *reason) {
    if (!blocked_stacks_open_holder(stacks)) {
        return;
    }
    Snapshot snapshot;
    int64_t from_ns = system_now_ns();
    if (!holder_snapshot(&stacks->holder, process->handle, &thread->held, &snapshot)) {
        return;
    }
    int64_t duration_ns = system_now_ns() - from_ns;
    reason =
        reason ? reason : thread_waiting_call(&process->code, snapshot.frame.rip, snapshot.time_ns).reason;
    if (reason) {
        SpoolSample row = {.pid = process->pid, .tid = thread->held.tid};
        snapshot_stack(&snapshot, &process->code, &row, stacks->addresses);
        row.time_ns = from_ns;
        row.duration_ns = duration_ns;
        spool_hold(stacks->spool, &row, stacks->addresses, reason);
    }
}

static uint64_t cpu_time(HANDLE thread) {
    ThreadCpu cpu;
    return thread_cpu_query(thread, &cpu) ? (uint64_t)cpu.least_ns : 0;
}

static void poll(BlockedStacks *stacks, WatchedProcess *process, WatchedThread *thread, ThreadNotes *notes,
                 int64_t now_ns) {
    ThreadState state = {0};
    bool knows_state = thread_state_query(thread->held.handle, &state);
    uint64_t activity = knows_state ? state.context_switches : cpu_time(thread->held.handle);
    if (!notes->polled_ns || (activity != notes->activity && !notes->was_just_held)) {
        notes->patience_ns = FIRST_PATIENCE_NS;
        notes->due_ns = now_ns + notes->patience_ns;
    }
    notes->activity = activity;
    notes->polled_ns = now_ns;
    notes->had_last_hold = stacks->deadline_ns != 0;
    notes->was_just_held = (!knows_state || state.activity == THREAD_IS_WAITING) &&
                           (notes->had_last_hold || now_ns >= notes->due_ns);
    if (notes->was_just_held) {
        notes->patience_ns *= PATIENCE_GROWTH;
        notes->due_ns = now_ns + notes->patience_ns;
        hold(stacks, process, thread, knows_state ? state.reason : NULL);
    }
}

void blocked_stacks_visit(BlockedStacks *stacks, WatchedProcess *process, bool is_last) {
    int64_t now_ns = system_now_ns();
    if (is_last && !stacks->deadline_ns) {
        stacks->deadline_ns = now_ns + ENDING_NS;
    }
    for (size_t i = 0; i < process->threads.count; i++) {
        WatchedThread *thread = &process->threads.items[i];
        uint64_t *slot = int_map_slot(&stacks->notes, thread->held.tid);
        *slot = *slot ? *slot : (uintptr_t)ARENA_NEW(&stacks->arena, ThreadNotes);
        ThreadNotes *notes = (ThreadNotes *)(uintptr_t)*slot;
        bool is_due = is_last ? !notes->had_last_hold && system_now_ns() < stacks->deadline_ns
                              : now_ns - notes->polled_ns >= POLL_NS;
        if (is_due && !thread->ignored && !thread->ended) {
            poll(stacks, process, thread, notes, now_ns);
        }
    }
}

void blocked_stacks_free(BlockedStacks *stacks) {
    if (!stacks) {
        return;
    }
    if (stacks->holder.held_ns) {
        spool_meta(stacks->spool, "sampler.held_ns", "%lld", (long long)stacks->holder.held_ns);
    }
    holder_close(&stacks->holder);
    int_map_free(&stacks->notes);
    arena_free(&stacks->arena);
    free(stacks);
}
