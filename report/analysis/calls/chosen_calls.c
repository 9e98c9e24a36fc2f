#include "report/analysis/calls/chosen_calls.h"

#include "probes/compile/during.h"
#include "probes/language/function_name.h"
#include "report/analysis/calls/probe_times.h"
#include "report/analysis/events/activities.h"

#define SELECT_CALLS                                                                                         \
    "SELECT probe_id, thread_id, start_ns, duration_ns, overhead_ns, fields, id, weight FROM t_call "

enum { PROBE, THREAD, START, DURATION, OVERHEAD, FIELDS, ID, WEIGHT };

/* A call without a duration runs to the end of the trace, unless its probe only sees entries. */
static void choose(Scope *scope, ChosenCalls *chosen, const Cursor *call, bool is_timed, int64_t weight) {
    int64_t start_ns = cursor_amount(call, START);
    int64_t duration_ns =
        is_timed && cursor_is_null(call, DURATION) ? TRACE_LARGEST_AMOUNT : cursor_amount(call, DURATION);
    spans_add(&chosen->spans, (Span){scope->filters->all_threads ? 0 : cursor_integer(call, THREAD), start_ns,
                                     start_ns + duration_ns, weight - 1});
    if (weight > 1) {
        int_map_slot(&chosen->sampled_ids, (uint64_t)cursor_integer(call, ID));
    }
}

static CallChoice find_one_call(Scope *scope, ChosenCalls *chosen) {
    uint64_t id = scope->filters->call;
    for (Cursor call = trace_select(scope->trace, SELECT_CALLS "WHERE id = %lld", (long long)id);
         cursor_next(&call);) {
        choose(scope, chosen, &call,
               trace_select_integer(scope->trace, "SELECT status = 'active' FROM t_probe WHERE id = %lld",
                                    (long long)cursor_integer(&call, PROBE)),
               1);
        scope->matching_calls++;
    }
    return scope->matching_calls ? CHOICE_MADE : CHOICE_NO_SUCH_CALL;
}

static uint64_t function_key(const char *module, Str name, Str parameters) {
    Str module_name = str_from(module);
    return hash_mix(hash_bytes(module_name.data, module_name.size),
                    hash_mix(hash_bytes(name.data, name.size), hash_bytes(parameters.data, parameters.size)));
}

/* A probe's name has parameter types only if it needs them, or was given them. */
static bool is_chosen(const IntMap *functions, const CatalogFunction *function) {
    const char *module = catalog_module_name(function);
    Str name = str_from(function->probed_as);
    return int_map_find(functions, function_key(module, name, STR(""))) ||
           int_map_find(functions, function_key(module, name, str_from(function->parameters)));
}

enum { PROBE_ID, FUNCTION, KEPT, CALLS, IS_ACTIVE, KEEPING, UNMATCHED, IS_PARTIAL };

/* How the calls of a named probe are counted: by their weights, or all at once since stacks show them. */
enum { BY_WEIGHT = 1, BY_STACK };

/* False if the trace cannot say when the probe's matching calls ran. */
static bool add_probe(Scope *scope, ChosenCalls *chosen, const CallFilter *filter, const Cursor *row,
                      IntMap *probes) {
    Keeping keeping = (Keeping)cursor_integer(row, KEEPING);
    bool by_stack = keeping != KEPT_ALL && !cursor_integer(row, UNMATCHED) &&
                    !cursor_integer(row, IS_PARTIAL) && !call_filter_has_condition(filter) &&
                    !scope->filters->all_threads;
    *int_map_slot(probes, (uint64_t)cursor_integer(row, PROBE_ID)) = by_stack ? BY_STACK : BY_WEIGHT;
    if (by_stack) {
        OverloadName probed = overload_name_split(cursor_str(row, FUNCTION));
        const char *module = catalog_probe_module(scope->catalog, cursor_integer(row, PROBE_ID));
        int_map_slot(&chosen->functions, function_key(module, probed.name, probed.types));
        amount_add(&scope->matching_calls, cursor_amount(row, CALLS));
    }
    amount_add(&scope->kept_calls, cursor_amount(row, KEPT));
    amount_add(&scope->counted_calls, cursor_amount(row, CALLS));
    scope->during_keeping = MAX(scope->during_keeping, keeping);
    return by_stack || keeping != KEPT_BIASED;
}

static CallChoice find_probes(Scope *scope, ChosenCalls *chosen, const CallFilter *filter, IntMap *probes) {
    bool any_named = false, is_supported = true;
    for (Cursor row =
             trace_select(scope->trace, "SELECT id, function, kept, calls, status = 'active', " SQL_KEEPING
                                        ", unmatched, " SQL_IS_PARTIAL " FROM t_probe");
         cursor_next(&row);) {
        Str module = str_from(catalog_probe_module(scope->catalog, cursor_integer(&row, 0)));
        if (call_filter_names(filter, module, cursor_str(&row, FUNCTION))) {
            any_named = true;
            is_supported &=
                !cursor_integer(&row, IS_ACTIVE) || add_probe(scope, chosen, filter, &row, probes);
        }
    }
    return !is_supported   ? CHOICE_BIASED
           : !any_named    ? CHOICE_NOT_PROBED
           : probes->count ? CHOICE_MADE
                           : CHOICE_UNTIMED;
}

