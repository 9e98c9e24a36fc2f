/* Writes the calls in order of start, by merging the lanes (one for each stack). Each lane keeps the stack of
 * its stored calls that may still be running. The top of that stack is the parent of the next call, and
 * the enclosing call of any sample, wait, I/O or event at that time. */
#include "base/units.h"
#include "base/vector.h"
#include "trace/spool/passes/lane_walk.h"
#include "trace/spool/passes/passes.h"
#include "trace/spool/passes/sampled_times.h"
#include "trace/spool/passes/thinning.h"
#include "trace/store/writer.h"

#include <sqlite3.h>
#include <stdio.h>

/* A sample, wait, I/O or event that is already in the trace, and whose call_id is still to be found. */
typedef struct {
    int64_t time_ns, row;
    uint64_t stack_base; /* 0 if unknown */
    TraceId thread, call;
    uint32_t table;
} TimedEvent;

typedef VECTOR(TimedEvent) TimedEvents;

/* A wait is placed by its middle, since the kernel's clock and the probes' can differ by a little. */
static const struct {
    const char *table, *time, *stack_base;
} tables[] = {
    {"t_sample", "time_ns", "stack_base"},
    {"t_wait", "start_ns + coalesce(duration_ns, 0) / 2", "stack_base"},
    {"t_file_io", "time_ns", "0"},
    {"t_disk_io", "time_ns", "0"},
    {"t_counter", "time_ns", "0"},
    {"t_memory", "time_ns", "0"},
    {"t_exception", "time_ns", "0"},
    {"t_event", "time_ns", "0"},
};

static bool failed(sqlite3 *database, Error *error) {
    return error_set(error, "cannot write the trace: %s.", sqlite3_errmsg(database));
}

static int by_time(const void *a, const void *b) {
    return COMPARE(((const TimedEvent *)a)->time_ns, ((const TimedEvent *)b)->time_ns);
}

static bool events_load(sqlite3 *database, TimedEvents *events, Error *error) {
    for (uint32_t table = 0; table < COUNT_OF(tables); table++) {
        char sql[256];
        snprintf(sql, sizeof sql, "SELECT %s, rowid, %s, thread_id FROM %s WHERE thread_id IS NOT NULL",
                 tables[table].time, tables[table].stack_base, tables[table].table);
        sqlite3_stmt *rows = NULL;
        if (sqlite3_prepare_v2(database, sql, -1, &rows, NULL) != SQLITE_OK) {
            return failed(database, error);
        }
        while (sqlite3_step(rows) == SQLITE_ROW) {
            vector_push(events, (TimedEvent){sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                                             (uint64_t)sqlite3_column_int64(rows, 2),
                                             (TraceId)sqlite3_column_int64(rows, 3), 0, table});
        }
        if (sqlite3_finalize(rows) != SQLITE_OK) {
            return failed(database, error);
        }
    }
    vector_sort(events, by_time);
    return true;
}

static bool store_table(sqlite3 *database, const TimedEvents *events, uint32_t table) {
    char sql[128];
    snprintf(sql, sizeof sql, "UPDATE %s SET call_id = ? WHERE rowid = ?", tables[table].table);
    sqlite3_stmt *update = NULL;
    bool stored = sqlite3_prepare_v2(database, sql, -1, &update, NULL) == SQLITE_OK;
    for (const TimedEvent *event = events->items; stored && event < events->items + events->count; event++) {
        if (event->table == table && event->call) {
            sqlite3_bind_int64(update, 1, event->call);
            sqlite3_bind_int64(update, 2, event->row);
            stored = sqlite3_step(update) == SQLITE_DONE && sqlite3_reset(update) == SQLITE_OK;
        }
    }
    sqlite3_finalize(update);
    return stored;
}

/* Writes each event's `call` into its row. */
static bool events_store(sqlite3 *database, const TimedEvents *events, Error *error) {
    if (!events->count) {
        return true;
    }
    bool stored = sqlite3_exec(database, "BEGIN", NULL, NULL, NULL) == SQLITE_OK;
    for (uint32_t table = 0; stored && table < COUNT_OF(tables); table++) {
        stored = store_table(database, events, table);
    }
    return (stored && sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK) ||
           failed(database, error);
}

typedef struct {
    TraceId id;
    uint16_t depth;
    int64_t end_ns;
} KeptCall;

typedef struct {
    LaneWalk walk;
    VECTOR(KeptCall) open;
    /* Of the lane's latest call. */
    TraceId process, thread;
    HeldStack *held;
    uint32_t tid;
    int64_t looked_up_ns;
} LaneWriter;

typedef struct {
    Contents *contents;
    TraceWriter *writer;
    VECTOR(LaneWriter *) heap; /* the lane whose next call starts first is on top */
    TimedEvents events;
    size_t next_event;
    IntMap lane_by_stack; /* by process and stack base */
    IntMap lane_by_thread, threads_with_fibers;
    uint64_t unplaced;
    Captured captured;
    SampledCalls chosen;
} CallWriter;

