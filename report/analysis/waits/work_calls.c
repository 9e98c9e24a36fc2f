#include "report/analysis/waits/work_calls.h"

#include "report/analysis/waits/idle.h"

static void find_waiting_probes(WorkCalls *calls, Trace *trace) {
    calls->is_loaded = true;
    for (Cursor row = trace_select(trace, "SELECT id, module, function FROM t_probe"); cursor_next(&row);) {
        if (function_only_waits(cursor_text(&row, 1), cursor_text(&row, 2))) {
            int_map_slot(&calls->waiting_probes, (uint64_t)cursor_integer(&row, 0));
        }
    }
}

bool call_is_work(WorkCalls *calls, Trace *trace, int64_t id) {
    if (id && !calls->is_loaded) {
        find_waiting_probes(calls, trace);
        calls->call = trace_select(trace, "SELECT probe_id, parent_id FROM t_call WHERE id = ?");
    }
    /* A parent starts first, so it has the lower id. */
    while (id && calls->waiting_probes.count && cursor_find(&calls->call, id) &&
           int_map_find(&calls->waiting_probes, (uint64_t)cursor_integer(&calls->call, 0))) {
        int64_t parent = cursor_integer(&calls->call, 1);
        id = parent < id ? parent : 0;
    }
    return id != 0;
}

void work_calls_free(WorkCalls *calls) {
    int_map_free(&calls->waiting_probes);
    cursor_close(&calls->call);
}
