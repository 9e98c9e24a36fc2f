/* `probes`: how often each probed function ran and how long it took. */
#include "base/units.h"
#include "report/analysis/calls/histogram.h"
#include "report/analysis/calls/probe_times.h"
#include "report/table/shorten.h"
#include "report/views/view.h"
#include "report/wording/warnings.h"

enum { OCTAVES = 62, LONGEST_BAR = 40 };

static void add_columns(Table *table, bool any_unusual, bool any_untimed) {
    table_column(table, "calls", "Calls", COLUMN_COUNT);
    table_column(table, "total_ns", "Total", COLUMN_NS);
    table_column(table, "self_ns", "Self", COLUMN_NS);
    table_column(table, "mean_ns", NULL, COLUMN_NS);
    table_column(table, "min_ns", NULL, COLUMN_NS);
    table_column(table, "p50_ns", "p50", COLUMN_NS);
    table_column(table, "p99_ns", "p99", COLUMN_NS);
    table_column(table, "max_ns", "Max", COLUMN_NS);
    table_column(table, "cost_ns", "Cost", COLUMN_NS);
    table_column(table, "overhead_ns", NULL, COLUMN_NS);
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "module", "Module", COLUMN_PLAIN);
    table_column(table, "status", any_unusual ? "Status" : NULL, COLUMN_PLAIN);
    table_column(table, "reason", any_unusual ? "Reason" : NULL, COLUMN_PLAIN);
    table_column(table, "kept", NULL, COLUMN_COUNT);
    table_column(table, "skipped", NULL, COLUMN_COUNT);
    table_column(table, "lost", NULL, COLUMN_COUNT);
    table_column(table, "inlined_sites", NULL, COLUMN_COUNT);
    table_column(table, "folded_with", NULL, COLUMN_PLAIN);
    table_column(table, "histogram", NULL, COLUMN_JSON);
    table_column(table, "untimed", any_untimed ? "Untimed" : NULL, COLUMN_COUNT);
    table_column(table, "active_ns", NULL, COLUMN_NS);
    table_column(table, "calls_per_second", NULL, COLUMN_PLAIN);
    table_column(table, "inlined_hits", NULL, COLUMN_COUNT);
    table_column(table, "sampled_error_ns", NULL, COLUMN_NS);
}

static void add_row(Table *table, const ProbeSet *set, const ProbeTimes *probe) {
    const int64_t times[] = {probe->mean_ns, probe->min_ns, probe->p50_ns, probe->p99_ns, probe->max_ns};
    table_known(table, strcmp(probe->status, "refused") != 0 && !probe->is_withheld, probe->calls);
    table_known(table, probe->timed_calls > 0, probe->total_ns);
    table_known(table, probe->timed_calls > 0 && !set->lacks_self_times, probe->self_ns);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        table_known(table, probe->timed_calls > 0, times[i]);
    }
    table_known(table, probe->cost_ns > 0, probe->cost_ns);
    table_integer(table, probe->overhead_ns);
    table_text(table, probe->function);
    table_text(table, probe->module);
    table_text(table, probe->status);
    table_text(table, probe->reason);
    table_integer(table, probe->kept);
    table_integer(table, probe->skipped);
    table_integer(table, probe->lost);
    table_integer(table, probe->inlined_sites);
    table_text(table, probe->folded_with);
    table_text(table, probe->histogram);
    table_known(table, probe->untimed >= 0, probe->untimed);
    table_known(table, probe->active_ns >= 0, probe->active_ns);
    if (probe->active_ns > 0 && !set->from_kept_calls) {
        table_real(table, (double)probe->calls * NS_PER_SECOND / (double)probe->active_ns);
    } else {
        table_null(table);
    }
    if (probe->is_partial) {
        table_heading(table, "active_ns", "Active");
    }
    table_known(table, probe->inlined_hits >= 0 && !set->from_kept_calls, probe->inlined_hits);
    table_known(table, probe_rests_on_samples(probe), probe->sampled_error_ns);
}

