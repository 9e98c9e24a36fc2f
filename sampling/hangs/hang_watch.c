#include "sampling/hangs/hang_watch.h"

#include "base/system.h"
#include "base/units.h"
#include "sampling/hangs/holders.h"
#include "sampling/user/snapshot_stack.h"
#include "sampling/user/thread_state.h"
#include "trace/spool/stuck_threads.h"

#define PERIOD_NS (200 * NS_PER_MS)
/* Looks grow rarer with their work, so as to take a few percent of the sampler's time at most. */
#define REST_PER_THREAD_NS (3 * NS_PER_MS)
#define REST_PER_INSTRUCTION_NS (10 * NS_PER_US)
enum { INSTRUCTIONS_PER_LOOK = 100000 };
#define DOUBTED UINT64_MAX

typedef struct {
    int64_t cpu_ns, since_ns;
    uint64_t fingerprint; /* of its wait; 0 if it was not in one */
    Awaited awaited;
} ThreadNotes;

struct HangWatch {
    int64_t looked_ns, due_ns;
    IntMap notes;  /* thread id to ThreadNotes */
    IntMap listed; /* by process id: how many waits and holders its last list had, or DOUBTED */
    Arena arena;
    uint64_t addresses[SNAPSHOT_MOST_FRAMES];
};

typedef struct {
    StuckThread thread;
    ThreadNotes *notes;
    UnwindFrame frame;
} Blocked;

typedef struct {
    HangWatch *watch;
    WatchedProcess *watched;
    StillProcess process;
    VECTOR(Blocked) blocked;
    IntMap holders; /* by lock */
    int budget;
} Survey;

HangWatch *hang_watch_new(void) {
    return NEW(HangWatch);
}

void hang_watch_free(HangWatch *watch) {
    if (watch) {
        int_map_free(&watch->notes);
        int_map_free(&watch->listed);
        arena_free(&watch->arena);
        free(watch);
    }
}

bool hang_watch_is_due(const void *context) {
    return system_now_ns() >= ((const HangWatch *)context)->due_ns;
}

/* A thread that is plainly at work is spared the hold. */
static bool may_be_blocked(const Survey *survey, const WatchedThread *thread, ThreadNotes *notes) {
    ThreadState state;
    ThreadCpu cpu = {0};
    thread_cpu_query(thread->held.handle, &cpu);
    int64_t used_ns = cpu.least_ns - notes->cpu_ns - 2 * cpu.step_ns;
    notes->cpu_ns = cpu.least_ns;
    return thread_state_query(thread->held.handle, &state)
               ? state.activity == THREAD_IS_WAITING
               : used_ns <= (survey->process.time_ns - survey->watch->looked_ns) / 4;
}

static uint64_t hash_of_kept_registers(const UnwindFrame *frame) {
    uint64_t hash = 0;
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        hash = VOLATILE_REGISTERS >> i & 1 ? hash : hash_mix(hash, frame->registers[i]);
    }
    return hash;
}

static void look_at_thread(Survey *survey, Holder *holder, WatchedThread *thread) {
    HangWatch *watch = survey->watch;
    CodeMap *code = &survey->watched->code;
    uint64_t *slot = int_map_slot(&watch->notes, thread->held.tid);
    *slot = *slot ? *slot : (uint64_t)ARENA_NEW(&watch->arena, ThreadNotes);
    ThreadNotes *notes = (ThreadNotes *)*slot;
    uint64_t before = notes->fingerprint;
    Snapshot snapshot;
    notes->fingerprint = 0;
    if (!may_be_blocked(survey, thread, notes) ||
        !holder_snapshot(holder, survey->watched->handle, &thread->held, &snapshot) ||
        !thread_waiting_call(code, snapshot.frame.rip, snapshot.time_ns).reason) {
        return;
    }
    SpoolSample stack = {0};
    snapshot_stack(&snapshot, code, &stack, watch->addresses);
    size_t size = stack.depth * sizeof *watch->addresses;
    notes->fingerprint =
        hash_mix(hash_bytes(watch->addresses, size), hash_of_kept_registers(&snapshot.frame)) | 1;
    if (notes->fingerprint != before) {
        notes->since_ns = snapshot.time_ns;
    }
    StuckThread stuck = {{.since_ns = notes->since_ns,
                          .stack_base = stack.stack_base,
                          .tid = thread->held.tid,
                          .depth = stack.depth,
                          .truncated = stack.truncated},
                         arena_copy(&survey->process.arena, watch->addresses, size)};
    vector_push(&survey->blocked, (Blocked){stuck, notes, snapshot.frame});
}

