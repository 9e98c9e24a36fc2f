#include "tests/report/export/game_trace.h"

#include "base/file.h"
#include "base/map.h"
#include "base/units.h"
#include "tests/support/support.h"
#include "trace/store/writer.h"

#include <stdio.h>

enum { FRAME = 1, LOAD_ASSET, JOB, HITCH = 50 };

static TraceId stack_of(TraceWriter *writer, const char *const *names) {
    TraceNamedFrame frames[8];
    size_t count = 0;
    for (; names[count]; count++) {
        frames[count] = (TraceNamedFrame){"game.exe", names[count], "C:\\src\\game.c", 10};
    }
    return trace_named_stack(writer, frames, count);
}

/* Each is taken at the very end of its millisecond. Moves the sample's time past them. */
static void add_samples(TraceWriter *writer, TraceSample *sample, int count, const char *const *names) {
    sample->stack = stack_of(writer, names);
    sample->weight_ns = NS_PER_MS;
    for (int i = 0; i < count; i++, sample->time_ns += NS_PER_MS) {
        TraceSample taken = *sample;
        taken.time_ns += NS_PER_MS - 1;
        trace_add_sample(writer, &taken);
    }
}

static TraceId add_call(TraceWriter *writer, const TraceSample *at, TraceId probe, int64_t ms,
                        const char *fields) {
    return trace_add_call(writer, &(TraceCall){.probe = probe,
                                               .thread = at->thread,
                                               .parent = at->call,
                                               .start_ns = at->time_ns,
                                               .duration_ns = ms * NS_PER_MS,
                                               .fields = str_from(fields)});
}

static void add_wait(TraceWriter *writer, TraceSample *at, int64_t ms, const char *const *names) {
    trace_add_wait(writer, &(TraceWait){.start_ns = at->time_ns,
                                        .duration_ns = ms * NS_PER_MS,
                                        .thread = at->thread,
                                        .stack = stack_of(writer, names),
                                        .call = at->call,
                                        .reason = "UserRequest"});
    at->time_ns += ms * NS_PER_MS;
}

static void add_probe(TraceWriter *writer, TraceId id, const char *function, int64_t calls, int64_t ms) {
    trace_add_probe(writer, &(TraceProbe){.id = id,
                                          .module = "game.exe",
                                          .function = function,
                                          .status = "active",
                                          .calls = calls,
                                          .kept = calls,
                                          .total_ns = ms * NS_PER_MS,
                                          .max_ns = TRACE_UNKNOWN});
}

static void add_frames(TraceWriter *writer, TraceSample at) {
    for (int frame = 0; frame < 100; frame++) {
        at.call = 0;
        at.call = add_call(writer, &at, FRAME, frame == HITCH ? 39 : 9, formatted("{\"number\":%d}", frame));
        add_samples(writer, &at, 6, WORDS("physics", "update", "frame", "main"));
        add_samples(writer, &at, 3, WORDS("render", "frame", "main"));
        if (frame == HITCH) {
            add_wait(writer, &at, 20, WORDS("take_lock", "frame", "main"));
            at.call = add_call(writer, &at, LOAD_ASSET, 10,
                               "{\"path\":\"" HOSTILE_VALUE "\",\"id\":18446744073709551615}");
            add_samples(writer, &at, 10, WORDS(HOSTILE_FUNCTION, "load_asset", "frame", "main"));
        }
        at.time_ns += NS_PER_MS;
    }
}

static void add_work(TraceWriter *writer, TraceSample at) {
    add_wait(writer, &at, 500, WORDS("Sleep", "worker"));
    add_samples(writer, &at, 200, WORDS("decode", "worker"));
    at.time_ns = 1100 * NS_PER_MS;
    add_call(writer, &at, JOB, 4, "");
    at.time_ns += 2 * NS_PER_MS;
    add_call(writer, &at, JOB, 4, "");
    trace_add_file_io(writer, &(TraceFileIo){.time_ns = at.time_ns,
                                             .bytes = 12,
                                             .duration_ns = NS_PER_MS,
                                             .thread = at.thread,
                                             .op = "read",
                                             .path = "C:\\größe.png"});
}

static void add_live_bytes(TraceWriter *writer, double bytes, const char *const *names) {
    trace_add_aggregate(writer, &(TraceAggregate){.script = "heap",
                                                  .name = "live_bytes",
                                                  .kind = "sum",
                                                  .unit = "bytes",
                                                  .stack = stack_of(writer, names),
                                                  .count = 1,
                                                  .sum = bytes});
}

static TraceWriter *start_trace(const char *path, TraceId *process) {
    TraceWriter *writer = trace_writer_open(path, NULL);
    assert_non_null(writer);
    *process = trace_start_process(writer, &(TraceProcess){.pid = 100, .path = "C:\\game.exe"});
    trace_add_source(writer, "samples");
    trace_add_source(writer, "calls");
    trace_add_source(writer, "waits");
    trace_set_meta(writer, "start_time", "2026-01-02T03:04:05Z");
    return writer;
}