static uint64_t next_start(const LaneWriter *lane) {
    return lane->walk.current->record.head.start;
}

static void sift_down(CallWriter *calls, size_t at) {
    LaneWriter **heap = calls->heap.items;
    for (size_t child = at * 2 + 1; child < calls->heap.count; at = child, child = at * 2 + 1) {
        child += child + 1 < calls->heap.count && next_start(heap[child + 1]) < next_start(heap[child]);
        if (next_start(heap[at]) <= next_start(heap[child])) {
            break;
        }
        LaneWriter *swapped = heap[at];
        heap[at] = heap[child];
        heap[child] = swapped;
    }
}

static TraceId innermost_at(LaneWriter *lane, int64_t time_ns) {
    while (lane->open.count && vector_last(&lane->open)->end_ns < time_ns) {
        lane->open.count--;
    }
    return lane->open.count ? vector_last(&lane->open)->id : 0;
}

static LaneWriter *lane_of_event(CallWriter *calls, const TimedEvent *event) {
    if (event->stack_base) {
        TraceId process = trace_thread_process(calls->writer, event->thread);
        return (LaneWriter *)int_map_get(&calls->lane_by_stack, stack_key(process, event->stack_base));
    }
    /* Without its stack, an event on a thread that runs fibers could belong to any of them. */
    bool is_ambiguous = int_map_get(&calls->threads_with_fibers, event->thread);
    calls->unplaced += is_ambiguous;
    return is_ambiguous ? NULL : (LaneWriter *)int_map_get(&calls->lane_by_thread, event->thread);
}

static void place_events_before(CallWriter *calls, int64_t time_ns) {
    for (; calls->next_event < calls->events.count; calls->next_event++) {
        TimedEvent *event = &calls->events.items[calls->next_event];
        if (event->time_ns >= time_ns) {
            break;
        }
        LaneWriter *lane = lane_of_event(calls, event);
        event->call = lane ? innermost_at(lane, event->time_ns) : 0;
    }
}

static void find_thread(CallWriter *calls, LaneWriter *lane, uint32_t tid, int64_t time_ns) {
    /* No thread ends and hands on both its id and its stack faster than this. */
    enum { SAME_THREAD_NS = 20000 };
    if (lane->thread && lane->tid == tid && time_ns - lane->looked_up_ns < SAME_THREAD_NS) {
        return;
    }
    const SpoolLane *facts = &lane->walk.lane->facts;
    lane->process = trace_process_at(calls->writer, facts->pid, time_ns);
    lane->thread = trace_thread_at(calls->writer, lane->process, tid, time_ns);
    lane->held = held_stacks_find(&calls->contents->held_stacks, lane->process, facts->stack_base);
    lane->tid = tid;
    lane->looked_up_ns = time_ns;
    *int_map_slot(&calls->lane_by_stack, stack_key(lane->process, facts->stack_base)) = (uint64_t)lane;
    *int_map_slot(facts->is_fiber ? &calls->threads_with_fibers : &calls->lane_by_thread, lane->thread) =
        (uint64_t)lane;
}

static void add_captures(CallWriter *calls, const LaneWriter *lane, ByteSpan payload, TraceCall *call) {
    Captured *captured = &calls->captured;
    record_captures(&calls->contents->layouts, payload, captured);
    call->fields = text_str(&captured->fields);
    call->stack = trace_stack(calls->writer, lane->process, call->start_ns, captured->stack, captured->depth,
                              captured->stack_is_cut ? TRACE_STACK_TRUNCATED : 0);
}

/* If the recorder was killed, the totals date from its last checkpoint, so later calls are added here. */
static void count_if_late(Contents *contents, const LaneState *lane, ProbeState *probe,
                          const RingRecord *record) {
    const RingContents *ring = (const RingContents *)int_map_get(&contents->rings, lane->facts.ring);
    if (!ring || record->start > ring->facts.ticks) {
        probe_count_call(contents, probe, record);
    }
}

static int64_t weighted_time(int64_t ns, int64_t weight) {
    int64_t product = 0;
    return __builtin_mul_overflow(ns, weight, &product) ? 0 : clamp_time(product);
}

static TraceId add_call(CallWriter *calls, LaneWriter *lane, ProbeState *probe, uint32_t depth,
                        TraceCall *call) {
    if (!lane->held) {
        return trace_add_call(calls->writer, call);
    }
    TraceCall measured = *call;
    int64_t paused_ns = held_stack_take_out_pauses(lane->held, depth, call);
    if (probe->facts.kind == PROBE_OF_SPANS) { /* no stack shows a span, so its kept rows stand for all */
        int64_t in_callees_ns = measured.callees_ns - call->callees_ns;
        paused_ns = call->overhead_ns - measured.overhead_ns - in_callees_ns;
        call_time_add(&probe->paused, weighted_time(in_callees_ns, call->weight), !call->is_recursive, false);
        paused_ns = weighted_time(paused_ns, call->weight);
    }
    call_time_add(&probe->paused, paused_ns, !call->is_recursive, true);
    sampled_times_correct_call(probe, call);
    TraceId id = trace_add_call(calls->writer, call);
    held_stack_limit_waits(lane->held, id, call);
    return id;
}

