#include "base/json.h"
#include "base/units.h"
#include "probes/x64/prologue.h"
#include "trace/spool/passes/passes.h"
#include "trace/spool/passes/sampled_times.h"
#include "trace/store/format.h"

#include <inttypes.h>

/* Totals come from the target's memory; past this they are rubbish, and sums of them would overflow. */
#define LARGEST_COUNT (UINT64_C(1) << 60)

static void add_to_histogram(Contents *contents, ProbeState *probe, SpoolBucket bucket) {
    if (!probe->histogram) {
        probe->histogram = ARENA_ARRAY(&contents->arena, uint64_t, HISTOGRAM_BUCKETS);
    }
    probe->histogram[MIN(bucket.bucket, HISTOGRAM_BUCKETS - 1)] += bucket.calls;
}

void probe_count_call(Contents *contents, ProbeState *probe, const RingRecord *record) {
    uint64_t calls = record_weight(record);
    if (record->kind == RECORD_ENTERED) {
        totals_add(
            &probe->totals,
            &(SpoolTotals){.calls = calls, .untimed = calls, .skipped = calls - 1, .shortest = UINT64_MAX});
        return;
    }
    uint64_t duration = record->duration;
    uint64_t overhead = MIN(overhead_unpack(record->overhead), duration);
    uint64_t callees = MIN((uint64_t)MAX(record->callees, 0), duration - overhead);
    totals_add(&probe->totals, &(SpoolTotals){.calls = calls,
                                              .skipped = calls - 1,
                                              .total = record->is_recursive ? 0 : calls * duration,
                                              .sum = calls * (duration - overhead),
                                              .self = calls * (duration - callees),
                                              .overhead = record->is_recursive ? 0 : calls * overhead,
                                              .self_overhead = calls * overhead,
                                              .shortest = duration,
                                              .longest = duration});
    add_to_histogram(contents, probe, (SpoolBucket){histogram_bucket(duration), calls});
}

static void add_ring_totals(Contents *contents, const RingContents *ring) {
    ByteReader reader = br_from(span_of(ring->totals.data, ring->totals.size));
    while (br_left(&reader)) {
        SpoolTotals totals;
        br_copy(&reader, &totals, sizeof totals);
        ByteReader buckets = br_from(br_array(&reader, totals.bucket_count, sizeof(SpoolBucket)));
        ProbeState *probe = br_ok(&reader) ? contents_probe(contents, totals.probe) : NULL;
        if (!probe) {
            continue;
        }
        totals_add(&probe->totals, &totals);
        while (br_left(&buckets)) {
            SpoolBucket bucket;
            br_copy(&buckets, &bucket, sizeof bucket);
            add_to_histogram(contents, probe, bucket);
        }
    }
}

static void format_histogram(const ClockMap *clock, const uint64_t *histogram, Text *out) {
    text_truncate(out, 0);
    text_char(out, '[');
    for (uint32_t i = 0; histogram && i < HISTOGRAM_BUCKETS; i++) {
        if (histogram[i]) {
            int64_t from = clock_map_length(clock, histogram_floor(i));
            int64_t below = clock_map_length(clock, histogram_floor(i + 1));
            json_separate(out);
            text_char(out, '[');
            text_i64(out, from);
            text_char(out, ',');
            text_i64(out, MAX(below, from + 1));
            text_char(out, ',');
            text_u64(out, MIN(histogram[i], LARGEST_COUNT));
            text_char(out, ']');
        }
    }
    text_char(out, ']');
}

/* Returns the time that it was active in all. */
static int64_t format_activity(const Contents *contents, const ProbeState *probe, Text *out) {
    /* A recorder that was killed may not have learnt that a patch went in. */
    static const int64_t throughout[] = {0};
    bool is_known =
        probe->switched_ns.count || probe->facts.status == PROLOGUE_REFUSED || !probe->totals.calls;
    const int64_t *times = is_known ? probe->switched_ns.items : throughout;
    size_t count = is_known ? probe->switched_ns.count : COUNT_OF(throughout);
    int64_t active_ns = 0;
    int64_t to_ns = contents->begin_ns;
    text_truncate(out, 0);
    text_char(out, '[');
    for (size_t i = 0; i < count; i += 2) {
        int64_t from_ns = MIN(MAX(times[i], to_ns), contents->end_ns);
        to_ns = i + 1 < count ? MIN(MAX(times[i + 1], from_ns), contents->end_ns) : contents->end_ns;
        if (to_ns > from_ns) {
            json_separate(out);
            text_printf(out, "[%" PRId64 ",%" PRId64 "]", from_ns - contents->begin_ns,
                        to_ns - contents->begin_ns);
            active_ns += to_ns - from_ns;
        }
    }
    text_char(out, ']');
    return active_ns;
}

