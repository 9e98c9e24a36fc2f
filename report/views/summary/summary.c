/* `summary`: the answer in a screen. Its one row holds the totals, and its sections the rest. */
#include "base/exit_code.h"
#include "base/units.h"
#include "report/analysis/stacks/blame.h"
#include "report/analysis/stacks/tally.h"
#include "report/views/aggregates/aggregate_tables.h"
#include "report/views/summary/costly_values.h"
#include "report/views/view.h"
#include "report/wording/warnings.h"
#include "trace/store/packed_sql.h"

/* The summary's sections on where threads ran and waited. */

enum { MOST_FUNCTIONS = 6, MOST_BUSIEST = 5, MOST_WAITS = 3 };

/* What scripts counted needs half of the screen. */
static size_t room_for(Report *report, size_t rows) {
    enum { ROWS_BESIDE_SCRIPTS = 3 };
    return trace_has_source(report->trace, "aggregates") ? ROWS_BESIDE_SCRIPTS : rows;
}

typedef struct {
    const CatalogFunction *function;
    int64_t weight, count;
} Blamed;

typedef VECTOR(Blamed) BlamedList;

static int compare_blamed(const void *left, const void *right) {
    const Blamed *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->function->index, b->function->index);
}

/* The entries that are not idle, and that end in `leaf` unless it is NULL, by blamed function. */
static BlamedList sum_by_blame(const Profile *profile, const CatalogFunction *leaf) {
    BlamedList list = {0};
    IntMap places = {0};
    for (size_t i = 0; i < profile->entries.count; i++) {
        const ProfileEntry *entry = &profile->entries.items[i];
        if (entry->idle || (leaf && entry->stack->frames[0]->function != leaf)) {
            continue;
        }
        const CatalogFunction *function = blamed_function(entry->stack);
        uint64_t *place = int_map_slot(&places, function->index);
        if (!*place) {
            vector_push(&list, (Blamed){.function = function});
            *place = list.count;
        }
        list.items[*place - 1].weight += entry->weight;
        list.items[*place - 1].count += entry->count;
    }
    int_map_free(&places);
    vector_sort(&list, compare_blamed);
    return list;
}

static void describe_sampler(Trace *trace, Text *out) {
    const char *sampler = trace_meta(trace, "sampler");
    int64_t rate =
        trace_meta_number(trace, "sampler.reached_hz", trace_meta_number(trace, "sampler.rate_hz", 0));
    int64_t held_ns = trace_meta_number(trace, "sampler.held_ns", 0);
    if (sampler) {
        text_printf(out, "; %s sampler", sampler);
    }
    if (sampler && rate > 0) {
        text_printf(out, " at %s Hz", format_count((uint64_t)rate).text);
    }
    if (sampler && held_ns > 0) {
        text_printf(out, ", which held threads for %s", format_duration(held_ns).text);
    }
}

/* For a function of Windows or an inlined one: the program's own function that most of its time is for. */
static void add_main_user(Table *section, const Profile *cpu, const TallyRow *row) {
    BlamedList users = sum_by_blame(cpu, row->function);
    bool has_one =
        users.count && users.items[0].function != row->function && users.items[0].weight > row->exclusive / 2;
    table_text(section, has_one ? users.items[0].function->label : NULL);
    if (has_one) {
        table_heading(section, "mostly_for", "Mostly for");
    }
    vector_free(&users);
}

