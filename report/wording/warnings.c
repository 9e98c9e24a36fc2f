#include "report/wording/warnings.h"

#include "base/map.h"
#include "base/units.h"
#include "trace/store/format.h"

enum { MOST_REFUSALS_NAMED = 3, MOST_MODULES_NAMED = 2 };

static const struct {
    const char *source, *what, *how;
} sources[] = {
    {"samples", "CPU samples", "Record without `--sample off`"},
    {"calls", "Calls", "Record with a probe: -p \"MODULE!FUNCTION\""},
    {"waits", "Waits", "Record with `--events waits`"},
    {"file_io", "File operations",
     "Record with `--events files` as administrator, or with `-s files` and see `report aggregates`"},
    {"disk_io", "Disk operations", "Record with `--events disk` as administrator"},
    {"memory", "Memory events",
     "Record with `--events memory` as administrator, or with `-s allocations` and see `report aggregates`"},
    {"exceptions", "Exceptions",
     "Record with `--events dotnet` for .NET, or with `-s exceptions` and see `report aggregates`"},
    {"counters", "Hardware counters", "Record with `--pmc LIST` as administrator"},
    {"events", "Events", "Record with a script that emits them: -s FILE"},
    {"aggregates", "Aggregates", "Record with a script that keeps them: -s FILE"},
};

static void warn_about_refusals(Table *table, const Scope *scope) {
    Text named = {0};
    uint64_t refused = 0;
    for (Cursor row = trace_select(scope->trace,
                                   "SELECT module, function, reason FROM t_probe WHERE status = 'refused'");
         cursor_next(&row);) {
        if (refused++ < MOST_REFUSALS_NAMED) {
            text_printf(&named, "%s%.*s!%.*s (%.*s)", named.size ? ", " : "", STR_ARG(cursor_str(&row, 0)),
                        STR_ARG(cursor_str(&row, 1)), STR_ARG(cursor_str(&row, 2)));
        }
    }
    if (refused) {
        table_warn(
            table, "%s %s calls are missing: %s%s", format_count(refused).text,
            refused == 1 ? "probe was refused, so its" : "probes were refused, so their", text_cstr(&named),
            refused > MOST_REFUSALS_NAMED ? ", ... `sonde report probes --where status=refused` lists them."
                                          : ".");
    }
    text_free(&named);
}

static const char *describe_during(const Scope *scope) {
    if (scope->during_reads_stacks) {
        return "finds the others by the function on the stack. What has no stack is seen only in kept calls";
    }
    return scope->during_keeping == KEPT_ALL
               ? "sees only those: a condition or --last left out the rest"
               : "gives estimates, in which calls that overlap may each count the same time. Record with a "
                 "higher --max-calls to keep more";
}

static void warn_about_calls(Table *table, const Scope *scope) {
    warn_about_refusals(table, scope);
    int64_t lost = trace_select_integer(scope->trace, "SELECT total(lost) FROM t_probe");
    if (lost > 0) {
        table_warn(table, "%s %s lost. Record with --lossless to keep them.",
                   format_counted((uint64_t)lost, "call").text,
                   lost == 1 ? "was counted and timed, but its record was"
                             : "were counted and timed, but their records were");
    }
    if (scope->kept_calls < scope->counted_calls) {
        table_warn(table, "%s of %s calls were kept, so --during %s.",
                   format_count((uint64_t)scope->kept_calls).text,
                   format_count((uint64_t)scope->counted_calls).text, describe_during(scope));
    }
}

