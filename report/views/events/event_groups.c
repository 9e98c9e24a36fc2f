#include "report/views/events/event_groups.h"

#include "base/map.h"
#include "base/units.h"
#include "report/analysis/calls/fields.h"
#include "report/analysis/scope.h"
#include "report/analysis/stacks/blame.h"
#include "report/analysis/stacks/profile.h"
#include "report/views/grouping.h"
#include "report/wording/stack_words.h"
#include "trace/store/packed_sql.h"

#include <sqlite3.h>

/* The functions that event_groups.h offers to queries. */

static const CatalogStack *stack_of(sqlite3_context *call, sqlite3_value *id) {
    Scope *scope = sqlite3_user_data(call);
    return catalog_stack(scope->catalog, sqlite3_value_int64(id));
}

static void sql_blamed_function(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    sqlite3_result_text(call, blamed_function(stack_of(call, arguments[0]))->label, -1, SQLITE_STATIC);
}

static void sql_blamed_module(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    sqlite3_result_text(call, catalog_module_name(blamed_function(stack_of(call, arguments[0]))), -1,
                        SQLITE_STATIC);
}

static void sql_process_name(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    Scope *scope = sqlite3_user_data(call);
    const CatalogProcess *process = catalog_process(scope->catalog, sqlite3_value_int64(arguments[0]));
    sqlite3_result_text(call, process->name, -1, SQLITE_STATIC);
}

static void sql_field(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    Str value;
    if (fields_find(str_from((const char *)sqlite3_value_text(arguments[0])),
                    str_from((const char *)sqlite3_value_text(arguments[1])), &value)) {
        sqlite3_result_text(call, value.data, (int)value.size, SQLITE_TRANSIENT);
    }
}

static void sql_callers(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    const CatalogStack *stack = stack_of(call, arguments[0]);
    Text text = {0};
    if (stack->id) {
        append_callers(&text, stack, NULL, 2);
    }
    sqlite3_result_text(call, text.data, -1, free);
}

static void sql_whole_stack(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    Text text = {0};
    append_stack(&text, stack_of(call, arguments[0]));
    sqlite3_result_text(call, text.data, -1, free);
}

static int64_t amount_of(sqlite3_value *value) {
    return amount_within_bounds(sqlite3_value_int64(value));
}

static void sql_overlap(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    sqlite3_result_int64(call, scope_overlap(sqlite3_user_data(call), sqlite3_value_int64(arguments[0]),
                                             amount_of(arguments[1]), amount_of(arguments[2]),
                                             sqlite3_value_int64(arguments[3])));
}

static ProfileEvent wait_of(sqlite3_value **arguments) {
    return (ProfileEvent){.thread_id = sqlite3_value_int64(arguments[0]),
                          .time_ns = amount_of(arguments[1]),
                          .duration_ns = amount_of(arguments[2]),
                          .stack_id = sqlite3_value_int64(arguments[3])};
}

static void sql_wait_in_scope(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    ProfileEvent wait = wait_of(arguments);
    sqlite3_result_int(call, profile_clip_wait(sqlite3_user_data(call), &wait));
}

static void sql_stack_in_scope(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    sqlite3_result_int(call, scope_keeps_stack(sqlite3_user_data(call), sqlite3_value_int64(arguments[0])));
}

static void sql_is_idle(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    ProfileEvent wait = wait_of(arguments);
    wait.reason = (const char *)sqlite3_value_text(arguments[4]);
    wait.call_id = sqlite3_value_int64(arguments[5]);
    sqlite3_result_int(call, profile_wait_is_idle(sqlite3_user_data(call), &wait));
}

typedef struct {
    IntMap weights;
    int64_t leader, leader_weight;
} Election;

static void sql_commonest_step(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    Election *election = sqlite3_aggregate_context(call, sizeof *election);
    int64_t id = sqlite3_value_int64(arguments[0]);
    if (election && id) {
        int64_t *weight = (int64_t *)int_map_slot(&election->weights, (uint64_t)id);
        amount_add(weight, amount_of(arguments[1]));
        if (*weight > election->leader_weight || !election->leader) {
            election->leader = id;
            election->leader_weight = *weight;
        }
    }
}

