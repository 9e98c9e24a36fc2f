/* Each report and export at a usual size and at ten times that, for time and for peak memory. The traces are
 * the hard case: nearly every sample has a stack of its own. */
#include "base/file.h"
#include "base/map.h"
#include "base/system.h"
#include "base/units.h"
#include "tests/bench/bench.h"
#include "trace/store/writer.h"

enum { USUAL_SAMPLES = 100000, SCALE = 10, THREADS = 40, DEPTH = 8, NAMES = 12, JOB = 1 };
/* The traces of many threads, each pair of which is a process. */
enum { USUAL_THREADS = 1000, SAMPLES_EACH = 20 };

static TraceId make_stack(TraceWriter *writer, uint64_t seed) {
    static const char *const names[NAMES] = {"step0", "step1", "step2", "step3",
                                             "step4", "step5", "step6", "step7",
                                             "step8", "step9", "Sleep", "EnterCriticalSection"};
    TraceNamedFrame frames[DEPTH];
    for (unsigned depth = 0; depth < DEPTH; depth++) {
        uint64_t name = hash_mix(hash_mix(seed, depth), 0) % NAMES;
        frames[depth] = (TraceNamedFrame){name < 10 ? "game.exe" : "ntdll.dll", names[name], "game.c",
                                          (uint32_t)name + 1};
    }
    return trace_named_stack(writer, frames, DEPTH);
}

/* One of each for every tenth sample. */
static void add_events(TraceWriter *writer, const TraceSample *at, TraceId waker, Str fields) {
    int64_t time_ns = at->time_ns;
    trace_add_wait(writer, &(TraceWait){.start_ns = time_ns,
                                        .duration_ns = NS_PER_MS / 2,
                                        .thread = at->thread,
                                        .stack = at->stack,
                                        .waker = waker,
                                        .waker_stack = at->stack,
                                        .reason = "WrResource"});
    trace_add_file_io(writer, &(TraceFileIo){.time_ns = time_ns,
                                             .bytes = 64,
                                             .thread = at->thread,
                                             .stack = at->stack,
                                             .op = "read",
                                             .path = fields.data});
    trace_add_memory(
        writer,
        &(TraceMemory){
            .time_ns = time_ns, .bytes = 4096, .thread = at->thread, .stack = at->stack, .kind = "commit"});
    trace_add_exception(
        writer, &(TraceException){time_ns, at->thread, at->stack, .type = "error", .message = fields.data});
    trace_add_event(
        writer, &(TraceEvent){.time_ns = time_ns, .thread = at->thread, .name = "tick", .fields = fields});
    trace_add_aggregate(writer, &(TraceAggregate){.script = "heap",
                                                  .name = "bytes",
                                                  .kind = "sum",
                                                  .unit = "bytes",
                                                  .stack = at->stack,
                                                  .count = 1,
                                                  .sum = 64});
}

