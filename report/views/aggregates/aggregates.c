/* `aggregates`: programs get one row for each key; people get a section for each name. */
#include "base/json.h"
#include "report/views/aggregates/aggregate_rows.h"
#include "report/views/aggregates/aggregate_tables.h"
#include "report/views/events/event_groups.h"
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

/* Aggregates of different names are never added up. */
static bool add_groups(Report *report) {
    static const SqlColumn measures[] = {{"count", "Count", COLUMN_COUNT, "sum(x.count)"},
                                         {"sum", "Sum", COLUMN_COUNT, "sum(x.sum)"},
                                         {"min", "Min", COLUMN_COUNT, "min(x.min)"},
                                         {"max", "Max", COLUMN_COUNT, "max(x.max)"},
                                         {0}};
    static const SqlColumn kinds[] = {{"script", NULL, COLUMN_PLAIN, "x.script"},
                                      {"name", "Name", COLUMN_PLAIN, "x.name"},
                                      {"kind", NULL, COLUMN_PLAIN, "x.kind"},
                                      {"unit", "Unit", COLUMN_PLAIN, "x.unit"},
                                      {0}};
    static const EventGrouping groupings[] = {
        {"name", {{0}}}, {"key", {{"key", "Key", COLUMN_PLAIN, "x.key"}}}, {0}};
    const EventView view = {
        .table = "(SELECT *, NULL AS thread_id FROM t_aggregate)",
        .noun = "value",
        .condition = "stack_in_scope(x.stack_id)",
        .weight = "x.count",
        .measures = measures,
        .kinds = kinds,
        .details = NO_COLUMNS,
        .groupings = groupings,
        .usual_grouping = "name",
        .order =
            "x.script, x.name, x.kind, CASE x.kind WHEN 'sum' THEN -total(x.sum) WHEN 'min' THEN min(x.min) "
            "WHEN 'max' THEN -max(x.max) ELSE -total(x.count) END",
        .has_only_stacks = true,
        .sees_to_stacks = true};
    return report_event_groups(report, &view) ||
           error_append(report->error,
                        "\nAn aggregate is summed over all threads and processes. To tell them "
                        "apart, have the script put one in the key.");
}

bool view_aggregates(Report *report) {
    const ReportRequest *request = report->request;
    bool as_one_table = report->many || request->sort || request->where.count || request->show.count;
    if (scope_limits_threads_or_times(report->scope)) {
        table_warn(report->table, "Aggregates are totals of all threads and times, so only --module and "
                                  "--function choose among them.");
    }
    warn_about_their_stacks(report);
    if (request->group_by) {
        return add_groups(report);
    }
    table_title(report->table, "What the scripts counted, over the whole recording.");
    add_rows(report, as_one_table);
    if (!as_one_table) {
        add_aggregate_sections(report, request->limit);
    }
    return true;
}
