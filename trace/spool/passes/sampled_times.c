/* A function's time is what was measured, less the overhead of the probes inside it. A function that makes
 * millions of tiny probed calls is nearly all overhead, so an error of a few percent in that, or one turn of
 * another thread on the core, leaves a remainder many times the truth.
 *
 * Samples need no subtraction: each is either in the program's code or in Sonde's. So where the overhead
 * swamps what the samples give a function, and they contradict the remainder, their figure is taken. It is
 * put into the trace as a different overhead, which leaves the measured times alone and reaches every report.
 * Each call's overhead is scaled by the same factor, so a call that was slow with few callees keeps its time.
 */
#include "trace/spool/passes/sampled_times.h"

#include "trace/store/format.h"

#include <math.h>

#define LEAST_OVERHEAD_IN_ERRORS 10.0 /* with less, the remainder is the better measure */
#define STANDARD_ERRORS 2.0

void sampled_times_add(Contents *contents, const ProbeIds *probes, StackLeaf leaf, const SpoolSample *sample,
                       bool is_wait) {
    /* A call's time includes waiting for a core. */
    int64_t length_ns = clamp_time(sample->duration_ns) + (is_wait ? 0 : clamp_time(sample->ready_ns));
    uint64_t serial = ++contents->samples_seen;
    if (sample->truncated && !is_wait && leaf == LEAF_IN_PROGRAM) {
        contents->truncated_ns = clamp_time(contents->truncated_ns + length_ns);
    }
    for (size_t i = 0; i < probes->count; i++) {
        ProbeState *probe = contents_probe(contents, probes->items[i]);
        if (!probe) {
            continue;
        }
        SampledTime *sampled = &probe->sampled;
        bool is_first = sampled->own.last_sample != serial;
        sampled->own.last_sample = serial;
        if (leaf == LEAF_IN_PROGRAM) {
            call_time_add(&sampled->own, length_ns, is_first, i == 0);
            sampled->own_samples += is_first;
        } else if (is_first && !is_wait) {
            sampled->overhead_ns = clamp_time(sampled->overhead_ns + length_ns);
            sampled->overhead_samples++;
        }
    }
}

static void judge(const Contents *contents, ProbeState *probe) {
    SampledTime *sampled = &probe->sampled;
    const SpoolTotals *totals = &probe->totals;
    int64_t total_ns = clock_map_length(&contents->clock, totals->total);
    int64_t overhead_ns =
        MIN(clock_map_length(&contents->clock, totals->overhead) + probe->paused.total_ns, total_ns);
    /* Samples that do not show the overhead have missed the function too. */
    if (sampled->own.total_ns >= overhead_ns / TRACE_SWAMPING_RATIO ||
        sampled->overhead_ns < overhead_ns / 4 || !sampled->overhead_samples) {
        return;
    }
    double sample_ns = (double)sampled->overhead_ns / (double)sampled->overhead_samples;
    double error_ns = sample_ns * sqrt((double)sampled->own_samples + 1) + (double)contents->truncated_ns;
    if (error_ns * LEAST_OVERHEAD_IN_ERRORS > (double)overhead_ns) {
        return;
    }
    sampled->error_ns = (int64_t)(STANDARD_ERRORS * error_ns);
    if (!sampled->own_samples) { /* which means less than one sample's time, and not none */
        call_time_add(&sampled->own, (int64_t)(sample_ns / 2), true, true);
    }
    int64_t remainder_ns = total_ns - overhead_ns;
    if (llabs(remainder_ns - sampled->own.total_ns) > sampled->error_ns) {
        int64_t self_ns =
            clock_map_length(&contents->clock, totals->self - MIN(totals->self_overhead, totals->self));
        int64_t callees_ns = remainder_ns - MAX(self_ns - probe->paused.self_ns, 0);
        sampled->overhead_scale = (double)(total_ns - sampled->own.total_ns) / (double)overhead_ns;
        sampled->callees_scale =
            callees_ns > 0 ? (double)(sampled->own.total_ns - sampled->own.self_ns) / (double)callees_ns : 0;
    }
}

void sampled_times_judge(Contents *contents) {
    /* Totals cover the whole recording, and samples only the window. */
    for (uint32_t id = 0; id < contents->probes.count && !contents->has_window; id++) {
        ProbeState *probe = contents_probe(contents, id);
        /* Without a thunk, a stack does not show a call that has gone on in a function that it jumped to. */
        if (probe && !probe->is_watched) {
            judge(contents, probe);
        }
    }
}

static int64_t scaled(int64_t ns, double scale, int64_t most) {
    return (int64_t)MIN((double)ns * scale, (double)most);
}

void sampled_times_correct_call(const ProbeState *probe, TraceCall *call) {
    const SampledTime *sampled = &probe->sampled;
    if (sampled->overhead_scale <= 0 || call->duration_ns <= 0) {
        return;
    }
    int64_t overhead_ns = scaled(call->overhead_ns, sampled->overhead_scale, call->duration_ns);
    /* Time that the thread lost to others is in a few calls, and a brief one that has none of it stays. */
    if (overhead_ns < call->duration_ns || call->duration_ns > sampled->error_ns) {
        call->overhead_ns = MAX(overhead_ns, call->duration_ns - sampled->own.total_ns);
        call->callees_ns =
            scaled(call->callees_ns, sampled->callees_scale, call->duration_ns - call->overhead_ns);
    }
}

void sampled_times_correct_probe(const ProbeState *probe, TraceProbe *row) {
    const SampledTime *sampled = &probe->sampled;
    row->sampled_error_ns = sampled->error_ns;
    if (sampled->overhead_scale > 0) {
        row->overhead_ns = MAX(row->total_ns - sampled->own.total_ns, 0);
        row->self_overhead_ns = MAX(row->self_ns - sampled->own.self_ns, 0);
        row->sum_ns = sampled->own.sum_ns;
    }
}
