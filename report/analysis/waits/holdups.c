#include "report/analysis/waits/holdups.h"

#include "base/map.h"
#include "base/units.h"
#include "report/analysis/waits/idle.h"
#include "report/analysis/waits/wait_kinds.h"

/* Shorter waits are most of a kernel trace's, and no sleep fits in one. */
#define SHORTEST_NS (500 * NS_PER_US)

typedef struct {
    Span own, awaited;
    bool seems_idle;
} SignalWait;

static bool covers(const Spans *spans, Span wait) {
    return spans_overlap(spans, wait) > (wait.end_ns - wait.start_ns) / 4;
}

static void load(Holdups *holdups, Trace *trace, Catalog *catalog) {
    VECTOR(SignalWait) signals = {0};
    IntMap kinds = {0}; /* by stack, plus one */
    for (Cursor row = trace_select(trace,
                                   "SELECT thread_id, coalesce(waker_thread_id, holder_thread_id) AS "
                                   "awaited, start_ns, duration_ns, stack_id, reason, call_id, "
                                   "(SELECT kind FROM t_object WHERE id = object_id) FROM t_wait WHERE "
                                   "awaited != thread_id AND duration_ns >= %lld",
                                   (long long)SHORTEST_NS);
         cursor_next(&row);) {
        Span own = {cursor_integer(&row, 0), cursor_amount(&row, 2),
                    cursor_amount(&row, 2) + cursor_amount(&row, 3), 0};
        Span awaited = {cursor_integer(&row, 1), own.start_ns, own.end_ns, 0};
        const CatalogStack *stack = catalog_stack(catalog, cursor_integer(&row, 4));
        uint64_t *by_stack = int_map_slot(&kinds, stack->index);
        *by_stack = *by_stack ? *by_stack : (uint64_t)wait_kind_of_stack(stack) + 1;
        WaitKind kind = wait_kind_of((WaitKind)(*by_stack - 1), cursor_text(&row, 7), cursor_text(&row, 5));
        if (wait_is_for_lock(kind)) {
            spans_add(&holdups->with_lock, awaited);
        } else if (wait_is_for_object(kind)) {
            bool seems_idle =
                wait_is_idle(catalog_thread(catalog, own.thread_id), stack, cursor_text(&row, 5),
                             call_is_work(&holdups->work_calls, trace, cursor_integer(&row, 6)));
            vector_push(&signals, (SignalWait){own, awaited, seems_idle});
        }
    }
    spans_seal(&holdups->with_lock);
    for (size_t i = 0; i < signals.count; i++) {
        if (!signals.items[i].seems_idle || covers(&holdups->with_lock, signals.items[i].own)) {
            spans_add(&holdups->with_signal, signals.items[i].awaited);
        }
    }
    spans_seal(&holdups->with_signal);
    holdups->is_loaded = true;
    vector_free(&signals);
    int_map_free(&kinds);
}

bool wait_holds_others_up(Holdups *holdups, Trace *trace, Catalog *catalog, Span wait, const char *reason) {
    if (!holdups->is_loaded) {
        load(holdups, trace, catalog);
    }
    return covers(&holdups->with_lock, wait) ||
           (covers(&holdups->with_signal, wait) && str_equal(str_from(reason), STR("DelayExecution")));
}

void holdups_free(Holdups *holdups) {
    vector_free(&holdups->with_lock);
    vector_free(&holdups->with_signal);
    work_calls_free(&holdups->work_calls);
}
