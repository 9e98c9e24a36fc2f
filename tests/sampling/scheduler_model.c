#include "tests/sampling/scheduler_model.h"

#include "base/units.h"
#include "sampling/user/sampler.h"
#include "tests/support/support.h"

#define START_NS NS_PER_SECOND
#define STEP_NS (5 * NS_PER_US)
#define SLICE_NS (30 * NS_PER_MS)
#define INTERRUPT_NS (500 * NS_PER_US)
#define WINE_STEP_NS (10 * NS_PER_MS)

enum { IN_WAIT, IN_QUARTER, IN_REST, IN_YIELD };

static struct {
    Machine *machine;
    int64_t now_ns, next_wake_ns, queue_end;
    bool sampler_runs, has_changed;
    Actor *running[64];
    size_t running_count, reads;
} world;

static int64_t timer_end(int64_t time_ns) {
    return world.machine->is_wine ? time_ns : (time_ns + INTERRUPT_NS - 1) / INTERRUPT_NS * INTERRUPT_NS;
}

static void enter_state(Actor *actor, ActorState state) {
    int64_t length_ns = world.now_ns - actor->since_ns;
    actor->truth.ready_ns += actor->state == ACTOR_READY ? length_ns : 0;
    actor->truth.waited_ns += actor->state == ACTOR_WAITING ? length_ns : 0;
    actor->since_ns = world.now_ns;
    actor->state = state;
    world.has_changed = true;
}

static void leave_core(size_t core, ActorState state) {
    enter_state(world.running[core], state);
    world.running[core]->queued = ++world.queue_end;
    world.running[core] = world.running[--world.running_count];
}

/* A stopped thread needs a core only to answer. */
static Actor *first_in_queue(void) {
    Actor *first = NULL;
    for (Actor *actor = world.machine->actors; actor < world.machine->actors + world.machine->count;
         actor++) {
        bool wants_core = actor->is_asked || (actor->state == ACTOR_READY && !actor->is_stopped);
        first = wants_core && (!first || actor->queued < first->queued) ? actor : first;
    }
    return first;
}

static void dispatch(void) {
    size_t cores = world.machine->cores - world.sampler_runs;
    if (world.running_count > cores) {
        Actor *preempted = world.running[0];
        leave_core(0, ACTOR_READY);
        preempted->queued = 0;
    }
    for (Actor *actor; world.running_count < cores && (actor = first_in_queue());) {
        actor->switches++;
        if (actor->is_asked) {
            actor->is_asked = false;
            continue;
        }
        enter_state(actor, ACTOR_RUNNING);
        actor->slice_left_ns = actor->queued ? SLICE_NS : actor->slice_left_ns;
        world.running[world.running_count++] = actor;
    }
    world.has_changed = false;
}

static void wake_actors(void) {
    world.next_wake_ns = INT64_MAX;
    for (Actor *actor = world.machine->actors; actor < world.machine->actors + world.machine->count;
         actor++) {
        bool sleeps = actor->state == ACTOR_UNBORN || actor->state == ACTOR_WAITING;
        if (sleeps && actor->wake_ns <= world.now_ns) {
            enter_state(actor, ACTOR_READY);
            actor->work_left_ns = actor->work_ns;
            actor->queued = ++world.queue_end;
        } else if (sleeps) {
            world.next_wake_ns = MIN(world.next_wake_ns, actor->wake_ns);
        }
    }
}

static int place_of(const Actor *actor) {
    if (actor->has_yielded) {
        return IN_YIELD;
    }
    int64_t ran_ns = actor->state == ACTOR_RUNNING ? world.now_ns : actor->since_ns;
    bool is_in_quarter = actor->cycle_ns && ran_ns % actor->cycle_ns < actor->cycle_ns / 4;
    return actor->state == ACTOR_WAITING ? IN_WAIT : is_in_quarter ? IN_QUARTER : IN_REST;
}

static void work_on(size_t core) {
    Actor *actor = world.running[core];
    actor->has_yielded = false;
    actor->truth.cpu_ns += STEP_NS;
    actor->truth.quarter_ns += place_of(actor) == IN_QUARTER ? STEP_NS : 0;
    actor->work_left_ns -= STEP_NS;
    actor->slice_left_ns -= STEP_NS;
    if (actor->work_left_ns <= 0 && actor->born_ns) {
        leave_core(core, ACTOR_ENDED);
    } else if (actor->work_left_ns <= 0) {
        leave_core(core, ACTOR_WAITING);
        actor->truth.waits++;
        actor->wake_ns = timer_end(world.now_ns + actor->wait_ns);
        world.next_wake_ns = MIN(world.next_wake_ns, actor->wake_ns);
    } else if (actor->yield_ns && actor->truth.cpu_ns % actor->yield_ns == 0) {
        actor->has_yielded = true;
        leave_core(core, ACTOR_READY);
    } else if (actor->slice_left_ns <= 0 && world.now_ns % INTERRUPT_NS == 0) {
        leave_core(core, ACTOR_READY);
    }
}

