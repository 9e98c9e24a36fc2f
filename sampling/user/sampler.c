/* This file decides when to look, and at which threads. Three things would otherwise bias the looks:
 *
 * - Work that repeats would fall into step with them. So the gaps between ticks are random.
 * - Windows ends the sampler's sleep and the program's on the same clock interrupts, so each look would find
 *   a thread just after it woke. So the sampler spins for a random part of a timer step before it looks.
 * - A hold lasts until its thread has had a core. Among more threads than cores that takes whole time
 *   slices, so such a crowd is stopped together, which frees the cores. */
#include "sampling/user/sampler.h"

#include "base/system.h"
#include "base/units.h"
#include "sampling/user/visit.h"

#include <math.h>

/* A wait is looked at after each such part of its length so far, which bounds its error. */
enum { WAIT_RESOLUTION = 32 };
enum { TICKS_PER_IDLE_POLL = 4, PERIOD_PER_READING = 5 };

#define LONGEST_CHEAP_GAP_NS (8 * NS_PER_MS)
/* Where only a hold can tell, all long waits together get one hold in this time, and so do short ones when
 * the running threads leave no time to spare. */
#define IDLE_HOLD_NS (16 * NS_PER_MS)
/* The finest step of Windows' timers. */
#define TIMER_STEP_NS (500 * NS_PER_US)
/* When no thread has stirred for this long, there is nothing to spin for. */
#define QUIET_NS (100 * NS_PER_MS)
#define LONGEST_LIMITED_PERIOD_NS (50 * NS_PER_MS)
/* A thread can be charged this much for no more than stopping and going on. */
#define HOLD_CHARGE_NS (20 * NS_PER_US)

UserSampler *user_sampler_open(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error) {
    UserSampler *sampler = NEW(UserSampler);
    if (!holder_open(&sampler->holder, error)) {
        error_append(error, " Record with --sample off, or allow this program to start a copy of itself.");
        holder_close(&sampler->holder);
        free(sampler);
        return NULL;
    }
    ThreadState own_state;
    ThreadCpu own_clock;
    sampler->spool = spool;
    sampler->waits = keeps_waits ? spool : NULL;
    sampler->period_ns = sampler->asked_period_ns = NS_PER_SECOND / (int64_t)rate_hz;
    sampler->knows_states = thread_state_query(GetCurrentThread(), &own_state) &&
                            thread_cpu_query(GetCurrentThread(), &own_clock) && own_clock.step_ns == 0;
    sampler->random = (uint64_t)system_now_ns();
    return sampler;
}

/* Above 0 and below 1. */
static double random_fraction(UserSampler *sampler) {
    sampler->random++;
    return ((double)(hash_mix(hash_mix(sampler->random, 0), sampler->random) >> 32) + 0.5) / 0x1p32;
}

/* From a half to one and a half of `gap_ns`, so that waits of one length do not all err the same way. */
static int64_t dithered(int64_t gap_ns, int64_t last_look_ns) {
    return gap_ns * (int64_t)(128 + hash_mix((uint64_t)last_look_ns, 0) % 256) / 256;
}

/* A thread with no TEB cannot answer until its creator has run on, so to hold both would stall the program.
 */
static bool is_sampled(const WatchedThread *thread) {
    return !thread->ignored && !thread->ended && thread->held.block;
}

/* Asks the system first, so that a thread is held only if it runs or has been running. */
static void choose_by_state(UserSampler *sampler, Visit visit) {
    ThreadHistory *history = &visit.thread->history;
    int64_t now_ns = system_now_ns(), waited_ns = now_ns - history->wait.row.time_ns;
    int64_t due_gap_ns = dithered(MIN(waited_ns / WAIT_RESOLUTION, LONGEST_CHEAP_GAP_NS), history->seen_ns);
    if ((history->wait.reason && !history->settling && now_ns - history->seen_ns < due_gap_ns) ||
        !thread_state_query(visit.thread->held.handle, &visit.state)) {
        return;
    }
    ThreadActivity activity = visit.state.activity;
    if (activity == THREAD_HAS_ENDED) {
        visit.thread->ended = true;
        return;
    }
    bool switched = visit.state.context_switches != history->context_switches, settling = history->settling;
    visit.has_woken = switched && !settling;
    history->context_switches = visit.state.context_switches;
    history->settling = settling && activity == THREAD_IS_READY && history->wait.reason;
    if (switched || activity != THREAD_IS_WAITING || !history->wait.reason) {
        visit.charged_ns = visit_read_clock(visit.thread);
        sampler->active_ns = now_ns;
    }
    bool stands_by = activity == THREAD_IS_READY && visit.charged_ns < HOLD_CHARGE_NS;
    /* Suspending a thread can hide that it woke, so a waiting thread is suspended again now and then to
     * check. */
    bool still_waits = activity == THREAD_IS_WAITING && history->wait.reason && !visit.has_woken &&
                       visit.charged_ns < HOLD_CHARGE_NS && now_ns - history->held_ns <= waited_ns * 3 / 4;
    if (still_waits || (stands_by && history->settling)) {
        visit_waiting_thread(sampler, visit.thread);
        return;
    }
    visit.needs_stack = !stands_by;
    sampler->runnable += activity != THREAD_IS_WAITING;
    vector_push(&sampler->visits, visit);
}

