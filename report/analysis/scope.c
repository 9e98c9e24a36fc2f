#include "report/analysis/scope.h"

#include "base/map.h"
#include "base/path.h"
#include "base/units.h"
#include "report/analysis/calls/call_weights.h"
#include "report/analysis/calls/chosen_calls.h"
#include "report/analysis/interpreter/folding.h"
#include "report/analysis/names/function_pattern.h"
#include "report/analysis/waits/histories.h"
#include "trace/store/interpreted.h"

#include <sqlite3.h>

enum { UNDECIDED, DROPPED, KEPT };

struct ScopeState {
    IntMap threads, stacks, functions, excluded, folded; /* what was decided about each */
    ChosenCalls calls;
    InterpreterFolding folding;
    SlicingEffects effects;
    bool has_calls, all_threads, folds_interpreter;
};

static bool chooses_names(const Filters *filters) {
    return filters->modules.count || filters->functions.count;
}

static int64_t end_of_range(const Filters *filters) {
    return filters->to_ns ? filters->to_ns : INT64_MAX;
}

bool scope_limits_threads_or_times(const Scope *scope) {
    const Filters *filters = scope->filters;
    return filters->processes.count || filters->threads.count || filters->from_ns || filters->to_ns ||
           scope->state->has_calls || scope->group;
}

bool scope_is_whole(const Scope *scope) {
    return !scope_limits_threads_or_times(scope) && !chooses_names(scope->filters) &&
           !scope->filters->excluded.count;
}

static bool matches_file_name(const char *pattern, const char *name) {
    return name && path_name_matches(str_from(pattern), str_from(name));
}

static bool matches_any_case(const char *pattern, const char *name) {
    return name && wildcard_match_nocase(str_from(pattern), str_from(name));
}

static bool passes(const StringList *patterns, bool (*matches)(const char *, const char *), const char *name,
                   int64_t id) {
    for (size_t i = 0; i < patterns->count; i++) {
        uint64_t number;
        if (matches(patterns->items[i], name) ||
            (id >= 0 && parse_u64(str_from(patterns->items[i]), &number) && number == (uint64_t)id)) {
            return true;
        }
    }
    return patterns->count == 0;
}

bool scope_keeps_module(const Scope *scope, const char *module) {
    return passes(&scope->filters->modules, matches_file_name, module, -1);
}

static FunctionName name_of(const CatalogFunction *function) {
    return (FunctionName){catalog_module_name(function), function->name ? function->name : function->label,
                          function->parameters};
}

static bool matches_one(const Scope *scope, const StringList *patterns, FunctionName function) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (function_pattern_matches(scope->trace, patterns->items[i], function)) {
            return true;
        }
    }
    return false;
}

/* `verdicts` remembers the answers for these patterns. */
static bool is_among(const Scope *scope, const StringList *patterns, IntMap *verdicts,
                     const CatalogFunction *function) {
    if (!patterns->count) {
        return false;
    }
    uint64_t *verdict = int_map_slot(verdicts, function->index);
    if (*verdict == UNDECIDED) {
        *verdict = matches_one(scope, patterns, name_of(function)) ? KEPT : DROPPED;
    }
    return *verdict == KEPT;
}

SlicingEffects *scope_effects(const Scope *scope) {
    return &scope->state->effects;
}

bool scope_excludes_name(const Scope *scope, const char *module, const char *function) {
    bool excludes = matches_one(scope, &scope->filters->excluded, (FunctionName){module, function, NULL});
    scope->state->effects.has_excluded |= excludes;
    return excludes;
}

bool scope_folds_name(const Scope *scope, const char *module, const char *function) {
    bool folds = matches_one(scope, &scope->filters->folded, (FunctionName){module, function, NULL});
    scope->state->effects.has_folded |= folds;
    return folds;
}

static bool keeps_name(const Scope *scope, FunctionName function) {
    const Filters *filters = scope->filters;
    return (!filters->functions.count || matches_one(scope, &filters->functions, function)) &&
           scope_keeps_module(scope, function.module);
}

bool scope_keeps_name(const Scope *scope, const char *module, const char *function) {
    return keeps_name(scope, (FunctionName){module, function, NULL}) &&
           !scope_excludes_name(scope, module, function);
}

bool scope_keeps_function(Scope *scope, const CatalogFunction *function) {
    if (!chooses_names(scope->filters)) {
        return true;
    }
    uint64_t *verdict = int_map_slot(&scope->state->functions, function->index);
    if (*verdict == UNDECIDED) {
        *verdict = keeps_name(scope, name_of(function)) ? KEPT : DROPPED;
    }
    return *verdict == KEPT;
}

static bool group_has_process(const ScopeGroup *group, const CatalogProcess *process) {
    const CatalogProcess *own = group ? group->member->process : process;
    return own == process || group->extent == GROUP_EVERYONE ||
           (group->extent == GROUP_PROGRAM ? strcmp(own->name, process->name) == 0 : own->id == process->id);
}

