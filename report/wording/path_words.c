#include "report/wording/path_words.h"

#include "report/analysis/stacks/blame.h"
#include "report/wording/stack_words.h"

enum { CALLERS_SHOWN = 3, MOST_LINKS = 10 };

static const struct {
    const char *key, *words;
} step_kinds[] = {[STEP_CPU] = {"cpu", "running"},
                  [STEP_SLEEP] = {"sleep", "sleeping"},
                  [STEP_IO] = {"io", "I/O"},
                  [STEP_WAIT] = {"wait", "waiting"},
                  [STEP_READY] = {"ready", "(waiting for a CPU)"},
                  [STEP_UNSEEN] = {"unseen", "(no sample or wait)"}};

/* What the program's own code called in order to wait; NULL if it did not, or that has no name. */
static const char *blocking_call(const PathStep *step) {
    uint32_t depth = step->stack && step->kind != STEP_CPU ? blamed_depth(step->stack) : 0;
    while (depth && step->stack->frames[depth - 1]->inlined) {
        depth--;
    }
    return depth ? step->stack->frames[depth - 1]->function->name : NULL;
}

void append_step(Text *out, const PathStep *step) {
    text_add(out, blocking_call(step) ? blocking_call(step) : step_kinds[step->kind].words);
    if (step->stack) {
        text_printf(out, " in %s", blamed_function(step->stack)->label);
    }
}

const char *step_kind_name(StepKind kind) {
    return step_kinds[kind].key;
}

void table_blamed(Table *table, const CatalogStack *stack) {
    table_text(table, stack ? blamed_function(stack)->label : NULL);
}

void table_path_steps(Table *table, const CriticalPath *path, int64_t least_ns) {
    table_column(table, "kind", "Kind", COLUMN_PLAIN);
    table_column(table, "time_ns", "Time", COLUMN_NS);
    table_column(table, "percent", "Share", COLUMN_PERCENT);
    table_column(table, "process", NULL, COLUMN_PLAIN);
    table_column(table, "tid", "TID", COLUMN_PLAIN);
    table_column(table, "blocked_in", "Blocked in", COLUMN_FUNCTION);
    table_column(table, "function", NULL, COLUMN_FUNCTION);
    table_column(table, "callers", "Where", COLUMN_FUNCTION);
    Text callers = {0};
    for (size_t i = 0; i < path->steps.count && path->steps.items[i].time_ns >= least_ns; i++) {
        const PathStep *step = &path->steps.items[i];
        text_truncate(&callers, 0);
        if (step->stack) {
            append_callers(&callers, step->stack, NULL, CALLERS_SHOWN);
        }
        table_text(table, step_kinds[step->kind].key);
        table_integer(table, step->time_ns);
        table_percent(table, step->time_ns, path->total_ns);
        table_text(table, step->thread ? step->thread->process->name : NULL);
        table_known(table, step->thread != NULL, step->thread ? step->thread->tid : 0);
        table_text(table, blocking_call(step));
        table_blamed(table, step->stack);
        table_text_or(table, step->stack ? callers.data : NULL, step_kinds[step->kind].words);
    }
    text_free(&callers);
}

void table_path_links(Table *table, const CriticalPath *path, int64_t least_ns) {
    if (!path->links.count || path->links.items[0].time_ns < least_ns) {
        return;
    }
    Table *section = table_section(table, "chain");
    table_title(section, "The waits that lead from thread to thread:");
    table_column(section, "time_ns", "Time", COLUMN_NS);
    table_column(section, "waits", "Waits", COLUMN_COUNT);
    table_column(section, "tid", "TID", COLUMN_PLAIN);
    table_column(section, "waiter", "Waiter", COLUMN_FUNCTION);
    table_column(section, "kind", "For", COLUMN_PLAIN);
    table_column(section, "object", "Object", COLUMN_FUNCTION);
    table_column(section, "waker_tid", "Ended by", COLUMN_PLAIN);
    table_column(section, "waker", "In", COLUMN_FUNCTION);
    for (size_t i = 0; i < path->links.count && path->links.items[i].time_ns >= least_ns; i++) {
        const ThreadWait *wait = path->links.items[i].wait;
        table_integer(section, path->links.items[i].time_ns);
        table_integer(section, path->links.items[i].count);
        table_integer(section, wait->thread->thread->tid);
        table_blamed(section, wait->stack);
        table_text(section, wait_kind_name(wait->kind));
        table_text(section, wait->object);
        table_integer(section, wait->waker->thread->tid);
        table_blamed(section, wait->waker_stack);
    }
    table_keep(section, MOST_LINKS);
}

void warn_about_wakers(Table *table, Trace *trace, const Histories *histories) {
    if (!histories->has_wakers && !trace_has_source(trace, "locks")) {
        table_warn(table, "The trace does not say which thread ended each wait. Record with `--locks`.");
    }
}