static int octave_of(int64_t ns) {
    return ns > 0 ? 64 - __builtin_clzll((uint64_t)ns) : 0;
}

static void count_octaves(const ProbeTimes *probe, int64_t counts[OCTAVES]) {
    if (probe->has_every_time) {
        for (size_t i = 0; i < probe->kept_times.count; i++) {
            CallTime time = probe->kept_times.items[i];
            amount_add(&counts[octave_of(time.corrected_ns)], time.weight);
        }
        return;
    }
    HistogramBucket bucket;
    for (Str rest = str_from(probe->histogram); histogram_next(&rest, &bucket);) {
        int64_t middle_ns = (bucket.from + bucket.below) / 2 - probe->overhead_ns / probe->timed_calls;
        amount_add(&counts[octave_of(middle_ns)], bucket.count);
    }
}

static void add_histogram(Report *report, const ProbeTimes *probe) {
    int64_t counts[OCTAVES] = {0}, most = 0;
    count_octaves(probe, counts);
    int first = OCTAVES, last = 0;
    for (int i = 0; i < OCTAVES; i++) {
        first = counts[i] ? MIN(first, i) : first;
        last = counts[i] ? i : last;
        most = MAX(most, counts[i]);
    }
    Table *section = table_section(report->table, "histogram");
    table_title(section, "Durations of %s:", shorten_name(&report->arena, probe->function));
    table_column(section, "from_ns", "From", COLUMN_NS);
    table_column(section, "below_ns", "Below", COLUMN_NS);
    table_column(section, "calls", "Calls", COLUMN_COUNT);
    table_column(section, "", "", COLUMN_PLAIN);
    char bar[LONGEST_BAR];
    memset(bar, '#', sizeof bar);
    for (int i = first; i <= last; i++) {
        table_integer(section, (INT64_C(1) << i) / 2);
        table_integer(section, INT64_C(1) << i);
        table_integer(section, counts[i]);
        size_t length = (size_t)percent_of(counts[i], most) * LONGEST_BAR / 100;
        table_str(section, (Str){bar, counts[i] ? MAX(length, 1) : 0});
    }
}

bool view_probes(Report *report) {
    ProbeSet set = probe_set_load(report->scope);
    probe_set_add_percentiles(&set, report->scope);
    int64_t calls = 0;
    double cost_ns = 0;
    bool any_unusual = false, any_untimed = false, any_withheld = false;
    for (size_t i = 0; i < set.probes.count; i++) {
        const ProbeTimes *probe = &set.probes.items[i];
        amount_add(&calls, probe->calls);
        cost_ns += (double)probe->calls * (double)probe->cost_ns;
        any_withheld |= probe->is_withheld;
        any_unusual |= strcmp(probe->status, "active") != 0 && (!report->limit || i < report->limit);
        any_untimed |= probe_is_partly_timed(probe);
    }
    report_title(report, "%s, %s", format_counted(set.probes.count, "probe").text,
                 any_withheld ? "an unknown number of calls" : format_counted((uint64_t)calls, "call").text);
    if (cost_ns > 0) {
        table_title(report->table,
                    "Cost is what a probe added to each call, %s in all; the times have it taken out.",
                    format_duration((int64_t)MIN(cost_ns, (double)TRACE_LARGEST_AMOUNT)).text);
    }
    add_columns(report->table, any_unusual, any_untimed);
    for (size_t i = 0; i < set.probes.count; i++) {
        if ((!report->scope->group || set.probes.items[i].kept) && report_has_room(report)) {
            add_row(report->table, &set, &set.probes.items[i]);
        }
    }
    if (set.probes.count && set.probes.items[0].timed_calls && !report->many) {
        add_histogram(report, &set.probes.items[0]);
    }
    if (calls) {
        report_next_in_scope(report, "calls", "--function %s",
                             report_quote(report, set.probes.items[0].function));
    }
    if (set.from_kept_calls) {
        warn_about_kept_calls(report->table, report->scope);
    }
    warn_about_probes(report->table, &set);
    probe_set_free(&set);
    return true;
}
