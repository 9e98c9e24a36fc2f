/* The counters that a trace holds, and a column for each. */
#include "report/views/counters/tables.h"
#include "trace/store/counter_aliases.h"

CounterNames counter_names(Report *report, const char *kind) {
    CounterNames found = {0};
    Cursor row = trace_select(
        report->trace, "SELECT DISTINCT name FROM t_counter WHERE kind = %Q AND name NOT NULL ORDER BY 1",
        kind);
    while (cursor_next(&row)) {
        if (found.count == COUNTER_MOST_COLUMNS) {
            table_warn(report->table, "Only the first %d counters are shown.", COUNTER_MOST_COLUMNS);
        } else {
            found.names[found.count++] = arena_str(&report->arena, cursor_str(&row, 0));
        }
    }
    return found;
}

void counter_columns(Report *report, Table *table, const CounterNames *names) {
    bool alias_taken[COUNTER_OTHER + 1] = {[COUNTER_OTHER] = true};
    for (size_t i = 0; i < names->count; i++) {
        CounterKind kind = counter_kind(str_from(names->names[i]));
        const char *heading = alias_taken[kind] ? names->names[i] : counter_alias(kind);
        char *key = arena_cstr(&report->arena, heading);
        for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-')) {
            *dash = '_';
        }
        alias_taken[kind] = true;
        table_column(table, key, heading, COLUMN_COUNT);
    }
}