static void choose_threads(UserSampler *sampler, WatchedProcess *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        Visit visit = {.process = process, .thread = &process->threads.items[i], .needs_stack = true};
        if (!is_sampled(visit.thread)) {
            continue;
        }
        visit.thread->was_there |= visit.thread->found_ns <= sampler->began_ns;
        if (sampler->knows_states) {
            choose_by_state(sampler, visit);
            continue;
        }
        if (!visit.thread->history.has_clock && visit.thread->was_there) {
            visit_read_clock(visit.thread);
        }
        if (!visit.thread->history.wait.reason) {
            sampler->runnable++;
            vector_push(&sampler->visits, visit);
        }
    }
}

/* How many times its due gap has passed since a waiting thread was held. Threads that have only ever waited
 * are the likeliest to go on so, and the more threads there are, the less often those are looked at. */
static double overdue(const UserSampler *sampler, const ThreadHistory *history, int64_t crowd) {
    int64_t gap_ns = (history->held_ns - history->wait.row.time_ns) / WAIT_RESOLUTION;
    gap_ns = history->has_woken ? gap_ns : MAX(gap_ns, sampler->period_ns) * crowd;
    gap_ns = dithered(MIN(gap_ns, crowd * IDLE_HOLD_NS), history->held_ns);
    int64_t since_ns = sampler->tick_ns - history->held_ns;
    double ratio = (double)since_ns / (double)MAX(gap_ns, sampler->period_ns);
    return since_ns > 0 && gap_ns <= sampler->period_ns ? MAX(ratio, 1) : ratio;
}

/* Its thread is NULL if no waiting thread is due. */
static Visit most_overdue(const UserSampler *sampler, WatchedProcess *process) {
    Visit chosen = {.process = process, .needs_stack = true};
    double most = 1;
    for (size_t i = 0; i < process->threads.count; i++) {
        WatchedThread *thread = &process->threads.items[i];
        if (is_sampled(thread) && thread->history.wait.reason) {
            double ratio = overdue(sampler, &thread->history, (int64_t)process->threads.count);
            chosen.thread = ratio >= most ? thread : chosen.thread;
            most = MAX(most, ratio);
        }
    }
    return chosen;
}

/* CPU time is cheap to read, and shows when a long-idle thread has set to work. They take turns. */
static void poll_idle_thread(UserSampler *sampler, WatchedProcess *process) {
    WatchedThread *thread =
        &process->threads.items[sampler->ticks / TICKS_PER_IDLE_POLL % process->threads.count];
    if (sampler->ticks % TICKS_PER_IDLE_POLL != 0 || !is_sampled(thread) || !thread->history.wait.reason ||
        sampler->tick_ns - thread->history.seen_ns < CPU_TIME_STALE_NS) {
        return;
    }
    if (visit_read_clock(thread) > 0) {
        visit_alone(sampler, &(Visit){.process = process, .thread = thread});
    } else {
        visit_waiting_thread(sampler, thread);
    }
}

/* Where only a hold can tell that a thread has woken, waiting threads get the time that is left of a tick. */
static void look_in_on_waits(UserSampler *sampler, WatchedProcess *process) {
    int64_t until_ns = sampler->tick_ns + sampler->period_ns * 2 / 3;
    if (process->threads.count > 0 && system_now_ns() < until_ns) {
        poll_idle_thread(sampler, process);
    }
    for (bool is_owed = sampler->runnable == 0 || sampler->tick_ns - process->wait_held_ns > IDLE_HOLD_NS;
         is_owed || system_now_ns() < until_ns; is_owed = false) {
        Visit visit = most_overdue(sampler, process);
        if (!visit.thread) {
            break;
        }
        visit_alone(sampler, &visit);
        process->wait_held_ns = sampler->tick_ns;
    }
}

static void visit_one_by_one(UserSampler *sampler) {
    for (size_t i = 0; i < sampler->visits.count; i++) {
        Visit *visit = &sampler->visits.items[i];
        if (!visit->needs_stack) {
            visit_ready_thread(sampler, visit->thread);
            continue;
        }
        if (sampler->knows_states && i > 0) { /* it may have changed during the holds before */
            thread_state_query(visit->thread->held.handle, &visit->state);
        }
        visit_alone(sampler, visit);
    }
    sampler->samples_per_core++;
}

