#include "base/map.h"
#include "report/views/counters/tables.h"
#include "trace/store/counter_aliases.h"

#include <math.h>

typedef struct {
    const CatalogThread *thread; /* for a process or a program, any of its threads */
    int64_t totals[COUNTER_MOST_COLUMNS];
    int64_t cycles, instructions;
} Owner;

typedef VECTOR(Owner) Owners;

static int most_cycles_first(const void *a, const void *b) {
    const Owner *x = a, *y = b;
    return x->cycles != y->cycles ? COMPARE(y->cycles, x->cycles) : COMPARE(x->thread->id, y->thread->id);
}

static void add_counter(Report *report, const char *name, size_t column, const GroupKeys *keys,
                        IntMap *indexes, Owners *owners) {
    CounterKind kind = counter_kind(str_from(name));
    Cursor row = trace_select(
        report->trace, "SELECT thread_id, time_ns, value FROM t_counter WHERE kind = 'switch' AND name = %Q",
        name);
    while (cursor_next(&row)) {
        int64_t thread_id = cursor_integer(&row, 0);
        if (!scope_keeps_thread(report->scope, thread_id) ||
            !scope_keeps_time(report->scope, thread_id, cursor_integer(&row, 1))) {
            continue;
        }
        const CatalogThread *thread = catalog_thread(report->scope->catalog, thread_id);
        uint64_t *index = int_map_slot(indexes, group_keys_owner(keys, thread, CPU_UNKNOWN));
        if (*index == 0) {
            vector_push(owners, (Owner){.thread = thread});
            *index = owners->count;
        }
        Owner *owner = &owners->items[*index - 1];
        amount_add(&owner->totals[column],
                   weighted(cursor_amount(&row, 2),
                            scope_weight(report->scope, thread_id, cursor_amount(&row, 1), 0, 0)));
        owner->cycles = kind == COUNTER_CYCLES ? owner->totals[column] : owner->cycles;
        owner->instructions = kind == COUNTER_INSTRUCTIONS ? owner->totals[column] : owner->instructions;
    }
}

static void add_row(Table *table, const Owner *owner, size_t counter_count, const GroupKeys *keys) {
    if (owner->cycles > 0 && owner->instructions > 0) {
        double thousandths = 1000 * (double)owner->cycles / (double)owner->instructions;
        table_real(table, round(thousandths) / 1000);
    } else {
        table_null(table);
    }
    for (size_t column = 0; column < counter_count; column++) {
        table_integer(table, owner->totals[column]);
    }
    table_owner(table, keys, owner->thread, CPU_UNKNOWN);
}

void counter_cycles_table(Report *report, Table *table, const GroupKeys *keys) {
    CounterNames names = counter_names(report, "switch");
    IntMap indexes = {0};
    Owners owners = {0};
    for (size_t column = 0; column < names.count; column++) {
        add_counter(report, names.names[column], column, keys, &indexes, &owners);
    }
    vector_sort(&owners, most_cycles_first);
    table_column(table, "cpi", "CPI", COLUMN_PLAIN);
    counter_columns(report, table, &names);
    table_owner_columns(table, keys, "thread", "Thread");
    for (size_t i = 0; i < owners.count; i++) {
        add_row(table, &owners.items[i], names.count, keys);
    }
    const Filters *filters = report->scope->filters;
    if (filters->functions.count > 0 || filters->modules.count > 0 || filters->excluded.count > 0) {
        table_warn(report->table,
                   "CPI is for whole threads: --function, --module and --exclude do not narrow it.");
    }
    int_map_free(&indexes);
    vector_free(&owners);
}