static void sql_commonest_end(sqlite3_context *call) {
    Election *election = sqlite3_aggregate_context(call, 0);
    if (election && election->leader) {
        sqlite3_result_int64(call, election->leader);
        int_map_free(&election->weights);
    }
}

static void add_sql_helpers(Scope *scope) {
    static const struct {
        const char *name;
        int arguments;
        void (*run)(sqlite3_context *, int, sqlite3_value **);
    } helpers[] = {
        {"blamed_function", 1, sql_blamed_function}, {"blamed_module", 1, sql_blamed_module},
        {"process_name", 1, sql_process_name},       {"callers", 1, sql_callers},
        {"whole_stack", 1, sql_whole_stack},         {"overlap", 4, sql_overlap},
        {"wait_in_scope", 4, sql_wait_in_scope},     {"is_idle", 6, sql_is_idle},
        {"stack_in_scope", 1, sql_stack_in_scope},   {"field", 2, sql_field},
    };
    sqlite3 *database = trace_database(scope->trace);
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        sqlite3_create_function(database, helpers[i].name, helpers[i].arguments, flags, scope, helpers[i].run,
                                NULL, NULL);
    }
    sqlite3_create_function(database, "commonest", 2, flags, NULL, NULL, sql_commonest_step,
                            sql_commonest_end);
}

static const EventGrouping stack_groupings[] = {
    {"function",
     {{"function", "Function", COLUMN_FUNCTION, "blamed_function(x.stack_id)"},
      {"module", "Module", COLUMN_PLAIN, "blamed_module(x.stack_id)"}}},
    {"module", {{"module", "Module", COLUMN_PLAIN, "blamed_module(x.stack_id)"}}},
    {"stack", {{"stack", "Stack", COLUMN_FUNCTION, "whole_stack(x.stack_id)"}}},
    {0},
};

static const EventGrouping owner_groupings[] = {
    {"thread",
     {{"process", "Process", COLUMN_PLAIN, "p.name"},
      {"tid", "TID", COLUMN_PLAIN, "t.tid"},
      {"thread", "Name", COLUMN_PLAIN, "t.name"}}},
    {"process", {{"process", "Process", COLUMN_PLAIN, "p.name"}, {"pid", "PID", COLUMN_PLAIN, "p.pid"}}},
    {"program", {{"program", "Program", COLUMN_PLAIN, "p.name"}}},
    {0},
};

/* A view's groupings, the usual one first. */
typedef struct {
    const EventGrouping *all[MOST_GROUP_KEYS];
    const char *names[MOST_GROUP_KEYS + 1];
    size_t count;
} Groupings;

static Groupings groupings_of(const EventView *view) {
    const EventGrouping *lists[] = {view->groupings, view->has_no_threads ? NULL : stack_groupings,
                                    view->has_no_threads || view->has_only_stacks ? NULL : owner_groupings};
    Groupings found = {.count = 1};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const EventGrouping *grouping = lists[i]; grouping && grouping->name; grouping++) {
            size_t place = strcmp(grouping->name, view->usual_grouping) == 0 ? 0 : found.count++;
            found.all[place] = grouping;
            found.names[place] = grouping->name;
        }
    }
    return found;
}

static bool any_event_has(const void *context, const char *path) {
    const Report *report = context;
    return trace_select_integer(
        report->trace, "SELECT 1 FROM " SQL_EVENTS " x WHERE field(x.fields, %Q) NOT NULL LIMIT 1", path);
}

/* As in `calls`, only the rows that have the fields are grouped by them: this narrows the view's condition.
 */
static void add_field_groupings(Report *report, EventView *view, Groupings *groupings) {
    FieldKeys fields = report_field_keys(report, groupings->names, any_event_has, report);
    for (const FieldKey *field = fields.items; field < fields.items + fields.count; field++) {
        char *sql = sqlite3_mprintf("field(x.fields, %Q)", field->path);
        EventGrouping grouping = {
            field->key, {{field->column, field->key, COLUMN_JSON, arena_cstr(&report->arena, sql)}}};
        groupings->all[groupings->count++] = arena_copy(&report->arena, &grouping, sizeof grouping);
        view->condition = arena_printf(&report->arena, "%s AND %s NOT NULL", view->condition, sql);
        sqlite3_free(sql);
    }
}

typedef struct {
    Text select, group_by;
    VECTOR(const SqlColumn *) columns;
} Query;