static int by_last_run(const void *a, const void *b) {
    return COMPARE(((const Visit *)a)->thread->history.ran_ns, ((const Visit *)b)->thread->history.ran_ns);
}

/* The threads that are let go first get the cores, so those come first that have gone longest without. */
static void visit_crowd(UserSampler *sampler, WatchedProcess *const *processes, size_t count) {
    for (size_t i = 0; !sampler->knows_states && i < count; i++) {
        for (size_t added = 0; added < sampler->runnable; added++) {
            Visit visit = most_overdue(sampler, processes[i]);
            if (!visit.thread) {
                break;
            }
            visit.thread->history.held_ns = sampler->tick_ns;
            vector_push(&sampler->visits, visit);
        }
    }
    for (size_t i = 0; i < sampler->visits.count; i++) {
        Visit *visit = &sampler->visits.items[i];
        if (sampler->knows_states && visit->needs_stack && visit->state.activity != THREAD_IS_WAITING) {
            visit->thread->history.ran_ns = sampler->tick_ns;
        }
    }
    vector_sort(&sampler->visits, by_last_run);
    for (size_t first = 0; first < sampler->visits.count; first += HOLD_MOST_THREADS) {
        size_t sampled = visit_together(sampler, sampler->visits.items + first,
                                        MIN(sampler->visits.count - first, (size_t)HOLD_MOST_THREADS));
        sampler->samples_per_core += (double)sampled / (double)sampler->cores;
    }
}

/* Spinning takes a core, so it is left out when the program needs them all. */
static void leave_timer_step(UserSampler *sampler) {
    int64_t woke_ns = system_now_ns();
    bool spins = sampler->knows_states && sampler->runnable < sampler->cores &&
                 woke_ns - sampler->active_ns < QUIET_NS;
    int64_t spin_ns = spins ? (int64_t)(random_fraction(sampler) * (double)TIMER_STEP_NS) : 0;
    while (system_now_ns() < woke_ns + spin_ns) {
        YieldProcessor();
    }
    sampler->tick_luck_ns += sampler->spun_ns - spin_ns;
    sampler->spun_ns = spin_ns;
}

static void begin_tick(UserSampler *sampler) {
    leave_timer_step(sampler);
    int64_t now_ns = system_now_ns();
    if (!sampler->began_ns) {
        sampler->began_ns = sampler->due_ns = now_ns;
        sampler->tick_ns = now_ns - sampler->period_ns;
    }
    sampler->tick_gap_ns = now_ns - sampler->tick_ns;
    sampler->tick_ns = now_ns;
    sampler->luck_ns += sampler->tick_luck_ns;
    sampler->ticks++;
    sampler->cores = 1;
    sampler->runnable = sampler->visits.count = 0;
}

/* Whether some thread has been found running by two looks in a row. */
static bool any_runs_on(const UserSampler *sampler) {
    for (size_t i = 0; i < sampler->visits.count; i++) {
        const WatchedThread *thread = sampler->visits.items[i].thread;
        if (is_sampled(thread) && thread->history.running_looks >= 2) {
            return true;
        }
    }
    return false;
}

/* A look at the end of a regular gap stands for that gap, so the end of a run, after its last look, is left
 * out. The first look makes up for that, unless it came at the end of a gap without memory. */
static void return_to_regular_gaps(UserSampler *sampler) {
    for (size_t i = 0; i < sampler->visits.count; i++) {
        ThreadHistory *history = &sampler->visits.items[i].thread->history;
        if (history->running_looks > 0) {
            history->unseen_end_ns = sampler->period_ns * 2 / 5;
        }
    }
}

static int64_t next_tick(UserSampler *sampler, bool is_crowded) {
    int64_t now_ns = system_now_ns(), period_ns = sampler->period_ns;
    int64_t paused_ns = is_crowded ? sampler->holder.paused_ns : 0;
    bool had_no_memory = sampler->gap_has_no_memory;
    sampler->gap_has_no_memory = !sampler->knows_states && !is_crowded && !any_runs_on(sampler);
    sampler->tick_luck_ns = 0;
    if (sampler->gap_has_no_memory) {
        /* Waiting threads are held here, and a wait that is due to end during a hold ends just after it. Only
         * gaps without memory find the work that follows as often as any other. */
        int64_t mean_ns = MAX(period_ns - (now_ns - sampler->tick_ns), period_ns / 2);
        int64_t gap_ns = (int64_t)(-log(random_fraction(sampler)) * (double)mean_ns);
        sampler->tick_luck_ns = mean_ns - gap_ns;
        return now_ns + gap_ns;
    }
    if (had_no_memory) {
        return_to_regular_gaps(sampler);
    }
    /* A late tick is made up for by the next few. A crowd runs for at least twice as long as it is stopped.
     */
    int64_t gap_ns = (int64_t)((0.5 + random_fraction(sampler)) * (double)MAX(period_ns, 3 * paused_ns));
    int64_t woke_ns = sampler->tick_ns - sampler->spun_ns;
    return paused_ns ? now_ns + MAX(gap_ns - paused_ns, 0)
                     : MAX(sampler->due_ns + gap_ns, woke_ns + gap_ns / 2);
}

