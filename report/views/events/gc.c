/* `gc`: what the .NET runtime cost: its collections' pauses, the allocations that caused them, and compiling.
 */
#include "base/units.h"
#include "report/analysis/events/collections.h"
#include "report/views/events/event_groups.h"
#include "report/views/grouping.h"
#include "trace/store/packed_sql.h"

enum { SECTION_ROWS = 8 };

/* The keys of collections, those of allocations and compiling, and those of all three. */
enum { GENERATION, COLLECTION, REASON, METHOD, FIRST_OWNER = METHOD + 5 };
static const char *const choices[] = {"generation", "collection", "reason", "method",  "type",    "function",
                                      "module",     "stack",      "thread", "process", "program", NULL};

static bool has_events(Report *report, const char *pattern) {
    return trace_select_integer(
        report->trace, "SELECT 1 FROM t_event_form k WHERE " SQL_FROM_DOTNET " AND k.name GLOB '*/%q'",
        pattern);
}

static bool was_recorded(Report *report, const char *pattern, const char *what) {
    return has_events(report, pattern) ||
           report_not_recorded(report, what, "Microsoft-Windows-DotNETRuntime:0x19:5");
}

/* The runtime logs a tick for about every 100 KB, and names the object that crossed the line. */
static bool show_allocations(Report *report) {
    static const SqlColumn measures[] = {{"bytes", "Bytes", COLUMN_BYTES, EVENT_SUM("x.bytes")},
                                         {"ticks", "Ticks", COLUMN_COUNT, EVENT_COUNT},
                                         {0}};
    static const SqlColumn kinds[] = {{"type", "Type", COLUMN_FUNCTION, "x.type"}, {0}};
    static const SqlColumn details[] = {
        {"allocated_in", "Allocated in", COLUMN_FUNCTION, "callers(commonest(x.stack_id, x.bytes))"}, {0}};
    static const EventGrouping groupings[] = {{"type", {{0}}}, {0}};
    const EventView view = {
        .table = SQL_EVENTS_WHERE(
            SQL_FROM_DOTNET " AND event_id = 10",
            "fields ->> 'TypeName' AS type, "
            "coalesce(fields ->> 'AllocationAmount64', fields ->> 'AllocationAmount') AS bytes"),
        .noun = "allocation tick",
        .condition = EVENT_IN_SCOPE,
        .measures = measures,
        .kinds = kinds,
        .details = details,
        .groupings = groupings,
        .usual_grouping = "type",
        .order = "1 DESC"};
    return !was_recorded(report, "GC/AllocationTick", ".NET allocations") ||
           report_event_groups(report, &view);
}

#define METHOD_EVENTS                                                                                        \
    SQL_EVENTS_WHERE(SQL_FROM_DOTNET " AND event_id IN (141, 143, 145)",                                     \
                     "event_id, fields ->> 'MethodID' AS method_id, "                                        \
                     "(fields ->> 'MethodNamespace') || '.' || (fields ->> 'MethodName') AS method")

/* Compiling a method lasts from its JittingStarted event (145) to its next load (141 or 143) on that thread.
 */
static bool show_compiling(Report *report) {
    static const SqlColumn measures[] = {{"jit_ns", "JIT", COLUMN_NS, EVENT_SUM("x.duration_ns")},
                                         {"count", "Count", COLUMN_COUNT, EVENT_COUNT},
                                         {0}};
    static const EventGrouping groupings[] = {{"method", {{"method", "Method", COLUMN_FUNCTION, "x.method"}}},
                                              {0}};
    const EventView view = {
        .table = "(SELECT * FROM (SELECT *, "
                 "iif(lead(event_id) OVER w != 145, lead(time_ns) OVER w - time_ns, NULL) AS duration_ns "
                 "FROM " METHOD_EVENTS " WINDOW w AS (PARTITION BY thread_id, method_id ORDER BY time_ns)) "
                 "WHERE event_id = 145)",
        .noun = "compiled method",
        .condition = EVENT_IN_SCOPE,
        .measures = measures,
        .kinds = NO_COLUMNS,
        .details = NO_COLUMNS,
        .groupings = groupings,
        .usual_grouping = "process",
        .order = "1 DESC",
        .sees_to_stacks = true};
    return !was_recorded(report, "Method/JittingStarted", ".NET compilations") ||
           report_event_groups(report, &view);
}

static void add_section(Report *report, const char *name, bool (*show)(Report *)) {
    ReportRequest request = *report->request;
    request.group_by = NULL;
    const ReportRequest *whole_request = report->request;
    Table *whole = report->table;
    size_t limit = report->limit;
    report->request = &request;
    report->table = table_section(whole, name);
    report->limit = limit ? SECTION_ROWS : 0;
    show(report);
    report->request = whole_request;
    report->table = whole;
    report->limit = limit;
}

static int by_kind(const void *left, const void *right) {
    const Collection *a = left, *b = right;
    int order = COMPARE(a->owner, b->owner);
    order = order ? order : COMPARE(a->generation, b->generation);
    order = order ? order : strcmp(a->reason, b->reason);
    return order ? order : strcmp(a->type, b->type);
}

