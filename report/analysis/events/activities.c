/* A stop ends the latest open start of its name that has its activity id and process or, if it has no
 * activity id, its thread. A .NET collection goes by its number: it may end on another thread, and .NET
 * Framework logs its start twice. */
#include "report/analysis/events/activities.h"

#include "base/map.h"
#include "trace/store/packed_sql.h"

enum { OPCODE_START = 1, OPCODE_STOP = 2 };
enum { NAME, OPCODE, TIME, THREAD, STACK, ACTIVITY_ID, FIELDS, COLLECTION };

static Str activity_name(Str event, bool is_start) {
    Str ending = is_start ? STR("Start") : STR("Stop");
    if (str_ends_with(event, ending)) {
        event.size -= ending.size;
        event.size -= str_ends_with(event, STR("/"));
    }
    return event;
}

static bool matches(Str pattern, Str name) {
    Str task = name;
    str_next(&task, '/');
    return wildcard_match_nocase(pattern, name) || wildcard_match_nocase(pattern, task);
}

static uint64_t pairing_key(Scope *scope, Str name, const Cursor *row) {
    Str id = cursor_str(row, cursor_is_null(row, COLLECTION) ? ACTIVITY_ID : COLLECTION);
    int64_t thread = cursor_integer(row, THREAD);
    int64_t owner = id.size ? catalog_thread(scope->catalog, thread)->process->id : thread;
    return hash_mix(hash_mix(hash_bytes(name.data, name.size), hash_bytes(id.data, id.size)),
                    (uint64_t)owner);
}

EventActivities activities_find(Scope *scope, Str pattern, Arena *arena) {
    EventActivities all = {0};
    IntMap innermost = {0};       /* a pairing key to an open activity, from 1 */
    VECTOR(uint64_t) outer = {0}; /* for each activity, the one that was innermost before it */
    static const char query[] =
        "SELECT name, opcode, time_ns, thread_id, stack_id, activity_id, fields, collection "
        "FROM " SQL_EVENTS_WHERE("opcode IN (%d, %d)",
                                 "name, opcode, activity_id, fields, "
                                 "iif(name GLOB 'Microsoft-Windows-DotNETRuntime/GC/St*', fields ->> "
                                 "'Count', NULL) AS collection") " ORDER BY time_ns";
    for (Cursor row = trace_select(scope->trace, query, OPCODE_START, OPCODE_STOP); cursor_next(&row);) {
        bool is_start = cursor_integer(&row, OPCODE) == OPCODE_START;
        Str name = activity_name(cursor_str(&row, NAME), is_start);
        if (!matches(pattern, name)) {
            continue;
        }
        uint64_t *open = int_map_slot(&innermost, pairing_key(scope, name, &row));
        if (is_start && *open && !cursor_is_null(&row, COLLECTION)) {
            continue;
        }
        if (is_start) {
            vector_push(&outer, *open);
            vector_push(&all,
                        (EventActivity){arena_str(arena, name), arena_str(arena, cursor_str(&row, FIELDS)),
                                        cursor_integer(&row, THREAD), cursor_integer(&row, STACK),
                                        cursor_amount(&row, TIME), -1});
            *open = all.count;
        } else if (*open && *open <= all.count) {
            EventActivity *activity = &all.items[*open - 1];
            activity->duration_ns = MAX(cursor_amount(&row, TIME) - activity->start_ns, 0);
            *open = outer.items[*open - 1];
        }
    }
    int_map_free(&innermost);
    vector_free(&outer);
    return all;
}