static void step(void) {
    if (world.now_ns >= world.next_wake_ns) {
        wake_actors();
    }
    if (world.has_changed) {
        dispatch();
    }
    for (size_t core = world.running_count; core-- > 0;) {
        work_on(core);
    }
    world.now_ns += STEP_NS;
}

static void set_sampler_runs(bool runs) {
    world.sampler_runs = runs;
    world.has_changed = true;
}

int64_t __wrap_system_now_ns(void);
__typeof__(holder_open) __wrap_holder_open;
__typeof__(holder_stop) __wrap_holder_stop;
__typeof__(holder_copy) __wrap_holder_copy;
__typeof__(holder_release) __wrap_holder_release;
__typeof__(holder_snapshot) __wrap_holder_snapshot;
__typeof__(thread_state_query) __wrap_thread_state_query;
__typeof__(thread_cpu_query) __wrap_thread_cpu_query;
__typeof__(thread_waiting_call) __wrap_thread_waiting_call;
__typeof__(snapshot_stack) __wrap_snapshot_stack;
__typeof__(spool_sample) __wrap_spool_sample;
__typeof__(spool_wait) __wrap_spool_wait;

/* Reading the clock takes a little time, so that a loop which does only that comes to an end. */
int64_t __wrap_system_now_ns(void) {
    if (world.machine && ++world.reads % 16 == 0) {
        step();
    }
    return world.now_ns;
}

bool __wrap_holder_open(Holder *holder, Error *error) {
    (void)holder;
    (void)error;
    return true;
}

bool __wrap_holder_stop(Holder *holder, HeldThread *thread) {
    Actor *actor = thread->handle;
    if (actor->state == ACTOR_ENDED) {
        return false;
    }
    actor->is_stopped = true;
    for (size_t core = 0; core < world.running_count; core++) {
        if (world.running[core] == actor) {
            leave_core(core, ACTOR_READY);
        }
    }
    holder->stopped[holder->stopped_count++] = thread;
    holder->stopped_ns = world.now_ns;
    return true;
}

bool __wrap_holder_copy(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot) {
    (void)holder;
    (void)process;
    Actor *actor = thread->handle;
    *snapshot = (Snapshot){.frame.rip = (uint64_t)place_of(actor), .stack = (const uint8_t *)""};
    snapshot->frame.registers[UNWIND_RBP] = (uint64_t)actor->truth.waits;
    snapshot->frame.registers[0] = (uint64_t)actor->truth.cpu_ns;
    actor->is_asked = true;
    actor->queued = actor->queued ? ++world.queue_end : 0;
    actor->holds++;
    set_sampler_runs(false);
    int64_t answer_ns = world.now_ns + (actor->holds % 8 ? 0 : world.machine->slow_answer_ns);
    while (actor->is_asked || world.now_ns < answer_ns) {
        step();
    }
    set_sampler_runs(true);
    snapshot->time_ns = world.now_ns;
    do {
        step();
    } while (world.now_ns < snapshot->time_ns + world.machine->copy_ns);
    return true;
}

int64_t __wrap_holder_release(Holder *holder) {
    holder->paused_ns = holder->stopped_count ? world.now_ns - holder->stopped_ns : 0;
    holder->held_ns += holder->paused_ns;
    for (size_t i = 0; i < holder->stopped_count; i++) {
        Actor *actor = holder->stopped[i]->handle;
        actor->is_stopped = false;
        actor->queued = ++world.queue_end;
        actor->truth.ready_ns -= actor->state == ACTOR_READY ? holder->paused_ns : 0;
        actor->switches += actor->state == ACTOR_WAITING;
    }
    holder->stopped_count = 0;
    world.has_changed = true;
    return holder->paused_ns;
}

bool __wrap_holder_snapshot(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot) {
    bool copied = __wrap_holder_stop(holder, thread) && __wrap_holder_copy(holder, process, thread, snapshot);
    snapshot->paused_ns = __wrap_holder_release(holder);
    return copied;
}

bool __wrap_thread_state_query(HANDLE thread, ThreadState *state) {
    static const ThreadActivity activities[] = {[ACTOR_READY] = THREAD_IS_READY,
                                                [ACTOR_RUNNING] = THREAD_IS_RUNNING,
                                                [ACTOR_WAITING] = THREAD_IS_WAITING,
                                                [ACTOR_ENDED] = THREAD_HAS_ENDED};
    if (thread != GetCurrentThread()) {
        const Actor *actor = thread;
        *state = (ThreadState){activities[actor->state], actor->switches, "UserRequest"};
    }
    return !world.machine->is_wine;
}

