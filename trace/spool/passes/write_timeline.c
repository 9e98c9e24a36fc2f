#include "base/path.h"
#include "base/units.h"
#include "trace/spool/interpreted.h"
#include "trace/spool/passes/passes.h"
#include "trace/spool/passes/sampled_times.h"
#include "trace/spool/script_results.h"
#include "trace/spool/spool.h"

enum { DEEPEST_SAMPLE = 65536 };
/* Less than this is within the error of the sampler's own pause. */
#define SHORTEST_READY_NS (100 * NS_PER_US)

typedef struct {
    Contents *contents;
    TraceWriter *writer;
    KernelTrace *kernel;
    VECTOR(uint64_t) addresses;
    ProbeIds probes; /* of the calls that are open in that stack */
    uint64_t pauses;
    int64_t paused_ns; /* of running threads; the sampler's own figure includes those that waited */
    ScriptEvent event;
    LockWaits *locks; /* NULL without --locks */
    bool has_locks, has_estimates;
    StrMap qualified_names;
} Timeline;

static void write_life(Timeline *timeline, Block *block) {
    TraceWriter *writer = timeline->writer;
    SpoolLife life;
    br_copy(&block->body, &life, sizeof life);
    int64_t time_ns = contents_time(timeline->contents, life.time_ns);
    const char *text = block_string(block);
    if (block->kind == SPOOL_PROCESS_START) {
        trace_start_process(writer, &(TraceProcess){life.pid, life.tid, text, block_string(block), time_ns});
        vector_push(&timeline->kernel->pids, life.pid);
        return;
    }
    TraceId process = trace_process_at(writer, life.pid, time_ns);
    if (block->kind == SPOOL_PROCESS_END) {
        trace_end_process(writer, process, time_ns, life.tid);
    } else if (block->kind == SPOOL_THREAD_START) {
        trace_start_thread(writer, process, life.tid, time_ns);
    } else if (block->kind == SPOOL_THREAD_END) {
        trace_end_thread(writer, trace_thread_at(writer, process, life.tid, time_ns), time_ns);
    } else if (block->kind == SPOOL_OWN_THREAD) {
        vector_push(&timeline->kernel->own_threads, (EtlThreadAt){life.tid, time_ns});
    } else if (text) {
        trace_name_thread(writer, trace_thread_at(writer, process, life.tid, time_ns), text);
    }
}

static void write_module(Timeline *timeline, Block *block) {
    SpoolModule module;
    br_copy(&block->body, &module, sizeof module);
    int64_t time_ns = contents_time(timeline->contents, module.time_ns);
    TraceId process = trace_process_at(timeline->writer, module.pid, time_ns);
    if (block->kind == SPOOL_MODULE_UNLOAD) {
        trace_unload_module(timeline->writer, process, module.base, time_ns);
        return;
    }
    ModuleIdentity identity = {.pdb_age = module.pdb_age,
                               .size = module.size,
                               .timestamp = module.timestamp,
                               .checksum = module.checksum};
    identity.path = block_string(block);
    identity.version = block_string(block);
    identity.pdb_path = block_string(block);
    memcpy(identity.pdb_guid, module.pdb_guid, sizeof identity.pdb_guid);
    if (identity.path) {
        trace_load_module(timeline->writer, process, &identity, module.base, time_ns);
    }
}

static bool is_in_window(const Contents *contents, int64_t from_ns, int64_t to_ns) {
    return to_ns >= contents->window_ns && (!contents->has_end || from_ns <= contents->end_ns);
}

/* The stack tells which probes' totals the pause is in, whether or not those calls are kept. */
static void note_pause(Timeline *timeline, TraceId process, uint64_t stack_base, Pause pause) {
    const ProbeIds *probes = &timeline->probes;
    if (pause.length_ns == 0 || timeline->contents->lanes.count == 0) {
        return;
    }
    pause.depth = (uint32_t)probes->count;
    pause.probe = probes->count ? probes->items[0] : 0;
    held_stacks_add_pause(&timeline->contents->held_stacks, process, stack_base, pause);
    timeline->pauses++;
    size_t first = pause.leaf == LEAF_IN_PROGRAM ? 0 : 1;
    for (size_t i = first; pause.leaf != LEAF_IN_AGENT && i < probes->count; i++) {
        ProbeState *probe = contents_probe(timeline->contents, probes->items[i]);
        if (probe) {
            call_time_add(&probe->paused, pause.length_ns, probe->paused.last_sample != timeline->pauses,
                          i == first);
            probe->paused.last_sample = timeline->pauses;
        }
    }
}

/* A thunk is on a stack only during a probed call, but a function with none is there with or without a probe.
 */
static void drop_absent_probes(Timeline *timeline, int64_t time_ns) {
    ProbeIds *probes = &timeline->probes;
    size_t kept = 0;
    for (size_t i = 0; i < probes->count; i++) {
        const ProbeState *probe = contents_probe(timeline->contents, probes->items[i]);
        size_t count = probe && probe->is_watched ? probe->switched_ns.count : 0;
        size_t switches = 0;
        while (switches < count && probe->switched_ns.items[switches] <= time_ns) {
            switches++;
        }
        if (!count || switches % 2) {
            probes->items[kept++] = probes->items[i];
        }
    }
    probes->count = kept;
}