/* What this tick has cost a running thread. When the program fills the cores, the sampler's other work takes
 * one from it too. Past the length of the holds, that was mostly waiting. */
static int64_t lost_by_each(UserSampler *sampler, int64_t held_ns, bool is_crowded) {
    int64_t tick_ns = system_now_ns() - sampler->tick_ns + sampler->holder.usual_answer_ns;
    int64_t beside_ns = sampler->runnable == sampler->cores ? MIN(MAX(tick_ns - held_ns, 0), held_ns) : 0;
    sampler->displaced_ns += beside_ns;
    return is_crowded ? held_ns : (held_ns + beside_ns) / (int64_t)sampler->visits.count;
}

/* Lengthens the period until pauses take no more than their share of it. A long run has samples enough with
 * half that share. */
static void limit_holds(UserSampler *sampler, int64_t pause_ns) {
    enum { TICKS_AVERAGED = 32, ENOUGH_SAMPLES = 300 };
    sampler->mean_pause_ns +=
        (pause_ns - sampler->mean_pause_ns) / (int64_t)MIN(sampler->snapshots + 1, TICKS_AVERAGED);
    double thrift = MIN(MAX(sampler->samples_per_core / (double)ENOUGH_SAMPLES, 1), 2);
    int64_t period_ns = (int64_t)((double)sampler->mean_pause_ns * thrift / sampler->most_held_share);
    sampler->period_ns = MAX(MIN(period_ns, LONGEST_LIMITED_PERIOD_NS), sampler->asked_period_ns);
}

int64_t user_sampler_tick(UserSampler *sampler, WatchedProcess *const *processes, size_t count) {
    begin_tick(sampler);
    sampler->sampled_ns += count > 0 ? sampler->tick_gap_ns : 0;
    for (size_t i = 0; i < count; i++) {
        sampler->cores = MAX(sampler->cores, processes[i]->cores);
        choose_threads(sampler, processes[i]);
    }
    bool is_crowded = sampler->runnable > sampler->cores;
    int64_t held_before_ns = sampler->holder.held_ns;
    if (is_crowded) {
        visit_crowd(sampler, processes, count);
    } else if (count > 0) {
        visit_one_by_one(sampler);
    }
    int64_t held_ns = sampler->holder.held_ns - held_before_ns;
    for (size_t p = 0; p < count; p++) {
        processes[p]->is_crowded = is_crowded;
        if (!sampler->knows_states && !is_crowded) {
            look_in_on_waits(sampler, processes[p]);
        }
        for (size_t i = 0; i < processes[p]->threads.count; i++) {
            visit_write(sampler, processes[p], &processes[p]->threads.items[i], false);
        }
    }
    if (sampler->most_held_share > 0 && sampler->visits.count > 0) {
        limit_holds(sampler, lost_by_each(sampler, held_ns, is_crowded));
    } else if (!(sampler->most_held_share > 0)) {
        /* While an interpreter loads its modules, each hold finds code that has not been read before. */
        sampler->period_ns =
            MAX(MIN(sampler->mean_reading_ns * PERIOD_PER_READING, LONGEST_LIMITED_PERIOD_NS),
                sampler->asked_period_ns);
    }
    sampler->due_ns = next_tick(sampler, is_crowded);
    return sampler->due_ns;
}

void user_sampler_leave(UserSampler *sampler, WatchedProcess *process) {
    for (size_t i = 0; i < process->threads.count; i++) {
        visit_write(sampler, process, &process->threads.items[i], true);
    }
}

void user_sampler_close(UserSampler *sampler) {
    if (!sampler) {
        return;
    }
    double asked_hz = (double)NS_PER_SECOND / (double)sampler->asked_period_ns;
    double reached_hz =
        sampler->samples_per_core * (double)NS_PER_SECOND / (double)MAX(sampler->sampled_ns, 1);
    spool_meta(sampler->spool, "sampler.reached_hz", "%.0f", reached_hz);
    spool_meta(sampler->spool, "sampler.held_ns", "%lld", (long long)sampler->holder.held_ns);
    if (sampler->most_held_share > 0) {
        spool_meta(sampler->spool, "sampler.displaced_ns", "%lld", (long long)sampler->displaced_ns);
    }
    if (reached_hz < asked_hz / 2 && sampler->most_held_share == 0 &&
        sampler->sampled_ns > NS_PER_SECOND / 2) {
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
    vector_free(&sampler->visits);
    free(sampler);
}