static void count_fates(const Contents *contents, const ProbeState *probe, TraceProbe *row) {
    const SpoolTotals *totals = &probe->totals;
    row->kept = (int64_t)probe->kept;
    row->skipped = (int64_t)(MIN(totals->skipped, LARGEST_COUNT) + probe->passed_over);
    row->unmatched = (int64_t)MIN(totals->unmatched, LARGEST_COUNT);
    row->calls = MAX((int64_t)MIN(totals->calls, LARGEST_COUNT), row->kept + row->skipped);
    /* Whatever is not accounted for is lost, unless it fell out of the window on purpose. */
    int64_t rest = row->calls - row->kept - row->skipped;
    row->lost = contents->has_window ? MIN((int64_t)MIN(totals->lost, LARGEST_COUNT), rest) : rest;
    row->skipped += rest - row->lost;
}

static void take_out_pauses(const CallTimes *paused, TraceProbe *row) {
    row->overhead_ns = MIN(row->overhead_ns + paused->total_ns, row->total_ns);
    row->self_overhead_ns = MIN(row->self_overhead_ns + paused->self_ns, row->self_ns);
    row->sum_ns = MAX(row->sum_ns - paused->sum_ns, 0);
}

static TraceProbe probe_row(const Contents *contents, const ProbeState *probe) {
    const ClockMap *clock = &contents->clock;
    const SpoolTotals *totals = &probe->totals;
    uint64_t timed = totals->calls > totals->untimed ? totals->calls - totals->untimed : 0;
    TraceProbe row = {
        .id = probe->facts.id,
        .module = probe->module,
        .function = probe->function,
        .status = prologue_status_name((PrologueStatus)MIN(probe->facts.status, PROLOGUE_REFUSED)),
        .reason = probe->reason,
        .folded_with = probe->folded_with,
        .rva = probe->facts.rva ? probe->facts.rva : TRACE_UNKNOWN,
        .total_ns = clock_map_length(clock, totals->total),
        .sum_ns = totals->sum <= INT64_MAX ? clock_map_length(clock, totals->sum) : 0,
        .self_ns = clock_map_length(clock, totals->self),
        .min_ns = timed ? clock_map_length(clock, totals->shortest) : TRACE_UNKNOWN,
        .max_ns = timed ? clock_map_length(clock, totals->longest) : TRACE_UNKNOWN,
        .untimed = (int64_t)MIN(MIN(totals->untimed, totals->calls), LARGEST_COUNT),
        .only_counted = (int64_t)MIN(MIN(totals->only_counted, totals->calls), LARGEST_COUNT),
        .inlined_sites = probe->facts.inlined_sites,
        .overhead_ns = clock_map_length(clock, MIN(totals->overhead, totals->total)),
        .self_overhead_ns = clock_map_length(clock, MIN(totals->self_overhead, totals->self)),
        .own_overhead_ns = timed ? clock_map_length(clock, totals->own_overhead / timed) : 0,
        .cost_ns = totals->calls ? clock_map_length(clock, totals->cost / totals->calls) : TRACE_UNKNOWN};
    take_out_pauses(&probe->paused, &row);
    sampled_times_correct_probe(probe, &row);
    count_fates(contents, probe, &row);
    if (row.only_counted && !timed) {
        row.total_ns = row.self_ns = TRACE_UNKNOWN;
    }
    if (probe_kind_has_hits(probe->facts.kind)) {
        row.untimed = 0;
        row.total_ns = row.self_ns = TRACE_UNKNOWN;
        row.cost_ns = TRACE_UNKNOWN;
        row.covers_inlined = probe->facts.kind != PROBE_OF_HITS && probe->facts.status != PROLOGUE_REFUSED;
        row.inlined_hits = row.calls;
    }
    return row;
}

