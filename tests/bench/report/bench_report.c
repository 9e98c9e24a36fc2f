/* Reports on large traces and on many, each beside what SQLite or a smaller input takes. */
#include "base/file.h"
#include "base/map.h"
#include "tests/bench/bench.h"
#include "trace/store/writer.h"

enum { ROUNDS = 3, FUNCTIONS = 4000, DEPTH = 24, THREADS = 8, PROBES = 7709, CALLS = 10000000 };

static TraceWriter *begin(const char *name, const char *source) {
    TraceWriter *writer = trace_writer_open(scratch_path(name), NULL);
    assert_non_null(writer);
    trace_add_source(writer, source);
    return writer;
}

/* Stacks share their outer frames and differ more towards the leaf, as real ones do. */
static TraceId make_stack(TraceWriter *writer, uint64_t number) {
    static const char *names[FUNCTIONS];
    TraceNamedFrame frames[DEPTH];
    for (unsigned depth = 0; depth < DEPTH; depth++) {
        uint64_t function = hash_mix(number >> depth * 2 / 3, depth) % FUNCTIONS;
        names[function] = names[function] ? names[function] : formatted("function_%d", (int)function);
        frames[depth] = (TraceNamedFrame){"app.exe", names[function], NULL, 0};
    }
    return trace_named_stack(writer, frames, DEPTH);
}

static void write_samples(const char *name, uint64_t samples, uint64_t stack_count) {
    TraceWriter *writer = begin(name, "samples");
    TraceId *stacks = NEW_ARRAY(TraceId, stack_count);
    for (uint64_t i = 0; i < stack_count; i++) {
        stacks[i] = make_stack(writer, i);
    }
    for (uint64_t i = 0; i < samples; i++) {
        TraceId thread =
            trace_thread_at(writer, trace_process_at(writer, 4, 0), (uint32_t)(i % THREADS) + 8, 0);
        trace_add_sample(writer, &(TraceSample){.time_ns = (int64_t)i * 125000,
                                                .weight_ns = 1000000,
                                                .thread = thread,
                                                .stack = stacks[hash_mix(i, 1) % stack_count]});
    }
    free(stacks);
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

static void compare(const char *work, const char *const *ours, const char *beside, const char *const *theirs,
                    double scale, const char *goal) {
    Rounds our_rounds = {0}, their_rounds = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&our_rounds, bench_run_ms(ours, NULL));
        rounds_add(&their_rounds, scale * bench_run_ms(theirs, NULL));
    }
    bench_row(work, &our_rounds, beside, &their_rounds, "ms", goal);
}

static void a_million_samples(void **state) {
    (void)state;
    write_samples("million.sonde", 1000000, 50000);
    compare("top: a million samples, 50,000 stacks 24 deep",
            WORDS(sonde_path(), "report", "top", "million.sonde"), "SQLite, summing only the leaves",
            WORDS(sonde_path(), "sql", "SELECT function, sum(weight_ns) FROM samples GROUP BY 1",
                  "million.sonde"),
            1, "0.05");
}

static void copy_into(const char *folder, int count, ByteSpan trace) {
    assert_true(folder_create(scratch_path(folder), NULL));
    for (int i = 0; i < count; i++) {
        File *copy = file_open(scratch_path(formatted("%s/%d.sonde", folder, i)), FILE_TO_WRITE, NULL);
        assert_true(copy && file_write(copy, trace.data, trace.size, NULL));
        file_close(copy);
    }
}

static void a_thousand_traces(void **state) {
    (void)state;
    ByteSpan trace;
    write_samples("small.sonde", 1000, 100);
    assert_true(file_map(scratch_path("small.sonde"), &trace, NULL));
    copy_into("hundred", 100, trace);
    copy_into("thousand", 1000, trace);
    file_unmap(&trace);
    compare("top: 1,000 traces of 1,000 samples", WORDS(sonde_path(), "report", "top", "thousand"),
            "10 times the time for 100", WORDS(sonde_path(), "report", "top", "hundred"), 10,
            "linear: a ratio of about 1");
}

static void ten_million_calls(void **state) {
    (void)state;
    TraceWriter *writer = begin("calls.sonde", "calls");
    TraceId thread = trace_thread_at(writer, trace_process_at(writer, 4, 0), 8, 0),
            stack = make_stack(writer, 0);
    static int64_t counts[PROBES];
    for (int64_t i = 0; i < CALLS; i++) {
        TraceId probe = i % 2 ? 0 : (TraceId)(i / 2 % PROBES);
        counts[probe]++;
        trace_add_call(writer, &(TraceCall){.probe = probe + 1,
                                            .thread = thread,
                                            .start_ns = i * 200,
                                            .duration_ns = 100,
                                            .stack = probe ? 0 : stack,
                                            .fields = probe ? STR("") : STR("{\"size\":64}")});
    }
    for (TraceId i = 0; i < PROBES; i++) {
        trace_add_probe(writer, &(TraceProbe){.id = i + 1,
                                              .module = "app.exe",
                                              .function = formatted("probed_%u", i),
                                              .status = "active",
                                              .calls = counts[i],
                                              .kept = counts[i],
                                              .total_ns = counts[i] * 100,
                                              .max_ns = 100});
    }
    assert_true(trace_writer_finish(writer, NULL, NULL));
    compare("summary: 10 million calls of 7,709 probes",
            WORDS(sonde_path(), "report", "summary", "calls.sonde"), "SQLite, one pass over the calls",
            WORDS(sonde_path(), "sql", "SELECT sum(duration_ns) FROM t_call", "calls.sonde"), 1, "quicker");
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {
        cmocka_unit_test(a_million_samples),
        cmocka_unit_test(a_thousand_traces),
        cmocka_unit_test(ten_million_calls),
    };
    bench_section("Reports");
    return RUN_TESTS(rows, count, arguments);
}
