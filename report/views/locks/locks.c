/* `locks`: the objects that threads waited for, who held them and why, and any deadlock. */
#include "base/units.h"
#include "report/analysis/waits/contention.h"
#include "report/views/view.h"
#include "report/wording/path_words.h"
#include "report/wording/stack_words.h"

enum { CALLERS_SHOWN = 3, STUCK_CALLERS_SHOWN = 8, MOST_PAIRS = 20 };

static const char *const findings[CAUSE_IDLE + 1] = {[CAUSE_DEADLOCK] = "deadlock",
                                                     [CAUSE_HOLDER_SLEEPS] = "holder sleeps",
                                                     [CAUSE_HOLDER_DOES_IO] = "holder does I/O",
                                                     [CAUSE_CONTENDED] = "contended"};

static void add_columns(Table *table) {
    table_column(table, "total_ns", "Lost", COLUMN_NS);
    table_column(table, "waits", "Waits", COLUMN_COUNT);
    table_column(table, "max_ns", NULL, COLUMN_NS);
    table_column(table, "process", NULL, COLUMN_PLAIN);
    table_column(table, "kind", "Kind", COLUMN_PLAIN);
    table_column(table, "object", "Object", COLUMN_FUNCTION);
    table_column(table, "address", NULL, COLUMN_PLAIN);
    table_column(table, "waiter", "Waiter", COLUMN_FUNCTION);
    table_column(table, "holder", "Holder", COLUMN_FUNCTION);
    table_column(table, "meanwhile", "Meanwhile", COLUMN_FUNCTION);
    table_column(table, "meanwhile_ns", NULL, COLUMN_NS);
    table_column(table, "finding", "Finding", COLUMN_PLAIN);
    table_spare(table, "kind");
    table_spare(table, "waits");
}

static void add_row(Report *report, const Contention *contention) {
    Table *table = report->table;
    const ContentionPair *pair = &contention->pairs.items[0];
    const PathStep *step = contention->meanwhile.steps.count ? contention->meanwhile.steps.items : NULL;
    Text meanwhile = {0};
    if (step) {
        append_step(&meanwhile, step);
    }
    table_integer(table, contention->total_ns);
    table_integer(table, contention->waits);
    table_integer(table, contention->longest_ns);
    table_text(table, pair->longest->thread->thread->process->name);
    table_text(table, wait_kind_name(contention->kind));
    table_text(table, contention->object);
    table_text(table, contention->address);
    table_blamed(table, pair->longest->stack);
    table_blamed(table, pair->holder_stack);
    table_text(table, meanwhile.data);
    table_known(table, step != NULL, step ? step->time_ns : 0);
    table_text(table, findings[contention->cause]);
    report_names_stack(report, pair->longest->stack->id, contention->waits);
    text_free(&meanwhile);
}

static void table_callers(Table *table, const CatalogStack *stack, size_t most) {
    Text callers = {0};
    if (stack) {
        append_callers(&callers, stack, NULL, most);
    }
    table_text(table, callers.data);
    text_free(&callers);
}

static void add_pairs(Table *table, const Contention *contention) {
    Table *section = table_section(table, "pairs");
    if (table_row_count(section) == 0) {
        table_title(section, "Objects with several waiters or holders:");
        table_column(section, "total_ns", "Lost", COLUMN_NS);
        table_column(section, "waits", "Waits", COLUMN_COUNT);
        table_column(section, "object", "Object", COLUMN_FUNCTION);
        table_column(section, "waiter", "Waiter", COLUMN_FUNCTION);
        table_column(section, "holder", "Holder", COLUMN_FUNCTION);
    }
    for (size_t i = 0; i < contention->pairs.count; i++) {
        const ContentionPair *pair = &contention->pairs.items[i];
        if (table_row_count(section) >= MOST_PAIRS) {
            table_omit(section, 1);
            continue;
        }
        table_integer(section, pair->total_ns);
        table_integer(section, pair->waits);
        table_text(section, contention->object);
        table_callers(section, pair->longest->stack, CALLERS_SHOWN);
        table_callers(section, pair->holder_stack, CALLERS_SHOWN);
    }
}