static void join_inlined_probes(Contents *contents) {
    for (uint32_t id = 0; id < contents->probes.count; id++) {
        ProbeState *copies = contents_probe(contents, id);
        for (uint32_t own_id = 0; copies && copies->facts.kind == PROBE_OF_OTHER_COPIES &&
                                  !copies->shown_as && own_id < contents->probes.count;
             own_id++) {
            ProbeState *own = contents_probe(contents, own_id);
            if (own && own->facts.kind == PROBE_OF_CALLS && own->facts.rva == copies->facts.rva &&
                own->facts.status != PROLOGUE_REFUSED && !own->inlined_copies &&
                str_equal(str_from(own->module), str_from(copies->module))) {
                own->inlined_copies = id;
                copies->shown_as = own_id;
            }
        }
    }
}

void prepare_probes(Contents *contents) {
    for (size_t i = 0; i < contents->rings.capacity; i++) {
        if (contents->rings.entries[i].value) {
            add_ring_totals(contents, (const RingContents *)contents->rings.entries[i].value);
        }
    }
    join_inlined_probes(contents);
    sampled_times_judge(contents);
}

static void note_missing_values(const Contents *contents, TraceWriter *writer) {
    uint64_t unsearched = 0;
    for (size_t i = 0; i < contents->probes.count; i++) {
        unsearched += MIN(contents->probes.items[i].totals.unsearched, UINT32_MAX);
    }
    if (contents->crowded_field_count) {
        trace_add_note(writer, TRACE_KEPT_CALLS_SOURCE,
                       "%s too many different values for each to be kept, so rare ones may be missing: %s. "
                       "To see one, put it in the probe's condition, or raise --max-calls.",
                       contents->crowded_field_count == 1 ? "A captured field has" : "Captured fields have",
                       contents->crowded_fields);
    }
    if (unsearched) {
        trace_add_note(
            writer, TRACE_KEPT_CALLS_SOURCE,
            "Rare values may be missing: %s calls past --max-calls captured more than %d fields, or "
            "found no room to count them. Capture less, or raise --max-calls.",
            format_count(unsearched).text, RING_MOST_FIELDS);
    }
}

static void add_inlined_hits(Contents *contents, const ProbeState *copies, TraceProbe *row) {
    TraceProbe hits = probe_row(contents, copies);
    row->calls += hits.calls;
    row->kept += hits.kept;
    row->skipped += hits.skipped;
    row->lost += hits.lost;
    row->unmatched += hits.unmatched;
    row->covers_inlined = hits.covers_inlined;
    row->inlined_hits = hits.calls;
    if (str_from(hits.reason).size) {
        bool has_reason = str_from(row->reason).size;
        row->reason = arena_printf(&contents->arena, "%s%sas for its inlined copies, %s",
                                   has_reason ? row->reason : "", has_reason ? "; " : "", hits.reason);
    }
}

void write_probes(Contents *contents, TraceWriter *writer) {
    for (size_t i = 0; i < contents->rings.capacity; i++) {
        const RingContents *ring = (const RingContents *)contents->rings.entries[i].value;
        if (ring) {
            trace_add_lost_events(writer, MIN(ring->facts.lost_events, UINT32_MAX));
        }
    }
    Text histogram = {0};
    Text active = {0};
    uint64_t untimed = 0;
    uint64_t lost = 0;
    for (uint32_t id = 0; id < contents->probes.count; id++) {
        const ProbeState *probe = contents_probe(contents, id);
        if (probe && !probe->shown_as) {
            TraceProbe row = probe_row(contents, probe);
            if (probe->inlined_copies) {
                add_inlined_hits(contents, contents_probe(contents, probe->inlined_copies), &row);
            }
            format_histogram(&contents->clock, probe->histogram, &histogram);
            row.histogram = histogram.data;
            row.active_ns = format_activity(contents, probe, &active);
            row.active = active.data;
            trace_add_probe(writer, &row);
            lost = MIN(lost + (uint64_t)row.lost, LARGEST_COUNT);
            untimed += probe->facts.status == PROLOGUE_ACTIVE && probe->facts.kind != PROBE_OF_SPANS
                           ? (uint64_t)MAX(row.untimed - row.only_counted, 0)
                           : 0;
        }
    }
    trace_add_lost_events(writer, lost);
    note_missing_values(contents, writer);
    if (untimed) {
        trace_add_note(writer, "calls",
                       "%s counted but not timed: deep in a recursion, on a stack that was "
                       "nearly full or not the thread's own, with more threads and fibers than the "
                       "ring has room for, or for another of the causes in `sonde help safety`.",
                       untimed == 1
                           ? "1 call was"
                           : arena_printf(&contents->arena, "%s calls were", format_count(untimed).text));
    }
    text_free(&histogram);
    text_free(&active);
}
