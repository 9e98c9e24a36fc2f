#include "report/wording/open_scope.h"

#include "base/suggest.h"

#include <inttypes.h>

/* The function in "MODULE!FUNCTION if ...". */
static Str function_named(const char *probe) {
    Str rest = str_trim(str_from(probe)), name = str_next(&rest, ' '), module = str_next(&name, '!');
    return name.size ? name : module;
}

static bool refuse_unprobed(Trace *trace, Str function, Error *error) {
    Suggestions near = suggest_for(function);
    for (Cursor row = trace_select(trace, "SELECT function FROM t_probe"); cursor_next(&row);) {
        suggest_offer(&near, cursor_str(&row, 0));
    }
    return error_set(
        error,
        "--during needs a probed function, and `%.*s` was not probed in %s%s\n"
        "`sonde report probes` lists those that were. For any function on a stack, use --function.",
        STR_ARG(function), trace_path(trace), suggest_phrase(&near));
}

static bool accept_choice(const Scope *scope, CallChoice choice, Error *error) {
    const char *path = trace_path(scope->trace);
    Str function = function_named(scope->filters->during);
    switch (choice) {
    case CHOICE_NO_SUCH_CALL:
        return error_set(error, "%s has no call %" PRIu64 ".\n`sonde report calls` lists their ids.", path,
                         scope->filters->call);
    case CHOICE_NOT_PROBED:
        return refuse_unprobed(scope->trace, function, error);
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