bool scope_group_has(const Scope *scope, int64_t thread_id) {
    if (!scope->group) {
        return true;
    }
    const CatalogThread *thread = catalog_thread(scope->catalog, thread_id);
    return scope->group->extent == GROUP_THREAD ? thread->id == scope->group->member->id
                                                : group_has_process(scope->group, thread->process);
}

static bool passes_process(const Filters *filters, const CatalogProcess *process) {
    return passes(&filters->processes, matches_file_name, process->name, process->id ? process->pid : -1);
}

bool scope_keeps_process(const Scope *scope, const CatalogProcess *process) {
    return group_has_process(scope->group, process) && passes_process(scope->filters, process);
}

bool scope_keeps_thread(Scope *scope, int64_t thread_id) {
    if (!scope_group_has(scope, thread_id)) {
        return false;
    }
    if (!scope->filters->processes.count && !scope->filters->threads.count) {
        return true;
    }
    uint64_t *verdict = int_map_slot(&scope->state->threads, (uint64_t)thread_id);
    if (*verdict == UNDECIDED) {
        const CatalogThread *thread = catalog_thread(scope->catalog, thread_id);
        bool kept =
            passes_process(scope->filters, thread->process) &&
            passes(&scope->filters->threads, matches_any_case, thread->name, thread->id ? thread->tid : -1);
        *verdict = kept ? KEPT : DROPPED;
    }
    return *verdict == KEPT;
}

static bool any_is_excluded(const Scope *scope, const CatalogFrame *const *frames, uint32_t depth) {
    for (uint32_t i = 0; scope->filters->excluded.count && i < depth; i++) {
        if (is_among(scope, &scope->filters->excluded, &scope->state->excluded, frames[i]->function)) {
            return true;
        }
    }
    return false;
}

bool scope_excludes_stack(Scope *scope, int64_t stack_id) {
    if (!scope->filters->excluded.count || !stack_id) {
        return false;
    }
    const CatalogStack *stack = catalog_stack(scope->catalog, stack_id)->unfolded;
    bool excludes = any_is_excluded(scope, stack->frames, stack->depth);
    scope->state->effects.has_excluded |= excludes;
    return excludes;
}

bool scope_keeps_stack(Scope *scope, int64_t stack_id) {
    if (!chooses_names(scope->filters) && !scope->filters->excluded.count) {
        return true;
    }
    uint64_t *verdict = int_map_slot(&scope->state->stacks, (uint64_t)stack_id);
    if (*verdict == UNDECIDED) {
        const CatalogStack *stack = catalog_stack(scope->catalog, stack_id);
        *verdict = DROPPED;
        for (uint32_t i = 0; i < stack->depth && *verdict == DROPPED; i++) {
            *verdict = scope_keeps_function(scope, stack->frames[i]->function) ? KEPT : DROPPED;
        }
        *verdict = *verdict == KEPT && scope_excludes_stack(scope, stack_id) ? DROPPED : *verdict;
    }
    return *verdict == KEPT;
}

static bool is_in_range(const Filters *filters, int64_t time_ns) {
    return (!filters->from_ns || time_ns >= filters->from_ns) && time_ns < end_of_range(filters);
}

/* False if no calls are chosen, or the stack shows that it lies in one. */
static bool needs_span(const Scope *scope, int64_t stack_id) {
    return scope->state->has_calls &&
           !chosen_calls_are_on_stack(&scope->state->calls, scope->catalog, stack_id);
}

static const Span *find_span(const Scope *scope, int64_t thread_id, int64_t start_ns, int64_t duration_ns) {
    return spans_find(&scope->state->calls.spans,
                      (Span){scope->state->all_threads ? 0 : thread_id, start_ns, start_ns + duration_ns, 0});
}

static bool keeps_moment(const Scope *scope, int64_t thread_id, int64_t time_ns, int64_t stack_id) {
    return is_in_range(scope->filters, time_ns) &&
           (!needs_span(scope, stack_id) || find_span(scope, thread_id, amount_within_bounds(time_ns), 0));
}

bool scope_keeps_time(const Scope *scope, int64_t thread_id, int64_t time_ns) {
    return keeps_moment(scope, thread_id, time_ns, 0);
}

bool scope_keeps(Scope *scope, int64_t thread_id, int64_t time_ns, int64_t stack_id) {
    return keeps_moment(scope, thread_id, time_ns, stack_id) && scope_keeps_thread(scope, thread_id) &&
           scope_keeps_stack(scope, stack_id);
}

int64_t scope_overlap(const Scope *scope, int64_t thread_id, int64_t start_ns, int64_t duration_ns,
                      int64_t stack_id) {
    const Filters *filters = scope->filters;
    Span span = {scope->state->all_threads ? 0 : thread_id, MAX(start_ns, filters->from_ns),
                 MIN(start_ns + duration_ns, end_of_range(filters)), 0};
    if (span.end_ns <= span.start_ns) {
        return 0;
    }
    return needs_span(scope, stack_id) ? spans_overlap(&scope->state->calls.spans, span)
                                       : span.end_ns - span.start_ns;
}

