#include "sampling/user/visit.h"

#include "base/system.h"
#include "base/units.h"
#include "sampling/process/native.h"

/* Longer than this between two looks, and the machine was asleep. */
#define LONGEST_GAP_NS (10 * NS_PER_SECOND)
/* A thread that has run for longer has done more than start. */
#define LONGEST_START_NS (8 * NS_PER_MS)
/* A coarse clock is dear to read, and seldom has news. */
#define COARSE_READING_NS (8 * NS_PER_MS)

int64_t visit_read_clock(WatchedThread *thread) {
    ThreadHistory *history = &thread->history;
    ThreadCpu clock;
    int64_t now_ns = system_now_ns();
    if (!thread_cpu_query(thread->held.handle, &clock) || clock.least_ns < history->ledger.clock.least_ns) {
        return 0;
    }
    if (!history->has_clock && thread->was_there) {
        ledger_start(&history->ledger, clock, now_ns);
    }
    int64_t gained_ns = clock.least_ns - history->ledger.clock.least_ns;
    history->cpu_moved_ns = gained_ns > 0 || !history->has_clock ? now_ns : history->cpu_moved_ns;
    history->has_clock = true;
    ledger_read_clock(&history->ledger, clock, now_ns);
    return gained_ns;
}

/* The part of the last hold's pause that came after a look in it. The wait for the thread's answer came
 * before. */
static int64_t pause_after(const UserSampler *sampler, int64_t look_ns, int64_t paused_ns) {
    return MAX(paused_ns - (look_ns - sampler->holder.stopped_ns), 0);
}

/* A thread that is seen for the first time can have been born at any time since the tick before. */
static Look look_at(const UserSampler *sampler, const ThreadHistory *history, int64_t now_ns,
                    int64_t paused_ns) {
    int64_t gap_ns = MIN(history->seen_ns ? now_ns - history->seen_ns : sampler->tick_gap_ns, LONGEST_GAP_NS);
    int64_t luck_ns = history->seen_ns ? sampler->luck_ns - history->seen_luck_ns : sampler->tick_luck_ns;
    int64_t own_pause_ns =
        history->seen_ns ? pause_after(sampler, now_ns, paused_ns) - history->last_pause_ns : 0;
    return (Look){.row = {.time_ns = now_ns, .paused_ns = paused_ns},
                  .addresses = sampler->addresses,
                  .gap_ns = gap_ns,
                  .fair_gap_ns = MAX(gap_ns + luck_ns + own_pause_ns, 1),
                  .running_share = 1};
}

static void mark_seen(const UserSampler *sampler, ThreadHistory *history, int64_t now_ns, int64_t paused_ns) {
    history->seen_ns = now_ns;
    history->last_pause_ns = pause_after(sampler, now_ns, paused_ns);
    history->seen_luck_ns = sampler->luck_ns;
}

void visit_ready_thread(UserSampler *sampler, WatchedThread *thread) {
    Look look = look_at(sampler, &thread->history, system_now_ns(), 0);
    history_saw_ready(&thread->history, sampler->waits, &look);
    mark_seen(sampler, &thread->history, look.row.time_ns, 0);
}

void visit_waiting_thread(const UserSampler *sampler, WatchedThread *thread) {
    mark_seen(sampler, &thread->history, system_now_ns(), 0);
}

/* The registers that a call preserves are the same throughout a wait. All of them are, in a thread that has
 * not run. */
static uint64_t fingerprint(const Snapshot *snapshot, bool of_wait) {
    static const int preserved[] = {3, UNWIND_RSP, UNWIND_RBP, 6, 7, 12, 13, 14, 15};
    const uint64_t *registers = snapshot->frame.registers;
    uint64_t hash = hash_mix(hash_bytes(snapshot->stack, snapshot->stack_size), snapshot->frame.rip);
    for (size_t i = 0; i < COUNT_OF(preserved); i++) {
        hash = hash_mix(hash, registers[preserved[i]]);
    }
    return of_wait ? hash : hash_mix(hash, hash_bytes(registers, sizeof snapshot->frame.registers));
}

/* NULL if the thread is not waiting. Also sets `yields`. */
static const char *wait_reason(const UserSampler *sampler, Visit *visit) {
    const Snapshot *snapshot = &visit->snapshot;
    if (sampler->knows_states) {
        return visit->state.activity == THREAD_IS_WAITING ? visit->state.reason : NULL;
    }
    WaitingCall call = thread_waiting_call(&visit->process->code, snapshot->frame.rip, snapshot->time_ns);
    visit->yields = call.yields;
    if (call.reason &&
        (!call.may_work || (visit_read_clock(visit->thread) == 0 &&
                            snapshot->time_ns - visit->thread->history.cpu_moved_ns > CPU_TIME_STALE_NS))) {
        return call.reason;
    }
    return snapshot->suspended_by_others ? "Suspended" : NULL;
}