void warn_about_kept_calls(Table *table, Scope *scope) {
    static const char *const meanings[] = {
        [KEPT_ALL] = "a condition or --last left out the rest. `probes` covers them all",
        [KEPT_SAMPLE] = "the slowest, and a sample in which each stands for as many as its `weight`. Counts "
                        "and sums of them are estimates; `probes` without filters or groups is exact",
        [KEPT_BIASED] = "this trace has format 1, which past a limit kept only the first and the slowest. "
                        "They are not typical, so figures that would rest on them are withheld. `probes` "
                        "without filters covers every call"};
    int64_t kept[COUNT_OF(meanings)] = {0}, counted[COUNT_OF(meanings)] = {0}, only_counted = 0;
    for (Cursor row =
             trace_select(scope->trace, "SELECT module, function, kept, calls - only_counted, " SQL_KEEPING
                                        ", only_counted FROM t_probe WHERE kept < calls");
         cursor_next(&row);) {
        if (scope_keeps_name(scope, cursor_text(&row, 0), cursor_text(&row, 1))) {
            amount_add(&only_counted, cursor_amount(&row, 5));
            amount_add(&kept[cursor_integer(&row, 4)], cursor_amount(&row, 2));
            amount_add(&counted[cursor_integer(&row, 4)], cursor_amount(&row, 3));
        }
    }
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (kept[i] < counted[i]) {
            table_warn(table, "Only %s of %s calls were kept one by one: %s.",
                       format_count((uint64_t)kept[i]).text, format_count((uint64_t)counted[i]).text,
                       meanings[i]);
        }
    }
    if (only_counted) {
        table_warn(table,
                   "%s calls were only counted, as --count asked, so nothing is known of any one of them.",
                   format_count((uint64_t)only_counted).text);
    }
    for (Cursor note = trace_select(scope->trace, "SELECT text FROM t_note WHERE source = %Q AND %d",
                                    TRACE_KEPT_CALLS_SOURCE, counted[KEPT_SAMPLE] > 0);
         cursor_next(&note);) {
        table_warn(table, "%.*s", STR_ARG(cursor_str(&note, 0)));
    }
}

static bool warn_if_off(Table *table, Trace *trace, const char *source) {
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (strcmp(source, sources[i].source) == 0 && !trace_has_source(trace, source)) {
            table_warn(table, "%s were not recorded, which does not mean that there were none. %s.",
                       sources[i].what, sources[i].how);
            return false;
        }
    }
    return true;
}

bool warn_about_source(Table *table, Scope *scope, const char *source) {
    bool recorded = !source || warn_if_off(table, scope->trace, source);
    bool rests_on_calls =
        !source || strcmp(source, "calls") == 0 || scope->filters->during || scope->filters->call;
    /* Scripts run on probes, so what a probe misses is missing from their results too. */
    bool from_scripts = source && (strcmp(source, "aggregates") == 0 || strcmp(source, "events") == 0);
    scope->lacks_source |= !recorded;
    int64_t lost = trace_meta_number(scope->trace, "lost_events", 0);
    if (lost > 0) {
        table_warn(table, "%s %s lost while recording, so figures that rest on them are too low.",
                   format_counted((uint64_t)lost, "event").text, lost == 1 ? "was" : "were");
    }
    for (Cursor note = trace_select(
             scope->trace, "SELECT text FROM t_note WHERE source IN ('all', coalesce(%Q, source), %Q)",
             source, rests_on_calls || from_scripts ? "calls" : NULL);
         cursor_next(&note);) {
        table_warn(table, "%.*s", STR_ARG(cursor_str(&note, 0)));
    }
    if (rests_on_calls) {
        warn_about_calls(table, scope);
    }
    return recorded;
}

typedef struct {
    const CatalogModule *module;
    int64_t leaf_weight,
        weight; /* of the stacks that end in a frame of it without a name, and that have one */
    const ProfileEntry *last_counted;
} Unnamed;

typedef VECTOR(Unnamed) UnnamedList;

static int compare_unnamed(const void *left, const void *right) {
    const Unnamed *a = left, *b = right;
    if (a->leaf_weight != b->leaf_weight) {
        return COMPARE(b->leaf_weight, a->leaf_weight);
    }
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->module->name, b->module->name);
}

static UnnamedList find_unnamed(const Profile *profile) {
    UnnamedList list = {0};
    IntMap places = {0};
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        for (uint32_t depth = 0; entry->stack->has_unnamed && depth < entry->stack->depth; depth++) {
            const CatalogFrame *frame = entry->stack->frames[depth];
            if (frame->function->name || !frame->module) {
                continue;
            }
            uint64_t *place =
                int_map_slot(&places, hash_bytes(frame->module->name, strlen(frame->module->name)));
            if (!*place) {
                vector_push(&list, (Unnamed){.module = frame->module});
                *place = list.count;
            }
            Unnamed *unnamed = &list.items[*place - 1];
            unnamed->leaf_weight += depth == 0 ? entry->weight : 0;
            unnamed->weight += unnamed->last_counted == entry ? 0 : entry->weight;
            unnamed->last_counted = entry;
        }
    }
    int_map_free(&places);
    vector_sort(&list, compare_unnamed);
    return list;
}

/* Windows' own modules have a few unnamed frames in nearly every stack, which hide nothing of the program. */
static bool is_missed(const Unnamed *unnamed, int64_t whole) {
    return unnamed->module->is_system                     ? unnamed->leaf_weight > whole / 5
           : strcmp(unnamed->module->symbols, "pdb") == 0 ? unnamed->leaf_weight > whole / 100
                                                          : unnamed->weight > whole / 100;
}

