/* `top`: where the time went, by function, module, file or tag, by process, thread or program, or by one of
 * each. */
#include "base/map.h"
#include "base/units.h"
#include "report/analysis/stacks/tally.h"
#include "report/views/view.h"
#include "report/wording/stack_words.h"
#include "report/wording/warnings.h"
#include "trace/store/format.h"

enum { MOST_DISPATCHERS = 8 };

static int compare_inclusive(const void *left, const void *right) {
    const TallyRow *a = left, *b = right;
    int order = COMPARE(b->inclusive, a->inclusive);
    return order ? order : COMPARE(a->depth, b->depth);
}

static int compare_inclusive_with_waits(const void *left, const void *right) {
    const TallyRow *a = left, *b = right;
    int order = COMPARE(b->inclusive + b->wait_ns, a->inclusive + a->wait_ns);
    return order ? order : COMPARE(a->depth, b->depth);
}

typedef struct {
    Tally tally;
    TallyGroup task;     /* the key that says who ran; the tally's own group if there is only one */
    Profile main, waits; /* the first is of CPU time, or of a counter */
    bool has_waits;
} Top;

static void add_key_columns(Table *table, TallyGroup group, TallyGroup task) {
    table_column(table, "function", group == BY_FUNCTION ? "Function" : NULL, COLUMN_FUNCTION);
    table_column(table, "module", group == BY_FUNCTION || group == BY_MODULE ? "Module" : NULL, COLUMN_PLAIN);
    if (task == BY_PROGRAM) {
        table_column(table, "program", "Program", COLUMN_PLAIN);
    } else if (tally_group_is_task(task)) {
        table_column(table, "process", "Process", COLUMN_PLAIN);
        table_column(table, "pid", "PID", COLUMN_PLAIN);
    }
    if (task == BY_THREAD) {
        table_column(table, "tid", "TID", COLUMN_PLAIN);
        table_column(table, "name", "Name", COLUMN_PLAIN);
    }
    if (group == BY_FILE || group == BY_TAG) {
        table_column(table, tally_groups[group], group == BY_FILE ? "File" : "Tag", COLUMN_PLAIN);
    }
}

static void add_keys(Table *table, TallyGroup group, TallyGroup task, const TallyRow *row) {
    table_text(table, group == BY_FUNCTION ? row->function->label : NULL);
    table_text_or(table, row->module ? row->module->label : NULL, group == BY_MODULE ? "(no module)" : "-");
    if (tally_group_is_task(task)) {
        table_text(table, row->thread->process->name);
    }
    if (task == BY_PROCESS || task == BY_THREAD) {
        table_integer(table, row->thread->process->pid);
    }
    if (task == BY_THREAD) {
        table_integer(table, row->thread->tid);
        table_text(table, row->thread->name);
    }
    if (group == BY_FILE || group == BY_TAG) {
        table_text_or(table, row->name, group == BY_FILE ? "(no source file)" : "(no tag)");
    }
}

static void add_columns(Table *table, const Top *top) {
    bool is_cpu = top->main.kind == PROFILE_CPU;
    table_column(table, "exclusive_percent", "Exc%", COLUMN_PERCENT);
    table_column(table, "inclusive_percent", "Inc%", COLUMN_PERCENT);
    table_weight_column(table, &top->main, "exclusive", is_cpu ? "Exc CPU" : "Exc");
    table_weight_column(table, &top->main, "inclusive", is_cpu ? "Inc CPU" : "Inc");
    table_column(table, "wait_ns", top->has_waits ? "Wait" : NULL, COLUMN_NS);
    table_column(table, "idle_ns", top->waits.idle_weight ? "Idle" : NULL, COLUMN_NS);
    table_column(table, "samples", NULL, COLUMN_COUNT);
    table_column(table, "threads", NULL, COLUMN_COUNT);
    table_column(table, "first_ns", NULL, COLUMN_NS);
    table_column(table, "last_ns", NULL, COLUMN_NS);
    table_column(table, "depth", NULL, COLUMN_COUNT);
    table_column(table, "version", NULL, COLUMN_PLAIN);
    add_key_columns(table, top->tally.group, top->task);
    if (top->tally.group == BY_FUNCTION) {
        table_inlined_columns(table);
    }
    table_spare(table, "exclusive_ns");
    table_spare(table, "inclusive_ns");
}