static void write_sample(Timeline *timeline, Block *block) {
    TraceWriter *writer = timeline->writer;
    SpoolSample sample;
    br_copy(&block->body, &sample, sizeof sample);
    size_t depth = MIN(sample.depth, DEEPEST_SAMPLE);
    vector_reserve(&timeline->addresses, depth + 1);
    br_copy(&block->body, timeline->addresses.items, depth * sizeof(uint64_t));
    int64_t at = clamp_time(sample.time_ns);
    int64_t length = clamp_time(sample.duration_ns);
    if (!br_ok(&block->body) ||
        !is_in_window(timeline->contents, at, block->kind == SPOOL_WAIT ? at + length : at)) {
        return;
    }
    int64_t time_ns = contents_time(timeline->contents, at);
    TraceId process = trace_process_at(writer, sample.pid, time_ns);
    TraceId thread = trace_thread_at(writer, process, sample.tid, time_ns);
    TraceId stack = trace_stack(writer, process, time_ns, timeline->addresses.items, depth,
                                sample.truncated ? TRACE_STACK_TRUNCATED : 0);
    if (depth && !stack) {
        return;
    }
    StackLeaf leaf = own_code_probes(&timeline->contents->own_code, sample.pid, timeline->addresses.items,
                                     depth, &timeline->probes);
    drop_absent_probes(timeline, at);
    sampled_times_add(timeline->contents, &timeline->probes, leaf, &sample, block->kind == SPOOL_WAIT);
    TraceWait wait = {.start_ns = time_ns,
                      .thread = thread,
                      .stack = stack,
                      .estimated = true,
                      .stack_base = sample.stack_base};
    if (block->kind == SPOOL_WAIT && timeline->locks && timeline->probes.count &&
        lock_waits_cover(timeline->locks, timeline->probes.items[0])) {
        return;
    }
    if (block->kind == SPOOL_WAIT) {
        wait.start_ns -= clamp_time(sample.lead_ns);
        wait.duration_ns = length;
        wait.ready_ns = TRACE_UNKNOWN;
        wait.reason = block_string(block);
        held_stacks_add_wait(&timeline->contents->held_stacks, process,
                             (EstimatedWait){wait, time_ns, time_ns + clamp_time(sample.seen_ns),
                                             timeline->probes.items, timeline->probes.count,
                                             sample.truncated});
        return;
    }
    trace_add_sample(writer, &(TraceSample){time_ns, length, thread, stack, .stack_base = sample.stack_base});
    timeline->paused_ns = clamp_time(timeline->paused_ns + clamp_time(sample.paused_ns));
    note_pause(timeline, process, sample.stack_base,
               (Pause){time_ns, clamp_time(sample.paused_ns), .leaf = leaf});
    if (sample.ready_ns >= SHORTEST_READY_NS) { /* as the kernel's sampler has it: a wait with no length */
        wait.ready_ns = clamp_time(sample.ready_ns);
        wait.reason = "Preempted";
        trace_add_wait(writer, &wait);
    }
}

static void keep_hold(Timeline *timeline, Block *block) {
    Contents *contents = timeline->contents;
    SpoolSample held;
    br_copy(&block->body, &held, sizeof held);
    if (held.depth > br_left(&block->body) / sizeof(uint64_t)) {
        return;
    }
    uint64_t *addresses = ARENA_ARRAY(&contents->arena, uint64_t, held.depth);
    br_copy(&block->body, addresses, held.depth * sizeof *addresses);
    const char *reason = block_string(block);
    int64_t from_ns = contents_time(contents, clamp_time(held.time_ns));
    if (reason) {
        vector_push(&timeline->kernel->holds, (EtlHold){held.tid,
                                                        from_ns,
                                                        from_ns + clamp_time(held.duration_ns),
                                                        arena_cstr(&contents->arena, reason),
                                                        {addresses, held.depth, held.truncated}});
    }
}

static void write_events(Timeline *timeline, Block *block) {
    TraceWriter *writer = timeline->writer;
    ScriptEvent *event = &timeline->event;
    SpoolLane lane;
    br_copy(&block->body, &lane, sizeof lane);
    ByteReader records = br_record(&block->body, lane.size);
    for (Record record; record_next(&records, &record);) {
        if (timeline->locks && record_is_lock_event(&record)) {
            lock_waits_add(timeline->locks, &lane, &record);
            continue;
        }
        int64_t at = record.head.kind == RECORD_EMITTED
                         ? clock_map_time(&timeline->contents->clock, record.head.start)
                         : -1;
        if (at < timeline->contents->window_ns) {
            continue;
        }
        if (!script_event_decode(record_emitted(&record), event)) {
            trace_add_lost_events(writer, 1);
            continue;
        }
        int64_t time_ns = contents_time(timeline->contents, at);
        TraceId process = trace_process_at(writer, lane.pid, time_ns);
        trace_add_event(writer,
                        &(TraceEvent){.time_ns = time_ns,
                                      .thread = trace_thread_at(writer, process, record.head.tid, time_ns),
                                      .stack = trace_stack(writer, process, time_ns, event->stack,
                                                           event->depth, event->stack_flags),
                                      .name = text_cstr(&event->name),
                                      .fields = text_str(&event->fields)});
    }
}