const char *game_trace(void) {
    const char *path = scratch_path("game.sonde");
    if (file_exists(path)) {
        return path;
    }
    TraceId process = 0;
    TraceWriter *writer = start_trace(path, &process);
    TraceId main_thread = trace_start_thread(writer, process, 104, 0);
    TraceId worker = trace_start_thread(writer, process, 108, 0);
    trace_name_thread(writer, worker, "worker");
    trace_set_meta(writer, "command_line", "game.exe </script>");
    trace_add_lost_events(writer, 7);
    add_frames(writer, (TraceSample){.thread = main_thread});
    add_work(writer, (TraceSample){.thread = worker});
    trace_add_source(writer, "aggregates");
    add_live_bytes(writer, 3 << 20, WORDS("grow", "load_asset", "main"));
    add_live_bytes(writer, 1 << 20, WORDS("grow", "render", "main"));
    add_probe(writer, FRAME, "frame", 100, 930);
    add_probe(writer, LOAD_ASSET, "load_asset", 1, 10);
    add_probe(writer, JOB, "job", 2, 8);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return path;
}

const char *pipeline_trace(void) {
    enum { DEPTH = 60 };
    const char *path = scratch_path("pipeline.sonde");
    TraceId process = 0;
    TraceWriter *writer = start_trace(path, &process);
    TraceId tool = trace_start_process(writer, &(TraceProcess){.pid = 200, .path = "C:\\tool.exe"});
    TraceSample game = {.thread = trace_start_thread(writer, process, 104, 0)};
    TraceSample helper = {.thread = trace_start_thread(writer, tool, 204, 0)};
    const TraceNamedFrame waiting[] = {{"ntdll.dll", "RtlEnterCriticalSection", NULL, 0},
                                       {"game.exe", "await_tool", NULL, 0},
                                       {"game.exe", "main", NULL, 0}};
    trace_add_wait(writer, &(TraceWait){.duration_ns = 1000 * NS_PER_MS,
                                        .thread = game.thread,
                                        .stack = trace_named_stack(writer, waiting, COUNT_OF(waiting)),
                                        .waker = helper.thread,
                                        .waker_stack = stack_of(writer, WORDS("finish", "tool_main"))});
    game.time_ns = 1000 * NS_PER_MS;
    for (int i = 0; i < 3; i++) {
        add_call(writer, &game, LOAD_ASSET, 100, i ? "{\"kind\":\"png\"}" : "{\"kind\":\"png16\"}");
        add_samples(writer, &game, 100, WORDS("Add", "main"));
    }
    add_samples(writer, &game, 700, WORDS("AddTicks", "main"));
    add_samples(writer, &helper, 999, WORDS("compress", "tool_main"));
    TraceNamedFrame deep[DEPTH];
    for (int i = 0; i < DEPTH; i++) {
        deep[i] = (TraceNamedFrame){"tool.exe", i ? "descend" : "needle", NULL, 0};
    }
    helper.stack = trace_named_stack(writer, deep, DEPTH);
    trace_add_sample(writer, &helper);
    trace_add_event(writer, &(TraceEvent){.time_ns = 1500 * NS_PER_MS,
                                          .name = "Kernel/PerfInfo/Mark",
                                          .provider = "Kernel/PerfInfo",
                                          .fields = STR("{\"Message\":\"level <b>loaded\"}")});
    add_probe(writer, LOAD_ASSET, "load_asset", 3, 300);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return path;
}

const char *big_trace(unsigned samples) {
    enum { THREADS = 40, DEPTH = 8, NAMES = 12 };
    const char *path = scratch_path(formatted("big%u.sonde", samples));
    TraceId process = 0;
    TraceWriter *writer = start_trace(path, &process);
    char names[NAMES][16];
    for (int i = 0; i < NAMES; i++) {
        snprintf(names[i], sizeof names[i], "step%d", i);
    }
    for (unsigned i = 0; i < samples; i++) {
        TraceSample at = {.time_ns = i / THREADS * NS_PER_MS,
                          .thread = trace_thread_at(writer, process, 4 + i % THREADS * 4, 0)};
        const char *stack[DEPTH + 1] = {0};
        for (unsigned depth = 0; depth < DEPTH; depth++) {
            stack[depth] = names[hash_bytes((unsigned[]){i, depth}, 2 * sizeof i) % NAMES];
        }
        at.call = i % 2 ? add_call(writer, &at, JOB, i == samples - 1 ? 5 : 1, "") : 0;
        add_samples(writer, &at, 1, stack);
    }
    add_probe(writer, JOB, "job", samples / 2, samples / 2);
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return path;
}
