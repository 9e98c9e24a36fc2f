#include "trace/spool/passes/lock_waits.h"

#include "probes/x64/prologue.h"
#include "trace/spool/stuck_threads.h"
#include "trace/store/objects.h"

#include <inttypes.h>
#include <sqlite3.h>

typedef struct {
    TraceWait row; /* its duration is the whole call's, until the waker is known */
    TraceId process;
    uint32_t tid;
    LockEvent event;
    LockObject *objects;
    int64_t owner_seen_ns; /* when the `tid` of those was read */
} Wait;

typedef struct {
    uint64_t target; /* see target_of() */
    int64_t time_ns;
    TraceId thread, stack;
} Wake;

struct LockWaits {
    Contents *contents;
    TraceWriter *writer;
    VECTOR(Wait) waits;
    VECTOR(Wake) wakes;
    VECTOR(StuckList) stuck; /* the last of each process */
    IntMap objects;          /* by a hash of what tells them apart */
    bool has_estimates;
    Arena arena;
};

LockWaits *lock_waits_new(Contents *contents, TraceWriter *writer, bool has_estimates) {
    LockWaits *locks = NEW(LockWaits);
    *locks = (LockWaits){.contents = contents, .writer = writer, .has_estimates = has_estimates};
    return locks;
}

/* The place in lock_hooks of a probe's function, or past its end. Each NtName is also exported as ZwName. */
static size_t hook_of(const ProbeState *probe) {
    size_t i = 0;
    const char *name = probe->function && strlen(probe->function) > 2 ? probe->function + 2 : "";
    while (i < COUNT_OF(lock_hooks) && strcmp(name, lock_hooks[i].function + 2) != 0) {
        i++;
    }
    return i;
}

bool lock_waits_cover(const LockWaits *locks, uint32_t probe) {
    size_t hook = probe < locks->contents->probes.count ? hook_of(&locks->contents->probes.items[probe])
                                                        : COUNT_OF(lock_hooks);
    return hook < COUNT_OF(lock_hooks) && lock_hooks[hook].call <= LOCK_SLEEP;
}

/* A thread that is alerted, or a handle that is signalled. */
static uint64_t target_of(TraceId process, bool is_thread, uint64_t value) {
    return (uint64_t)process << 33 | (uint64_t)is_thread << 32 | (uint32_t)value;
}

static const char *reason_of(unsigned call) {
    return call == LOCK_SLEEP            ? "DelayExecution"
           : call == LOCK_WAIT_FOR_ALERT ? "WrAlertByThreadId"
                                         : "UserRequest";
}

static void add_event(LockWaits *locks, const SpoolLane *lane, const RingRecord *head, ByteSpan bytes) {
    Contents *contents = locks->contents;
    ByteReader reader = br_from(bytes);
    LockEvent event;
    LockObject objects[UINT8_MAX];
    uint64_t addresses[RING_DEEPEST_STACK];
    br_copy(&reader, &event, sizeof event);
    br_copy(&reader, objects, event.object_count * sizeof *objects);
    size_t depth = MIN(event.depth, RING_DEEPEST_STACK);
    br_copy(&reader, addresses, depth * sizeof *addresses);
    if (!br_ok(&reader)) {
        trace_add_lost_events(locks->writer, 1);
        return;
    }
    bool is_open = head->kind != RECORD_EMITTED;
    int64_t floor_ns = MAX(contents->window_ns, contents->begin_ns);
    int64_t from_ns = MAX(clock_map_time(&contents->clock, head->start), floor_ns);
    int64_t to_ns =
        clock_map_time(&contents->clock, head->start + (is_open ? head->duration : event.duration));
    if (to_ns < floor_ns || (is_open && event.call > LOCK_SLEEP)) {
        return;
    }
    int64_t time_ns = contents_time(contents, from_ns);
    TraceId process = trace_process_at(locks->writer, lane->pid, time_ns);
    TraceId thread = trace_thread_at(locks->writer, process, head->tid, time_ns);
    TraceId stack = trace_stack(locks->writer, process, time_ns, addresses, depth,
                                event.is_cut ? TRACE_STACK_TRUNCATED : 0);
    if (event.call > LOCK_SLEEP) {
        for (size_t i = 0; i < event.object_count; i++) {
            vector_push(&locks->wakes, (Wake){target_of(process, event.call == LOCK_ALERT, objects[i].value),
                                              time_ns, thread, stack});
        }
        return;
    }
    TraceWait row = {.start_ns = time_ns,
                     .duration_ns = MAX(to_ns - from_ns, 0),
                     .ready_ns = TRACE_UNKNOWN,
                     .thread = thread,
                     .stack = stack,
                     .reason = reason_of(event.call),
                     .stack_base = lane->stack_base,
                     .is_unfinished = is_open};
    vector_push(&locks->waits,
                (Wait){row, process, head->tid, event,
                       arena_copy(&locks->arena, objects, event.object_count * sizeof *objects), time_ns});
}

