#include "report/wording/weight_refusals.h"

static bool any_row(Trace *trace, const char *name, const char *condition) {
    Cursor row = trace_select(trace, "SELECT 1 FROM t_aggregate WHERE name = %Q AND %s", name, condition);
    bool found = cursor_next(&row);
    cursor_close(&row);
    return found;
}

bool aggregate_has_stacks(Trace *trace, const char *name) {
    return any_row(trace, name, "stack_id NOT NULL");
}

static bool refuse_absent(Trace *trace, const char *name, Error *error) {
    Cursor names =
        trace_select(trace, "SELECT group_concat(name, ', ') FROM (SELECT DISTINCT name FROM t_aggregate "
                            "WHERE stack_id NOT NULL AND kind NOT IN ('min', 'max') ORDER BY 1)");
    error_set(error, "%s has no values of `%s` by stack.\n", trace_path(trace), name);
    if (cursor_next(&names) && cursor_text(&names, 0)) {
        error_append(error, "--weight can take: %s", cursor_text(&names, 0));
    } else {
        error_append(error, "Record with a script that has stack() in a key, such as `-s allocations`.");
    }
    cursor_close(&names);
    return false;
}

bool aggregate_check_as_weight(const Scope *scope, const char *name, Error *error) {
    Trace *trace = scope->trace;
    if (scope_limits_threads_or_times(scope)) {
        return error_usage(error,
                           "An aggregate is summed over all threads and the whole recording, so --weight "
                           "cannot be narrowed to a process, a thread, a time or a call. Drop that filter.");
    }
    if (!trace_has_source(trace, "aggregates")) {
        return refuse_absent(trace, name, error);
    }
    if (any_row(trace, name,
                "(kind IN ('min', 'max') OR (kind <> 'count' AND (sum < 0 OR sum <> round(sum))))")) {
        return error_set(error,
                         "`%s` cannot be a weight, which must be a count or a sum that is whole and not "
                         "negative. See its values with: sonde report aggregates",
                         name);
    }
    return true;
}

bool aggregate_require_as_weight(const Scope *scope, const char *name, Error *error) {
    return aggregate_check_as_weight(scope, name, error) &&
           (aggregate_has_stacks(scope->trace, name) || refuse_absent(scope->trace, name, error));
}
