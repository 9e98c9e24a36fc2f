#include "tests/trace/store/fixed_input.h"

#include "base/memory.h"

#define BASE UINT64_C(0x140000000)

typedef struct {
    TraceId process, thread, waker, named, unnamed;
} Cast;

static Cast add_cast(TraceWriter *writer) {
    static const TraceNamedFrame frames[] = {{"game.exe", "parse", "C:\\src\\parse.c", 12},
                                             {"game.exe", "frame", "C:\\src\\game.c", 34}};
    static const uint64_t addresses[] = {BASE + 0x1010, BASE + 0x2020};
    const ModuleIdentity vendor = {.path = "C:\\Game\\Vendor.dll", .size = 0x5000, .version = "2.1"};
    Cast cast = {.process = trace_start_process(writer, &(TraceProcess){.pid = 100,
                                                                        .parent_pid = 99,
                                                                        .path = "C:\\Game\\Game.exe",
                                                                        .command_line = "game --fast",
                                                                        .start_ns = 1})};
    cast.thread = trace_start_thread(writer, cast.process, 101, 2);
    cast.waker = trace_start_thread(writer, cast.process, 102, 3);
    trace_name_thread(writer, cast.waker, "Saver");
    trace_load_module(writer, cast.process, &vendor, BASE, 4);
    cast.named = trace_named_stack(writer, frames, COUNT_OF(frames));
    cast.unnamed =
        trace_stack(writer, cast.process, 5, addresses, COUNT_OF(addresses), TRACE_STACK_TRUNCATED);
    trace_unload_module(writer, cast.process, BASE, 9000);
    trace_end_thread(writer, cast.waker, 9001);
    trace_end_process(writer, cast.process, 9002, 3);
    return cast;
}

static void add_calls(TraceWriter *writer, Cast cast) {
    trace_add_probe(writer, &(TraceProbe){.id = 1,
                                          .module = "game.exe",
                                          .function = "frame",
                                          .status = "active",
                                          .histogram = "[[512,1024,3]]",
                                          .folded_with = "frame2",
                                          .rva = 0x3000,
                                          .calls = 3,
                                          .total_ns = 2400,
                                          .self_ns = 1800,
                                          .min_ns = 600,
                                          .max_ns = 1000,
                                          .kept = 2,
                                          .skipped = 1,
                                          .inlined_sites = 4,
                                          .overhead_ns = 30,
                                          .self_overhead_ns = 20,
                                          .own_overhead_ns = 10,
                                          .cost_ns = 40});
    trace_add_probe(
        writer,
        &(TraceProbe){
            .id = 2, .module = "game.exe", .function = "tiny", .status = "refused", .reason = "too short"});
    TraceId outer = trace_add_call(writer, &(TraceCall){.probe = 1,
                                                        .thread = cast.thread,
                                                        .stack = cast.named,
                                                        .start_ns = 100,
                                                        .duration_ns = 1000,
                                                        .overhead_ns = 50,
                                                        .outcome = TRACE_RETURNED,
                                                        .fields = STR("{\"n\":1}")});
    trace_add_call(writer, &(TraceCall){.probe = 1,
                                        .thread = cast.thread,
                                        .parent = outer,
                                        .start_ns = 200,
                                        .duration_ns = 600,
                                        .overhead_ns = 10,
                                        .outcome = TRACE_UNWOUND});
}

static void add_events(TraceWriter *writer, Cast cast) {
    TraceId thread = cast.thread, stack = cast.named;
    trace_add_sample(
        writer,
        &(TraceSample){.time_ns = 110, .weight_ns = 111, .thread = thread, .stack = stack, .call = 1});
    trace_add_sample(
        writer,
        &(TraceSample){.time_ns = 120, .weight_ns = 121, .thread = cast.waker, .stack = cast.unnamed});
    trace_add_wait(writer, &(TraceWait){.start_ns = 210,
                                        .duration_ns = 211,
                                        .ready_ns = 212,
                                        .thread = thread,
                                        .stack = stack,
                                        .waker = cast.waker,
                                        .waker_stack = cast.unnamed,
                                        .call = 2,
                                        .reason = "UserRequest",
                                        .estimated = true});
    trace_add_event(writer, &(TraceEvent){.time_ns = 310,
                                          .thread = thread,
                                          .stack = stack,
                                          .call = 2,
                                          .name = "loaded",
                                          .fields = STR("{\"level\":\"caf\xC3\xA9\"}")});
    trace_add_aggregate(writer, &(TraceAggregate){.script = "opens.lua",
                                                  .name = "open_ns",
                                                  .kind = "histogram",
                                                  .unit = "ns",
                                                  .histogram = "[[1,8,2]]",
                                                  .key = STR("a.txt"),
                                                  .stack = stack,
                                                  .count = 2,
                                                  .sum = 7.5,
                                                  .min = 1,
                                                  .max = 6.5});
    trace_add_file_io(writer, &(TraceFileIo){.time_ns = 410,
                                             .bytes = 411,
                                             .offset = 412,
                                             .duration_ns = 413,
                                             .status = 0xC0000034,
                                             .thread = thread,
                                             .stack = stack,
                                             .call = 2,
                                             .op = "read",
                                             .path = "C:\\a.txt"});
    trace_add_disk_io(writer, &(TraceDiskIo){.time_ns = 510,
                                             .bytes = 511,
                                             .offset = 512,
                                             .duration_ns = 514,
                                             .service_ns = 513,
                                             .disk = 5,
                                             .thread = thread,
                                             .stack = stack,
                                             .call = 2,
                                             .op = "write",
                                             .path = "C:\\b.txt"});
    trace_add_counter(writer, &(TraceCounter){.time_ns = 610,
                                              .value = 611,
                                              .thread = thread,
                                              .stack = stack,
                                              .call = 2,
                                              .kind = "sample",
                                              .name = "CacheMisses"});
    trace_add_memory(writer, &(TraceMemory){.time_ns = 710,
                                            .bytes = 711,
                                            .duration_ns = 712,
                                            .address = 713,
                                            .process = cast.process,
                                            .thread = thread,
                                            .stack = stack,
                                            .call = 2,
                                            .kind = "hard_fault",
                                            .path = "C:\\a.txt"});
    trace_add_exception(writer, &(TraceException){.time_ns = 790,
                                                  .thread = thread,
                                                  .stack = stack,
                                                  .call = 2,
                                                  .type = "std::runtime_error",
                                                  .message = "no such level"});
    trace_add_provider(writer, "Kernel/Thread", "CSwitch", "kernel/0x05/36", 8);
}

void write_fixed_input(TraceWriter *writer) {
    static const char *const sources[] = {"samples", "waits",   "calls",    "events", "aggregates",
                                          "file_io", "disk_io", "counters", "memory", "exceptions"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        trace_add_source(writer, sources[i]);
    }
    trace_set_meta(writer, "sampler", "etw");
    trace_set_meta_number(writer, "duration_ns", 9002);
    trace_add_lost_events(writer, 6);
    trace_add_note(writer, "disk_io", "One disk was not traced.");
    Cast cast = add_cast(writer);
    add_calls(writer, cast);
    add_events(writer, cast);
}