static CallChoice find_matching_calls(Scope *scope, ChosenCalls *chosen, Error *error) {
    CallFilter *filter = call_filter_open(str_trim(str_from(scope->filters->during)), error);
    IntMap probes = {0};
    CallChoice choice = filter ? find_probes(scope, chosen, filter, &probes) : CHOICE_BAD_CONDITION;
    for (Cursor call = choice == CHOICE_MADE ? trace_select(scope->trace, SELECT_CALLS) : (Cursor){0};
         cursor_next(&call);) {
        uint64_t counting = int_map_get(&probes, (uint64_t)cursor_integer(&call, PROBE));
        if (counting &&
            (!call_filter_has_condition(filter) ||
             call_filter_keeps(filter, cursor_str(&call, FIELDS),
                               cursor_is_null(&call, DURATION) ? -1 : corrected_duration(&call, DURATION)))) {
            choose(scope, chosen, &call, true, cursor_weight(&call, WEIGHT));
            amount_add(&scope->matching_calls, counting == BY_WEIGHT ? cursor_weight(&call, WEIGHT) : 0);
        }
    }
    choice = choice == CHOICE_MADE && !call_filter_check(filter, error) ? CHOICE_BAD_CONDITION : choice;
    int_map_free(&probes);
    call_filter_close(filter);
    return choice;
}

/* The activities that "NAME [if CONDITION]" names, unless that is a probe's name. */
static EventActivities named_activities(Scope *scope, const char *condition, Arena *arena) {
    const char *during = scope->filters->during;
    const char *name = arena_str(arena, str_trim((Str){during, (size_t)(condition - during)}));
    bool is_probe = strchr(name, '!') ||
                    trace_select_integer(scope->trace, "SELECT 1 FROM t_probe WHERE function GLOB %Q", name);
    return is_probe ? (EventActivities){0} : activities_find(scope, str_from(name), arena);
}

static CallChoice choose_activities(Scope *scope, ChosenCalls *chosen, const EventActivities *activities,
                                    Str as_probe, Error *error) {
    CallFilter *filter = call_filter_open(as_probe, error);
    for (size_t i = 0; filter && i < activities->count; i++) {
        const EventActivity *activity = &activities->items[i];
        if (call_filter_keeps(filter, str_from(activity->fields), activity->duration_ns) &&
            activity->duration_ns >= 0) {
            spans_add(&chosen->spans,
                      (Span){scope->filters->all_threads ? 0 : activity->thread_id, activity->start_ns,
                             activity->start_ns + activity->duration_ns, 0});
            scope->matching_calls++;
        }
    }
    scope->during_activities = true;
    scope->kept_calls = scope->counted_calls = (int64_t)activities->count;
    bool found = filter && call_filter_check(filter, error);
    call_filter_close(filter);
    return found ? CHOICE_MADE : CHOICE_BAD_CONDITION;
}

static CallChoice find_during(Scope *scope, ChosenCalls *chosen, Error *error) {
    Arena arena = {0};
    const char *during = scope->filters->during, *condition = strstr(during, " if ");
    condition = condition ? condition : during + strlen(during);
    EventActivities activities = named_activities(scope, condition, &arena);
    CallChoice choice =
        activities.count ? choose_activities(scope, chosen, &activities,
                                             str_from(arena_printf(&arena, "activity%s", condition)), error)
                         : find_matching_calls(scope, chosen, error);
    vector_free(&activities);
    arena_free(&arena);
    return choice;
}

CallChoice chosen_calls_find(ChosenCalls *chosen, Scope *scope, Error *error) {
    CallChoice choice =
        scope->filters->call ? find_one_call(scope, chosen) : find_during(scope, chosen, error);
    spans_seal(&chosen->spans);
    scope->during_reads_stacks = chosen->functions.count;
    return choice;
}

bool chosen_calls_are_on_stack(ChosenCalls *chosen, Catalog *catalog, int64_t stack_id) {
    enum { UNDECIDED, ABSENT, PRESENT };
    if (!chosen->functions.count || !stack_id) {
        return false;
    }
    uint64_t *verdict = int_map_slot(&chosen->stacks, (uint64_t)stack_id);
    if (*verdict == UNDECIDED) {
        const CatalogStack *stack = catalog_stack(catalog, stack_id)->unfolded;
        *verdict = ABSENT;
        for (uint32_t i = 0; i < stack->depth && *verdict == ABSENT; i++) {
            const CatalogFrame *frame = stack->frames[i];
            /* No probe sees an inlined copy. */
            *verdict = !frame->inlined && is_chosen(&chosen->functions, frame->function) ? PRESENT : ABSENT;
        }
    }
    return *verdict == PRESENT;
}

void chosen_calls_free(ChosenCalls *chosen) {
    vector_free(&chosen->spans);
    int_map_free(&chosen->sampled_ids);
    int_map_free(&chosen->functions);
    int_map_free(&chosen->stacks);
    *chosen = (ChosenCalls){0};
}