void lock_waits_add_stuck(LockWaits *locks, Block *block) {
    StuckList list = stuck_list_read(&block->body);
    for (size_t i = 0; i < locks->stuck.count; i++) {
        if (locks->stuck.items[i].pid == list.pid) {
            stuck_list_free(&locks->stuck.items[i]);
            locks->stuck.items[i] = list;
            return;
        }
    }
    vector_push(&locks->stuck, list);
}

void lock_waits_add(LockWaits *locks, const SpoolLane *lane, const Record *record) {
    add_event(locks, lane, &record->head, record_emitted(record));
}

static void add_unfinished(LockWaits *locks, const LaneState *lane) {
    ByteReader calls = br_at(span_of(lane->open_calls.data, lane->open_calls.size), lane->open_calls_begin);
    for (Record call; record_next(&calls, &call);) {
        ByteSpan event = record_part(&call, PART_LOCK);
        if (event.size) {
            add_event(locks, &lane->facts, &call.head, event);
        }
    }
}

static int by_thread_and_start(const void *left, const void *right) {
    const TraceWait *a = &((const Wait *)left)->row, *b = &((const Wait *)right)->row;
    return a->thread != b->thread       ? COMPARE(a->thread, b->thread)
           : a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                        : COMPARE(a->is_unfinished, b->is_unfinished);
}

/* After the last look at the open calls, one of them may have ended. */
static void drop_repeats(LockWaits *locks) {
    size_t kept = 0;
    vector_sort(&locks->waits, by_thread_and_start);
    for (size_t i = 0; i < locks->waits.count; i++) {
        const TraceWait *row = &locks->waits.items[i].row,
                        *last = kept ? &locks->waits.items[kept - 1].row : NULL;
        if (!last || row->thread != last->thread || row->start_ns != last->start_ns) {
            locks->waits.items[kept++] = locks->waits.items[i];
        }
    }
    locks->waits.count = kept;
}

/* The wait as the look from outside saw it. */
static Wait wait_of_stuck(LockWaits *locks, const StuckList *list, const StuckThread *stuck) {
    const Contents *contents = locks->contents;
    int64_t seen_ns = contents_time(contents, clamp_time(list->time_ns));
    int64_t since_ns =
        contents_time(contents, MAX(stuck->head.since_ns, MAX(contents->window_ns, contents->begin_ns)));
    int64_t to_ns = MIN(seen_ns, contents->end_ns - contents->begin_ns);
    TraceId process = trace_process_at(locks->writer, list->pid, since_ns);
    uint8_t call = stuck->head.object.kind >= OBJECT_HANDLE ? LOCK_WAIT_FOR_ONE : LOCK_WAIT_FOR_ALERT;
    TraceWait row = {.start_ns = since_ns,
                     .duration_ns = to_ns - since_ns,
                     .ready_ns = TRACE_UNKNOWN,
                     .thread = trace_thread_at(locks->writer, process, stuck->head.tid, since_ns),
                     .stack =
                         trace_stack(locks->writer, process, since_ns, stuck->addresses, stuck->head.depth,
                                     stuck->head.truncated ? TRACE_STACK_TRUNCATED : 0),
                     .reason = reason_of(call),
                     .stack_base = stuck->head.stack_base,
                     .is_unfinished = true};
    return (Wait){row,
                  process,
                  stuck->head.tid,
                  {.object_count = 1, .call = call},
                  arena_copy(&locks->arena, &stuck->head.object, sizeof stuck->head.object),
                  seen_ns};
}