/* False if the stack is cut because the process ended while it was being unwound, which is not worth a
 * warning. */
static bool unwind(UserSampler *sampler, const Visit *visit, Look *look) {
    uint64_t probe;
    look->row.pid = visit->process->pid;
    look->row.tid = visit->thread->held.tid;
    snapshot_stack(&visit->snapshot, &visit->process->code, &look->row, sampler->addresses);
    if (sampler->sightings) {
        sightings_add(sampler->sightings, &visit->process->code, &look->row, sampler->addresses,
                      look->gap_ns);
    }
    live_interpreter_weave(visit->process->interpreter, &look->row, sampler->addresses);
    return !look->row.truncated ||
           native_read(visit->process->handle, visit->thread->held.block, &probe, sizeof probe);
}

/* `share` is the part of the time that each of the threads which have run is taken to have had a core, where
 * no exact clock tells. */
static void note_snapshot(UserSampler *sampler, const Visit *visit, double share) {
    ThreadHistory *history = &visit->thread->history;
    const Snapshot *snapshot = &visit->snapshot;
    Look look = look_at(sampler, history, snapshot->time_ns, snapshot->paused_ns);
    if (visit->reason) {
        uint64_t hash = fingerprint(snapshot, true) ^
                        live_interpreter_hash(visit->process->interpreter, visit->thread->held.tid);
        if (!history->wait.reason || visit->has_woken || hash != history->wait.fingerprint) {
            unwind(sampler, visit, &look);
            history_saw_new_wait(history, sampler->waits, &look, visit->reason, hash);
        } else if (sampler->sightings) { /* one long wait matters as much as many short ones */
            look.gap_ns = MAX(look.gap_ns, (snapshot->time_ns - history->wait.row.time_ns) / 4);
            unwind(sampler, visit, &look);
        }
    } else if (unwind(sampler, visit, &look)) {
        look.running_share = !sampler->knows_states ? share
                             : history->wait.reason || !history->seen_ns
                                 ? 1
                                 : MIN((double)visit->charged_ns / (double)MAX(look.gap_ns, 1), 1);
        bool is_late =
            !sampler->knows_states && !visit->process->is_crowded && look.gap_ns > 2 * sampler->period_ns;
        look.late_limit_ns = is_late ? sampler->period_ns / 2 : 0;
        look.is_misleading = visit->yields && (is_late || visit->process->is_crowded);
        history->has_woken |= history->wait.reason != NULL || history->run_length_ns > LONGEST_START_NS;
        history_saw_running(history, sampler->waits, &look);
    }
    mark_seen(sampler, history, snapshot->time_ns, snapshot->paused_ns);
}

/* Whether there is a snapshot to note. */
static bool note_hold(UserSampler *sampler, Visit *visit) {
    WatchedThread *thread = visit->thread;
    thread->history.held_ns = system_now_ns();
    if (!visit->is_copied) {
        thread->ended = WaitForSingleObject(thread->held.handle, 0) == WAIT_OBJECT_0;
        sampler->refusals += !thread->ended;
        return false;
    }
    sampler->snapshots++;
    thread->history.settling = true;
    visit->reason = wait_reason(sampler, visit);
    return true;
}

static bool copy_held(UserSampler *sampler, Visit *visit) {
    HeldThread *held = &visit->thread->held;
    if (!holder_copy(&sampler->holder, visit->process->handle, held, &visit->snapshot)) {
        return false;
    }
    if (visit->process->interpreter) {
        enum { HOLDS_AVERAGED = 16 };
        int64_t before_ns = system_now_ns();
        live_interpreter_read(visit->process->interpreter, held, &visit->snapshot);
        sampler->mean_reading_ns += (system_now_ns() - before_ns - sampler->mean_reading_ns) / HOLDS_AVERAGED;
    }
    return true;
}

void visit_alone(UserSampler *sampler, Visit *visit) {
    ThreadHistory *history = &visit->thread->history;
    visit->is_copied = holder_stop(&sampler->holder, &visit->thread->held) && copy_held(sampler, visit);
    visit->snapshot.paused_ns = holder_release(&sampler->holder);
    if (!note_hold(sampler, visit)) {
        return;
    }
    note_snapshot(sampler, visit, 1);
    if (sampler->knows_states) {
        ledger_cover_all(&history->ledger); /* its clock was read just before the hold */
    } else if (history->ledger.covered < history->ledger.samples.count &&
               (visit->reason || visit->snapshot.time_ns - history->ledger.read_ns >= COARSE_READING_NS)) {
        visit_read_clock(visit->thread);
    }
}