bool __wrap_thread_cpu_query(HANDLE thread, ThreadCpu *cpu) {
    const Actor *actor = thread == GetCurrentThread() ? world.machine->actors : thread;
    int64_t step_ns = world.machine->is_wine ? WINE_STEP_NS : 0;
    int64_t least_ns = actor->truth.cpu_ns - (step_ns ? actor->truth.cpu_ns % step_ns : 0);
    *cpu = (ThreadCpu){least_ns, least_ns + step_ns, step_ns, step_ns ? least_ns : 0};
    return !world.machine->is_wine || actor->state != ACTOR_ENDED;
}

WaitingCall __wrap_thread_waiting_call(CodeMap *code, uint64_t rip, int64_t time_ns) {
    (void)code;
    (void)time_ns;
    return (WaitingCall){rip == IN_WAIT ? "UserRequest" : NULL, false, rip == IN_YIELD};
}

void __wrap_snapshot_stack(const Snapshot *snapshot, CodeMap *code, SpoolSample *sample,
                           uint64_t *addresses) {
    (void)code;
    sample->time_ns = snapshot->time_ns;
    addresses[sample->depth++] = snapshot->frame.rip;
}

void __wrap_spool_sample(Spool *spool, const SpoolSample *sample, const uint64_t *addresses) {
    (void)spool;
    Actor *actor = &world.machine->actors[sample->tid];
    actor->sampled.cpu_ns += sample->duration_ns;
    actor->sampled.quarter_ns += sample->depth && addresses[0] == IN_QUARTER ? sample->duration_ns : 0;
    actor->sampled.yield_ns += sample->depth && addresses[0] == IN_YIELD ? sample->duration_ns : 0;
    actor->sampled.ready_ns += sample->ready_ns;
    actor->samples += sample->depth && addresses[0] != IN_WAIT;
}

void __wrap_spool_wait(Spool *spool, const SpoolSample *wait, const uint64_t *addresses, const char *reason) {
    (void)spool;
    (void)addresses;
    assert_non_null(reason);
    world.machine->actors[wait->tid].sampled.waited_ns += wait->duration_ns;
    world.machine->actors[wait->tid].sampled.waits++;
}

static void list_threads(WatchedProcess *process) {
    for (uint32_t tid = 0; tid < world.machine->count; tid++) {
        Actor *actor = &world.machine->actors[tid];
        if (actor->state != ACTOR_UNBORN && actor->state != ACTOR_ENDED && !actor->is_listed) {
            actor->is_listed = true;
            vector_push(&process->threads, (WatchedThread){.held = {.handle = actor, .tid = tid, .block = 1},
                                                           .found_ns = world.now_ns,
                                                           .name_due_ns = INT64_MAX});
        }
    }
    for (size_t i = 0; world.machine->is_wine && i < process->threads.count; i++) {
        process->threads.items[i].ended =
            ((Actor *)process->threads.items[i].held.handle)->state == ACTOR_ENDED;
    }
}

static void sleep_until(int64_t due_ns) {
    uint64_t delay_ns = hash_mix((uint64_t)due_ns, 1) % (uint64_t)(world.machine->most_delay_ns + 1);
    set_sampler_runs(false);
    for (int64_t end_ns = timer_end(MAX(due_ns, world.now_ns + 1) + (int64_t)delay_ns);
         world.now_ns < end_ns;) {
        step();
        if (world.running_count == 0 && !world.has_changed) {
            world.now_ns += MAX(MIN(end_ns, world.next_wake_ns) - world.now_ns, 0) / STEP_NS * STEP_NS;
        }
    }
    while (world.machine->is_starved && world.machine->actors->state != ACTOR_WAITING &&
           hash_mix((uint64_t)world.machine->actors->truth.waits, 2) % 4) {
        step();
    }
    set_sampler_runs(true);
    step();
}

void model_run(Machine *machine) {
    memset(&world, 0, sizeof world);
    world.machine = machine;
    world.now_ns = START_NS;
    for (size_t i = 0; i < machine->count; i++) {
        machine->actors[i].wake_ns = START_NS + machine->actors[i].born_ns;
    }
    WatchedProcess process = {.cores = machine->cores}, *processes = &process;
    UserSampler *sampler = user_sampler_open((Spool *)&world, 1000, true, NULL);
    sampler->most_held_share = machine->most_held_share;
    for (int64_t due_ns = 0; world.now_ns < START_NS + machine->length_ns;) {
        sleep_until(due_ns);
        list_threads(&process);
        due_ns = user_sampler_tick(sampler, &processes, 1);
    }
    for (size_t i = 0; i < machine->count; i++) {
        enter_state(&machine->actors[i], machine->actors[i].state);
    }
    user_sampler_leave(sampler, &process);
    vector_free(&process.threads);
    vector_free(&sampler->visits);
    free(sampler);
    world.machine = NULL;
}