static void write_call(CallWriter *calls, LaneWriter *lane, const PlacedRecord *placed) {
    Contents *contents = calls->contents;
    const RingRecord *record = &placed->record.head;
    ProbeState *probe = contents_probe(contents, record->probe);
    if (!probe) {
        return;
    }
    if (!contents->has_end) {
        count_if_late(contents, lane->walk.lane, probe, record);
    }
    int64_t start = clock_map_time(&contents->clock, record->start);
    int64_t end = clock_map_time(&contents->clock, record->start + record->duration);
    uint64_t weight = thinning_weight(&calls->chosen, probe, placed);
    if (!weight || end < contents->window_ns) {
        probe->passed_over++;
        return;
    }
    TraceCall call = {.probe = probe->shown_as ? probe->shown_as : record->probe,
                      .start_ns = start - contents->begin_ns,
                      .duration_ns = record->kind == RECORD_ENTERED ? TRACE_UNKNOWN : MAX(end - start, 0),
                      .overhead_ns =
                          record->kind == RECORD_ENTERED
                              ? 0
                              : clock_map_length(&contents->clock, overhead_unpack(record->overhead)),
                      .callees_ns = clock_map_length(&contents->clock, (uint64_t)MAX(record->callees, 0)),
                      .weight = (int64_t)weight,
                      .is_recursive = record->is_recursive,
                      .outcome = probe_kind_has_hits(probe->facts.kind) ? TRACE_HIT
                                 : record->kind == RECORD_RETURNED      ? TRACE_RETURNED
                                 : record->kind == RECORD_UNWOUND       ? TRACE_UNWOUND
                                                                        : TRACE_UNFINISHED};
    place_events_before(calls, call.start_ns);
    find_thread(calls, lane, record->tid, call.start_ns);
    while (lane->open.count && vector_last(&lane->open)->depth >= record->depth) {
        lane->open.count--;
    }
    call.thread = lane->thread;
    call.parent = innermost_at(lane, call.start_ns);
    KeptCall outer = lane->open.count ? *vector_last(&lane->open) : (KeptCall){.end_ns = INT64_MAX};
    call.skips_callers = record->depth > outer.depth + 1;
    if (placed->record.payload.size) {
        add_captures(calls, lane, placed->record.payload, &call);
    }
    TraceId id = add_call(calls, lane, probe, record->depth, &call);
    /* What lies inside a call that has no end is counted to its caller, as the agent counts it. */
    vector_push(&lane->open, record->kind == RECORD_ENTERED
                                 ? (KeptCall){outer.id, record->depth, outer.end_ns}
                                 : (KeptCall){id, record->depth, end - contents->begin_ns});
    probe->kept++;
}

static void merge_lanes(CallWriter *calls) {
    for (size_t i = calls->heap.count / 2; i-- > 0;) {
        sift_down(calls, i);
    }
    while (calls->heap.count) {
        LaneWriter *lane = calls->heap.items[0];
        write_call(calls, lane, lane->walk.current);
        lane_walk_next(&lane->walk);
        if (!lane->walk.current) {
            calls->heap.items[0] = calls->heap.items[--calls->heap.count];
        }
        sift_down(calls, 0);
    }
    place_events_before(calls, INT64_MAX);
}

bool write_calls(Contents *contents, TraceWriter *writer, Error *error) {
    prepare_probes(contents);
    CallWriter calls = {.contents = contents, .writer = writer, .chosen = thinning_choose(contents)};
    LaneWriter *lanes = NEW_ARRAY(LaneWriter, contents->lanes.count);
    for (size_t i = 0; i < contents->lanes.count; i++) {
        lane_walk_start(&lanes[i].walk, contents, contents->lanes.items[i]);
        if (lanes[i].walk.current) {
            vector_push(&calls.heap, &lanes[i]);
        }
    }
    bool written = !calls.heap.count || events_load(trace_writer_database(writer), &calls.events, error);
    if (written) {
        merge_lanes(&calls);
        written = events_store(trace_writer_database(writer), &calls.events, error);
    }
    held_stacks_write_waits(&contents->held_stacks, writer);
    if (calls.unplaced) {
        trace_add_note(writer, "calls",
                       "%s kernel or script events on threads that run fibers have no call, since they do "
                       "not say which fiber ran. --sample user tells fibers apart.",
                       format_count(calls.unplaced).text);
    }
    for (size_t i = 0; i < contents->lanes.count; i++) {
        lane_walk_free(&lanes[i].walk);
        vector_free(&lanes[i].open);
    }
    free(lanes);
    vector_free(&calls.heap);
    vector_free(&calls.chosen);
    vector_free(&calls.events);
    int_map_free(&calls.lane_by_stack);
    int_map_free(&calls.lane_by_thread);
    int_map_free(&calls.threads_with_fibers);
    text_free(&calls.captured.fields);
    return written;
}