static void add_hottest_functions(Report *report, const Profile *cpu, const Tally *functions) {
    Table *section = table_section(report->table, "functions");
    Text sampler = {0};
    describe_sampler(report->trace, &sampler);
    table_title(section, "Hottest functions (%s of CPU in %s%s):", format_duration(cpu->weight).text,
                format_counted((uint64_t)cpu->count, "sample").text, text_cstr(&sampler));
    text_free(&sampler);
    table_column(section, "exclusive_percent", "Exc%", COLUMN_PERCENT);
    table_column(section, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_column(section, "exclusive_ns", "Exc CPU", COLUMN_NS);
    table_column(section, "function", "Function", COLUMN_FUNCTION);
    table_column(section, "module", "Module", COLUMN_PLAIN);
    table_spare(section, "exclusive_ns");
    table_column(section, "mostly_for", NULL, COLUMN_FUNCTION);
    for (size_t i = 0; i < MIN(functions->rows.count, room_for(report, MOST_FUNCTIONS)); i++) {
        const TallyRow *row = &functions->rows.items[i];
        if (i > 0 && row->exclusive <= cpu->weight / 200) {
            break;
        }
        table_percent(section, row->exclusive, cpu->weight);
        table_percent(section, row->inclusive, cpu->weight);
        table_integer(section, row->exclusive);
        table_text(section, row->function->label);
        table_text(section, catalog_module_name(row->function));
        add_main_user(section, cpu, row);
    }
}

static void add_busiest(Report *report, const Profile *cpu, TallyGroup group) {
    Tally tally = {.group = group};
    tally_add(&tally, cpu);
    tally_sort(&tally);
    bool by_process = group == BY_PROCESS;
    if (tally.rows.count > 1) {
        Table *section = table_section(report->table, by_process ? "processes" : "modules");
        table_title(section, "Busiest %s:", by_process ? "processes" : "modules");
        table_column(section, "percent", "CPU%", COLUMN_PERCENT);
        table_column(section, "cpu_ns", "CPU", COLUMN_NS);
        table_column(section, tally_groups[group], by_process ? "Process" : "Module", COLUMN_PLAIN);
        table_column(section, "pid", by_process ? "PID" : NULL, COLUMN_PLAIN);
        for (size_t i = 0; i < tally.rows.count && tally.rows.items[i].exclusive; i++) {
            const TallyRow *row = &tally.rows.items[i];
            table_percent(section, row->exclusive, cpu->weight);
            table_integer(section, row->exclusive);
            const char *module = row->module ? row->module->label : NULL;
            table_text_or(section, by_process ? row->thread->process->name : module, "(no module)");
            table_known(section, by_process, row->thread->process->pid);
        }
        table_keep(section, MOST_BUSIEST);
    }
    if (tally.rows.count > 1 && by_process) {
        report_next_in_scope(report, "top", "--process %lld",
                             (long long)tally.rows.items[0].thread->process->pid);
    }
    tally_free(&tally);
}

/* The hottest functions; processes too if several ran, and modules if names are missing. `functions` is the
 * sorted tally of `cpu`, which must not be empty. */
static void add_hot_spots(Report *report, const Profile *cpu, const Tally *functions) {
    add_busiest(report, cpu, BY_PROCESS);
    if (!functions->rows.items[0].function->name) {
        add_busiest(report, cpu, BY_MODULE);
    }
    add_hottest_functions(report, cpu, functions);
}

/* Only where waits that were not idle are a good part of the time. */
static void add_longest_waits(Report *report, const Profile *cpu, const Profile *waits) {
    int64_t waited_ns = waits->weight - waits->idle_weight;
    if (waited_ns <= cpu->weight / 10) {
        return;
    }
    Table *section = table_section(report->table, "waits");
    table_title(section,
                "Longest waits (%s in all, leaving out idle threads):", format_duration(waited_ns).text);
    table_column(section, "total_ns", "Total", COLUMN_NS);
    table_column(section, "waits", "Waits", COLUMN_COUNT);
    table_column(section, "function", "Function", COLUMN_FUNCTION);
    table_column(section, "module", "Module", COLUMN_PLAIN);
    BlamedList list = sum_by_blame(waits, NULL);
    for (size_t i = 0;
         i < MIN(list.count, (size_t)MOST_WAITS) && list.items[i].weight >= list.items[0].weight / 20; i++) {
        table_integer(section, list.items[i].weight);
        table_integer(section, list.items[i].count);
        table_text(section, list.items[i].function->label);
        table_text(section, catalog_module_name(list.items[i].function));
    }
    vector_free(&list);
    if (waited_ns > cpu->weight) {
        report_next_in_scope(report, "waits", NO_FLAGS);
    }
}

enum { MOST_PROBES = 8, OUTLIER_FACTOR = 10 };

typedef struct {
    Profile cpu, waits;
    Tally functions;
    ProbeSet probes;
    int64_t calls;
    bool lacks_calls; /* some probe's count is withheld */
} Summary;

/* A group of --group-by has only the figures that are its own. */
static void add_total_columns(Report *report) {
    static const struct {
        const char *name, *heading;
        ColumnKind kind;
        bool is_of_recording;
    } columns[] = {
        {"duration_ns", "Duration", COLUMN_NS, true}, {"exit_code", "Exit", COLUMN_PLAIN, true},
        {"cpu_ns", "CPU", COLUMN_NS, false},          {"wait_ns", "Wait", COLUMN_NS, false},
        {"samples", "Samples", COLUMN_COUNT, false},  {"calls", "Calls", COLUMN_COUNT, false},
        {"lost_events", "Lost", COLUMN_COUNT, true},  {"function", "Hottest", COLUMN_FUNCTION, false},
        {"module", NULL, COLUMN_PLAIN, false},        {"sampler", NULL, COLUMN_PLAIN, true},
        {"command_line", NULL, COLUMN_PLAIN, true},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!report->scope->group || !columns[i].is_of_recording) {
            table_column(report->table, columns[i].name, report->many ? columns[i].heading : NULL,
                         columns[i].kind);
        }
    }
}