static void add_row(Table *table, const Top *top, const TallyRow *row) {
    table_percent(table, row->exclusive, top->main.weight);
    table_percent(table, row->inclusive, top->main.weight);
    table_integer(table, row->exclusive);
    table_integer(table, row->inclusive);
    table_known(table, top->has_waits, row->wait_ns);
    table_known(table, top->has_waits, row->idle_ns);
    bool is_sampled = top->main.kind != PROFILE_VALUES;
    table_known(table, is_sampled, row->samples);
    table_known(table, is_sampled, row->threads);
    table_known(table, is_sampled, row->first_ns);
    table_known(table, is_sampled, row->last_ns);
    table_integer(table, row->depth);
    table_text(table, row->module ? row->module->version : NULL);
    add_keys(table, top->tally.group, top->task, row);
    if (top->tally.group == BY_FUNCTION) {
        table_inlined(table, row->frame_kinds);
    }
}

/* --module and --function choose stacks. Of what those hold, only what was asked for is listed. */
static bool is_listed(Report *report, TallyGroup group, const TallyRow *row) {
    if (group == BY_MODULE) {
        return scope_keeps_module(report->scope, row->module ? row->module->label : NULL);
    }
    return group != BY_FUNCTION || scope_keeps_function(report->scope, row->function);
}

/* Chosen by CPU and wait time together, and listed by CPU time. */
static void add_dispatchers(Report *report, Top *top) {
    vector_sort(&top->tally.rows, compare_inclusive_with_waits);
    VECTOR(TallyRow) chosen = {0};
    for (size_t i = 0; i < top->tally.rows.count && chosen.count < MOST_DISPATCHERS; i++) {
        const TallyRow *row = &top->tally.rows.items[i];
        bool starts_threads =
            row->depth <= 1 && (!row->function->name || (row->module && row->module->is_system));
        if (!starts_threads && tally_row_dispatches(row) && is_listed(report, BY_FUNCTION, row)) {
            vector_push(&chosen, *row);
        }
    }
    if (chosen.count) {
        Table *section = table_section(report->table, "dispatchers");
        table_title(section, "Top dispatchers: where the time divides among callees.");
        add_columns(section, top);
        vector_sort(&chosen, compare_inclusive);
        for (size_t i = 0; i < chosen.count; i++) {
            add_row(section, top, &chosen.items[i]);
        }
    }
    vector_free(&chosen);
}

static void add_title(Report *report, const Top *top) {
    const char *samples = arena_cstr(&report->arena, format_count((uint64_t)top->main.count).text);
    const char *group = tally_groups[top->tally.group];
    if (top->task != top->tally.group) {
        group = arena_printf(&report->arena, "%s and %s", tally_groups[top->task], group);
    }
    if (top->main.kind == PROFILE_VALUES) {
        report_title(report, "%s, by %s", report_weight(report, &top->main, top->main.weight), group);
    } else if (top->main.kind == PROFILE_COUNTER) {
        report_title(report, "%s %s in %s samples, by %s", format_count((uint64_t)top->main.weight).text,
                     report->request->counter, samples, group);
    } else if (top->has_waits) {
        report_title(report, "%s of CPU in %s samples, and %s of waits (%s more while idle), by %s",
                     format_duration(top->main.weight).text, samples,
                     format_duration(top->waits.weight - top->waits.idle_weight).text,
                     format_duration(top->waits.idle_weight).text, group);
    } else {
        report_title(report, "%s of CPU in %s samples, by %s", format_duration(top->main.weight).text,
                     samples, group);
        table_title(report->table, "Time off the CPU is not shown: waits were not recorded.");
    }
}

