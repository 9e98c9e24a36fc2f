/* `top`: where the time went, by any of the keys of group_keys.h. */
#include "base/units.h"
#include "report/analysis/stacks/tally.h"
#include "report/views/grouping.h"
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
    Profile main, waits; /* the first is of CPU time, or of a counter */
    bool has_waits;
} Top;

static void add_key_columns(Table *table, const GroupKeys *keys) {
    bool by_function = group_keys_have(keys, BY_FUNCTION);
    table_column(table, "function", by_function ? "Function" : NULL, COLUMN_FUNCTION);
    table_column(table, "module", by_function || group_keys_have(keys, BY_MODULE) ? "Module" : NULL,
                 COLUMN_PLAIN);
    table_owner_columns(table, keys, "name", "Name");
    if (group_keys_have(keys, BY_FILE)) {
        table_column(table, "file", "File", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_TAG)) {
        table_column(table, "tag", "Tag", COLUMN_PLAIN);
    }
}

static void add_keys(Table *table, const GroupKeys *keys, const TallyRow *row) {
    table_text(table, row->function ? row->function->label : NULL);
    table_text_or(table, row->module ? row->module->label : NULL,
                  !row->function && group_keys_have(keys, BY_MODULE) ? "(no module)" : "-");
    table_owner(table, keys, row->thread, row->cpu);
    if (group_keys_have(keys, BY_FILE)) {
        table_text_or(table, row->file, "(no source file)");
    }
    if (group_keys_have(keys, BY_TAG)) {
        table_text_or(table, row->tag, "(no tag)");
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
    add_key_columns(table, &top->tally.keys);
    if (top->tally.group == BY_FUNCTION) {
        table_inlined_columns(table);
    }
    table_spare(table, "exclusive_ns");
    table_spare(table, "inclusive_ns");
}

/* The row of the probes' overhead was not tallied, and has only its time and its samples. */
static void add_row(Table *table, const Top *top, const TallyRow *row) {
    bool is_tallied = row->thread != NULL, is_sampled = top->main.kind != PROFILE_VALUES;
    table_percent(table, row->exclusive, is_tallied ? top->main.weight : 0);
    table_percent(table, row->inclusive, is_tallied ? top->main.weight : 0);
    table_integer(table, row->exclusive);
    table_integer(table, row->inclusive);
    table_known(table, is_tallied && top->has_waits, row->wait_ns);
    table_known(table, is_tallied && top->has_waits, row->idle_ns);
    table_known(table, is_sampled, row->samples);
    table_known(table, is_tallied && is_sampled, row->threads);
    table_known(table, is_tallied && is_sampled, row->first_ns);
    table_known(table, is_tallied && is_sampled, row->last_ns);
    table_known(table, is_tallied, row->depth);
    table_text(table, row->module ? row->module->version : NULL);
    add_keys(table, &top->tally.keys, row);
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
    const char *group = group_keys_in_words(&report->arena, &top->tally.keys, tally_groups);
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
        table_title(report->table, "Time off the CPU is not shown: %s.",
                    group_keys_have(&top->tally.keys, BY_CPU) ? "it is on no processor"
                                                              : "waits were not recorded");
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

/* A function has one module, so that key divides nothing further. */
static bool is_by_function_alone(const Top *top) {
    return (top->tally.keys.set & ~(1u << BY_MODULE)) == 1u << BY_FUNCTION;
}

static void add_overhead(Report *report, const Top *top) {
    const CatalogFrame *frame = catalog_label_frame(report->scope->catalog, TRACE_OVERHEAD_FUNCTION, NULL);
    int64_t weight = top->main.overhead_weight;
    add_row(report->table, top,
            &(TallyRow){.function = frame->function,
                        .exclusive = weight,
                        .inclusive = weight,
                        .samples = top->main.overhead_count,
                        .frame_kinds = FRAMES_CALLED});
}

static void add_rows(Report *report, Top *top) {
    add_title(report, top);
    add_columns(report->table, top);
    tally_sort(&top->tally);
    bool shows_overhead = top->main.overhead_count && is_by_function_alone(top) && report->limit != 1 &&
                          scope_keeps_name(report->scope, NULL, TRACE_OVERHEAD_FUNCTION);
    report->limit -= shows_overhead && report->limit;
    for (size_t i = 0; i < top->tally.rows.count; i++) {
        const TallyRow *row = &top->tally.rows.items[i];
        if (is_listed(report, top->tally.group, row) && report_has_room(report)) {
            if (table_row_count(report->table) == 0) {
                suggest_next(report, top, row);
            }
            add_row(report->table, top, row);
        }
    }
    if (shows_overhead) {
        add_overhead(report, top);
    }
    if (is_by_function_alone(top) && !report->many && !report->request->sort &&
        !report->request->where.count) {
        add_dispatchers(report, top);
    }
}

static TallyGroup main_key(const GroupKeys *keys) {
    static const TallyGroup finest_first[] = {BY_FUNCTION, BY_FILE,    BY_MODULE, BY_TAG,
                                              BY_THREAD,   BY_PROCESS, BY_PROGRAM};
    for (size_t i = 0; i < COUNT_OF(finest_first); i++) {
        if (group_keys_have(keys, finest_first[i])) {
            return finest_first[i];
        }
    }
    return BY_CPU;
}

bool view_top(Report *report) {
    GroupKeys keys;
    ProfileKind measure = report_measure(report);
    if (!report_group_keys(report, tally_groups, &keys) || !group_keys_check(&keys, measure, report->error)) {
        return false;
    }
    Tags *tags =
        group_keys_have(&keys, BY_TAG) ? tags_load(&report->request->tag_files, report->error) : NULL;
    if (group_keys_have(&keys, BY_TAG) && !tags) {
        return false;
    }
    ProfileDetail detail = group_keys_detail(&keys);
    Top top = {.tally = {.group = main_key(&keys), .keys = keys, .tags = tags},
               .main = report_profile(report, detail),
               .has_waits = measure == PROFILE_CPU && detail != DETAIL_CPU &&
                            trace_has_source(report->trace, "waits")};
    warn_about_cpus(report->table, &keys, &top.main);
    if (top.has_waits) {
        warn_about_source(report->table, report->scope, "waits");
        top.waits = profile_load_in_detail(report->scope, PROFILE_WAITS, NULL, detail);
    }
    group_keys_gather(&keys, &top.main);
    group_keys_gather(&keys, &top.waits);
    tally_add(&top.tally, &top.main);
    tally_add(&top.tally, &top.waits);
    add_rows(report, &top);
    tally_free(&top.tally);
    profile_free(&top.main);
    profile_free(&top.waits);
    tags_free(tags);
    return true;
}