static void add_totals(Report *report, const Summary *summary) {
    Table *table = report->table;
    Trace *trace = report->trace;
    bool is_whole = !report->scope->group, has_only_samples = scope_is_one_cpu(report->scope);
    const CatalogFunction *hottest =
        summary->functions.rows.count ? summary->functions.rows.items[0].function : NULL;
    if (is_whole) {
        table_known(table, trace_meta(trace, "duration_ns"), trace_duration_ns(trace));
        table_known(table, trace_meta(trace, "exit_code"), trace_meta_number(trace, "exit_code", 0));
    }
    table_known(table, trace_has_source(trace, "samples"), summary->cpu.weight);
    table_known(table, trace_has_source(trace, "waits") && !has_only_samples,
                summary->waits.weight - summary->waits.idle_weight);
    table_known(table, trace_has_source(trace, "samples"), summary->cpu.count);
    table_known(table, trace_has_source(trace, "calls") && !summary->lacks_calls && !has_only_samples,
                summary->calls);
    if (is_whole) {
        table_integer(table, trace_meta_number(trace, "lost_events", 0));
    }
    table_text(table, hottest ? hottest->label : NULL);
    table_text(table, hottest ? catalog_module_name(hottest) : NULL);
    if (is_whole) {
        table_text(table, trace_meta(trace, "sampler"));
        table_text(table, trace_meta(trace, "command_line"));
    }
}

static void add_headline(Report *report) {
    Trace *trace = report->trace;
    Text line = {0};
    text_add(&line, trace_path(trace));
    if (trace_meta(trace, "duration_ns")) {
        text_printf(&line, ": %s", format_duration(trace_duration_ns(trace)).text);
    }
    if (trace_meta(trace, "command_line")) {
        text_printf(&line, " of %s", trace_meta(trace, "command_line"));
    }
    if (trace_meta(trace, "exit_code")) {
        uint32_t code = (uint32_t)trace_meta_number(trace, "exit_code", 0);
        text_printf(&line, code > UINT16_MAX ? ", exit code %u (0x%08X)" : ", exit code %u", code, code);
        if (exit_code_meaning(code)) {
            text_printf(&line, ": %s", exit_code_meaning(code));
        }
    }
    report_title(report, "%s", text_cstr(&line));
    if (str_from(trace_meta(trace, "children")).size) {
        table_title(report->table, "Child processes: %s", trace_meta(trace, "children"));
    }
    text_free(&line);
}

static void add_probes(Report *report, const Summary *summary) {
    Table *section = table_section(report->table, "probes");
    size_t count = summary->probes.probes.count, shown = MIN(count, room_for(report, MOST_PROBES));
    table_title(section, "Probes (%s):",
                summary->lacks_calls ? "an unknown number of calls"
                                     : format_counted((uint64_t)summary->calls, "call").text);
    table_column(section, "calls", "Calls", COLUMN_COUNT);
    table_column(section, "total_ns", "Total", COLUMN_NS);
    table_column(section, "self_ns", "Self", COLUMN_NS);
    table_column(section, "mean_ns", "Mean", COLUMN_NS);
    table_column(section, "max_ns", "Max", COLUMN_NS);
    table_column(section, "function", "Function", COLUMN_FUNCTION);
    table_column(section, "module", "Module", COLUMN_PLAIN);
    table_column(section, "status", NULL, COLUMN_PLAIN);
    for (size_t i = 0; i < shown; i++) {
        const ProbeTimes *probe = &summary->probes.probes.items[i];
        bool timed = probe->timed_calls > 0;
        table_known(section, strcmp(probe->status, "refused") != 0 && !probe->is_withheld, probe->calls);
        table_known(section, timed, probe->total_ns);
        table_known(section, timed && !summary->probes.lacks_self_times, probe->self_ns);
        table_known(section, timed, probe->mean_ns);
        table_known(section, timed, probe->max_ns);
        table_text(section, probe->function);
        table_text(section, probe->module);
        table_text(section, probe->status);
        if (strcmp(probe->status, "active") != 0) {
            table_heading(section, "status", "Status");
        }
    }
    table_omit(section, count - shown);
    warn_about_probes(report->table, &summary->probes);
    add_costly_values(report, &summary->probes);
    const ProbeTimes *longest = summary->probes.probes.items;
    if (longest->timed_calls && longest->max_ns > NS_PER_MS &&
        longest->max_ns / OUTLIER_FACTOR > longest->mean_ns) {
        report_next_in_scope(report, "explain", "--function %s", report_quote(report, longest->function));
    } else if (summary->calls) {
        report_next_in_scope(report, count > shown ? "probes" : "calls", NO_FLAGS);
    }
}