/* `last` is the thread's last wait that the agent saw, or NULL. */
static void merge_stuck(LockWaits *locks, Wait seen, Wait *last) {
    TraceWait *row = &seen.row;
    int64_t end_ns = row->start_ns + row->duration_ns;
    if (last && last->row.is_unfinished) {
        if (last->row.start_ns <= seen.owner_seen_ns && last->event.object_count == 1) {
            last->objects->tid = seen.objects->tid ? seen.objects->tid : last->objects->tid;
            last->objects->variable =
                last->objects->variable ? last->objects->variable : seen.objects->variable;
            last->owner_seen_ns = seen.objects->tid ? seen.owner_seen_ns : last->owner_seen_ns;
            last->row.stack = last->row.stack ? last->row.stack : row->stack;
        }
    } else if (row->duration_ns > 0 &&
               (!last || last->row.start_ns + last->row.duration_ns < row->start_ns)) {
        HeldStack *held = held_stacks_find(&locks->contents->held_stacks, seen.process, row->stack_base);
        int64_t start_ns = held ? held_stack_drop_waits(held, row->start_ns, end_ns) : row->start_ns;
        row->start_ns = MAX(start_ns, 0);
        row->duration_ns = end_ns - row->start_ns;
        vector_push(&locks->waits, seen);
    }
}

/* Killing a process ends its threads one by one, which can wake a deadlocked one for a moment: its mutex is
 * abandoned, or the thread that it joins is gone. */
static bool is_ended_by_kill(const LockWaits *locks, const Wait *seen, const Wait *last) {
    enum { LONGEST_KILL_NS = 1000000000 };
    int64_t end_ns = last->row.start_ns + last->row.duration_ns;
    return last->row.start_ns <= seen->owner_seen_ns && seen->owner_seen_ns <= end_ns &&
           locks->contents->end_ns - locks->contents->begin_ns - end_ns < LONGEST_KILL_NS;
}

/* Gives the waits that never ended their holders, and adds those that began before the agent came. */
static void add_stuck(LockWaits *locks) {
    IntMap last_places = {0}; /* by thread, counted from 1 */
    for (size_t i = 0; locks->stuck.count && i < locks->waits.count; i++) {
        *int_map_slot(&last_places, locks->waits.items[i].row.thread) = i + 1;
    }
    for (size_t i = 0; i < locks->stuck.count; i++) {
        StuckList *list = &locks->stuck.items[i];
        for (size_t j = 0; j < list->threads.count; j++) {
            Wait seen = wait_of_stuck(locks, list, &list->threads.items[j]);
            uint64_t place = int_map_get(&last_places, seen.row.thread);
            Wait *last = place ? &locks->waits.items[place - 1] : NULL;
            if (last && !last->row.is_unfinished && is_ended_by_kill(locks, &seen, last) &&
                stuck_list_has_cycle_at(list, j)) {
                last->row.is_unfinished = true;
                last->event.outcome = LOCK_UNFINISHED;
            }
            merge_stuck(locks, seen, last);
        }
        stuck_list_free(list);
    }
    vector_free(&locks->stuck);
    int_map_free(&last_places);
}

static int by_target_and_time(const void *left, const void *right) {
    const Wake *a = left, *b = right;
    return a->target != b->target ? COMPARE(a->target, b->target) : COMPARE(a->time_ns, b->time_ns);
}

