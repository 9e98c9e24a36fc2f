#include "tests/report/diff/made_run.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/units.h"
#include "trace/store/writer.h"

static TraceId stack_of(TraceWriter *writer, const char *module, const char *leaf, bool in_load) {
    TraceNamedFrame frames[] = {{.module = module, .function = leaf},
                                {.module = module, .function = in_load ? "load" : "main"},
                                {.module = module, .function = "main"}};
    return trace_named_stack(writer, frames, in_load ? 3 : 2);
}

static void add_samples(TraceWriter *writer, TraceSample *sample, TraceId stack, int count) {
    for (sample->stack = stack; count--; sample->time_ns += sample->weight_ns) {
        trace_add_sample(writer, sample);
    }
}

static void add_calls(TraceWriter *writer, const char *name, const MadeRun *run, TraceId thread) {
    TraceCall call = {.probe = 1, .thread = thread};
    for (int i = 0; i < run->calls; i++, call.start_ns += call.duration_ns) {
        call.duration_ns =
            run->call_us * (int64_t)(950 + hash_mix(hash_bytes(name, strlen(name)), (uint64_t)i) % 101);
        trace_add_call(writer, &call);
    }
    trace_add_source(writer, "calls");
    trace_add_probe(writer, &(TraceProbe){.id = 1,
                                          .module = run->program,
                                          .function = "parse",
                                          .status = "active",
                                          .calls = run->calls,
                                          .kept = run->calls,
                                          .total_ns = call.start_ns,
                                          .max_ns = run->call_us * INT64_C(1050)});
}

const char *make_run(const char *name, MadeRun run) {
    const char *path = scratch_path(name);
    assert_true(folder_create(formatted("%.*s", STR_ARG(path_folder(str_from(path)))), NULL));
    TraceWriter *writer = trace_writer_open(path, NULL);
    run.program = run.program ? run.program : "app.exe";
    TraceId process = trace_start_process(writer, &(TraceProcess){.pid = 8, .path = run.program});
    TraceSample sample = {.weight_ns = NS_PER_MS, .thread = trace_start_thread(writer, process, 12, 0)};
    trace_set_meta(writer, "machine", run.machine ? run.machine : "one");
    trace_set_meta(writer, "sampler", run.sampler ? run.sampler : "etw");
    trace_set_meta(writer, "start_time", formatted("2026-03-%02dT10:00:00Z", run.day + 1));
    if (run.commit) {
        trace_set_meta(writer, "label.commit", run.commit);
    }
    if (run.parse + run.draw) {
        trace_add_source(writer, "samples");
        trace_add_source(writer, "waits");
    }
    add_samples(writer, &sample, stack_of(writer, run.program, "parse", true), run.parse);
    add_samples(writer, &sample, stack_of(writer, run.program, "draw", false), run.draw);
    if (run.log) {
        add_samples(writer, &sample, stack_of(writer, "log.dll", "log", false), run.log);
    }
    if (run.wait_ms) {
        trace_add_wait(writer, &(TraceWait){.start_ns = sample.time_ns,
                                            .duration_ns = run.wait_ms * NS_PER_MS,
                                            .thread = sample.thread,
                                            .stack = stack_of(writer, run.program, "lock", true)});
    }
    if (run.calls) {
        add_calls(writer, name, &run, sample.thread);
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return name;
}