/* Names the other views that have something to show. */
static void add_other_sources(Report *report) {
    static const struct {
        const char *table, *view, *noun;
    } sources[] = {
        {"t_file_io", "files", "file operation"},      {"t_disk_io", "disk", "disk operation"},
        {"t_memory", "memory", "memory event"},        {"t_exception", "exceptions", "exception"},
        {"t_counter", "counters", "counter record"},   {SQL_EVENTS, "events", "event"},
        {"t_provider", "providers", "ETW event type"},
    };
    Text line = {0};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        int64_t count = trace_select_integer(report->trace, "SELECT count(*) FROM %s", sources[i].table);
        if (count) {
            text_printf(&line, "%s%s (report %s)", line.size ? ", " : "",
                        format_counted((uint64_t)count, sources[i].noun).text, sources[i].view);
            if (!trace_has_source(report->trace, "samples") && !table_next_commands(report->table)->count) {
                report_next_in_scope(report, sources[i].view, NO_FLAGS);
            }
        }
    }
    if (line.size) {
        table_title(report->table, "Also in the trace: %s.", line.data);
    }
    text_free(&line);
}

static void add_sections(Report *report, const Summary *summary) {
    add_headline(report);
    add_other_sources(report);
    if (summary->cpu.count) {
        add_hot_spots(report, &summary->cpu, &summary->functions);
    } else if (trace_has_source(report->trace, "samples")) {
        table_title(report->table, "No thread was running when the sampler looked.");
    } else {
        table_title(report->table, "CPU samples were not recorded, so it cannot say where CPU time went.");
    }
    add_longest_waits(report, &summary->cpu, &summary->waits);
    if (summary->probes.probes.count) {
        add_probes(report, summary);
    }
    add_aggregate_digest(report);
    note_silent_scripts(report);
    if (summary->cpu.count) {
        report_next_in_scope(report, "tree", NO_FLAGS);
    } else if (table_next_commands(report->table)->count == 0) {
        bool has_records = trace_select_integer(report->trace, "SELECT count(*) FROM t_provider") > 0;
        report_next(report, has_records ? "providers" : "processes", NO_FLAGS);
    }
}

bool view_summary(Report *report) {
    warn_about_source(report->table, report->scope, NULL);
    Summary summary = {.cpu = profile_load(report->scope, PROFILE_CPU, NULL),
                       .waits = profile_load(report->scope, PROFILE_WAITS, NULL),
                       .probes = probe_set_load(report->scope)};
    warn_about_stacks(report->table, &summary.cpu);
    tally_add(&summary.functions, &summary.cpu);
    tally_sort(&summary.functions);
    for (size_t i = 0; i < summary.probes.probes.count; i++) {
        amount_add(&summary.calls, summary.probes.probes.items[i].calls);
        summary.lacks_calls |= summary.probes.probes.items[i].is_withheld;
    }
    add_total_columns(report);
    if (!report->scope->group || summary.cpu.count || summary.waits.count || summary.calls) {
        add_totals(report, &summary);
    }
    if (summary.probes.from_kept_calls && !scope_is_one_cpu(report->scope)) {
        warn_about_kept_calls(report->table, report->scope);
    }
    if (!report->many) {
        add_sections(report, &summary);
    } else if (report->scope->group && summary.cpu.count) {
        report_next_in_scope(report, "top", NO_FLAGS);
    }
    profile_free(&summary.cpu);
    profile_free(&summary.waits);
    tally_free(&summary.functions);
    probe_set_free(&summary.probes);
    return true;
}