static void warn_about_symbols(Table *table, const Profile *profile) {
    UnnamedList list = find_unnamed(profile);
    Text modules = {0};
    size_t count = 0;
    bool may_be_found = false, has_note = false;
    for (const Unnamed *unnamed = list.items; unnamed && unnamed < list.items + list.count; unnamed++) {
        if (!is_missed(unnamed, profile->weight)) {
            continue;
        }
        /* A PDB that was read can still leave code out, and no other PDB mends that. */
        may_be_found |= !unnamed->module->lacks_pdb && strcmp(unnamed->module->symbols, "pdb") != 0;
        has_note |= unnamed->module->symbols_note || strcmp(unnamed->module->symbols, "pdb") != 0;
        if (count++ < MOST_MODULES_NAMED) {
            bool only_calls = unnamed->leaf_weight <= profile->weight / 100;
            text_printf(&modules, "%s%s (%s%.1f%%)", modules.size ? ", " : "", unnamed->module->name,
                        only_calls ? "a caller of " : "",
                        percent_of(only_calls ? unnamed->weight : unnamed->leaf_weight, profile->weight));
        }
    }
    if (count > MOST_MODULES_NAMED) {
        text_printf(&modules, " and %zu more", count - MOST_MODULES_NAMED);
    }
    if (count) {
        table_warn(table, "Missing symbols: %s. %s", modules.data,
                   may_be_found ? "Try --symbols PATH; see `report modules`."
                   : has_note   ? "`report modules` says why."
                              : "The PDB leaves out a library that was linked in without debug information.");
    }
    text_free(&modules);
    vector_free(&list);
}

void warn_about_overhead(Table *table, const Profile *profile) {
    int64_t sampled = profile->weight + profile->overhead_weight;
    if (profile->overhead_weight > sampled / 100) {
        table_warn(
            table, "Times and shares are the program's own. Probes took %s more, %.0f%% of all CPU time.",
            format_duration(profile->overhead_weight).text, percent_of(profile->overhead_weight, sampled));
    }
}

#define KERNEL_START UINT64_C(0xFFFF800000000000)

void warn_about_stacks(Table *table, const Profile *profile) {
    static const char *const nouns[] = {[PROFILE_CPU] = "samples",
                                        [PROFILE_WAITS] = "waits",
                                        [PROFILE_COUNTER] = "samples",
                                        [PROFILE_VALUES] = "values",
                                        [PROFILE_EVENTS] = "events"};
    const char *what = nouns[profile->kind];
    int64_t cut = 0, guessed = 0, absent = 0, outside_weight = 0, kernel_weight = 0;
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        cut += entry->stack->truncated ? entry->count : 0;
        guessed += entry->stack->has_guessed ? entry->count : 0;
        const CatalogFrame *leaf = entry->stack->frames[0];
        if (entry->stack->id && !leaf->module && !leaf->function->name) {
            *(leaf->rva >= KERNEL_START ? &kernel_weight : &outside_weight) += entry->weight;
        }
        absent += entry->stack->id ? 0 : entry->count;
    }
    warn_about_overhead(table, profile);
    if (cut) {
        table_warn(table, "The stacks of %s of %s %s are cut short, so their outer callers get too little.",
                   format_count((uint64_t)cut).text, format_count((uint64_t)profile->count).text, what);
    }
    if (guessed) {
        table_warn(table,
                   "The stacks of %s of %s %s pass through code without unwind data, whose callers were "
                   "worked out from its instructions or frame pointer (`guessed` in the SQL view `frames`).",
                   format_count((uint64_t)guessed).text, format_count((uint64_t)profile->count).text, what);
    }
    if (absent) {
        table_warn(table, "%s of %s %s have no stack.", format_count((uint64_t)absent).text,
                   format_count((uint64_t)profile->count).text, what);
    }
    if (kernel_weight > profile->weight / 100) {
        table_warn(table, "Unnamed because it is kernel code whose driver the trace does not list: %.1f%%.",
                   percent_of(kernel_weight, profile->weight));
    }
    if (outside_weight > profile->weight / 100) {
        table_warn(table,
                   "Unnamed because it lies in no known module, as generated code does: %.1f%%. If the "
                   "program writes a perf map, give it to `record` or `symbolize` with --jit-map FILE.",
                   percent_of(outside_weight, profile->weight));
    }
    warn_about_symbols(table, profile);
}
