/* A look at a thread stands for the time from halfway since the look before to halfway to the next, which
 * makes the totals of running and waiting time right on average however uneven the looks are.
 *
 * A wait starts at the look that first saw it, so that its start lies inside the call that waited. What it
 * and the run before it miss by that is made up where it ends. */
#include "sampling/user/sampler.h"

#include "base/system.h"
#include "base/units.h"
#include "sampling/process/native.h"
#include "sampling/user/thread_state.h"

/* A wait is looked at after each such part of its length so far, which bounds its error. */
enum { WAIT_RESOLUTION = 32 };
enum { TICKS_PER_IDLE_POLL = 4 };

/* Longer than this between two looks, and the machine was asleep. */
#define LONGEST_WEIGHT_NS NS_PER_SECOND
#define LONGEST_CHEAP_GAP_NS (8 * NS_PER_MS)
/* Where only a hold can tell, all long waits together get one hold in this time, and so do short ones when
 * the running threads leave no time to spare. */
#define IDLE_HOLD_NS (16 * NS_PER_MS)
/* Thread CPU times move in steps of up to 16 ms. */
#define CPU_TIME_STALE_NS (25 * NS_PER_MS)

UserSampler *user_sampler_open(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error) {
    UserSampler *sampler = NEW(UserSampler);
    if (!holder_open(&sampler->holder, error)) {
        error_append(error, " Record with --sample off, or allow this program to start a copy of itself.");
        holder_close(&sampler->holder);
        free(sampler);
        return NULL;
    }
    ThreadState own_state;
    sampler->spool = spool;
    sampler->period_ns = NS_PER_SECOND / (int64_t)rate_hz;
    sampler->keeps_waits = keeps_waits;
    sampler->knows_states = thread_state_query(GetCurrentThread(), &own_state);
    return sampler;
}

static int64_t gap_before(const UserSampler *sampler, const ThreadHistory *history, int64_t now_ns) {
    return history->seen_ns ? MIN(now_ns - history->seen_ns, LONGEST_WEIGHT_NS) : sampler->period_ns;
}

/* A wait begins and ends somewhere between two looks at its thread. This shares those two gaps out between
 * the wait and the running time around it. */
static int64_t share_of_gaps(const UserSampler *sampler, const ThreadHistory *history, int64_t now_ns) {
    return (history->wait.lead_ns + gap_before(sampler, history, now_ns)) / 2;
}

static void close_wait(UserSampler *sampler, ThreadHistory *history, int64_t end_ns) {
    OpenWait *wait = &history->wait;
    wait->row.duration_ns = end_ns - wait->row.time_ns;
    if (wait->reason && sampler->keeps_waits) {
        spool_wait(sampler->spool, &wait->row, wait->addresses, wait->reason);
    }
    free(wait->addresses);
    *wait = (OpenWait){0};
}

static void close_wait_before(UserSampler *sampler, ThreadHistory *history, int64_t now_ns) {
    close_wait(sampler, history, MIN(history->seen_ns + share_of_gaps(sampler, history, now_ns), now_ns));
}

static SpoolSample unwind(UserSampler *sampler, WatchedProcess *process, const WatchedThread *thread,
                          const Snapshot *snapshot) {
    SpoolSample row = {.pid = process->pid, .tid = thread->held.tid};
    snapshot_stack(snapshot, &process->code, &row, sampler->addresses);
    return row;
}

static void saw_running(UserSampler *sampler, WatchedProcess *process, WatchedThread *thread,
                        const Snapshot *snapshot) {
    ThreadHistory *history = &thread->history;
    SpoolSample sample = unwind(sampler, process, thread, snapshot);
    sample.duration_ns = gap_before(sampler, history, snapshot->time_ns);
    if (history->wait.reason) {
        sample.duration_ns = share_of_gaps(sampler, history, snapshot->time_ns);
        close_wait_before(sampler, history, snapshot->time_ns);
    }
    /* A stack that is cut because the process ended while it was being unwound is not worth a warning. */
    uint64_t probe;
    if (!sample.truncated || native_read(process->handle, thread->held.block, &probe, sizeof probe)) {
        spool_sample(sampler->spool, &sample, sampler->addresses);
    }
}

