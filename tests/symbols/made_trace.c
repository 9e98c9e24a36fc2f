#include "tests/symbols/made_trace.h"

#include "tests/symbols/inputs.h"
#include "trace/store/writer.h"

const char *trace_without_names(const char *name, const char *const *targets) {
    enum { IN_INLINED_CODE = 4, IN_STATIC = 12, MODULE_SPACING = 1 << 20, WEIGHT_NS = 1000000 };
    const char *path = scratch_path(name);
    TraceWriter *writer = trace_writer_open(path, NULL);
    assert_non_null(writer);
    trace_add_source(writer, "samples");
    TraceId process = trace_start_process(writer, &(TraceProcess){.pid = 4, .path = "C:\\app.exe"});
    TraceSample sample = {.weight_ns = WEIGHT_NS, .thread = trace_start_thread(writer, process, 8, 0)};
    for (uint64_t base = MODULE_SPACING; *targets; targets++, base += MODULE_SPACING) {
        ModuleIdentity module = identity_of(*targets);
        trace_load_module(writer, process, &module, base, 0);
        uint64_t stack[] = {base + rva_of(built_target(*targets), "geo::outermost") + IN_INLINED_CODE,
                            base + rva_of(built_target(*targets), "file_static") + IN_STATIC};
        for (size_t leaf = 0; leaf < COUNT_OF(stack); leaf++) {
            sample.time_ns += WEIGHT_NS;
            sample.stack =
                trace_stack(writer, process, sample.time_ns, stack + leaf, COUNT_OF(stack) - leaf, 0);
            trace_add_sample(writer, &sample);
        }
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    return path;
}
