#include "report/diff/run_facts.h"

#include "base/console.h"
#include "base/file.h"
#include "base/thread.h"
#include "base/units.h"

int64_t run_started_ns(Trace *trace) {
    int64_t ms = trace_select_integer(trace, "SELECT round((julianday(value) - 2440587.5) * 86400000) "
                                             "FROM t_meta WHERE key = 'start_time'");
    return ms > 0 && ms < INT64_MAX / NS_PER_MS ? ms * NS_PER_MS : file_info(trace_path(trace)).modified_ns;
}

static const char *kept_meta(RunFacts *run, Trace *trace, const char *key) {
    return arena_str(&run->arena, str_from(trace_meta(trace, key)));
}

static const char *describe_machine(RunFacts *run, Trace *trace) {
    Text text = {0};
    for (Cursor row =
             trace_select(trace, "SELECT value || iif(key = 'machine.cpus', ' CPUs', '') FROM t_meta "
                                 "WHERE key IN ('machine', 'machine.cpu', 'machine.cpus') ORDER BY key");
         cursor_next(&row);) {
        text_printf(&text, "%s%.*s", text.size ? ", " : "", STR_ARG(cursor_str(&row, 0)));
    }
    const char *kept = arena_cstr(&run->arena, text.size ? text.data : "unknown");
    text_free(&text);
    return kept;
}

static void list_names(RunFacts *run, Scope *scope) {
    for (Cursor row = trace_select(scope->trace, "SELECT id FROM t_process WHERE name NOT NULL");
         cursor_next(&row);) {
        const CatalogProcess *process = catalog_process(scope->catalog, cursor_integer(&row, 0));
        if (scope_keeps_process(scope, process)) {
            vector_push(&run->processes, arena_cstr(&run->arena, process->name));
        }
    }
    for (Cursor row = trace_select(scope->trace, "SELECT DISTINCT name, process_id FROM t_module "
                                                 "LEFT JOIN t_load ON module_id = id WHERE name NOT NULL");
         cursor_next(&row);) {
        if (!cursor_integer(&row, 1) ||
            scope_keeps_process(scope, catalog_process(scope->catalog, cursor_integer(&row, 1)))) {
            vector_push(&run->modules, arena_str(&run->arena, cursor_str(&row, 0)));
        }
    }
    run->program = run->processes.count ? run->processes.items[0] : NULL;
    for (size_t i = 1; run->program && i < run->processes.count; i++) {
        run->program = strcmp(run->program, run->processes.items[i]) == 0 ? run->program : NULL;
    }
}

static bool read_run(RunFacts *run, const RunQuestion *question, Error *error) {
    Scope *scope = scope_open(run->path, question->filters, error);
    if (!scope) {
        return false;
    }
    Trace *trace = scope->trace;
    run->started_ns = run_started_ns(trace);
    run->machine = describe_machine(run, trace);
    run->sampler = kept_meta(run, trace, "sampler");
    run->label =
        question->label ? kept_meta(run, trace, arena_printf(&run->arena, "label.%s", question->label)) : "";
    run->has_samples = trace_has_source(trace, "samples");
    run->has_waits = trace_has_source(trace, "waits");
    if (question->by_function) {
        list_names(run, scope);
    }
    run_add_function_figures(run, scope, question->by_function);
    run_add_probe_figures(run, scope);
    bool whole = trace_ok(trace, error);
    scope_close(scope);
    return whole;
}

typedef struct {
    const RunQuestion *question;
    RunList *runs;
    Error **failures;
} Loading;

static void load_one(void *context, size_t index) {
    const Loading *loading = context;
    Error error = {0};
    console_progress("Reading trace %zu of %zu", index + 1, loading->runs->count);
    if (!read_run(&loading->runs->items[index], loading->question, &error)) {
        loading->failures[index] = memory_copy(&error, sizeof error);
    }
}

static void free_run(RunFacts *run) {
    vector_free(&run->figures);
    vector_free(&run->processes);
    vector_free(&run->modules);
    table_free(run->remarks);
    arena_free(&run->arena);
}

bool runs_load(const StringList *paths, const RunQuestion *question, RunList *runs, Table *table,
               Error *error) {
    for (size_t i = 0; i < paths->count; i++) {
        vector_push(runs, (RunFacts){.path = paths->items[i], .remarks = table_new()});
    }
    Loading loading = {question, runs, NEW_ARRAY(Error *, paths->count)};
    parallel_for(paths->count, parallel_workers(), load_one, &loading);
    Error failure = {0};
    runs->count = 0;
    for (size_t i = 0; i < paths->count; i++) {
        if (!loading.failures[i]) {
            runs->items[runs->count++] = runs->items[i];
            continue;
        }
        failure = *loading.failures[i];
        Str message = str_from(failure.message);
        Str cause = str_next(&message, '\n');
        table_warn(table, "%s is left out: %.*s", paths->items[i], STR_ARG(cause));
        free_run(&runs->items[i]);
        free(loading.failures[i]);
    }
    free((void *)loading.failures);
    if (!runs->count) {
        *error = failure;
    }
    return runs->count > 0;
}

void runs_warn(const RunList *runs, Table *table) {
    for (size_t i = 0; i < runs->count; i++) {
        table_merge_warnings(table, runs->items[i].remarks, runs->items[i].path);
    }
}

void runs_warn_if_unlike(const RunList *runs, const RunList *more, Table *table) {
    const RunFacts *first = runs->items;
    bool machines_differ = false;
    bool samplers_differ = false;
    for (size_t i = 1; i < runs->count + (more ? more->count : 0); i++) {
        const RunFacts *other = i < runs->count ? &runs->items[i] : &more->items[i - runs->count];
        if (!machines_differ && strcmp(first->machine, other->machine) != 0) {
            machines_differ = true;
            table_warn(table, "The machines differ, so times may too: `%s` in %s, `%s` in %s.",
                       first->machine, first->path, other->machine, other->path);
        }
        if (!samplers_differ && strcmp(first->sampler, other->sampler) != 0) {
            samplers_differ = true;
            table_warn(table, "The samplers differ, so times may too: `%s` in %s, `%s` in %s.",
                       first->sampler, first->path, other->sampler, other->path);
        }
    }
}

void runs_free(RunList *runs) {
    for (size_t i = 0; i < runs->count; i++) {
        free_run(&runs->items[i]);
    }
    vector_free(runs);
}
