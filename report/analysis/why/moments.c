#include "report/analysis/why/moments.h"

#include "base/units.h"
#include "report/analysis/group_rows.h"
#include "report/analysis/stacks/profile.h"
#include "report/analysis/why/occupancy.h"

#include <math.h>

static void add(Moments *moments, Moment moment) {
    moment.doing = moment.at->doing;
    moments->end_ns = MAX(moments->end_ns, moment.start_ns + moment.duration_ns);
    vector_push(&moments->list, moment);
}

/* The user-mode sampler says how much of the time that a sample stands for its thread had no CPU. That time
 * goes with the work, as it does in what probes and the program's own clock measure. */
static int64_t ready_ns_at(const Moments *moments, const ProfileEvent *sample) {
    const ThreadHistory *history =
        (const ThreadHistory *)int_map_get(&moments->histories->by_id, (uint64_t)sample->thread_id);
    if (!history || moments->scope->filters->call || moments->scope->filters->during) {
        return 0;
    }
    /* The trace cuts ready time at the ends of calls. Each piece goes with the nearest sample. */
    const ThreadSample *all = history->samples.items;
    size_t first = history_samples_before(history, sample->time_ns), end = first;
    while (first > 0 && !all[first - 1].stack) {
        first--;
    }
    while (end < history->samples.count && (!all[end].stack || all[end].time_ns == sample->time_ns)) {
        end++;
    }
    int64_t ready_ns = 0;
    for (size_t i = first; i < end; i++) {
        int64_t after_ns = all[i].time_ns - amount_within_bounds(sample->time_ns);
        bool is_nearest =
            after_ns < 0 ? first == 0 || -after_ns < all[i].time_ns - all[first - 1].time_ns
                         : end == history->samples.count || after_ns <= all[end].time_ns - all[i].time_ns;
        amount_add(&ready_ns, !all[i].stack && is_nearest ? all[i].weight_ns : 0);
    }
    return ready_ns;
}

static void add_sample(void *context, const ProfileEvent *sample) {
    Moments *moments = context;
    const Whereabouts *at = moments_locate(moments, sample->stack_id);
    int64_t ready_ns = ready_ns_at(moments, sample),
            weight_ns = amount_within_bounds(sample->weight + ready_ns);
    if (!stack_is_probe_overhead(at->stack)) {
        add(moments, (Moment){.thread_id = sample->thread_id,
                              .start_ns = amount_within_bounds(sample->time_ns),
                              .duration_ns = weight_ns,
                              .weight_ns = weight_ns,
                              .at = at,
                              .ready = (float)ready_ns / (float)MAX(weight_ns, 1)});
    }
}

/* The time that a woken thread takes to get going is part of what a wait costs. */
static void add_waits(Moments *moments, const ThreadHistory *history) {
    for (const ThreadWait *wait = history->waits.items;
         wait && wait < history->waits.items + history->waits.count; wait++) {
        ProfileEvent event = {.thread_id = history->thread->id,
                              .time_ns = amount_within_bounds(wait->start_ns),
                              .duration_ns = amount_within_bounds(wait->end_ns - wait->start_ns),
                              .stack_id = wait->stack->id};
        if (event.stack_id && wait->woken_ns > wait->start_ns && !stack_is_probe_overhead(wait->stack) &&
            profile_clip_wait(moments->scope, &event)) {
            add(moments, (Moment){.thread_id = event.thread_id,
                                  .start_ns = event.time_ns,
                                  .duration_ns = event.duration_ns,
                                  .weight_ns = event.weight,
                                  .at = locate(&moments->locator, wait->stack),
                                  .wait = wait});
        }
    }
}

/* Where more threads could run than there are CPUs, their time in the queue is only that of the others' work.
 */
static void drop_time_in_queue(Moments *moments) {
    const int64_t margin_ns = 50 * NS_PER_MS; /* samples come at random, so a shorter look is mostly noise */
    double cpus = (double)MAX(trace_meta_number(moments->scope->trace, "machine.cpus", 1), 1);
    Occupancy *runnable = occupancy_new(moments->end_ns);
    for (size_t i = 0; i < moments->list.count && !moments->list.items[i].wait; i++) {
        occupancy_add(runnable, moments->list.items[i].start_ns, moments->list.items[i].duration_ns);
    }
    occupancy_finish(runnable, INFINITY);
    for (size_t i = 0; i < moments->list.count && !moments->list.items[i].wait; i++) {
        Moment *moment = &moments->list.items[i];
        double threads = occupancy_during(runnable, moment->start_ns - margin_ns, 2 * margin_ns);
        if (threads > cpus) {
            moment->weight_ns = (int64_t)((double)moment->weight_ns * MAX(cpus / threads, 1 - moment->ready));
        }
    }
    free(runnable);
}

static void add_calls(Moments *moments) {
    for (Cursor row = trace_select(moments->scope->trace,
                                   "SELECT id, thread_id, start_ns, duration_ns, "
                                   "overhead_ns, callees_ns, weight FROM %s",
                                   group_rows(moments->scope, "t_call").sql);
         cursor_next(&row);) {
        Moment moment = {.thread_id = cursor_integer(&row, 1),
                         .start_ns = cursor_amount(&row, 2),
                         .at = moments_locate(moments, 0)};
        int64_t weight = scope_call_weight(moments->scope, cursor_integer(&row, 0), moment.thread_id,
                                           moment.start_ns, cursor_weight(&row, 6));
        moment.weight_ns = weighted(MAX(corrected_duration(&row, 3) - cursor_amount(&row, 5), 0), weight);
        add(moments, moment);
    }
}

Moments moments_load(Scope *scope, const ProbeSet *probes) {
    Moments moments = {.scope = scope, .locator.scope = scope, .histories = histories_load(scope)};
    profile_each(scope, PROFILE_CPU, NULL, add_sample, &moments);
    locator_pass_over_helpers(&moments.locator);
    HistoryRange threads = histories_of_group(scope, moments.histories);
    for (size_t i = 0; i < threads.count; i++) {
        const ThreadHistory *history = threads.items[i];
        if (scope_keeps_thread(scope, history->thread->id)) {
            add_waits(&moments, history);
        }
    }
    moments.is_sampled = trace_has_source(scope->trace, "samples") || moments.list.count;
    if (moments.is_sampled) {
        if (scope_is_whole(scope)) {
            moments_calibrate(&moments, probes);
        }
        drop_time_in_queue(&moments);
        moments_judge_waits(&moments);
    } else {
        add_calls(&moments);
    }
    for (size_t i = 0; i < moments.list.count; i++) {
        amount_add(&moments.total_ns, moments.list.items[i].weight_ns);
    }
    return moments;
}

void moments_free(Moments *moments) {
    vector_free(&moments->list);
    histories_free(moments->histories);
    locator_free(&moments->locator);
}
