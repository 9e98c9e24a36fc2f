#include "report/wording/open_scope.h"

#include "base/suggest.h"
#include "report/analysis/events/activities.h"

#include <inttypes.h>

/* The function in "MODULE!FUNCTION if ...". */
static Str function_named(const char *probe) {
    Str rest = str_trim(str_from(probe)), name = str_next(&rest, ' '), module = str_next(&name, '!');
    return name.size ? name : module;
}

static bool refuse_unprobed(Scope *scope, Str function, Error *error) {
    Suggestions near = suggest_for(function);
    for (Cursor row = trace_select(scope->trace, "SELECT function FROM t_probe"); cursor_next(&row);) {
        suggest_offer(&near, cursor_str(&row, 0));
    }
    Arena arena = {0};
    EventActivities activities = activities_find(scope, STR("*"), &arena);
    for (size_t i = 0; i < activities.count; i++) {
        Str name = str_from(activities.items[i].name), task = name;
        str_next(&task, '/');
        suggest_offer(&near, str_contains(function, STR("/")) ? name : task);
    }
    if (activities.count) {
        error_set(error,
                  "--during needs an activity or a probed function, and %s has no `%.*s`%s\n"
                  "`sonde report activities` and `sonde report probes` list them.",
                  trace_path(scope->trace), STR_ARG(function), suggest_phrase(&near));
    } else {
        error_set(error,
                  "--during needs a probed function, and `%.*s` was not probed in %s%s\n"
                  "`sonde report probes` lists those that were.",
                  STR_ARG(function), trace_path(scope->trace), suggest_phrase(&near));
    }
    vector_free(&activities);
    arena_free(&arena);
    return error_append(error, " For any function on a stack, use --function.");
}

static bool accept_choice(Scope *scope, CallChoice choice, Error *error) {
    const char *path = trace_path(scope->trace);
    Str function = function_named(scope->filters->during);
    switch (choice) {
    case CHOICE_NO_SUCH_CALL:
        return error_set(error, "%s has no call %" PRIu64 ".\n`sonde report calls` lists their ids.", path,
                         scope->filters->call);
    case CHOICE_NOT_PROBED:
        return refuse_unprobed(scope, function, error);
    case CHOICE_UNTIMED:
        return error_set(error,
                         "--during needs timed calls, and `%.*s` was refused or probed at entry only.\n"
                         "`sonde report probes` says why. Probe its caller instead.",
                         STR_ARG(function));
    case CHOICE_BIASED:
        return error_set(
            error,
            "%s has format 1, which past a limit kept only the first and the slowest calls of "
            "`%.*s`, so it cannot say when the others ran.\nUse --during with no condition and no "
            "--all-threads, or --call ID, or record again.",
            path, STR_ARG(function));
    default:
        return choice == CHOICE_MADE;
    }
}

Scope *scope_open(const char *path, const Filters *filters, Error *error) {
    static const Placeholders placeholders = {"(unknown)", "(no stack)", "(no symbols)"};
    Trace *trace = trace_open(path, error);
    if (!trace) {
        return NULL;
    }
    Scope *scope = scope_new(trace, filters, &placeholders);
    CallChoice choice = scope_choose_calls(scope, error);
    if (!trace_ok(trace, error) || !accept_choice(scope, choice, error)) {
        scope_close(scope);
        return NULL;
    }
    return scope;
}
