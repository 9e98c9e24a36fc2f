#include "report/views/runs.h"

#include "base/console.h"
#include "base/thread.h"
#include "report/views/grouping.h"
#include "report/wording/open_scope.h"
#include "report/wording/warnings.h"
#include "report/wording/weight_refusals.h"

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

static void collect_warnings(RunFacts *run, Scope *scope, const Profile *cpu, const RunQuestion *question) {
    Table *table = table_new();
    if (run->has_samples) {
        warn_about_source(table, scope, profile_source(cpu->kind));
        warn_about_stacks(table, cpu);
        warn_about_cpus(table, &question->keys, cpu);
    }
    if (run->has_samples && run->has_waits && question->by_function) {
        warn_about_source(table, scope, "waits");
    }
    if (question->weight && !aggregate_has_stacks(scope->trace, question->weight)) {
        table_warn(table, "It has no values of `%s` by stack, which counts as zero.", question->weight);
    }
    if (run->has_calls) {
        warn_about_source(table, scope, "calls");
    }
    if (run->has_partial_probes) {
        table_warn(table, "Some probes were in for only part of the recording, so their calls are compared, "
                          "but not their totals.");
    }
    if (run->from_kept_calls) {
        warn_about_kept_calls(table, scope);
    }
    scope_effects(scope)->has_folded &= question->by_function;
    warn_about_slicing(table, scope);
    const StringList *warnings = table_warnings(table);
    for (size_t i = 0; i < warnings->count; i++) {
        vector_push(&run->warnings, arena_cstr(&run->arena, warnings->items[i]));
    }
    table_free(table);
}

static bool read_run(RunFacts *run, const RunQuestion *question, Error *error) {
    Scope *scope = scope_open(run->path, question->filters, error);
    if (!scope || (question->weight && !aggregate_check_as_weight(scope, question->weight, error))) {
        scope_close(scope);
        return false;
    }
    Profile cpu = question->weight ? profile_load(scope, PROFILE_VALUES, question->weight)
                  : trace_has_source(scope->trace, "samples")
                      ? profile_load_in_detail(scope, PROFILE_CPU, NULL, group_keys_detail(&question->keys))
                      : (Profile){0};
    run_facts_read(run, scope, &cpu, question);
    run->machine = describe_machine(run, scope->trace);
    collect_warnings(run, scope, &cpu, question);
    bool whole = trace_ok(scope->trace, error);
    profile_free(&cpu);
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

bool runs_load(const StringList *paths, const RunQuestion *question, RunList *runs, Table *table,
               Error *error) {
    for (size_t i = 0; i < paths->count; i++) {
        vector_push(runs, (RunFacts){.path = paths->items[i]});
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
        run_facts_free(&runs->items[i]);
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
        table_merge_warnings(table, &runs->items[i].warnings, runs->items[i].path);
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

void table_part_columns(Table *table, const GroupKeys *keys) {
    if (run_keys_name_program(keys)) {
        table_column(table, "program", "Program", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_THREAD)) {
        table_column(table, "thread", "Thread", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_CPU)) {
        table_column(table, "cpu", "Processor", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_TAG)) {
        table_column(table, "tag", "Tag", COLUMN_PLAIN);
    }
    if (group_keys_have(keys, BY_FILE)) {
        table_column(table, "file", "File", COLUMN_PLAIN);
    }
}

void table_part(Table *table, const GroupKeys *keys, const FigurePart *part) {
    if (run_keys_name_program(keys)) {
        table_text(table, part->program);
    }
    if (group_keys_have(keys, BY_THREAD)) {
        table_text(table, part->thread);
    }
    if (group_keys_have(keys, BY_CPU)) {
        table_known(table, part->cpu, (int64_t)part->cpu - 1);
    }
    if (group_keys_have(keys, BY_TAG)) {
        table_text(table, part->tag);
    }
    if (group_keys_have(keys, BY_FILE)) {
        table_text(table, part->file);
    }
}

void runs_free(RunList *runs) {
    for (size_t i = 0; i < runs->count; i++) {
        run_facts_free(&runs->items[i]);
    }
    vector_free(runs);
}
