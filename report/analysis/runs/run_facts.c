#include "report/analysis/runs/run_facts.h"

#include "base/file.h"
#include "base/units.h"

int64_t run_started_ns(Trace *trace) {
    int64_t ms = trace_select_integer(trace, "SELECT round((julianday(value) - 2440587.5) * 86400000) "
                                             "FROM t_meta WHERE key = 'start_time'");
    return ms > 0 && ms < INT64_MAX / NS_PER_MS ? ms * NS_PER_MS : file_info(trace_path(trace)).modified_ns;
}

StrMapEntry *figure_slot(StrMap *places, FigureKind kind, const char *module, const char *function,
                         const FigurePart *part) {
    const char *names[] = {module, function, part->program, part->thread, part->tag, part->file};
    Text key = {0};
    text_printf(&key, "%d %u", kind, part->cpu);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        text_append(&key, (Str){"", 1});
        text_append(&key, str_from(names[i]));
    }
    StrMapEntry *entry = str_map_slot(places, text_str(&key));
    text_free(&key);
    return entry;
}

static const char *kept_meta(RunFacts *run, Trace *trace, const char *key) {
    return arena_str(&run->arena, str_from(trace_meta(trace, key)));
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

void run_facts_read(RunFacts *run, Scope *scope, const Profile *cpu, const RunQuestion *question) {
    Trace *trace = scope->trace;
    run->started_ns = run_started_ns(trace);
    run->sampler = kept_meta(run, trace, "sampler");
    run->label =
        question->label ? kept_meta(run, trace, arena_printf(&run->arena, "label.%s", question->label)) : "";
    run->has_samples = question->weight || trace_has_source(trace, "samples");
    run->unit = cpu->unit;
    run->has_waits =
        !question->weight && !group_keys_have(&question->keys, BY_CPU) && trace_has_source(trace, "waits");
    run->has_calls = !question->weight && trace_has_source(trace, "calls");
    if (question->by_function) {
        list_names(run, scope);
    }
    run_add_function_figures(run, scope, cpu, question);
    if (!question->weight) {
        run_add_probe_figures(run, scope);
    }
}

void run_facts_free(RunFacts *run) {
    vector_free(&run->figures);
    vector_free(&run->processes);
    vector_free(&run->modules);
    vector_free(&run->warnings);
    arena_free(&run->arena);
}
