/* `activities`: how long things took, by their start and stop events. */
#include "report/analysis/events/activities.h"
#include "base/units.h"
#include "report/views/view.h"

static int by_name(const void *left, const void *right) {
    return strcmp(((const EventActivity *)left)->name, ((const EventActivity *)right)->name);
}

static void add_totals(Table *table, EventActivities *all) {
    table_column(table, "count", "Count", COLUMN_COUNT);
    table_column(table, "duration_ns", "Total", COLUMN_NS);
    table_column(table, "mean_ns", "Mean", COLUMN_NS);
    table_column(table, "max_ns", "Max", COLUMN_NS);
    table_column(table, "unfinished", "No stop", COLUMN_COUNT);
    table_column(table, "name", "Name", COLUMN_PLAIN);
    vector_sort(all, by_name);
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        int64_t count = 0, total_ns = 0, max_ns = 0;
        for (; end < all->count && by_name(&all->items[first], &all->items[end]) == 0; end++) {
            int64_t duration_ns = all->items[end].duration_ns;
            count += duration_ns >= 0;
            amount_add(&total_ns, MAX(duration_ns, 0));
            max_ns = MAX(max_ns, duration_ns);
        }
        table_integer(table, count);
        table_known(table, count, total_ns);
        table_known(table, count, total_ns / MAX(count, 1));
        table_known(table, count, max_ns);
        table_integer(table, (int64_t)(end - first) - count);
        table_text(table, all->items[first].name);
    }
}

static void add_each(Report *report, const EventActivities *all) {
    Table *table = report->table;
    table_column(table, "start_ns", "Start", COLUMN_NS);
    table_column(table, "duration_ns", "Duration", COLUMN_NS);
    table_column(table, "tid", "TID", COLUMN_PLAIN);
    table_column(table, "name", "Name", COLUMN_PLAIN);
    table_column(table, "fields", "Fields", COLUMN_JSON);
    for (size_t i = 0; i < all->count; i++) {
        const EventActivity *activity = &all->items[i];
        table_integer(table, activity->start_ns);
        table_known(table, activity->duration_ns >= 0, activity->duration_ns);
        table_known(table, activity->thread_id,
                    catalog_thread(report->scope->catalog, activity->thread_id)->tid);
        table_text(table, activity->name);
        table_json(table, str_from(activity->fields));
    }
}

bool view_activities(Report *report) {
    enum { NAME, ACTIVITY };
    int grouping = report_group(report, (const char *const[]){"name", "activity", NULL});
    if (grouping < 0) {
        return false;
    }
    EventActivities all = activities_find(report->scope, STR("*"), &report->arena);
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        EventActivity activity = all.items[i];
        if (scope_keeps(report->scope, activity.thread_id, activity.start_ns, activity.stack_id)) {
            all.items[kept++] = activity;
        }
    }
    all.count = kept;
    report_title(report, "Activities from %s, the longest first", format_counted(kept, "start event").text);
    if (grouping == ACTIVITY) {
        add_each(report, &all);
    } else {
        add_totals(report->table, &all);
        report_next_in_scope(report, "activities", "--group-by activity");
    }
    vector_free(&all);
    return table_sort(report->table, STR("duration_ns"), report->error);
}
