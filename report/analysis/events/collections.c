/* A pause runs from the request to suspend the program's threads until they are restarted. Several threads
 * may be asking at once, and another than the one that got its turn may restart them. */
#include "report/analysis/events/collections.h"

#include "base/map.h"
#include "trace/store/packed_sql.h"

enum { GC_START = 1, RESTARTED = 3, RESTARTING = 7, SUSPENDED = 8, SUSPENDING = 9 };
enum { EVENT_ID, TIME, THREAD, STACK, NUMBER, GENERATION, REASON, TYPE };

typedef struct {
    int64_t time_ns;
    bool is_for_gc;
} Request;

/* Collections are given by their place in the list, from 1. */
typedef struct {
    size_t latest, background, in_pause;
    Request pause;
    bool is_paused, is_restarting;
} Runtime;

typedef struct {
    Collections all;
    IntMap runtimes, requests; /* by process, and by thread */
    Arena *arena;
} Finder;

static void *state_of(Finder *finder, IntMap *states, int64_t id, size_t size) {
    uint64_t *slot = int_map_slot(states, (uint64_t)id);
    *slot = *slot ? *slot : (uintptr_t)arena_alloc(finder->arena, 1, size);
    return (void *)(uintptr_t)*slot;
}

/* Gives the pause up to that time to the collection that began in it, or else to the one in the background.
 */
static void charge_pause(Finder *finder, Runtime *runtime, int64_t until_ns) {
    size_t owner = runtime->in_pause ? runtime->in_pause : runtime->pause.is_for_gc ? runtime->background : 0;
    if (runtime->is_paused && owner) {
        Collection *collection = &finder->all.items[owner - 1];
        int64_t pause_ns = MAX(until_ns - runtime->pause.time_ns, 0);
        collection->pause_ns = MAX(collection->pause_ns, 0);
        amount_add(&collection->pause_ns, pause_ns);
        collection->longest_pause_ns = MAX(collection->longest_pause_ns, pause_ns);
    }
    runtime->pause.time_ns = until_ns;
    runtime->in_pause = 0;
}

static void start_collection(Finder *finder, Runtime *runtime, const Cursor *row) {
    int64_t number = cursor_integer(row, NUMBER), time_ns = cursor_amount(row, TIME);
    /* .NET Framework logs each start in two versions. */
    if (runtime->latest && finder->all.items[runtime->latest - 1].number == number) {
        return;
    }
    /* A background collection may begin with a quick one, in the same pause. */
    if (runtime->in_pause) {
        charge_pause(finder, runtime, time_ns);
    }
    vector_push(&finder->all, (Collection){cursor_integer(row, THREAD), cursor_integer(row, STACK), time_ns,
                                           number, cursor_integer(row, GENERATION),
                                           arena_str(finder->arena, cursor_str(row, REASON)),
                                           arena_str(finder->arena, cursor_str(row, TYPE)), -1, -1, 0});
    runtime->latest = runtime->in_pause = finder->all.count;
    if (str_equal(cursor_str(row, TYPE), STR("BackgroundGC"))) {
        runtime->background = runtime->latest;
    }
}

static void take_event(Finder *finder, const CatalogProcess *process, const Cursor *row) {
    Runtime *runtime = state_of(finder, &finder->runtimes, process->id, sizeof *runtime);
    Request *request = state_of(finder, &finder->requests, cursor_integer(row, THREAD), sizeof *request);
    int64_t time_ns = cursor_amount(row, TIME), id = cursor_integer(row, EVENT_ID);
    if (id == GC_START) {
        start_collection(finder, runtime, row);
    } else if (id == SUSPENDING) {
        *request = (Request){time_ns, str_starts_with(cursor_str(row, REASON), STR("SuspendForGC"))};
    } else if (id == SUSPENDED) {
        /* The last restart may be logged after this. If it never began, its events were lost. */
        runtime->is_paused &= runtime->is_restarting;
        charge_pause(finder, runtime, runtime->is_paused ? time_ns : runtime->pause.time_ns);
        runtime->pause = (Request){MAX(request->time_ns, runtime->pause.time_ns), request->is_for_gc};
        runtime->is_paused = request->time_ns != 0;
        runtime->is_restarting = false;
        *request = (Request){0};
    } else if (id == RESTARTING) {
        runtime->is_restarting = true;
    } else if (runtime->is_restarting) {
        charge_pause(finder, runtime, time_ns);
        runtime->is_paused = runtime->is_restarting = false;
    }
}

Collections collections_find(Scope *scope, Arena *arena) {
    Finder finder = {.arena = arena};
    static const char query[] =
        "SELECT event_id, time_ns, thread_id, stack_id, number, depth, reason, type FROM " SQL_EVENTS_WHERE(
            SQL_FROM_DOTNET " AND event_id IN (%d, %d, %d, %d, %d)",
            "event_id, fields ->> 'Count' AS number, fields ->> 'Depth' AS depth, "
            "fields ->> 'Reason' AS reason, fields ->> 'Type' AS type") " ORDER BY time_ns";
    for (Cursor row =
             trace_select(scope->trace, query, GC_START, RESTARTED, RESTARTING, SUSPENDED, SUSPENDING);
         cursor_next(&row);) {
        take_event(&finder, catalog_thread(scope->catalog, cursor_integer(&row, THREAD))->process, &row);
    }
    size_t kept = 0;
    for (size_t i = 0; i < finder.all.count; i++) {
        Collection collection = finder.all.items[i];
        if (scope_keeps(scope, collection.thread_id, collection.start_ns, collection.stack_id)) {
            finder.all.items[kept++] = collection;
        }
    }
    finder.all.count = kept;
    int_map_free(&finder.runtimes);
    int_map_free(&finder.requests);
    return finder.all;
}
