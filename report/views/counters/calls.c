/* A last-branch record lists the CPU's latest taken branches, returns left out, and comes with a sample that
 * stands for some number of branch instructions. Those that go from one function to another are calls. Each
 * has its return among the instructions counted, so in a record of `length` entries with `calls` calls, each
 * stands for  instructions / (length + calls)  calls. */
#include "base/map.h"
#include "report/views/counters/tables.h"
#include "trace/store/counter_aliases.h"

#include <math.h>

typedef struct {
    const CatalogFunction *function;
    const CatalogThread *thread;
    int64_t seen;
    double calls;
} Callee;

typedef struct {
    const GroupKeys *owners;
    IntMap indexes;
    VECTOR(Callee) callees;
    int64_t seen, unscaled_records;
    /* The record being read. */
    int64_t time_ns, thread_id, instructions, length, calls;
    VECTOR(size_t) called;
} Estimate;

/* The stack is the target and then the source, each after the functions inlined there. */
static const CatalogFunction *callee_of(const CatalogStack *stack) {
    const CatalogFunction *ends[2] = {0};
    for (uint32_t i = 0, found = 0; i < stack->depth && found < 2; i++) {
        if (!stack->frames[i]->inlined) {
            ends[found++] = stack->frames[i]->function;
        }
    }
    /* Without a name, only leaving the module tells a call from a jump. */
    bool is_call = ends[1] && ends[0] != ends[1] && (ends[0]->name || ends[0]->module != ends[1]->module);
    return is_call ? ends[0] : NULL;
}

static void finish_record(Estimate *estimate) {
    for (size_t i = 0; i < estimate->called.count; i++) {
        estimate->callees.items[estimate->called.items[i]].calls +=
            (double)estimate->instructions / (double)(estimate->length + estimate->calls);
    }
    estimate->unscaled_records += estimate->length > 0 && estimate->instructions == 0;
    estimate->called.count = 0;
    estimate->instructions = estimate->length = estimate->calls = 0;
}

static void add_branch(Scope *scope, Estimate *estimate, int64_t stack_id) {
    const CatalogFunction *function = callee_of(catalog_stack(scope->catalog, stack_id));
    estimate->length++;
    estimate->calls += function != NULL;
    if (!function || !scope_keeps(scope, estimate->thread_id, estimate->time_ns, stack_id)) {
        return;
    }
    const CatalogThread *thread = catalog_thread(scope->catalog, estimate->thread_id);
    uint64_t *index =
        int_map_slot(&estimate->indexes,
                     hash_mix(function->index, group_keys_owner(estimate->owners, thread, CPU_UNKNOWN)));
    if (*index == 0) {
        vector_push(&estimate->callees, (Callee){.function = function, .thread = thread});
        *index = estimate->callees.count;
    }
    estimate->callees.items[*index - 1].seen++;
    estimate->seen++;
    vector_push(&estimate->called, *index - 1);
}

static void read_records(Report *report, Estimate *estimate) {
    Cursor row =
        trace_select(report->trace, "SELECT time_ns, thread_id, kind = 'branch', name, value, stack_id "
                                    "FROM t_counter WHERE kind IN ('branch', 'sample') ORDER BY 1, 2");
    while (cursor_next(&row)) {
        if (cursor_integer(&row, 0) != estimate->time_ns || cursor_integer(&row, 1) != estimate->thread_id) {
            finish_record(estimate);
            estimate->time_ns = cursor_integer(&row, 0);
            estimate->thread_id = cursor_integer(&row, 1);
        }
        if (cursor_integer(&row, 2)) {
            add_branch(report->scope, estimate, cursor_integer(&row, 5));
        } else if (counter_kind(cursor_str(&row, 3)) == COUNTER_BRANCHES) {
            estimate->instructions = cursor_amount(&row, 4);
        }
    }
    finish_record(estimate);
}

static int most_calls_first(const void *a, const void *b) {
    const Callee *x = a, *y = b;
    int order = x->calls != y->calls ? COMPARE(y->calls, x->calls) : COMPARE(y->seen, x->seen);
    return order ? order : strcmp(x->function->label, y->function->label);
}

void counter_calls_table(Report *report, Table *table, const GroupKeys *owners) {
    Estimate estimate = {.owners = owners};
    read_records(report, &estimate);
    vector_sort(&estimate.callees, most_calls_first);
    table_column(table, "calls", "Calls", COLUMN_COUNT);
    table_column(table, "seen", "Seen", COLUMN_COUNT);
    table_owner_columns(table, owners, "thread", "Thread");
    table_column(table, "function", "Function", COLUMN_FUNCTION);
    table_column(table, "module", "Module", COLUMN_PLAIN);
    for (size_t i = 0; i < estimate.callees.count; i++) {
        const Callee *callee = &estimate.callees.items[i];
        callee->calls > 0 ? table_integer(table, llround(MIN(callee->calls, (double)TRACE_LARGEST_AMOUNT)))
                          : table_null(table);
        table_integer(table, callee->seen);
        table_owner(table, owners, callee->thread, CPU_UNKNOWN);
        table_text(table, callee->function->label);
        table_text(table, catalog_module_name(callee->function));
    }
    if (estimate.seen > 0) {
        table_warn(report->table,
                   "Call counts are estimates: too high by the share of branches not taken, and "
                   "blind to direct recursion and inlined calls. A probe counts exactly.");
    }
    if (estimate.seen > 0 && estimate.unscaled_records > 0) {
        table_warn(report->table,
                   "%lld last-branch records came without a count of branches, and add only to Seen.",
                   (long long)estimate.unscaled_records);
    }
    int_map_free(&estimate.indexes);
    vector_free(&estimate.callees);
    vector_free(&estimate.called);
}