static bool has_column(const Query *query, const char *name) {
    for (size_t i = 0; i < query->columns.count; i++) {
        if (strcmp(query->columns.items[i]->name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Two keys may bring the same column, as a thread and its process do. */
static void add_columns(Report *report, Query *query, const SqlColumn *columns, bool are_keys) {
    for (const SqlColumn *column = columns; column->name; column++) {
        if (has_column(query, column->name)) {
            continue;
        }
        table_column(report->table, column->name, NULL, column->kind);
        vector_push(&query->columns, column);
        char *selected = sqlite3_mprintf("%s AS \"%w\", ", column->sql, column->name);
        text_add(&query->select, selected);
        sqlite3_free(selected);
        if (are_keys) {
            text_printf(&query->group_by, "%s%zu", query->group_by.size ? ", " : "", query->columns.count);
        }
    }
}

/* Gives how many events there are. A column that is null in every row stays out of the text. */
static uint64_t add_rows(Report *report, const Query *query, Cursor rows) {
    uint64_t events = 0;
    while (cursor_next(&rows)) {
        events += (uint64_t)cursor_integer(&rows, (int)query->columns.count);
        if (!report_has_room(report)) {
            continue;
        }
        for (size_t i = 0; i < query->columns.count; i++) {
            const SqlColumn *column = query->columns.items[i];
            if (column->heading && !cursor_is_null(&rows, (int)i)) {
                table_heading(report->table, column->name, column->heading);
            }
            if (column->kind == COLUMN_JSON && !cursor_is_null(&rows, (int)i)) {
                table_json(report->table, cursor_str(&rows, (int)i));
            } else {
                table_cursor_cell(report->table, &rows, (int)i);
            }
        }
    }
    return events;
}

static void name_stacks(Report *report, const EventView *view) {
    for (Cursor row =
             trace_select(report->trace,
                          "SELECT x.stack_id, count(*) FROM %s x WHERE x.stack_id NOT NULL AND %s GROUP BY 1",
                          view->table, view->condition);
         cursor_next(&row);) {
        report_names_stack(report, cursor_integer(&row, 0), cursor_integer(&row, 1));
    }
}

bool report_event_groups(Report *report, const EventView *declared) {
    EventView *view = arena_copy(&report->arena, declared, sizeof *declared);
    Groupings groupings = groupings_of(view);
    add_sql_helpers(report->scope);
    if (view->has_fields) {
        add_field_groupings(report, view, &groupings);
    }
    GroupKeys keys;
    if (!report_group_keys(report, groupings.names, &keys)) {
        return view->has_fields && report_offer_fields(report, "events");
    }
    Query query = {0};
    add_columns(report, &query, view->measures, false);
    add_columns(report, &query, view->kinds, true);
    for (size_t i = 0; i < keys.count; i++) {
        add_columns(report, &query, groupings.all[keys.items[i]]->keys, true);
    }
    add_columns(report, &query, view->details, false);
    const char *process = view->has_process ? "coalesce(x.process_id, t.process_id)" : "t.process_id";
    Cursor rows =
        trace_select(report->trace,
                     "SELECT %s sum(%s) FROM %s x LEFT JOIN t_thread t ON t.id = x.thread_id "
                     "LEFT JOIN t_process p ON p.id = %s WHERE %s GROUP BY %s ORDER BY %s, %s",
                     query.select.data, view->weight ? view->weight : EVENT_WEIGHT, view->table, process,
                     view->condition, query.group_by.data, view->order, query.group_by.data);
    uint64_t events = add_rows(report, &query, rows);
    if (!view->sees_to_stacks) {
        name_stacks(report, view);
    }
    report_title(report, "%s, by %s", format_counted(events, view->noun).text,
                 group_keys_in_words(&report->arena, &keys, groupings.names));
    text_free(&query.select);
    text_free(&query.group_by);
    vector_free(&query.columns);
    return true;
}

bool report_not_recorded(Report *report, const char *what, const char *provider) {
    table_warn(report->table,
               "%s were not recorded, which does not mean that there were none. Record with `--events %s` as "
               "administrator, or import a recording that has them.",
               what, provider);
    table_not_recorded(report->table);
    report->scope->lacks_source = true;
    return false;
}