static uint64_t fingerprint(const Snapshot *snapshot) {
    static const int preserved[] = {3, UNWIND_RSP, UNWIND_RBP, 6, 7, 12, 13, 14, 15};
    uint64_t hash = hash_mix(hash_bytes(snapshot->stack, snapshot->stack_size), snapshot->frame.rip);
    for (size_t i = 0; i < COUNT_OF(preserved); i++) {
        hash = hash_mix(hash, snapshot->frame.registers[preserved[i]]);
    }
    return hash;
}

static void saw_waiting(UserSampler *sampler, WatchedProcess *process, WatchedThread *thread,
                        const Snapshot *snapshot, const char *reason, bool has_woken) {
    ThreadHistory *history = &thread->history;
    OpenWait wait = {.reason = reason,
                     .fingerprint = fingerprint(snapshot),
                     .lead_ns = gap_before(sampler, history, snapshot->time_ns)};
    if (history->wait.reason) {
        if (!has_woken && wait.fingerprint == history->wait.fingerprint) {
            return;
        }
        history->has_woken = true;
        wait.lead_ns = history->wait.lead_ns; /* this gap goes to the wait before, whole */
        close_wait(sampler, history, history->seen_ns + gap_before(sampler, history, snapshot->time_ns));
    }
    wait.row = unwind(sampler, process, thread, snapshot);
    wait.addresses = memory_copy(sampler->addresses, wait.row.depth * sizeof *wait.addresses);
    history->wait = wait;
}

