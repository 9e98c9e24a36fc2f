/* Names the probes whose figures need care. */
#include "base/units.h"
#include "report/table/shorten.h"
#include "report/wording/warnings.h"

enum { MOST_PROBES_NAMED = 3 };

static void warn_about_some(const ProbeSet *set, Table *table, bool (*applies)(const ProbeTimes *),
                            const char *what) {
    Arena arena = {0};
    Text names = {0};
    uint64_t count = 0;
    for (size_t i = 0; i < set->probes.count; i++) {
        if (applies(&set->probes.items[i]) && count++ < MOST_PROBES_NAMED) {
            text_printf(&names, "%s%s", names.size ? ", " : "",
                        shorten_name(&arena, set->probes.items[i].function));
        }
    }
    if (count > MOST_PROBES_NAMED) {
        text_printf(&names, " and %s more", format_count(count - MOST_PROBES_NAMED).text);
    }
    if (count) {
        table_warn(table, "%s: %s.", what, text_cstr(&names));
    }
    text_free(&names);
    arena_free(&arena);
}

void warn_about_probes(Table *table, const ProbeSet *set) {
    warn_about_some(
        set, table, probe_is_partial,
        "Probed for only part of the recording, so the calls of the rest are missing (see `active_ns`)");
    warn_about_some(set, table, probe_is_too_short,
                    "Too short for the timing to mean much (trust the count, and sample for the time)");
    warn_about_some(set, table, probe_is_much_corrected,
                    "Only roughly timed, since the cost of probes and of sampling that was taken out is over "
                    "a tenth of the "
                    "time (probe fewer of the callees)");
    warn_about_some(
        set, table, probe_rests_on_samples,
        "Nearly all probe overhead, so totals are only as exact as the samples, and single calls are "
        "rough (see `sampled_error_ns`; use --count for the short functions)");
    warn_about_some(
        set, table, probe_is_swamped,
        "Too much probe overhead to take out, so totals are withheld, and single calls may read far "
        "too long (use --count for the short callees, or record with --sample user)");
    warn_about_some(
        set, table, probe_may_hold_counting,
        "Too long by the cost of any --count probes inside, which is not taken out (see their `cost_ns`)");
    warn_about_some(set, table, probe_is_inlined,
                    "Also inlined or copied, where no probe sees the calls (`inlined_sites` says how often)");
    warn_about_some(
        set, table, probe_has_inlined_hits,
        "Hits of inlined copies are counted, but are in none of the times (`inlined_hits` says how many)");
    warn_about_some(
        set, table, probe_is_folded,
        "Merged by the linker with identical functions, whose calls count too (see `folded_with`)");
    warn_about_some(set, table, probe_only_counts,
                    "Probed at entry only, so counted but not timed (see `reason`)");
    warn_about_some(set, table, probe_is_partly_timed,
                    "Some calls were counted but not timed, and are left out of the mean and the percentiles "
                    "(`untimed` says how many)");
}