int64_t scope_weight(const Scope *scope, int64_t thread_id, int64_t start_ns, int64_t duration_ns,
                     int64_t stack_id) {
    const Span *span = scope->state->calls.sampled_ids.count && needs_span(scope, stack_id)
                           ? find_span(scope, thread_id, start_ns, duration_ns)
                           : NULL;
    return span ? span->others + 1 : 1;
}

int64_t scope_call_weight(Scope *scope, int64_t id, int64_t thread_id, int64_t start_ns, int64_t weight) {
    if (!scope_keeps_thread(scope, thread_id) || !scope_keeps_time(scope, thread_id, start_ns)) {
        return 0;
    }
    /* A call and the one that it lies in were drawn independently, unless they are the same. */
    return int_map_find(&scope->state->calls.sampled_ids, (uint64_t)id)
               ? weight
               : weighted(weight, scope_weight(scope, thread_id, start_ns, 0, 0));
}

static void in_scope(sqlite3_context *call, int count, sqlite3_value **arguments) {
    Scope *scope = sqlite3_user_data(call);
    int64_t thread_id = sqlite3_value_int64(arguments[0]), time_ns = sqlite3_value_int64(arguments[1]);
    int64_t stack_id = sqlite3_value_int64(arguments[2]);
    if (thread_id || count < 4 || scope->filters->threads.count) {
        sqlite3_result_int(call, scope_keeps(scope, thread_id, time_ns, stack_id));
        return;
    }
    const CatalogProcess *process = catalog_process(scope->catalog, sqlite3_value_int64(arguments[3]));
    sqlite3_result_int(call, scope_keeps_process(scope, process) && scope_keeps_time(scope, 0, time_ns) &&
                                 scope_keeps_stack(scope, stack_id));
}

static void weight_in_scope(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    sqlite3_result_int64(call, scope_weight(sqlite3_user_data(call), sqlite3_value_int64(arguments[0]),
                                            amount_within_bounds(sqlite3_value_int64(arguments[1])),
                                            amount_within_bounds(sqlite3_value_int64(arguments[2])),
                                            sqlite3_value_int64(arguments[3])));
}

/* A stack with an excluded frame stays whole, so that it can still be told. */
static uint32_t fold_interpreter(void *context, const CatalogFrame **frames, uint32_t depth) {
    Scope *scope = context;
    return !scope->state->folds_interpreter || any_is_excluded(scope, frames, depth)
               ? depth
               : interpreter_frames_fold(&scope->state->folding, frames, depth);
}

/* If all frames are folded, the root stays. */
static uint32_t fold_frames(void *context, const CatalogFrame **frames, uint32_t depth) {
    Scope *scope = context;
    if (!scope->filters->folded.count) {
        return depth;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < depth; i++) {
        if (!is_among(scope, &scope->filters->folded, &scope->state->folded, frames[i]->function) ||
            (!kept && i + 1 == depth)) {
            frames[kept++] = frames[i];
        }
    }
    scope->state->effects.has_folded |= kept < depth;
    return kept;
}

Scope *scope_new(Trace *trace, const Filters *filters, const Placeholders *placeholders) {
    Scope *scope = NEW(Scope);
    *scope = (Scope){.trace = trace,
                     .catalog = catalog_new(trace, placeholders),
                     .filters = filters,
                     .state = NEW(ScopeState)};
    scope->state->folding.scope = scope;
    scope->state->folds_interpreter =
        !filters->native &&
        trace_select_integer(trace, "SELECT 1 FROM t_module WHERE symbols = %Q", TRACE_INTERPRETED_SYMBOLS);
    catalog_filter_stacks(scope->catalog, fold_interpreter, fold_frames, scope);
    for (int count = 3; count <= 4; count++) {
        sqlite3_create_function(trace_database(trace), "in_scope", count, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                scope, in_scope, NULL, NULL);
    }
    sqlite3_create_function(trace_database(trace), "weight_in_scope", 4, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            scope, weight_in_scope, NULL, NULL);
    scope->state->has_calls = filters->during || filters->call;
    scope->state->all_threads = filters->all_threads;
    return scope;
}

CallChoice scope_choose_calls(Scope *scope, Error *error) {
    return scope->state->has_calls ? chosen_calls_find(&scope->state->calls, scope, error) : CHOICE_MADE;
}

void scope_narrow(Scope *scope, const Spans *spans, bool all_threads) {
    ScopeState *state = scope->state;
    state->has_calls = true;
    state->all_threads = all_threads;
    chosen_calls_free(&state->calls);
    for (size_t i = 0; i < spans->count; i++) {
        spans_add(&state->calls.spans, spans->items[i]);
    }
    spans_seal(&state->calls.spans);
}

void scope_close(Scope *scope) {
    if (!scope) {
        return;
    }
    int_map_free(&scope->state->threads);
    int_map_free(&scope->state->stacks);
    int_map_free(&scope->state->functions);
    int_map_free(&scope->state->excluded);
    int_map_free(&scope->state->folded);
    chosen_calls_free(&scope->state->calls);
    interpreter_folding_free(&scope->state->folding);
    free(scope->state);
    holdups_free(&scope->holdups);
    histories_free(scope->histories);
    catalog_free(scope->catalog);
    trace_close(scope->trace);
    free(scope);
}