static void write_trace(const char *path, int64_t samples) {
    TraceWriter *writer = trace_writer_open(path, NULL);
    assert_non_null(writer);
    for (const char *const *source = WORDS("samples", "calls", "waits", "file_io", "memory", "exceptions",
                                           "events", "aggregates", "processes", "threads", "modules");
         *source; source++) {
        trace_add_source(writer, *source);
    }
    TraceId process = trace_start_process(writer, &(TraceProcess){.pid = 100, .path = "game.exe"}),
            before = 0;
    Text fields = {0};
    for (int64_t i = 0; i < samples; i++) {
        int64_t start_ns = i / THREADS * 2 * NS_PER_MS;
        TraceSample at = {start_ns + NS_PER_MS, NS_PER_MS,
                          trace_thread_at(writer, process, (uint32_t)(4 + i % THREADS * 4), 0),
                          .stack = make_stack(writer, (uint64_t)i)};
        text_truncate(&fields, 0);
        text_printf(&fields, "{\"item\":%d}", (int)(i / 100));
        if (i % 2) {
            at.call =
                trace_add_call(writer, &(TraceCall){.probe = JOB,
                                                    .thread = at.thread,
                                                    .start_ns = start_ns,
                                                    .duration_ns = NS_PER_MS + 1 +
                                                                   (int64_t)(hash_mix((uint64_t)i, 1) % 9999),
                                                    .fields = text_str(&fields)});
        }
        trace_add_sample(writer, &at);
        if (hash_mix((uint64_t)i, 2) % 10 == 0) {
            add_events(writer, &at, before, text_str(&fields));
        }
        before = at.thread;
    }
    text_free(&fields);
    trace_add_probe(writer, &(TraceProbe){.id = JOB,
                                          .module = "game.exe",
                                          .function = "job",
                                          .status = "active",
                                          .calls = samples / 2,
                                          .kept = samples / 2,
                                          .total_ns = samples / 2 * NS_PER_MS,
                                          .max_ns = 2 * NS_PER_MS});
    trace_set_meta_number(writer, "duration_ns", samples / THREADS * 2 * NS_PER_MS);
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

static void write_many_threads(const char *path, uint32_t threads) {
    TraceWriter *writer = trace_writer_open(path, NULL);
    assert_non_null(writer);
    trace_add_source(writer, "samples");
    TraceId *ids = NEW_ARRAY(TraceId, threads), process = 0;
    for (uint32_t i = 0; i < threads; i++) {
        process = i % 2 ? process
                        : trace_start_process(writer, &(TraceProcess){.pid = 100 + i, .path = "game.exe"});
        ids[i] = trace_thread_at(writer, process, 4 + 4 * i, 0);
    }
    for (uint32_t i = 0; i < threads * SAMPLES_EACH; i++) {
        trace_add_sample(writer, &(TraceSample){(i / threads + 1) * NS_PER_MS, NS_PER_MS, ids[i % threads],
                                                .stack = make_stack(writer, i % (2 * threads + 1))});
    }
    free(ids);
    assert_true(trace_writer_finish(writer, NULL, NULL));
}

/* In `command`, a word that is @ stands for the trace. */
static void measure(const char *command, const char *trace, double scale, Rounds *time_ms,
                    Rounds *memory_mb) {
    const char *words[16] = {sonde_path()};
    size_t count = 1;
    for (Str rest = str_from(command); rest.size;) {
        Str word = str_next(&rest, ' ');
        words[count++] = str_equal(word, STR("@")) ? trace : formatted("%.*s", STR_ARG(word));
    }
    int64_t start_ns = system_now_ns();
    Run result = expect_status(run(words), 0);
    rounds_add(time_ms, scale * (double)(system_now_ns() - start_ns) / NS_PER_MS);
    rounds_add(memory_mb, scale * (double)result.peak_memory / (1 << 20));
}

static void compare_on(const char *usual, const char *large, const char *command, const char *flags) {
    Rounds large_ms = {0}, large_mb = {0}, usual_ms = {0}, usual_mb = {0};
    const char *whole = formatted("%s%s", command, flags);
    measure(whole, usual, SCALE, &usual_ms, &usual_mb);
    measure(whole, large, 1, &large_ms, &large_mb);
    bench_row(command, &large_ms, "10 times the time for a tenth", &usual_ms, "ms", "linear: about 1");
    bench_row("its peak memory", &large_mb, "10 times the memory for a tenth", &usual_mb, "MB", "at most 1");
}

static void compare(const char *command, const char *flags) {
    compare_on("usual.sonde", "large.sonde", command, flags);
}

/* A program's peak memory starts at that of its parent, so the traces are written by a child: `bench_scaling
 * samples|threads PATH COUNT`. */
int main(int count, char **arguments) {
    uint64_t size = 0;
    if (count == 4 && parse_u64(str_from(arguments[3]), &size)) {
        if (strcmp(arguments[1], "threads") == 0) {
            write_many_threads(arguments[2], (uint32_t)size);
        } else {
            write_trace(arguments[2], (int64_t)size);
        }
        return 0;
    }
    Arena arena = {0};
    const char *self = file_absolute_path(&arena, arguments[0]);
    expect_status(run(WORDS(self, "samples", "usual.sonde", formatted("%d", USUAL_SAMPLES))), 0);
    expect_status(run(WORDS(self, "samples", "large.sonde", formatted("%d", SCALE * USUAL_SAMPLES))), 0);
    expect_status(run(WORDS(self, "threads", "few.sonde", formatted("%d", USUAL_THREADS))), 0);
    expect_status(run(WORDS(self, "threads", "many.sonde", formatted("%d", SCALE * USUAL_THREADS))), 0);
    arena_free(&arena);
    bench_section("10,000 threads in 5,000 processes");
    compare_on("few.sonde", "many.sonde", "report top --group-by thread,function", " @");
    compare_on("few.sonde", "many.sonde", "report tree --group-by process", " @");
    compare_on("few.sonde", "many.sonde", "report summary --group-by thread", " @");
    compare_on("few.sonde", "many.sonde", "report locks --group-by thread", " @");
    compare_on("few.sonde", "many.sonde", "report why --group-by thread", " @");
    bench_section("A million distinct stacks, with 500,000 calls");
    for (const char *const *view =
             WORDS("summary", "why", "top", "tree", "callers --function step1", "lines", "probes", "calls",
                   "calls --group-by item", "tree --calls", "explain", "timeline", "waits", "locks", "path",
                   "files", "memory", "exceptions", "events", "processes", "modules", "aggregates");
         *view; view++) {
        compare(formatted("report %s", *view), " @");
    }
    compare("diff", " @ @");
    for (const char *const *format =
             WORDS("html", "svg", "folded", "speedscope", "chrome", "firefox", "pprof");
         *format; format++) {
        compare(formatted("export --as %s", *format), " @ -o out --force");
    }
    /* Last, since holding its output raises this program's own peak, and so that of every later child. */
    compare("report calls --limit 0 --csv", " @");
    return support_finish(0);
}