/* Figures compare as numbers in SQL; what people named or typed stays text, whatever it looks like. */
static bool is_number(const char *key, const char *text, uint64_t *number) {
    bool is_text = str_starts_with(str_from(key), STR("label.")) || strcmp(key, "machine") == 0 ||
                   strcmp(key, "command_line") == 0;
    return !is_text && parse_u64(str_from(text), number) && *number <= INT64_MAX;
}

static void write_fact(Timeline *timeline, Block *block) {
    uint64_t number = 0;
    const char *name = block_string(block);
    const char *text = block_string(block);
    if (name && block->kind == SPOOL_SOURCE) {
        trace_add_source(timeline->writer, name);
        timeline->has_estimates |= strcmp(name, "waits") == 0;
        timeline->has_locks |= strcmp(name, "locks") == 0;
    } else if (name && text && block->kind == SPOOL_NOTE) {
        trace_add_note(timeline->writer, name, "%s", text);
    } else if (name && is_number(name, text, &number)) {
        trace_set_meta_number(timeline->writer, name, (int64_t)number);
    } else if (name) {
        trace_set_meta(timeline->writer, name, text ? text : "");
    }
}

static void write_fact_or_life(Timeline *timeline, Block *block) {
    switch (block->kind) {
    case SPOOL_META:
    case SPOOL_SOURCE:
    case SPOOL_NOTE:
        write_fact(timeline, block);
        break;
    case SPOOL_PROCESS_START:
    case SPOOL_PROCESS_END:
    case SPOOL_THREAD_START:
    case SPOOL_THREAD_NAME:
    case SPOOL_THREAD_END:
    case SPOOL_OWN_THREAD:
        write_life(timeline, block);
        break;
    case SPOOL_MODULE_LOAD:
    case SPOOL_MODULE_UNLOAD:
        write_module(timeline, block);
        break;
    case SPOOL_INTERPRETED:
        write_interpreted(timeline->writer, block, &timeline->qualified_names);
        break;
    case SPOOL_HOLD:
        keep_hold(timeline, block);
        break;
    case SPOOL_ETL:
        br_copy(&block->body, &timeline->kernel->facts, sizeof timeline->kernel->facts);
        timeline->kernel->name =
            arena_str(&timeline->contents->arena, path_name(str_from(block_string(block))));
        break;
    default:
        break;
    }
}

LockWaits *write_timeline(Contents *contents, TraceWriter *writer, KernelTrace *kernel) {
    Timeline timeline = {.contents = contents, .writer = writer, .kernel = kernel};
    Block block;
    /* Lifetimes come first, since a stack can reach the spool before the load of a module that is in it. */
    for (blocks_rewind(&contents->blocks); blocks_next(&contents->blocks, &block);) {
        write_fact_or_life(&timeline, &block);
    }
    timeline.locks = timeline.has_locks ? lock_waits_new(contents, writer, timeline.has_estimates) : NULL;
    for (blocks_rewind(&contents->blocks); blocks_next(&contents->blocks, &block);) {
        if (block.kind == SPOOL_SAMPLE || block.kind == SPOOL_WAIT) {
            write_sample(&timeline, &block);
        } else if (block.kind == SPOOL_STUCK && timeline.locks) {
            lock_waits_add_stuck(timeline.locks, &block);
        } else if (block.kind == SPOOL_RECORDS && contents->has_events) {
            write_events(&timeline, &block);
        }
    }
    if (timeline.paused_ns) {
        trace_set_meta_number(writer, "sampler.paused_ns", timeline.paused_ns);
    }
    vector_free(&timeline.addresses);
    vector_free(&timeline.probes);
    str_map_free(&timeline.qualified_names);
    script_event_free(&timeline.event);
    return timeline.locks;
}

void write_script_results(Contents *contents, TraceWriter *writer) {
    VECTOR(ScriptSnapshot) snapshots = {0};
    for (size_t i = 0; i < contents->rings.capacity; i++) {
        const RingContents *ring = (const RingContents *)contents->rings.entries[i].value;
        if (ring && ring->script_state.size) {
            int64_t start_ns =
                contents_time(contents, clock_map_time(&contents->clock, ring->facts.start_ticks));
            int64_t read_ns = contents_time(contents, clock_map_time(&contents->clock, ring->facts.ticks));
            vector_push(&snapshots,
                        (ScriptSnapshot){trace_process_at(writer, ring->facts.pid, read_ns), start_ns,
                                         span_of(ring->script_state.data, ring->script_state.size)});
        }
    }
    if (snapshots.count) {
        script_results_write(writer, snapshots.items, snapshots.count);
    }
    vector_free(&snapshots);
}