static bool is_thread_of(const WatchedProcess *process, uint32_t tid) {
    bool found = false;
    for (size_t i = 0; i < process->threads.count; i++) {
        found |= process->threads.items[i].held.tid == tid;
    }
    return found;
}

/* 0 unless it is one thread for sure. */
static uint32_t find_holder(Survey *survey, const LockObject *lock) {
    uint32_t holder = lock->kind == OBJECT_ADDRESS ? holder_of_std_mutex(&survey->process, lock->value) : 0;
    if (holder && is_thread_of(survey->watched, holder)) {
        return holder;
    }
    size_t count = 0;
    for (size_t i = 0; i < survey->blocked.count; i++) {
        if (is_bound_to_release(&survey->process, &survey->blocked.items[i].notes->awaited, lock,
                                &survey->budget)) {
            holder = survey->blocked.items[i].thread.head.tid;
            count++;
        }
    }
    return count == 1 && survey->budget > 0 ? holder : 0;
}

static uint32_t holder_of(Survey *survey, const LockObject *lock) {
    if (lock->tid || (lock->kind != OBJECT_ADDRESS && lock->kind != OBJECT_MUTEX)) {
        return lock->tid;
    }
    if (!int_map_find(&survey->holders, lock->value)) {
        *int_map_slot(&survey->holders, lock->value) = find_holder(survey, lock);
    }
    return (uint32_t)int_map_get(&survey->holders, lock->value);
}

static void list_stuck(Survey *survey) {
    StuckThreads stuck = {0};
    for (Blocked *blocked = survey->blocked.items; blocked < survey->blocked.items + survey->blocked.count;
         blocked++) {
        /* Owners change, but a thread that is still in a wait for something else need not be read again. */
        if (blocked->notes->since_ns >= survey->process.time_ns || blocked->notes->awaited.object.value) {
            blocked->notes->awaited = awaited_by(&survey->process, blocked->frame);
        }
    }
    for (Blocked *blocked = survey->blocked.items; blocked < survey->blocked.items + survey->blocked.count;
         blocked++) {
        const LockObject *object = &blocked->notes->awaited.object;
        if (object->value) {
            blocked->thread.head.object = *object;
            blocked->thread.head.object.tid = holder_of(survey, object);
            vector_push(&stuck, blocked->thread);
        }
    }
    /* In a process that is being killed, threads and memory vanish, which must not pass for the end of a
     * hang. So a list that says less than the one before counts only if the next look bears it out. */
    uint64_t facts = 0, *facts_before = int_map_slot(&survey->watch->listed, survey->watched->pid);
    for (size_t i = 0; i < stuck.count; i++) {
        facts += 1 + (stuck.items[i].head.object.tid != 0);
    }
    bool is_doubted = facts < *facts_before && *facts_before != DOUBTED;
    if (!is_doubted && (facts || *facts_before)) {
        spool_stuck_threads(survey->watched->spool, survey->watched->pid, survey->process.time_ns, &stuck);
    }
    *facts_before = is_doubted ? DOUBTED : facts;
    vector_free(&stuck);
}

void hang_watch_look(void *context, Holder *holder, WatchedProcess *const *processes, size_t count) {
    HangWatch *watch = context;
    int64_t started_ns = system_now_ns();
    watch->due_ns = started_ns + PERIOD_NS;
    for (size_t i = 0; i < count; i++) {
        Survey survey = {.watch = watch, .watched = processes[i], .budget = INSTRUCTIONS_PER_LOOK};
        still_process_open(&survey.process, &processes[i]->code, system_now_ns());
        for (size_t j = 0; j < processes[i]->threads.count; j++) {
            WatchedThread *thread = &processes[i]->threads.items[j];
            if (!thread->ignored && !thread->ended && !processes[i]->is_wow64) {
                look_at_thread(&survey, holder, thread);
            }
        }
        if (WaitForSingleObject(processes[i]->handle, 0) == WAIT_TIMEOUT) {
            list_stuck(&survey);
        }
        watch->due_ns += (int64_t)survey.blocked.count * REST_PER_THREAD_NS +
                         (INSTRUCTIONS_PER_LOOK - survey.budget) * REST_PER_INSTRUCTION_NS;
        still_process_close(&survey.process);
        vector_free(&survey.blocked);
        int_map_free(&survey.holders);
    }
    watch->looked_ns = started_ns;
}
