/* `activities`: how long things took, by their start and stop events. */
#include "report/analysis/events/activities.h"
#include "base/map.h"
#include "base/units.h"
#include "report/analysis/calls/fields.h"
#include "report/views/grouping.h"

typedef struct {
    const EventActivity *first;
    int64_t count, unfinished, total_ns, max_ns;
} Total;

/* Empty if it has none. */
static Str value_of(const EventActivity *activity, const char *path) {
    Str value;
    return fields_find(str_from(activity->fields), str_from(path), &value) ? value : STR("");
}

static bool any_activity_has(const void *context, const char *path) {
    const EventActivities *all = context;
    for (size_t i = 0; i < all->count; i++) {
        if (value_of(&all->items[i], path).size) {
            return true;
        }
    }
    return false;
}

static bool has_all(const EventActivity *activity, const FieldKeys *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        if (!value_of(activity, fields->items[i].path).size) {
            return false;
        }
    }
    return true;
}

static uint64_t hash_of_keys(const EventActivity *activity, const FieldKeys *fields) {
    uint64_t hash = hash_bytes(activity->name, strlen(activity->name));
    for (size_t i = 0; i < fields->count; i++) {
        Str value = value_of(activity, fields->items[i].path);
        hash = hash_mix(hash, hash_bytes(value.data, value.size));
    }
    return hash;
}

static void add_field_columns(Table *table, const FieldKeys *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        table_column(table, fields->items[i].column, fields->items[i].key, COLUMN_JSON);
    }
}

static void add_fields(Table *table, const FieldKeys *fields, const EventActivity *activity) {
    for (size_t i = 0; i < fields->count; i++) {
        table_json(table, value_of(activity, fields->items[i].path));
    }
}

static void add_totals(Report *report, const EventActivities *all, const GroupKeys *owners,
                       const FieldKeys *fields) {
    Table *table = report->table;
    Catalog *catalog = report->scope->catalog;
    VECTOR(Total) totals = {0};
    IntMap places = {0};
    for (size_t i = 0; i < all->count; i++) {
        const EventActivity *activity = &all->items[i];
        uint64_t owner = group_keys_owner(owners, catalog_thread(catalog, activity->thread_id), CPU_UNKNOWN);
        uint64_t *place = int_map_slot(&places, hash_mix(hash_of_keys(activity, fields), owner));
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
    add_field_columns(table, fields);
    for (size_t i = 0; i < totals.count; i++) {
        const Total *total = &totals.items[i];
        table_integer(table, total->count);
        table_known(table, total->count, total->total_ns);
        table_known(table, total->count, total->total_ns / MAX(total->count, 1));
        table_known(table, total->count, total->max_ns);
        table_integer(table, total->unfinished);
        table_text(table, total->first->name);
        table_owner(table, owners, catalog_thread(catalog, total->first->thread_id), CPU_UNKNOWN);
        add_fields(table, fields, total->first);
    }
    int_map_free(&places);
    vector_free(&totals);
}

static void add_each(Report *report, const EventActivities *all, const GroupKeys *owners,
                     const FieldKeys *fields) {
    Table *table = report->table;
    table_column(table, "start_ns", "Start", COLUMN_NS);
    table_column(table, "duration_ns", "Duration", COLUMN_NS);
    table_owner_columns(table, owners, "thread", "Thread");
    bool adds_tid = !group_keys_have(owners, BY_THREAD);
    if (adds_tid) {
        table_column(table, "tid", "TID", COLUMN_PLAIN);
    }
    table_column(table, "name", "Name", COLUMN_PLAIN);
    add_field_columns(table, fields);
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
        add_fields(table, fields, activity);
        table_json(table, str_from(activity->fields));
    }
}

bool view_activities(Report *report) {
    enum { NAME, ACTIVITY };
    const char *choices[MOST_GROUP_KEYS + 1] = {"name", "activity", "thread", "process", "program"};
    EventActivities all = activities_find(report->scope, STR("*"), &report->arena);
    FieldKeys fields = report_field_keys(report, choices, any_activity_has, &all);
    GroupKeys keys;
    if (!report_group_keys(report, choices, &keys)) {
        vector_free(&all);
        return report_offer_fields(report, "activities --group-by activity");
    }
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        EventActivity activity = all.items[i];
        if (has_all(&activity, &fields) &&
            scope_keeps(report->scope, activity.thread_id, activity.start_ns, activity.stack_id)) {
            all.items[kept++] = activity;
        }
    }
    all.count = kept;
    report_title(report, "Activities from %s, the longest first", format_counted(kept, "start event").text);
    GroupKeys owners = group_keys_among(&keys, choices);
    if (group_keys_have(&keys, ACTIVITY)) {
        add_each(report, &all, &owners, &fields);
    } else {
        add_totals(report, &all, &owners, &fields);
        report_next_in_scope(report, "activities", "--group-by activity");
    }
    vector_free(&all);
    return table_sort(report->table, STR("duration_ns"), report->error);
}