/* Returns how long they were all stopped. */
static int64_t copy_together(UserSampler *sampler, Visit *visits, size_t count) {
    for (Visit *visit = visits; visit < visits + count; visit++) {
        visit->is_copied = holder_stop(&sampler->holder, &visit->thread->held);
    }
    for (Visit *visit = visits; visit < visits + count; visit++) {
        Snapshot *snapshot = &visit->snapshot;
        visit->is_copied = visit->is_copied && visit->needs_stack && copy_held(sampler, visit);
        if (visit->is_copied) {
            snapshot->stack = memory_copy(snapshot->stack, snapshot->stack_size + snapshot->second_size);
            visit->charged_ns += sampler->knows_states ? 0 : visit_read_clock(visit->thread);
            watched_process_read_name(visit->process, visit->thread, snapshot->time_ns);
        }
    }
    return holder_release(&sampler->holder);
}

/* Where the system does not tell, a thread has had no CPU if it is exactly as the last hold left it. */
static bool has_run(const UserSampler *sampler, const Visit *visit) {
    ThreadHistory *history = &visit->thread->history;
    uint64_t before = history->run_fingerprint;
    history->run_fingerprint = fingerprint(&visit->snapshot, false);
    return sampler->knows_states || history->run_fingerprint != before || visit->charged_ns > 0;
}

size_t visit_together(UserSampler *sampler, Visit *visits, size_t count) {
    int64_t paused_ns = copy_together(sampler, visits, count), now_ns = system_now_ns();
    size_t sampled = 0;
    for (Visit *visit = visits; visit < visits + count; visit++) {
        if (visit->needs_stack && note_hold(sampler, visit) && !visit->reason) {
            visit->needs_stack = has_run(sampler, visit);
            sampled += visit->needs_stack;
        }
    }
    double unpaused =
        MAX(1 - (double)paused_ns / (double)MAX(sampler->tick_gap_ns, paused_ns + sampler->period_ns), 0);
    double share = MIN((double)sampler->cores / (double)MAX(sampled, 1), 1) * unpaused;
    for (Visit *visit = visits; visit < visits + count; visit++) {
        ThreadHistory *history = &visit->thread->history;
        visit->snapshot.paused_ns = paused_ns;
        if (!visit->needs_stack) {
            Look look =
                look_at(sampler, history, visit->is_copied ? visit->snapshot.time_ns : now_ns, paused_ns);
            history_saw_ready(history, sampler->waits, &look);
            mark_seen(sampler, history, look.row.time_ns, paused_ns);
        } else if (visit->is_copied) {
            note_snapshot(sampler, visit, share);
        }
        if (visit->is_copied) {
            ledger_cover_all(&history->ledger); /* its clock was read in the hold */
            free((void *)visit->snapshot.stack);
        }
    }
    return sampled;
}

void visit_write(UserSampler *sampler, const WatchedProcess *process, WatchedThread *thread, bool is_last) {
    ThreadHistory *history = &thread->history;
    if (thread->ignored) { /* it may have been seen before it was known to be Sonde's */
        history_close_wait(history, NULL, 0, false);
        ledger_free(&history->ledger);
        return;
    }
    int64_t now_ns = system_now_ns();
    is_last |= thread->ended;
    if (history->is_closed || !(is_last ? sampler->began_ns != 0 : ledger_is_due(&history->ledger, now_ns))) {
        return;
    }
    if (is_last || history->ledger.covered < history->ledger.samples.count) {
        visit_read_clock(thread);
    }
    /* Wine charges a waiting thread for being held, and a process's first thread for the holds of all. */
    int64_t doubt_ns = history->has_waited && !sampler->knows_states
                           ? sampler->holder.held_ns - history->settled_holds_ns
                           : 0;
    if (is_last) {
        history_end_run(history);
        if (history->ledger.read_ns < now_ns && !history->wait.reason) {
            ledger_guess_end(&history->ledger);
        }
        history_close_wait(history, sampler->waits, now_ns, thread->ended);
        ledger_close(&history->ledger, sampler->spool, doubt_ns,
                     (SpoolSample){.pid = process->pid,
                                   .tid = thread->held.tid,
                                   .time_ns = MAX(history->seen_ns, thread->found_ns),
                                   .duration_ns = sampler->period_ns});
        history->is_closed = true;
    } else {
        ledger_settle(&history->ledger, sampler->spool, doubt_ns);
        history->wake_excess_ns = 0;
        history->settled_holds_ns = sampler->holder.held_ns;
        history->has_waited = history->wait.reason != NULL;
    }
}