/* The last one between those times, or NULL. */
static const Wake *find_wake(const LockWaits *locks, uint64_t target, int64_t from_ns, int64_t to_ns) {
    size_t low = 0;
    for (size_t high = locks->wakes.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (by_target_and_time(&locks->wakes.items[middle], &(Wake){.target = target, .time_ns = to_ns}) <=
            0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const Wake *wake = low ? &locks->wakes.items[low - 1] : NULL;
    return wake && wake->target == target && wake->time_ns >= from_ns ? wake : NULL;
}

static TraceId object_id(LockWaits *locks, const Wait *wait, const LockObject *object) {
    static const char *const kinds[] = {[OBJECT_ADDRESS] = "address",
                                        [OBJECT_CRITICAL_SECTION] = "critical section",
                                        [OBJECT_CONDITION_VARIABLE] = "condition variable",
                                        [OBJECT_HANDLE] = "handle",
                                        [OBJECT_EVENT] = "event",
                                        [OBJECT_MUTEX] = "mutex",
                                        [OBJECT_SEMAPHORE] = "semaphore",
                                        [OBJECT_THREAD] = "thread"};
    if (!object->value || object->kind >= COUNT_OF(kinds)) {
        return 0;
    }
    bool is_handle = object->kind >= OBJECT_HANDLE, is_thread = object->kind == OBJECT_THREAD && object->tid;
    const uint64_t key[] = {wait->process, object->kind, is_thread ? object->tid : object->value,
                            object->variable};
    uint64_t *id = int_map_slot(&locks->objects, hash_bytes(key, sizeof key));
    if (!*id) {
        const char *label = is_thread   ? arena_printf(&locks->arena, "thread %u", object->tid)
                            : is_handle ? arena_printf(&locks->arena, "handle 0x%" PRIx64, object->value)
                                        : arena_printf(&locks->arena, "0x%" PRIx64, object->value);
        *id = locks->objects.count;
        trace_add_object(locks->writer, &(TraceObject){(TraceId)*id, wait->process, wait->row.start_ns,
                                                       is_handle ? object->variable : object->value,
                                                       kinds[object->kind], label});
    }
    return (TraceId)*id;
}

/* Fills in the object and the waker. False if the thread did not have to wait. */
static bool settle(LockWaits *locks, Wait *wait) {
    TraceWait *row = &wait->row;
    int64_t end_ns = row->start_ns + row->duration_ns;
    bool is_woken = wait->event.outcome == LOCK_WOKEN && !row->is_unfinished;
    bool is_alert = wait->event.call == LOCK_WAIT_FOR_ALERT;
    const LockObject *object = wait->event.object_count == 1 ? wait->objects : NULL;
    const Wake *wake = NULL;
    for (size_t i = 0; is_woken && i < wait->event.object_count; i++) {
        const Wake *found = find_wake(
            locks, target_of(wait->process, is_alert, is_alert ? wait->tid : wait->objects[i].value),
            wake ? wake->time_ns : row->start_ns, end_ns);
        wake = found ? found : wake;
        object = found ? &wait->objects[i] : object;
    }
    if (is_woken && !wake && row->duration_ns < LOCK_SHORTEST_UNEXPLAINED_NS) {
        return false;
    }
    if (wake) {
        row->waker = wake->thread;
        row->waker_stack = wake->stack;
        row->duration_ns = wake->time_ns - row->start_ns;
        row->ready_ns = end_ns - wake->time_ns;
    }
    /* A critical section has a timeout of its own, after which it only waits again. */
    bool is_for_good = object && (!wait->event.has_timeout || object->kind == OBJECT_CRITICAL_SECTION);
    if (object && object->tid && is_woken && object->kind == OBJECT_THREAD) {
        row->waker = trace_thread_at(locks->writer, wait->process, object->tid, (row->start_ns + end_ns) / 2);
    } else if (is_for_good && object->tid && row->is_unfinished) {
        row->holder = trace_thread_at(locks->writer, wait->process, object->tid, row->start_ns);
    }
    row->object = object ? object_id(locks, wait, object) : 0;
    return true;
}

/* When the wait says who has its object. */
static int64_t time_of_owner(const Wait *wait) {
    return wait->row.holder ? wait->owner_seen_ns : wait->row.start_ns + wait->row.duration_ns;
}

/* The owner that was seen is stale once another thread has been given the lock, or has seen a later owner. */
static void update_holders(LockWaits *locks) {
    IntMap latest = {0}; /* by object */
    for (size_t place = 0; place < locks->waits.count; place++) {
        const Wait *wait = &locks->waits.items[place];
        if (wait->row.holder || (wait->row.object && wait->event.outcome == LOCK_WOKEN)) {
            const Wait **known = (const Wait **)int_map_slot(&latest, wait->row.object);
            *known = !*known || time_of_owner(wait) >= time_of_owner(*known) ? wait : *known;
        }
    }
    for (size_t place = 0; place < locks->waits.count; place++) {
        Wait *wait = &locks->waits.items[place];
        const Wait *known = (const Wait *)int_map_get(&latest, wait->row.object);
        if (known && wait->row.holder && wait->objects->kind != OBJECT_THREAD) {
            wait->row.holder = known->row.holder ? known->row.holder : known->row.thread;
        }
    }
    int_map_free(&latest);
}

/* The kernel has timed these waits already, so its rows only gain what it cannot know. False if it has none.
 */
static bool annotate_kernel_waits(LockWaits *locks) {
    sqlite3 *database = trace_writer_database(locks->writer);
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database, "SELECT 1 FROM t_wait WHERE NOT estimated", -1, &statement, NULL);
    bool has_waits = sqlite3_step(statement) == SQLITE_ROW;
    sqlite3_finalize(statement);
    if (!has_waits) {
        return false;
    }
    bool is_stored =
        sqlite3_exec(database, "BEGIN; CREATE INDEX middles ON t_wait(thread_id, start_ns + duration_ns / 2)",
                     NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_prepare_v2(database,
                       "UPDATE t_wait SET object_id = ?1, holder_thread_id = nullif(?2, 0), unfinished = ?3 "
                       "WHERE thread_id = ?4 AND start_ns + duration_ns / 2 BETWEEN ?5 AND ?6",
                       -1, &statement, NULL);
    for (size_t i = 0; is_stored && i < locks->waits.count; i++) {
        const TraceWait *row = &locks->waits.items[i].row;
        const int64_t values[] = {
            row->object, row->holder,   row->is_unfinished,
            row->thread, row->start_ns, row->start_ns + row->duration_ns + MAX(row->ready_ns, 0)};
        for (size_t column = 0; column < COUNT_OF(values); column++) {
            sqlite3_bind_int64(statement, (int)column + 1, values[column]);
        }
        is_stored = !row->object || (sqlite3_step(statement) == SQLITE_DONE && !sqlite3_reset(statement));
    }
    sqlite3_finalize(statement);
    if (!is_stored || sqlite3_exec(database, "DROP INDEX middles; COMMIT", NULL, NULL, NULL) != SQLITE_OK) {
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
        trace_add_note(locks->writer, "waits", "The objects of waits are missing: they could not be stored.");
    }
    return true;
}

static void note_refused_hooks(const LockWaits *locks) {
    for (size_t i = 0; i < locks->contents->probes.count; i++) {
        const ProbeState *probe = &locks->contents->probes.items[i];
        if (probe->facts.is_hidden && probe->facts.status != PROLOGUE_ACTIVE &&
            hook_of(probe) < COUNT_OF(lock_hooks)) {
            trace_add_note(locks->writer, "waits",
                           "--locks could not follow %s, so waits or wakers are missing: %s.",
                           probe->function, probe->reason ? probe->reason : "it cannot be timed");
        }
    }
}

static void write_rows(LockWaits *locks) {
    for (size_t place = 0; place < locks->waits.count; place++) {
        const Wait *wait = &locks->waits.items[place];
        trace_add_wait(locks->writer, &wait->row);
        HeldStack *held =
            held_stacks_find(&locks->contents->held_stacks, wait->process, wait->row.stack_base);
        if (held) {
            held_stack_note_running(held, wait->row.start_ns);
            held_stack_note_running(held,
                                    wait->row.start_ns + wait->row.duration_ns + MAX(wait->row.ready_ns, 0));
        }
    }
    if (!locks->has_estimates) {
        trace_add_source(locks->writer, "waits");
        trace_add_note(
            locks->writer, "waits",
            "Only sleeps and waits for locks and handles were recorded. Others, such as for I/O, need "
            "the sampler.");
    }
}

void lock_waits_write(LockWaits *locks) {
    for (size_t i = 0; i < locks->contents->lanes.count; i++) {
        add_unfinished(locks, locks->contents->lanes.items[i]);
    }
    drop_repeats(locks);
    add_stuck(locks);
    vector_sort(&locks->wakes, by_target_and_time);
    size_t kept = 0;
    for (size_t i = 0; i < locks->waits.count; i++) {
        Wait wait = locks->waits.items[i];
        if (settle(locks, &wait)) {
            locks->waits.items[kept++] = wait;
        }
    }
    locks->waits.count = kept;
    update_holders(locks);
    note_refused_hooks(locks);
    if (!annotate_kernel_waits(locks)) {
        write_rows(locks);
    }
    vector_free(&locks->waits);
    vector_free(&locks->wakes);
    int_map_free(&locks->objects);
    arena_free(&locks->arena);
    free(locks);
}
