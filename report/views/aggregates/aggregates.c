/* `aggregates`: programs get one row for each key; people get a section for each name. */
#include "base/json.h"
#include "report/views/aggregates/aggregate_rows.h"
#include "report/views/aggregates/aggregate_tables.h"
#include "report/wording/warnings.h"

static void add_stack_json(Table *table, const CatalogStack *stack) {
    Text json = {0};
    for (uint32_t i = 0; stack && i < stack->depth; i++) {
        text_char(&json, i ? ',' : '[');
        json_string(&json, str_from(stack->frames[i]->function->label));
        text_add(&json, i + 1 == stack->depth ? "]" : "");
    }
    table_text(table, json.data);
    text_free(&json);
}

static void warn_about_their_stacks(Report *report) {
    Profile profile = {.kind = PROFILE_VALUES};
    for (Cursor row = trace_select(
             report->trace,
             "SELECT stack_id, total(count) FROM t_aggregate WHERE stack_id NOT NULL GROUP BY 1");
         cursor_next(&row);) {
        int64_t count = cursor_amount(&row, 1);
        const CatalogStack *stack = catalog_stack(report->scope->catalog, cursor_integer(&row, 0));
        vector_push(&profile.entries, (ProfileEntry){.stack = stack, .weight = count, .count = count});
        amount_add(&profile.weight, count);
        amount_add(&profile.count, count);
    }
    warn_about_stacks(report->table, &profile);
    profile_free(&profile);
}

static void add_rows(Report *report, bool shown) {
    static const struct {
        const char *name, *heading;
        int column;
    } columns[] = {{"script", NULL, SCRIPT}, {"name", "Name", NAME},    {"kind", NULL, KIND},
                   {"unit", NULL, UNIT},     {"count", "Count", COUNT}, {"sum", "Sum", SUM},
                   {"min", "Min", SMALLEST}, {"max", "Max", LARGEST},   {"key", "Key", KEY},
                   {"stack_id", NULL, STACK}};
    Table *table = report->table;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        bool is_figure = columns[i].column >= COUNT && columns[i].column <= LARGEST;
        table_column(table, columns[i].name, shown ? columns[i].heading : NULL,
                     is_figure ? COLUMN_COUNT : COLUMN_PLAIN);
    }
    table_column(table, "histogram", NULL, COLUMN_JSON);
    table_column(table, "stack", NULL, COLUMN_JSON);
    table_column(table, "", shown ? "Stack" : NULL, COLUMN_PLAIN);
    for (Cursor row = aggregate_rows(report); cursor_next(&row);) {
        if (!aggregate_is_in_scope(report, &row) || !report_has_room(report)) {
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            table_cursor_cell(table, &row, columns[i].column);
        }
        table_cursor_cell(table, &row, HISTOGRAM);
        add_stack_json(table, aggregate_stack(report, &row));
        table_text(table, aggregate_stack_text(report, &row));
    }
}

bool view_aggregates(Report *report) {
    const ReportRequest *request = report->request;
    bool as_one_table = report->many || request->sort || request->where.count || request->show.count;
    table_title(report->table, "What the scripts counted, over the whole recording.");
    if (scope_limits_threads_or_times(report->scope)) {
        table_warn(report->table, "Aggregates are totals of all threads and times, so only --module and "
                                  "--function choose among them.");
    }
    add_rows(report, as_one_table);
    if (!as_one_table) {
        add_aggregate_sections(report, request->limit);
    }
    warn_about_their_stacks(report);
    return true;
}
