#include "report/analysis/scope.h"

#include "base/map.h"
#include "base/path.h"
#include "base/suggest.h"
#include "base/units.h"
#include "probes/compile/during.h"
#include "report/analysis/brackets.h"
#include "report/analysis/probe_times.h"
#include "report/analysis/spans.h"

#include <inttypes.h>
#include <sqlite3.h>

/* When the calls that --during or --call chose were under way. */

#define SELECT_CALLS "SELECT probe_id, thread_id, start_ns, duration_ns, overhead_ns, fields FROM t_call "

enum { PROBE, THREAD, START, DURATION, OVERHEAD, FIELDS };

/* A call without a duration runs to the end of the trace, unless its probe only sees entries. */
static void choose(Scope *scope, Spans *spans, const Cursor *call, bool is_timed) {
    int64_t start_ns = cursor_amount(call, START);
    int64_t duration_ns =
        is_timed && cursor_is_null(call, DURATION) ? TRACE_LARGEST_AMOUNT : cursor_amount(call, DURATION);
    spans_add(spans, (Span){scope->filters->all_threads ? 0 : cursor_integer(call, THREAD), start_ns,
                            start_ns + duration_ns});
    scope->matching_calls++;
}

static bool find_one_call(Scope *scope, Spans *spans, Error *error) {
    uint64_t id = scope->filters->call;
    for (Cursor call = trace_select(scope->trace, SELECT_CALLS "WHERE id = %lld", (long long)id);
         cursor_next(&call);) {
        choose(scope, spans, &call,
               trace_select_integer(scope->trace, "SELECT status = 'active' FROM t_probe WHERE id = %lld",
                                    (long long)cursor_integer(&call, PROBE)));
    }
    return scope->matching_calls ||
           error_set(error, "%s has no call %" PRIu64 ".\n`sonde report calls` lists their ids.",
                     trace_path(scope->trace), id);
}

/* The function in "MODULE!FUNCTION if ...". */
static Str function_named(const char *probe) {
    Str rest = str_trim(str_from(probe)), name = str_next(&rest, ' '), module = str_next(&name, '!');
    return name.size ? name : module;
}

static bool find_probes(Scope *scope, const CallFilter *filter, IntMap *probes, Error *error) {
    Suggestions near = suggest_for(function_named(scope->filters->during));
    bool any_named = false;
    for (Cursor row = trace_select(
             scope->trace, "SELECT id, module, function, kept, calls, status = 'active' FROM t_probe");
         cursor_next(&row);) {
        suggest_offer(&near, cursor_str(&row, 2));
        if (call_filter_names(filter, cursor_str(&row, 1), cursor_str(&row, 2))) {
            any_named = true;
            if (cursor_integer(&row, 5)) {
                int_map_slot(probes, (uint64_t)cursor_integer(&row, 0));
                amount_add(&scope->kept_calls, cursor_amount(&row, 3));
                amount_add(&scope->counted_calls, cursor_amount(&row, 4));
            }
        }
    }
    if (!any_named) {
        return error_set(
            error,
            "--during needs a probed function, and `%.*s` was not probed in %s%s\n"
            "`sonde report probes` lists those that were. For any function on a stack, use --function.",
            STR_ARG(near.wanted), trace_path(scope->trace), suggest_phrase(&near));
    }
    return probes->count ||
           error_set(error,
                     "--during needs timed calls, and `%.*s` was refused or probed at entry only.\n"
                     "`sonde report probes` says why. Probe its caller instead.",
                     STR_ARG(near.wanted));
}

static bool find_matching_calls(Scope *scope, Spans *spans, Error *error) {
    CallFilter *filter = call_filter_open(str_trim(str_from(scope->filters->during)), error);
    IntMap probes = {0};
    bool found = filter && find_probes(scope, filter, &probes, error);
    for (Cursor call = found ? trace_select(scope->trace, SELECT_CALLS) : (Cursor){0}; cursor_next(&call);) {
        if (int_map_find(&probes, (uint64_t)cursor_integer(&call, PROBE)) &&
            (!call_filter_has_condition(filter) ||
             call_filter_keeps(filter, cursor_str(&call, FIELDS),
                               cursor_is_null(&call, DURATION) ? -1 : corrected_duration(&call, DURATION)))) {
            choose(scope, spans, &call, true);
        }
    }
    found = found && call_filter_check(filter, error);
    int_map_free(&probes);
    call_filter_close(filter);
    return found;
}

/* Fills `spans`, all under thread 0 for --all-threads, and the scope's counts of calls. */
static bool find_chosen_calls(Scope *scope, Spans *spans, Error *error) {
    bool found = (scope->filters->call ? find_one_call : find_matching_calls)(scope, spans, error);
    spans_seal(spans);
    return trace_ok(scope->trace, error) && found;
}

enum { UNDECIDED, DROPPED, KEPT };

struct ScopeState {
    IntMap threads, stacks, functions; /* what was decided about each */
    Spans calls;
    bool has_calls, all_threads;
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
           scope->state->has_calls;
}