static bool cpu_time_has_moved(WatchedThread *thread, int64_t now_ns) {
    ThreadHistory *history = &thread->history;
    uint64_t created, ended, kernel = 0, user = 0;
    GetThreadTimes(thread->held.handle, (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel,
                   (FILETIME *)&user);
    bool moved = kernel + user != history->cpu_time;
    history->cpu_time = kernel + user;
    history->cpu_moved_ns = moved || history->cpu_moved_ns == 0 ? now_ns : history->cpu_moved_ns;
    return moved;
}

static bool cpu_time_is_stale(WatchedThread *thread, int64_t now_ns) {
    return !cpu_time_has_moved(thread, now_ns) && now_ns - thread->history.cpu_moved_ns > CPU_TIME_STALE_NS;
}

static const char *infer_wait_reason(WatchedProcess *process, WatchedThread *thread,
                                     const Snapshot *snapshot) {
    WaitingCall call = thread_waiting_call(&process->code, snapshot->frame.rip, snapshot->time_ns);
    if (call.reason && (!call.may_work || cpu_time_is_stale(thread, snapshot->time_ns))) {
        return call.reason;
    }
    return snapshot->suspended_by_others ? "Suspended" : NULL;
}

/* `state` is NULL where the system does not tell. */
static void look(UserSampler *sampler, WatchedProcess *process, WatchedThread *thread,
                 const ThreadState *state, bool has_woken) {
    ThreadHistory *history = &thread->history;
    Snapshot snapshot;
    if (!holder_snapshot(&sampler->holder, process->handle, &thread->held, &snapshot)) {
        thread->ended = WaitForSingleObject(thread->held.handle, 0) == WAIT_OBJECT_0;
        sampler->refusals += !thread->ended;
        history->held_ns = system_now_ns();
        return;
    }
    sampler->snapshots++;
    const char *reason = !state ? infer_wait_reason(process, thread, &snapshot)
                         : state->activity == THREAD_IS_WAITING ? state->reason
                                                                : NULL;
    if (reason) {
        saw_waiting(sampler, process, thread, &snapshot, reason, has_woken);
    } else {
        history->has_woken |= history->wait.reason != NULL || history->run_length_ns > LONGEST_CHEAP_GAP_NS;
        history->run_length_ns += gap_before(sampler, history, snapshot.time_ns);
        saw_running(sampler, process, thread, &snapshot);
    }
    history->seen_ns = history->held_ns = snapshot.time_ns;
    history->settling = true;
}

/* From a half to one and a half of `gap_ns`, so that waits of one length do not all err the same way. */
static int64_t dithered(int64_t gap_ns, int64_t last_look_ns) {
    return gap_ns * (int64_t)(128 + hash_mix((uint64_t)last_look_ns, 0) % 256) / 256;
}

/* Asks the system first, and holds the thread only if it runs or has been running. */
static void visit_by_state(UserSampler *sampler, WatchedProcess *process, WatchedThread *thread) {
    ThreadHistory *history = &thread->history;
    int64_t now_ns = system_now_ns(), waited_ns = now_ns - history->wait.row.time_ns;
    ThreadState state;
    if ((history->wait.reason &&
         now_ns - history->seen_ns <
             dithered(MIN(waited_ns / WAIT_RESOLUTION, LONGEST_CHEAP_GAP_NS), history->seen_ns)) ||
        !thread_state_query(thread->held.handle, &state)) {
        return;
    }
    bool switched = state.context_switches != history->context_switches;
    bool has_woken = switched && !history->settling;
    history->context_switches = state.context_switches;
    history->settling = false;
    bool has_had_no_cpu = state.activity == THREAD_IS_READY && !(history->wait.reason ? has_woken : switched);
    /* Suspending a thread can hide that it woke, so a waiting thread is suspended again now and then to
     * check. */
    bool still_waits = state.activity == THREAD_IS_WAITING && history->wait.reason && !has_woken &&
                       now_ns - history->held_ns <= waited_ns * 3 / 4;
    if (has_had_no_cpu || still_waits) {
        history->seen_ns = now_ns;
    } else {
        look(sampler, process, thread, &state, has_woken);
    }
}

/* How many times its due gap has passed since a waiting thread was held. Threads that have only ever waited
 * are the likeliest to go on so, and the more threads there are, the less often those are looked at. */
static double overdue(const UserSampler *sampler, const ThreadHistory *history, int64_t crowd,
                      int64_t now_ns) {
    int64_t gap_ns = (history->held_ns - history->wait.row.time_ns) / WAIT_RESOLUTION;
    gap_ns = history->has_woken ? gap_ns : MAX(gap_ns, sampler->period_ns) * crowd;
    gap_ns = dithered(MIN(gap_ns, crowd * IDLE_HOLD_NS), history->held_ns);
    return (double)(now_ns - history->held_ns) / (double)MAX(gap_ns, sampler->period_ns / 2);
}

static bool is_sampled(const WatchedThread *thread) {
    return !thread->ignored && !thread->ended;
}

static WatchedThread *most_overdue(const UserSampler *sampler, WatchedProcess *process, int64_t tick_ns) {
    WatchedThread *chosen = NULL;
    double most = 1;
    for (size_t i = 0; i < process->threads.count; i++) {
        WatchedThread *thread = &process->threads.items[i];
        if (is_sampled(thread) && thread->history.wait.reason) {
            double ratio = overdue(sampler, &thread->history, (int64_t)process->threads.count, tick_ns);
            chosen = ratio >= most ? thread : chosen;
            most = MAX(most, ratio);
        }
    }
    return chosen;
}

/* CPU time is cheap to read, and shows when a long-idle thread has set to work. They take turns. */
static void poll_idle_thread(UserSampler *sampler, WatchedProcess *process, int64_t tick_ns) {
    WatchedThread *thread =
        &process->threads.items[sampler->ticks / TICKS_PER_IDLE_POLL % process->threads.count];
    if (sampler->ticks % TICKS_PER_IDLE_POLL != 0 || !is_sampled(thread) || !thread->history.wait.reason ||
        tick_ns - thread->history.seen_ns < CPU_TIME_STALE_NS) {
        return;
    }
    if (cpu_time_has_moved(thread, tick_ns)) {
        look(sampler, process, thread, NULL, false);
    } else {
        thread->history.seen_ns = tick_ns;
    }
}

/* Running threads come first, and waiting ones get the time that is left. */
static void visit_by_holding(UserSampler *sampler, WatchedProcess *process, int64_t next_tick_ns) {
    int64_t tick_ns = system_now_ns();
    for (size_t i = 0; i < process->threads.count; i++) {
        WatchedThread *thread = &process->threads.items[i];
        if (is_sampled(thread) && !thread->history.wait.reason) {
            look(sampler, process, thread, NULL, false);
        }
    }
    if (system_now_ns() < next_tick_ns) {
        poll_idle_thread(sampler, process, tick_ns);
    }
    bool any_running = false;
    for (size_t i = 0; i < process->threads.count; i++) {
        any_running |=
            is_sampled(&process->threads.items[i]) && !process->threads.items[i].history.wait.reason;
    }
    for (bool is_owed = !any_running || tick_ns - process->wait_held_ns > IDLE_HOLD_NS;
         is_owed || system_now_ns() < next_tick_ns; is_owed = false) {
        WatchedThread *thread = most_overdue(sampler, process, tick_ns);
        if (!thread) {
            break;
        }
        look(sampler, process, thread, NULL, false);
        process->wait_held_ns = tick_ns;
    }
}

void user_sampler_visit(UserSampler *sampler, WatchedProcess *process, int64_t next_tick_ns) {
    for (size_t i = 0; sampler->knows_states && i < process->threads.count; i++) {
        if (is_sampled(&process->threads.items[i])) {
            visit_by_state(sampler, process, &process->threads.items[i]);
        }
    }
    if (!sampler->knows_states && process->threads.count > 0) {
        visit_by_holding(sampler, process, next_tick_ns);
    }
    for (size_t i = 0; i < process->threads.count; i++) {
        WatchedThread *thread = &process->threads.items[i];
        if (thread->ignored) {
            thread->history.wait.reason = NULL; /* seen before it was known to be Sonde's */
        }
        if (thread->ended) {
            close_wait_before(sampler, &thread->history, system_now_ns());
        }
    }
}

void user_sampler_count_tick(UserSampler *sampler, int64_t elapsed_ns) {
    sampler->ticks++;
    sampler->sampled_ns += elapsed_ns;
}

void user_sampler_leave(UserSampler *sampler, WatchedProcess *process) {
    int64_t now_ns = system_now_ns();
    for (size_t i = 0; i < process->threads.count; i++) {
        close_wait(sampler, &process->threads.items[i].history, now_ns);
    }
}

void user_sampler_close(UserSampler *sampler) {
    if (!sampler) {
        return;
    }
    double asked_hz = (double)NS_PER_SECOND / (double)sampler->period_ns;
    double reached_hz = (double)sampler->ticks * (double)NS_PER_SECOND / (double)MAX(sampler->sampled_ns, 1);
    spool_meta(sampler->spool, "sampler.reached_hz", "%.0f", reached_hz);
    spool_meta(sampler->spool, "sampler.held_ns", "%lld", (long long)sampler->holder.held_ns);
    if (reached_hz < asked_hz / 2 && sampler->sampled_ns > NS_PER_SECOND / 2) {
        spool_note(sampler->spool, "samples",
                   "The sampler reached %.0f of the %.0f Hz asked for, so each sample stands for more time.",
                   reached_hz, asked_hz);
    }
    /* A few refusals come from threads on their way out. */
    if (sampler->refusals > 100 && sampler->refusals > sampler->snapshots / 10) {
        spool_note(sampler->spool, "samples",
                   "Windows refused %s looks at a thread, so time is missing. Try an elevated prompt.",
                   format_count(sampler->refusals).text);
    }
    holder_close(&sampler->holder);
    free(sampler);
}