/* `cycle` is 0 for a wait that is in none. */
static void add_unfinished(Table *section, size_t cycle, const ThreadWait *wait) {
    if (table_row_count(section) == 0) {
        table_column(section, "cycle", cycle ? "Cycle" : NULL, COLUMN_PLAIN);
        table_column(section, "tid", "TID", COLUMN_PLAIN);
        table_column(section, "wait_ns", "For", COLUMN_NS);
        table_column(section, "kind", "Kind", COLUMN_PLAIN);
        table_column(section, "object", "Object", COLUMN_FUNCTION);
        table_column(section, "address", NULL, COLUMN_PLAIN);
        table_column(section, "holder_tid", "Held by", COLUMN_PLAIN);
        table_column(section, "stack", "Stack", COLUMN_FUNCTION);
    }
    table_known(section, cycle > 0, (int64_t)cycle);
    table_integer(section, wait->thread->thread->tid);
    table_integer(section, wait->woken_ns - wait->start_ns);
    table_text(section, wait_kind_name(wait->kind));
    table_text(section, wait->object);
    table_text(section, wait->address);
    table_known(section, wait->waker != NULL, wait->waker ? wait->waker->thread->tid : 0);
    table_callers(section, wait->stack, STUCK_CALLERS_SHOWN);
}

static void explain_holders(Table *table, const Contentions *found) {
    bool is_inferred = false, is_missing = false;
    for (size_t i = 0; i < found->deadlocks.count; i++) {
        for (size_t j = 0; j < found->deadlocks.items[i].count; j++) {
            is_inferred |= found->deadlocks.items[i].items[j]->kind == WAIT_SRW_LOCK;
        }
    }
    for (size_t i = 0; i < found->stuck.count; i++) {
        is_inferred |= found->stuck.items[i]->kind == WAIT_SRW_LOCK && found->stuck.items[i]->waker;
        is_missing |= !found->stuck.items[i]->waker;
    }
    if (is_inferred) {
        table_warn(table, "An SRW lock does not record its owner. The holder shown is the one that its "
                          "std::mutex names, or the thread whose code goes on to release it.");
    }
    if (is_missing) {
        table_warn(
            table,
            "Some locks' holders could not be found, so a deadlock may be missing. See: sonde help locks");
    }
}

static void add_deadlocks(Table *table, const Contentions *found) {
    for (size_t i = 0; i < found->deadlocks.count; i++) {
        const Deadlock *cycle = &found->deadlocks.items[i];
        Table *section = table_section(table, "deadlocks");
        Text words = {0};
        for (size_t j = 0; j < cycle->count; j++) {
            const ThreadWait *wait = cycle->items[j];
            text_add(&words,
                     wait->kind == WAIT_THREAD ? ", which waits for the end of" : ", which waits for ");
            if (wait->kind != WAIT_THREAD) {
                text_printf(&words, "%s, held by", wait->object ? wait->object : wait_kind_name(wait->kind));
            }
            text_printf(&words, " thread %lld", (long long)wait->waker->thread->tid);
            add_unfinished(section, i + 1, wait);
        }
        table_title(section, "Deadlock: thread %lld%s.", (long long)cycle->items[0]->thread->thread->tid,
                    text_cstr(&words) + strlen(", which"));
        text_free(&words);
    }
    for (size_t i = 0; i < found->stuck.count; i++) {
        Table *section = table_section(table, "still_waiting");
        if (i == 0) {
            table_title(section, "Still waiting for a lock as the recording ended:");
        }
        add_unfinished(section, 0, found->stuck.items[i]);
    }
}

bool view_locks(Report *report) {
    Histories *histories = histories_load(report->scope);
    Contentions found = contentions_find(report->scope, histories);
    int64_t lost_ns = 0, idle_ns = 0;
    bool has_estimates = false;
    add_columns(report->table);
    add_deadlocks(report->table, &found);
    explain_holders(report->table, &found);
    for (size_t i = 0; i < found.objects.count; i++) {
        const Contention *contention = &found.objects.items[i];
        bool is_left_out = contention->cause == CAUSE_IDLE && !report->request->idle;
        amount_add(is_left_out ? &idle_ns : &lost_ns, contention->total_ns);
        if (!is_left_out && report_has_room(report)) {
            add_row(report, contention);
            has_estimates |= contention->pairs.items[0].longest->is_estimated;
            if (contention->pairs.count > 1) {
                add_pairs(report->table, contention);
            }
        }
    }
    report_title(report, "%s of waits for locks, signals and threads, findings first",
                 format_duration(lost_ns).text);
    if (has_estimates) {
        table_warn(report->table,
                   "Some waits are the sampler's estimates, with no object or holder. `--locks` "
                   "times those that begin while it records.");
    }
    warn_about_wakers(report->table, report->trace, histories);
    if (idle_ns) {
        table_warn(report->table, "%s of waits by idle threads are left out; --idle includes them.",
                   format_duration(idle_ns).text);
    }
    report_next(report, "path", NO_FLAGS);
    contentions_free(&found);
    histories_free(histories);
    return true;
}