static void suggest_next(Report *report, const Top *top, const TallyRow *first) {
    TallyGroup group = top->tally.group;
    if (group == BY_FUNCTION) {
        report_next_in_scope(report, "callers", "--function %s%s",
                             report_quote(report, first->function->label), report_profile_flags(report));
        report_next_function(report, first->frame);
    } else if (group == BY_MODULE && first->module) {
        report_next_in_scope(report, "top", "--module %s", report_quote(report, first->module->label));
    } else if (group == BY_PROCESS || group == BY_THREAD) {
        report_next_in_scope(
            report, "top", "--%s %lld", tally_groups[group],
            (long long)(group == BY_THREAD ? first->thread->tid : first->thread->process->pid));
    } else {
        report_next_in_scope(report, "tree", NO_FLAGS);
    }
    if (top->waits.weight - top->waits.idle_weight > top->main.weight / 4) {
        report_next_in_scope(report, "waits", NO_FLAGS);
    }
}

static void add_rows(Report *report, Top *top) {
    add_title(report, top);
    int64_t overhead = profile_probe_overhead(&top->main);
    if (overhead > top->main.weight / 10) {
        table_warn(report->table,
                   "Probes took %.0f%% of this, in the row " TRACE_OVERHEAD_FUNCTION
                   ", so the other shares are smaller than without them. Probe fewer short functions.",
                   percent_of(overhead, top->main.weight));
    }
    add_columns(report->table, top);
    tally_sort(&top->tally);
    for (size_t i = 0; i < top->tally.rows.count; i++) {
        const TallyRow *row = &top->tally.rows.items[i];
        if (is_listed(report, top->tally.group, row) && report_has_room(report)) {
            if (table_row_count(report->table) == 0) {
                suggest_next(report, top, row);
            }
            add_row(report->table, top, row);
        }
    }
    if (top->task == BY_FUNCTION && !report->many && !report->request->sort &&
        !report->request->where.count) {
        add_dispatchers(report, top);
    }
}

/* A key that another implies is dropped: a function has one module, and a thread one process and program. */
static bool parse_keys(Report *report, TallyGroup *group, TallyGroup *task) {
    bool named[BY_PROGRAM + 1] = {0};
    Str keys = str_from(report->request->group_by ? report->request->group_by : tally_groups[BY_FUNCTION]);
    do {
        int key =
            report_group_key(report, arena_str(&report->arena, str_trim(str_next(&keys, ','))), tally_groups);
        if (key < 0) {
            return false;
        }
        named[key] = true;
    } while (keys.size);
    int stack_keys = (named[BY_FUNCTION] || named[BY_MODULE]) + named[BY_FILE] + named[BY_TAG];
    if (stack_keys > 1) {
        return error_usage(report->error, "--group-by takes one of function, module, file and tag, with one "
                                          "of process, thread and program.");
    }
    *group = named[BY_FUNCTION] ? BY_FUNCTION
             : named[BY_MODULE] ? BY_MODULE
             : named[BY_FILE]   ? BY_FILE
                                : BY_TAG;
    *task = named[BY_THREAD]    ? BY_THREAD
            : named[BY_PROCESS] ? BY_PROCESS
            : named[BY_PROGRAM] ? BY_PROGRAM
                                : *group;
    *group = stack_keys ? *group : *task;
    return !report->request->weight || !tally_group_is_task(*task) ||
           error_usage(report->error, "An aggregate is summed over all threads and processes, so --weight "
                                      "cannot be grouped by them. Group by function, module, file or tag.");
}

bool view_top(Report *report) {
    TallyGroup group = BY_FUNCTION, task = BY_FUNCTION;
    if (!parse_keys(report, &group, &task)) {
        return false;
    }
    Tags *tags = group == BY_TAG ? tags_load(&report->request->tag_files, report->error) : NULL;
    if (group == BY_TAG && !tags) {
        return false;
    }
    Top top = {.tally = {.group = group, .tags = tags},
               .task = task,
               .main = report_profile(report),
               .has_waits = !report->request->counter && !report->request->weight &&
                            trace_has_source(report->trace, "waits")};
    if (top.has_waits) {
        warn_about_source(report->table, report->scope, "waits");
        top.waits = profile_load(report->scope, PROFILE_WAITS, NULL);
    }
    if (task != group) {
        tally_add_for_each(&top.tally, task, &top.main, &top.waits);
    } else {
        tally_add(&top.tally, &top.main);
        tally_add(&top.tally, &top.waits);
    }
    add_rows(report, &top);
    tally_free(&top.tally);
    profile_free(&top.main);
    profile_free(&top.waits);
    tags_free(tags);
    return true;
}
