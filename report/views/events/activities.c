/* `activities`: how long things took, by their start and stop events. */
#include "report/analysis/events/activities.h"
#include "base/map.h"
#include "base/units.h"
#include "report/views/grouping.h"

typedef struct {
    const EventActivity *first;
    int64_t count, unfinished, total_ns, max_ns;
} Total;

static void add_totals(Report *report, const EventActivities *all, const GroupKeys *owners) {
    Table *table = report->table;
    Catalog *catalog = report->scope->catalog;
    VECTOR(Total) totals = {0};
    IntMap places = {0};
    for (size_t i = 0; i < all->count; i++) {
        const EventActivity *activity = &all->items[i];
        uint64_t owner = group_keys_owner(owners, catalog_thread(catalog, activity->thread_id), CPU_UNKNOWN);
        uint64_t *place =
            int_map_slot(&places, hash_mix(hash_bytes(activity->name, strlen(activity->name)), owner));
        if (!*place) {
            vector_push(&totals, (Total){.first = activity});
            *place = totals.count;
        }
        Total *total = &totals.items[*place - 1];
        ++*(activity->duration_ns >= 0 ? &total->count : &total->unfinished);
        amount_add(&total->total_ns, MAX(activity->duration_ns, 0));
        total->max_ns = MAX(total->max_ns, activity->duration_ns);
    }
    table_column(table, "count", "Count", COLUMN_COUNT);
    table_column(table, "duration_ns", "Total", COLUMN_NS);
    table_column(table, "mean_ns", "Mean", COLUMN_NS);
    table_column(table, "max_ns", "Max", COLUMN_NS);
    table_column(table, "unfinished", "No stop", COLUMN_COUNT);
    table_column(table, "name", "Name", COLUMN_PLAIN);
    table_owner_columns(table, owners, "thread", "Thread");
    for (size_t i = 0; i < totals.count; i++) {
        const Total *total = &totals.items[i];
        table_integer(table, total->count);
        table_known(table, total->count, total->total_ns);
        table_known(table, total->count, total->total_ns / MAX(total->count, 1));
        table_known(table, total->count, total->max_ns);
        table_integer(table, total->unfinished);
        table_text(table, total->first->name);
        table_owner(table, owners, catalog_thread(catalog, total->first->thread_id), CPU_UNKNOWN);
    }
    int_map_free(&places);
    vector_free(&totals);
}

static void add_each(Report *report, const EventActivities *all, const GroupKeys *owners) {
    Table *table = report->table;
    table_column(table, "start_ns", "Start", COLUMN_NS);
    table_column(table, "duration_ns", "Duration", COLUMN_NS);
    table_owner_columns(table, owners, "thread", "Thread");
    bool adds_tid = !group_keys_have(owners, BY_THREAD);
    if (adds_tid) {
        table_column(table, "tid", "TID", COLUMN_PLAIN);
    }
    table_column(table, "name", "Name", COLUMN_PLAIN);
    table_column(table, "fields", "Fields", COLUMN_JSON);
    for (size_t i = 0; i < all->count; i++) {
        const EventActivity *activity = &all->items[i];
        table_integer(table, activity->start_ns);
        table_known(table, activity->duration_ns >= 0, activity->duration_ns);
        const CatalogThread *thread = catalog_thread(report->scope->catalog, activity->thread_id);
        table_owner(table, owners, thread, CPU_UNKNOWN);
        if (adds_tid) {
            table_known(table, thread->id, thread->tid);
        }
        table_text(table, activity->name);
        table_json(table, str_from(activity->fields));
    }
}

bool view_activities(Report *report) {
    enum { NAME, ACTIVITY };
    static const char *const choices[] = {"name", "activity", "thread", "process", "program", NULL};
    GroupKeys keys;
    if (!report_group_keys(report, choices, &keys)) {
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
    GroupKeys owners = group_keys_among(&keys, choices);
    if (group_keys_have(&keys, ACTIVITY)) {
        add_each(report, &all, &owners);
    } else {
        add_totals(report, &all, &owners);
        report_next_in_scope(report, "activities", "--group-by activity");
    }
    vector_free(&all);
    return table_sort(report->table, STR("duration_ns"), report->error);
}