bool scope_is_whole(const Scope *scope) {
    return !scope_limits_threads_or_times(scope) && !chooses_names(scope->filters);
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

/* A pattern without template arguments stands for every instance. */
static bool matches_any_instance(const char *pattern, const char *function) {
    bool matches = matches_any_case(pattern, function);
    if (!matches && function && strchr(function, '<')) {
        Text bare = {0};
        brackets_drop_templates(&bare, str_from(function));
        matches = matches_any_case(pattern, text_cstr(&bare));
        text_free(&bare);
    }
    return matches;
}

/* As in a probe, a function may be given as MODULE!FUNCTION. */
static bool matches_function(const char *pattern, const char *module, const char *function) {
    const char *mark = strchr(pattern, '!');
    if (matches_any_instance(pattern, function)) {
        return true;
    }
    if (!mark || !matches_any_instance(mark + 1, function)) {
        return false;
    }
    Text module_pattern = {0};
    text_bytes(&module_pattern, pattern, (size_t)(mark - pattern));
    bool matches = matches_file_name(text_cstr(&module_pattern), module);
    text_free(&module_pattern);
    return matches;
}

bool scope_keeps_module(const Scope *scope, const char *module) {
    return passes(&scope->filters->modules, matches_file_name, module, -1);
}

bool scope_keeps_name(const Scope *scope, const char *module, const char *function) {
    const StringList *functions = &scope->filters->functions;
    bool matches = functions->count == 0;
    for (size_t i = 0; i < functions->count && !matches; i++) {
        matches = matches_function(functions->items[i], module, function);
    }
    return matches && scope_keeps_module(scope, module);
}

bool scope_keeps_function(Scope *scope, const CatalogFunction *function) {
    if (!chooses_names(scope->filters)) {
        return true;
    }
    uint64_t *verdict = int_map_slot(&scope->state->functions, function->index);
    if (*verdict == UNDECIDED) {
        *verdict = scope_keeps_name(scope, catalog_module_name(function), function->label) ? KEPT : DROPPED;
    }
    return *verdict == KEPT;
}

bool scope_keeps_process(const Scope *scope, const CatalogProcess *process) {
    return passes(&scope->filters->processes, matches_file_name, process->name,
                  process->id ? process->pid : -1);
}

bool scope_keeps_thread(Scope *scope, int64_t thread_id) {
    if (!scope->filters->processes.count && !scope->filters->threads.count) {
        return true;
    }
    uint64_t *verdict = int_map_slot(&scope->state->threads, (uint64_t)thread_id);
    if (*verdict == UNDECIDED) {
        const CatalogThread *thread = catalog_thread(scope->catalog, thread_id);
        bool kept =
            scope_keeps_process(scope, thread->process) &&
            passes(&scope->filters->threads, matches_any_case, thread->name, thread->id ? thread->tid : -1);
        *verdict = kept ? KEPT : DROPPED;
    }
    return *verdict == KEPT;
}

bool scope_keeps_stack(Scope *scope, int64_t stack_id) {
    if (!chooses_names(scope->filters)) {
        return true;
    }
    uint64_t *verdict = int_map_slot(&scope->state->stacks, (uint64_t)stack_id);
    if (*verdict == UNDECIDED) {
        const CatalogStack *stack = catalog_stack(scope->catalog, stack_id);
        *verdict = DROPPED;
        for (uint32_t i = 0; i < stack->depth && *verdict == DROPPED; i++) {
            *verdict = scope_keeps_function(scope, stack->frames[i]->function) ? KEPT : DROPPED;
        }
    }
    return *verdict == KEPT;
}

bool scope_keeps_time(const Scope *scope, int64_t thread_id, int64_t time_ns) {
    const Filters *filters = scope->filters;
    return (!filters->from_ns || time_ns >= filters->from_ns) && time_ns < end_of_range(filters) &&
           (!scope->state->has_calls ||
            spans_hold(&scope->state->calls, scope->state->all_threads ? 0 : thread_id, time_ns));
}

bool scope_keeps(Scope *scope, int64_t thread_id, int64_t time_ns, int64_t stack_id) {
    return scope_keeps_time(scope, thread_id, time_ns) && scope_keeps_thread(scope, thread_id) &&
           scope_keeps_stack(scope, stack_id);
}

int64_t scope_overlap(const Scope *scope, int64_t thread_id, int64_t start_ns, int64_t duration_ns) {
    const Filters *filters = scope->filters;
    Span span = {scope->state->all_threads ? 0 : thread_id, MAX(start_ns, filters->from_ns),
                 MIN(start_ns + duration_ns, end_of_range(filters))};
    if (span.end_ns <= span.start_ns) {
        return 0;
    }
    return scope->state->has_calls ? spans_overlap(&scope->state->calls, span) : span.end_ns - span.start_ns;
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

Scope *scope_open(const char *path, const Filters *filters, Error *error) {
    Trace *trace = trace_open(path, error);
    if (!trace) {
        return NULL;
    }
    Scope *scope = NEW(Scope);
    *scope =
        (Scope){.trace = trace, .catalog = catalog_new(trace), .filters = filters, .state = NEW(ScopeState)};
    for (int count = 3; count <= 4; count++) {
        sqlite3_create_function(trace_database(trace), "in_scope", count, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                scope, in_scope, NULL, NULL);
    }
    scope->state->has_calls = filters->during || filters->call;
    scope->state->all_threads = filters->all_threads;
    if (scope->state->has_calls && !find_chosen_calls(scope, &scope->state->calls, error)) {
        scope_close(scope);
        return NULL;
    }
    return scope;
}

void scope_narrow(Scope *scope, const Spans *spans, bool all_threads) {
    ScopeState *state = scope->state;
    state->has_calls = true;
    state->all_threads = all_threads;
    state->calls.count = 0;
    for (size_t i = 0; i < spans->count; i++) {
        spans_add(&state->calls, spans->items[i]);
    }
    spans_seal(&state->calls);
}

void scope_close(Scope *scope) {
    if (!scope) {
        return;
    }
    int_map_free(&scope->state->threads);
    int_map_free(&scope->state->stacks);
    int_map_free(&scope->state->functions);
    vector_free(&scope->state->calls);
    free(scope->state);
    catalog_free(scope->catalog);
    trace_close(scope->trace);
    free(scope);
}