/* One row for `count` collections that are alike. */
static void add_row(Report *report, const Collection *first, size_t count, bool one_by_one,
                    const GroupKeys *owners) {
    Table *table = report->table;
    int64_t pause_ns = 0, longest_ns = -1;
    for (const Collection *collection = first; collection < first + count; collection++) {
        amount_add(&pause_ns, MAX(collection->pause_ns, 0));
        longest_ns = MAX(longest_ns, collection->longest_pause_ns);
    }
    if (one_by_one) {
        table_integer(table, first->start_ns);
    }
    table_integer(table, one_by_one ? first->number : (int64_t)count);
    table_known(table, longest_ns >= 0, pause_ns);
    table_known(table, longest_ns >= 0, longest_ns);
    table_known(table, first->generation >= 0, first->generation);
    table_text(table, first->reason);
    table_text(table, first->type[0] ? first->type : NULL);
    table_owner(table, owners, catalog_thread(report->scope->catalog, first->thread_id), CPU_UNKNOWN);
}

static void describe_collections(Report *report, const Collections *all) {
    int64_t pause_ns = 0;
    uint64_t untimed = 0;
    for (size_t i = 0; i < all->count; i++) {
        amount_add(&pause_ns, MAX(all->items[i].pause_ns, 0));
        untimed += all->items[i].pause_ns < 0;
    }
    report_title(report, "%s, with pauses of %s in all", format_counted(all->count, "collection").text,
                 format_duration(pause_ns).text);
    if (untimed) {
        table_warn(report->table, "The recording lacks the pause of %s, so the totals are too low.",
                   format_counted(untimed, "collection").text);
    }
}

/* Each process has its own heap, so its collections stay apart unless the keys say otherwise. */
static bool show_collections(Report *report, const GroupKeys *keys) {
    bool one_by_one = group_keys_have(keys, COLLECTION);
    bool by_generation = one_by_one || group_keys_have(keys, GENERATION);
    GroupKeys owners = group_keys_among(keys, choices);
    if (!owners.count) {
        group_keys_add(&owners, BY_PROCESS);
    }
    Table *table = report->table;
    if (one_by_one) {
        table_column(table, "start_ns", "Start", COLUMN_NS);
    }
    table_column(table, one_by_one ? "number" : "count", one_by_one ? "Number" : "Count", COLUMN_COUNT);
    table_column(table, "pause_ns", "Pause", COLUMN_NS);
    table_column(table, "max_ns", "Max", COLUMN_NS);
    table_column(table, "generation", by_generation ? "Gen" : NULL, COLUMN_PLAIN);
    table_column(table, "reason", "Reason", COLUMN_PLAIN);
    table_column(table, "type", by_generation ? "Type" : NULL, COLUMN_PLAIN);
    table_owner_columns(table, &owners, "thread", "Thread");
    if (!was_recorded(report, "GC/*", ".NET collections")) {
        return true;
    }
    Collections all = collections_find(report->scope, &report->arena);
    describe_collections(report, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (!by_generation) {
            all.items[i].generation = -1;
            all.items[i].type = "";
        }
        all.items[i].owner = group_keys_owner(
            &owners, catalog_thread(report->scope->catalog, all.items[i].thread_id), CPU_UNKNOWN);
    }
    if (!one_by_one) {
        vector_sort(&all, by_kind);
    }
    for (size_t first = 0, end = 1; first < all.count; first = end++) {
        while (!one_by_one && end < all.count && by_kind(&all.items[first], &all.items[end]) == 0) {
            end++;
        }
        add_row(report, &all.items[first], end - first, one_by_one, &owners);
    }
    vector_free(&all);
    return table_sort(table, STR("pause_ns"), report->error);
}

bool view_gc(Report *report) {
    GroupKeys keys;
    if (!report_group_keys(report, choices, &keys)) {
        return false;
    }
    if (!group_keys_have(&keys, GENERATION) && !group_keys_have(&keys, COLLECTION) &&
        !group_keys_have(&keys, REASON)) {
        return (group_keys_have(&keys, METHOD) ? show_compiling : show_allocations)(report);
    }
    for (unsigned key = METHOD; key < FIRST_OWNER; key++) {
        if (group_keys_have(&keys, key)) {
            return error_usage(
                report->error,
                "collections have no `%s`, so `gc` cannot group by both at once. With `generation`, "
                "`reason` or `collection`, it takes: thread, process, program",
                choices[key]);
        }
    }
    bool shown = show_collections(report, &keys);
    if (!report->request->group_by && !report->many) {
        report_next_in_scope(report, "gc", "--group-by collection");
        if (has_events(report, "GC/AllocationTick")) {
            add_section(report, "allocations", show_allocations);
            report_next_in_scope(report, "gc", "--group-by stack");
        }
        if (has_events(report, "Method/JittingStarted")) {
            add_section(report, "jit", show_compiling);
        }
    }
    return shown;
}
