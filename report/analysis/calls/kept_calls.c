#include "report/analysis/calls/kept_calls.h"

#include "report/analysis/calls/fields.h"
#include "report/analysis/group_rows.h"
#include "trace/store/writer.h"

enum {
    ID,
    PROBE,
    THREAD,
    START,
    DURATION,
    OVERHEAD,
    OUTCOME,
    PARENT,
    STACK,
    FIELDS,
    WEIGHT,
    CALLEES,
    SKIPS_CALLERS
};

static KeptCall select_calls(Scope *scope, const ProbeSet *probes, const char *table, const char *condition) {
    return (KeptCall){
        .scope = scope,
        .probes = probes,
        .trace_end_ns = trace_duration_ns(scope->trace),
        .row = trace_select(
            scope->trace,
            "SELECT id, probe_id, thread_id, start_ns, duration_ns, overhead_ns, "
            "outcome, parent_id, stack_id, fields, weight, callees_ns, skips_callers FROM %s WHERE %s",
            table, condition)};
}

KeptCall kept_calls_where(Scope *scope, const ProbeSet *probes, const char *condition) {
    return select_calls(scope, probes, group_rows(scope, "t_call").sql,
                        scope_is_one_cpu(scope) ? "0" : condition);
}

KeptCall kept_calls(Scope *scope, const ProbeSet *probes) {
    return kept_calls_where(scope, probes, "1");
}

KeptCall kept_call_finder(Scope *scope, const ProbeSet *probes) {
    return select_calls(scope, probes, "t_call", "id = ?");
}

static bool read_call(KeptCall *call) {
    call->probe = probe_set_find(call->probes, cursor_integer(&call->row, PROBE));
    if (!call->probe) {
        return false;
    }
    call->id = cursor_integer(&call->row, ID);
    call->thread_id = cursor_integer(&call->row, THREAD);
    call->start_ns = cursor_amount(&call->row, START);
    call->weight = cursor_weight(&call->row, WEIGHT);
    if (call->probes->from_kept_calls) {
        call->weight =
            scope_call_weight(call->scope, call->id, call->thread_id, call->start_ns, call->weight);
    }
    call->has_duration = !cursor_is_null(&call->row, DURATION);
    call->duration_ns = corrected_duration(&call->row, DURATION);
    /* An untimed call, such as a span that was left early, is unfinished too, but may have ended at any time.
     */
    if (!call->has_duration && cursor_integer(&call->row, OUTCOME) == TRACE_UNFINISHED &&
        call->probe->untimed <= 0 && strcmp(call->probe->status, "active") == 0) {
        call->has_duration = true;
        call->duration_ns = MAX(call->trace_end_ns - call->start_ns, 0);
    }
    return true;
}

static bool is_excluded(const KeptCall *call) {
    return call->scope->filters->excluded.count && scope_excludes_stack(call->scope, kept_call_stack(call));
}

bool kept_call_next(KeptCall *call) {
    while (cursor_next(&call->row)) {
        if (read_call(call) && call->weight && !is_excluded(call)) {
            return true;
        }
    }
    return false;
}

bool kept_call_find(KeptCall *call, int64_t id) {
    return cursor_find(&call->row, id) && read_call(call);
}

const char *kept_call_outcome(const KeptCall *call) {
    int64_t outcome = cursor_integer(&call->row, OUTCOME);
    return outcome == TRACE_RETURNED  ? "returned"
           : outcome == TRACE_UNWOUND ? "unwound"
           : outcome == TRACE_HIT     ? "hit"
                                      : "unfinished";
}

int64_t kept_call_measured_ns(const KeptCall *call) {
    return MAX(cursor_amount(&call->row, DURATION), call->duration_ns);
}

int64_t kept_call_parent(const KeptCall *call) {
    return cursor_integer(&call->row, PARENT);
}

int64_t kept_call_stack(const KeptCall *call) {
    return cursor_integer(&call->row, STACK);
}

Str kept_call_fields(const KeptCall *call) {
    return cursor_str(&call->row, FIELDS);
}

bool kept_call_field(const KeptCall *call, Str path, Str *found) {
    return fields_find(kept_call_fields(call), path, found);
}

int64_t kept_call_self_ns(const KeptCall *call) {
    bool is_known = !cursor_is_null(&call->row, DURATION) && !cursor_is_null(&call->row, CALLEES);
    return is_known ? MAX(call->duration_ns - cursor_amount(&call->row, CALLEES), 0) : -1;
}

bool kept_call_skips_callers(const KeptCall *call) {
    return cursor_integer(&call->row, SKIPS_CALLERS);
}
