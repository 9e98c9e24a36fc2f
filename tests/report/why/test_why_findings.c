/* `report why` on traces written from fixed input, whose causes and costs are known. */
#include "base/map.h"
#include "tests/report/fixture.h"
#include "tests/report/next_commands.h"

#define US INT64_C(1000)

typedef struct {
    int64_t duration_ns;
    const char *fields;
} MadeCall;

static int pick(int64_t seed, int choices) {
    return (int)(hash_mix((uint64_t)seed, 99) % (uint64_t)choices);
}

/* `handle` calls `work`, with the same fields. The thread runs the calls `laps` times over and is sampled
 * throughout, but the probes are on only in the first lap. */
static const char *write_calls(const char *name, int count, int laps, MadeCall (*make)(int index)) {
    TraceWriter *writer = fixture_begin(name);
    trace_add_source(writer, "calls");
    TraceId thread = fixture_thread(writer, 1), stack = fixture_stack(writer, "work:7 handle:20 main:30");
    int64_t time_ns = 0;
    for (int i = 0; i < count; i++) {
        MadeCall made = make(i);
        TraceCall call = {.probe = 1,
                          .thread = thread,
                          .start_ns = time_ns,
                          .duration_ns = made.duration_ns,
                          .fields = str_from(made.fields)};
        trace_add_call(writer, &call);
        call.probe = 2;
        trace_add_call(writer, &call);
        time_ns += made.duration_ns;
    }
    for (TraceId id = 1; id <= 2; id++) {
        trace_add_probe(writer, &(TraceProbe){.id = id,
                                              .module = "game.exe",
                                              .function = id == 1 ? "handle" : "work",
                                              .status = "active",
                                              .calls = count,
                                              .kept = count,
                                              .total_ns = time_ns,
                                              .sum_ns = time_ns});
    }
    for (int64_t sample_ns = 50 * US; sample_ns < time_ns * laps; sample_ns += 100 * US) {
        trace_add_sample(
            writer,
            &(TraceSample){.time_ns = sample_ns, .weight_ns = 100 * US, .thread = thread, .stack = stack});
    }
    fixture_end(writer);
    return name;
}

static const char *why(const char *trace) {
    const char *json = SONDE_OK("report", "why", trace, "--json").out;
    follow_next_commands(json);
    return json;
}

static double number_at(const char *json, const char *path) {
    return strtod(json_at(json, path), NULL);
}

static MadeCall slow_tenant(int i) {
    bool is_slow = i % 50 == 7;
    return (MadeCall){
        is_slow ? 10100 * US : 100 * US,
        formatted("{\"id\":%d,\"user\":{\"region\":%d,\"tenant\":\"t%d\"}}", i, pick(i, 5), i % 50)};
}

static void a_slow_value_is_one_finding_with_its_saving(void **state) {
    (void)state;
    const char *json = why(write_calls("value.sonde", 1000, 1, slow_tenant));
    assert_string_equal(columns_at(json, "$.rows", "kind line"), "value|7");
    assert_contains(json_at(json, "$.rows[0].finding"), "20 of 1,000 calls where user.tenant is 't7'");
    assert_in_range(number_at(json, "$.rows[0].cost_ns"), 199 * MS, 201 * MS);
}

static void costs_are_scaled_to_the_whole_recording(void **state) {
    (void)state;
    const char *json = why(write_calls("scaled.sonde", 1000, 4, slow_tenant));
    assert_in_range(number_at(json, "$.rows[0].cost_ns"), 796 * MS, 804 * MS);
    assert_contains(json_at(json, "$.rows[0].finding"), "the probe saw 25% of it");
}

static void kept_calls_count_by_their_weights(void **state) {
    (void)state;
    fixture_alter(write_calls("weights.sonde", 1000, 1, slow_tenant),
                  "UPDATE t_call SET weight = 2 WHERE duration_ns < 1e6");
    assert_contains(why("weights.sonde"), "20 of 1,980 calls");
}

static MadeCall unrelated_fields(int i) {
    Text fields = {0};
    for (int field = 0; field < 60; field++) {
        text_printf(&fields, "%c\"f%d\":%d", field ? ',' : '{', field, pick(i * 100 + field, 2 + field * 3));
    }
    MadeCall call = {pick(-i, 40) ? 100 * US : 20000 * US, formatted("%s}", fields.data)};
    text_free(&fields);
    return call;
}

static void chance_is_no_finding(void **state) {
    (void)state;
    const char *json = why(write_calls("chance.sonde", 200, 1, unrelated_fields));
    assert_string_equal(columns_at(json, "$.rows", "kind function"), "hot|work");
}

static MadeCall many_pages(int i) {
    int pages = pick(i, 200);
    return (MadeCall){pages >= 190 ? 5000 * US : 100 * US, formatted("{\"id\":%d,\"pages\":%d}", i, pages)};
}

static MadeCall late_ids(int i) {
    return (MadeCall){i >= 2850 ? 5000 * US : 100 * US, formatted("{\"id\":%d}", i)};
}

static void a_range_is_found_unless_it_only_tells_the_time(void **state) {
    (void)state;
    assert_contains(why(write_calls("range.sonde", 3000, 1, many_pages)), "where pages is 190 or more");
    assert_lacks(why(write_calls("late.sonde", 3000, 1, late_ids)), "\"value\"");
}

static MadeCall usual_sizes(int i) {
    static const int64_t sizes[] = {1, 1, 1, 4, 4, 4, 16, 128};
    return (MadeCall){sizes[pick(i, 8)] * 20 * US,
                      formatted("{\"count\":%lld}", (long long)sizes[pick(i, 8)])};
}

static MadeCall rare_size(int i) {
    int64_t size = i % 100 == 3 ? 1000 : 1 + pick(i, 4);
    return (MadeCall){size * 20 * US, formatted("{\"count\":%lld}", (long long)size)};
}

static void time_in_step_with_a_size_is_a_finding_only_for_an_outlier(void **state) {
    (void)state;
    assert_string_equal(COLUMNS("kind", "report", "why", write_calls("sizes.sonde", 1000, 1, usual_sizes)),
                        "hot");
    assert_contains(why(write_calls("outlier.sonde", 1000, 1, rare_size)), "where count is 1000");
}

static MadeCall same_key(int i) {
    return (MadeCall){100 * US, formatted("{\"key\":%d,\"ret\":%d}", i % 5, 100 + i % 5)};
}

static MadeCall same_key_new_result(int i) {
    return (MadeCall){100 * US, formatted("{\"key\":%d,\"ret\":%d}", i % 5, 100 + i)};
}

static MadeCall same_key_no_result(int i) {
    return (MadeCall){100 * US, formatted("{\"key\":%d,\"ret\":0}", i % 5)};
}

static void repeats_need_results_that_agree(void **state) {
    (void)state;
    const char *json = why(write_calls("repeat.sonde", 500, 1, same_key));
    assert_string_equal(columns_at(json, "$.rows", "kind"), "repeated");
    assert_in_range(number_at(json, "$.rows[0].cost_ns"), 49 * MS, 50 * MS);
    assert_string_equal(
        COLUMNS("kind", "report", "why", write_calls("new.sonde", 500, 1, same_key_new_result)), "hot");
    assert_string_equal(
        COLUMNS("kind", "report", "why", write_calls("void.sonde", 500, 1, same_key_no_result)), "hot");
}

static MadeCall written_result(int i) {
    return (MadeCall){100 * US, formatted("{\"key\":%d,\"to->x\":%d,\"out(to->x)\":%d}", pick(i, 5),
                                          100 + pick(i - 1, 5), 100 + pick(i, 5))};
}

static MadeCall yes_or_no(int i) {
    return (MadeCall){100 * US, formatted("{\"key\":%d,\"ret\":%d}", i % 9, i % 3 == 0)};
}

static MadeCall length_of_opcode(int i) {
    return (MadeCall){100 * US, formatted("{\"opcode\":%d,\"ret\":%d}", i % 9, i % 3 ? 2 : 4)};
}

static void results_come_in_several_forms(void **state) {
    (void)state;
    assert_contains(why(write_calls("written.sonde", 500, 1, written_result)), "a cache of 5 results");
    assert_string_equal(COLUMNS("kind", "report", "why", write_calls("yes.sonde", 500, 1, yes_or_no)),
                        "repeated");
    const char *json = why(write_calls("opcodes.sonde", 500, 1, length_of_opcode));
    assert_string_equal(columns_at(json, "$.rows", "kind"), "hot");
    assert_lacks(json, "repeats");
    fixture_alter("opcodes.sonde", "UPDATE t_probe SET function = 'build_table' WHERE id = 2");
    assert_string_equal(COLUMNS("kind", "report", "why", "opcodes.sonde"), "repeated");
}

static MadeCall same_text_beside_a_counter(int i) {
    return (MadeCall){100 * US, formatted("{\"this->served\":%d,\"name\":\"t%d\",\"ret\":1}", i, i % 2)};
}

static void a_text_that_repeats_counts_unless_the_function_is_named_for_an_effect(void **state) {
    (void)state;
    write_calls("texts.sonde", 500, 1, same_text_beside_a_counter);
    assert_string_equal(COLUMNS("kind", "report", "why", "texts.sonde"), "hot");
    fixture_alter("texts.sonde", "UPDATE t_probe SET function = 'Server::schema' WHERE id = 2");
    assert_contains(why("texts.sonde"), "a cache of 2 results would spare them, unless");
}

static MadeCall slow_folder_and_format(int i) {
    bool is_remote = i % 20 == 3, is_raw = i % 20 == 9;
    return (MadeCall){
        is_remote || is_raw ? 4000 * US : 100 * US,
        formatted("{\"path\":\"C:/%s/p%d.%s\"}", is_remote ? "share" : "home", i, is_raw ? "raw" : "png")};
}

static void names_that_all_differ_can_begin_or_end_alike(void **state) {
    (void)state;
    const char *json = why(write_calls("paths.sonde", 2000, 1, slow_folder_and_format));
    assert_string_equal(columns_at(json, "$.rows", "kind"), "value\nvalue");
    assert_contains(json, "100 of 2,000 calls where path begins with 'C:/share/'");
    assert_contains(json, "100 of 2,000 calls where path ends with '.raw'");
}

static MadeCall slow_key_among_repeats(int i) {
    return (MadeCall){i % 10 ? 100 * US : 3000 * US,
                      formatted("{\"key\":%d,\"ret\":%d}", i % 10, 100 + i % 10)};
}

static void a_slow_value_leads_the_repeat_that_holds_it(void **state) {
    (void)state;
    const char *json = why(write_calls("both.sonde", 1000, 1, slow_key_among_repeats));
    assert_string_equal(columns_at(json, "$.rows", "kind"), "value");
    assert_contains(json, "repeats itself");
}

static MadeCall constant_status(int i) {
    (void)i;
    return (MadeCall){100 * US, "{\"ret\":1}"};
}

static MadeCall small_output(int i) {
    return (MadeCall){100 * US, formatted("{\"radius\":%d,\"to->rows\":%d,\"out(to->rows)\":%d}", 3 + i % 2,
                                          8 - i % 2, 7 + i % 2)};
}

static void a_makers_name_needs_a_subject(void **state) {
    (void)state;
    fixture_alter(write_calls("next.sonde", 500, 1, constant_status),
                  "UPDATE t_probe SET function = 'load_next' WHERE id = 2");
    assert_string_equal(COLUMNS("kind", "report", "why", "next.sonde"), "hot");
    fixture_alter(write_calls("kernel.sonde", 500, 1, small_output),
                  "UPDATE t_probe SET function = 'MakeKernel' WHERE id = 2");
    assert_string_equal(COLUMNS("kind", "report", "why", "kernel.sonde"), "repeated");
}

/* Twelve of the names go with the flag, and so does the level. */
static MadeCall flag_among_names(int i) {
    bool is_slow = i % 200 < 12;
    return (MadeCall){is_slow ? 5000 * US : 100 * US,
                      formatted("{\"name\":\"m%d\",\"raw\":%s,\"level\":%d}", i % 200,
                                is_slow ? "true" : "false", is_slow ? 0 : 1 + i % 3)};
}

static void of_fields_that_blame_the_same_calls_the_best_leads(void **state) {
    (void)state;
    const char *json = why(write_calls("flag.sonde", 4000, 1, flag_among_names));
    assert_string_equal(columns_at(json, "$.rows", "kind"), "value");
    assert_contains(json, "240 of 4,000 calls where raw is true (and level is 0)");
}

static MadeCall quadratic(int i) {
    int64_t size = 10 + pick(i, 990);
    return (MadeCall){size * size, formatted("{\"id\":%d,\"size\":%lld}", i, (long long)size)};
}

static MadeCall linear(int i) {
    int64_t size = 10 + pick(i, 990);
    return (MadeCall){size * 300, formatted("{\"size\":%lld}", (long long)size)};
}

static MadeCall ever_longer(int i) {
    return (MadeCall){(i + 1) * 300, formatted("{\"count\":%d}", i + 1)};
}

static MadeCall ever_slower(int i) {
    return (MadeCall){(i + 1) * 300, formatted("{\"key\":%d}", pick(i, 100000))};
}

static MadeCall seldom_large(int i) {
    int size = i % 50 ? 1 + pick(i, 30) : 500 + pick(i, 4000);
    return (MadeCall){20 + size * size / 4, formatted("{\"size\":%d}", size)};
}

/* Most of the time is a fixed 100 us for each call. */
static MadeCall seldom_large_with_other_work(int i) {
    MadeCall call = seldom_large(i);
    call.duration_ns += 100000;
    return call;
}

static void growth_is_told_from_linear_work(void **state) {
    (void)state;
    const char *json = why(write_calls("quadratic.sonde", 300, 1, quadratic));
    assert_contains(json_at(json, "$.rows[0].finding"), "grows as size to the power 2.0");
    assert_string_equal(COLUMNS("kind", "report", "why", write_calls("linear.sonde", 300, 1, linear)), "hot");
    assert_string_equal(COLUMNS("kind", "report", "why", write_calls("seldom.sonde", 6000, 1, seldom_large)),
                        "growth");
    json = why(write_calls("fixed.sonde", 6000, 1, seldom_large_with_other_work));
    assert_lacks(json_at(json, "$.rows[0].kind"), "growth");
    assert_contains(why(write_calls("longer.sonde", 600, 1, ever_longer)), "so the total is quadratic");
    assert_contains(why(write_calls("slower.sonde", 600, 1, ever_slower)),
                    "grows as the number of its calls so far");
}

static void a_lock_names_its_holder(void **state) {
    (void)state;
    fixture_write("game.sonde");
    assert_contains(why("game.sonde"), "waits for a lock held by unlock_world, which meanwhile runs save");
    fixture_alter("game.sonde", "UPDATE t_wait SET waker_stack_id = NULL, waker_thread_id = NULL");
    assert_contains(why("game.sonde"), "its likely holder, which ran meanwhile, is save");
}

/* The main thread runs `serial` for 40 ms, then waits 400 ms for a worker, which runs `parallel` and sleeps
 * in `back_off`. Seven others run `parallel` as long. One more runs `index_in_background` and sleeps in
 * `rest`. */
static void the_critical_path_says_which_waits_and_functions_matter(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("path.sonde");
    TraceId threads[10];
    for (uint32_t i = 0; i < 10; i++) {
        threads[i] = fixture_thread(writer, i + 1);
        const char *stack = i == 0   ? "serial:2 main:9"
                            : i == 9 ? "index_in_background:6 helper:8"
                                     : "parallel:4 worker:7";
        for (int64_t ms = i ? 40 : 0; ms < (i == 0 ? 40 : i == 1 || i == 9 ? 340 : 440); ms++) {
            trace_add_sample(writer, &(TraceSample){.time_ns = ms * MS,
                                                    .weight_ns = MS,
                                                    .thread = threads[i],
                                                    .stack = fixture_stack(writer, stack)});
        }
    }
    const TraceWait waits[] = {
        {.thread = threads[0],
         .start_ns = 40 * MS,
         .duration_ns = 400 * MS,
         .waker = threads[1],
         .stack = fixture_stack(writer, "ntdll.dll!NtWaitForSingleObject main:10")},
        {.thread = threads[1],
         .start_ns = 0,
         .duration_ns = 40 * MS,
         .waker = threads[0],
         .stack = fixture_stack(writer, "ntdll.dll!NtWaitForSingleObject worker:6")},
        {.thread = threads[1],
         .start_ns = 340 * MS,
         .duration_ns = 100 * MS,
         .stack = fixture_stack(writer, "ntdll.dll!NtDelayExecution back_off:3 worker:7")},
        {.thread = threads[9],
         .start_ns = 340 * MS,
         .duration_ns = 300 * MS,
         .stack = fixture_stack(writer, "ntdll.dll!NtDelayExecution rest:5 helper:8")}};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        trace_add_wait(writer, &waits[i]);
    }
    trace_set_meta_number(writer, "machine.cpus", 16);
    fixture_end(writer);
    fixture_alter("path.sonde", "UPDATE t_meta SET value = 440e6 WHERE key = 'duration_ns'; "
                                "UPDATE t_thread SET end_ns = 440000000");
    const char *json = why("path.sonde");
    assert_string_equal(columns_at(json, "$.rows", "kind function cost_ns"),
                        "hot|parallel|3100000000\nhot|index_in_background|300000000\nwait|back_off|"
                        "100000000\nhot|serial|40000000");
    assert_contains(json_at(json, "$.rows[1].finding"), "off the critical path");
    assert_string_equal(json_at(json, "$.rows[3].evidence.critical_ns"), "40000000");
}

static void probes_correct_the_luck_of_few_samples(void **state) {
    (void)state;
    fixture_alter(
        write_calls("few.sonde", 500, 1, same_key_new_result),
        "DELETE FROM t_sample WHERE rowid % 50 OR rowid > 300; UPDATE t_sample SET weight_ns = 5000000");
    assert_string_equal(COLUMNS("cost_ns", "report", "why", "few.sonde"), "30000000");
    fixture_alter("few.sonde",
                  "UPDATE t_probe SET active = '[[0,50000000]]', self_ns = iif(id = 2, total_ns, 0)");
    assert_in_range(number_at(why("few.sonde"), "$.rows[0].cost_ns"), 50 * MS - 10, 50 * MS);
    /* One of two copies of a function does not speak for the samples of both. */
    fixture_alter("few.sonde", "UPDATE t_probe SET function = 'work', self_ns = total_ns");
    assert_string_equal(COLUMNS("cost_ns", "report", "why", "few.sonde"), "30000000");
}

static void time_without_a_cpu_goes_with_the_nearest_sample(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("ready.sonde");
    TraceId thread = fixture_thread(writer, 1);
    for (int64_t i = 1; i <= 20; i++) {
        TraceId stack = fixture_stack(writer, i % 2 ? "odd:1 main:3" : "even:2 main:3");
        trace_add_sample(
            writer,
            &(TraceSample){.time_ns = i * 10 * MS, .weight_ns = MS, .thread = thread, .stack = stack});
        for (int64_t ms = -2; ms <= 2 && i % 2; ms += 2) {
            trace_add_wait(writer, &(TraceWait){.start_ns = (i * 10 + ms) * MS,
                                                .ready_ns = MS,
                                                .thread = thread,
                                                .stack = stack,
                                                .reason = "Preempted",
                                                .estimated = true});
        }
    }
    fixture_end(writer);
    assert_string_equal(COLUMNS("function cost_ns", "report", "why", "ready.sonde"),
                        "odd|40000000\neven|10000000");
}

static void hot_code_is_given_by_line(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("lines.sonde");
    for (int64_t i = 0; i < 100; i++) {
        TraceId stack = fixture_stack(writer, i < 30   ? "blur:12 main:3"
                                              : i < 95 ? "blur:14 main:3"
                                                       : "blur:9 main:3");
        trace_add_sample(writer, &(TraceSample){.time_ns = i * MS, .weight_ns = MS, .stack = stack});
    }
    fixture_end(writer);
    assert_contains(why("lines.sonde"), "is plain hot code, at lines 14 (65%), 12 (30%).");
}

/* Each stack gets the same number of samples. */
static const char *write_samples(const char *name, const char *const *stacks, size_t count) {
    TraceWriter *writer = fixture_begin(name);
    for (size_t i = 0; i < 100 * count; i++) {
        trace_add_sample(writer, &(TraceSample){.time_ns = (int64_t)i * MS,
                                                .weight_ns = MS,
                                                .stack = fixture_stack(writer, stacks[i % count])});
    }
    fixture_end(writer);
    return name;
}

static void a_hot_helper_is_one_finding_with_its_callers(void **state) {
    (void)state;
    static const char *const stacks[] = {"hash:2 find:8 main:9", "hash:2 find:8 main:9",
                                         "hash:2 find:8 main:9", "hash:2 add:5 main:9"};
    assert_contains(why(write_samples("helper.sonde", stacks, COUNT_OF(stacks))),
                    "hash (game.c:2) is plain hot code; its callers are find (75%), add (25%).");
}

static void a_guard_is_not_the_waiter(void **state) {
    (void)state;
    static const char *const stacks[] = {"ntdll.dll!RtlEnterCriticalSection Mutex_Lock:2 post:8 main:9"};
    assert_string_equal(COLUMNS("kind function", "report", "why", write_samples("guard.sonde", stacks, 1)),
                        "lock|post");
}

static void a_spin_lock_is_known_by_its_name(void **state) {
    (void)state;
    static const char *const stacks[] = {"spin_lock:2 post:8 main:9", "spin_lock:2 post:8 main:9",
                                         "post:7 main:9"};
    assert_string_equal(
        COLUMNS("kind function", "report", "why", write_samples("spin.sonde", stacks, COUNT_OF(stacks))),
        "lock|spin_lock\nhot|post");
}

static void a_trace_from_windows_gives_what_its_stacks_support(void **state) {
    (void)state;
    SONDE_OK("import", "-o", "real.sonde", outside_path("etl/filtrace-etw.etl"));
    const char *json = why("real.sonde");
    assert_string_equal(columns_at(json, "$.rows", "kind function"),
                        "wait|NULL\nwait|dynamicClass.IL_STUB_PInvoke");
    assert_contains(json_at(json, "$.rows[0].finding"), "with stacks that show none of its own code");
}

static void collections_are_a_finding_without_samples(void **state) {
    (void)state;
    SONDE_OK("import", "-o", "gc.sonde", outside_path("etl/DynamicEvents.etl"));
    const char *json = why("gc.sonde");
    assert_string_equal(columns_at(json, "$.rows", "kind percent"), "allocation|NULL");
    assert_contains(json, "stops the program for 1,217 collections");
    assert_lacks(SONDE_OK("report", "why", "gc.sonde").out, "0%");
}

static void stacks_and_file_events_are_enough(void **state) {
    (void)state;
    TraceWriter *writer = fixture_begin("stacks.sonde");
    static const char *const stacks[] = {"ntdll.dll!RtlUnwindEx ntdll.dll!RtlRaiseException parse:3 main:9",
                                         "ntdll.dll!RtlAllocateHeap ucrtbase.dll!malloc build:4 main:9",
                                         "ntdll.dll!NtCreateFile setting:5 main:9",
                                         "ntdll.dll!NtWriteFile log:6 main:9"};
    TraceId thread = fixture_thread(writer, 1);
    for (int64_t i = 0; i < 3000; i++) {
        int kind = i % 10 < 4 ? 0 : i % 10 < 7 ? 1 : i % 10 < 9 ? 2 : 3;
        TraceId stack = fixture_stack(writer, stacks[kind]);
        trace_add_sample(
            writer, &(TraceSample){.time_ns = i * MS, .weight_ns = MS, .thread = thread, .stack = stack});
        if (kind >= 2) {
            trace_add_file_io(writer, &(TraceFileIo){.time_ns = i * MS,
                                                     .bytes = 8,
                                                     .thread = thread,
                                                     .stack = stack,
                                                     .op = kind == 2 ? "create" : "write",
                                                     .path = kind == 2 ? "C:\\a.ini" : "C:\\a.log"});
        }
    }
    fixture_end(writer);
    const char *json = why("stacks.sonde");
    assert_string_equal(columns_at(json, "$.rows", "kind function line"),
                        "exceptions|parse|3\nallocation|build|4\nio|setting|5\nio|log|6");
    assert_contains(json_at(json, "$.rows[2].finding"), "'C:\\a.ini', seen 600 times");
    assert_contains(json_at(json, "$.rows[3].finding"), "300 calls seen, of 8 bytes");
    fixture_alter("stacks.sonde", "DELETE FROM t_file_io");
    json = why("stacks.sonde");
    assert_contains(json_at(json, "$.rows[2].finding"), "spends its time on files, mostly in NtCreateFile");
    assert_contains(json, "names and sizes need");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_value_is_one_finding_with_its_saving),
        cmocka_unit_test(costs_are_scaled_to_the_whole_recording),
        cmocka_unit_test(kept_calls_count_by_their_weights),
        cmocka_unit_test(chance_is_no_finding),
        cmocka_unit_test(repeats_need_results_that_agree),
        cmocka_unit_test(growth_is_told_from_linear_work),
        cmocka_unit_test(a_lock_names_its_holder),
        cmocka_unit_test(a_range_is_found_unless_it_only_tells_the_time),
        cmocka_unit_test(time_in_step_with_a_size_is_a_finding_only_for_an_outlier),
        cmocka_unit_test(results_come_in_several_forms),
        cmocka_unit_test(a_text_that_repeats_counts_unless_the_function_is_named_for_an_effect),
        cmocka_unit_test(names_that_all_differ_can_begin_or_end_alike),
        cmocka_unit_test(a_slow_value_leads_the_repeat_that_holds_it),
        cmocka_unit_test(a_makers_name_needs_a_subject),
        cmocka_unit_test(of_fields_that_blame_the_same_calls_the_best_leads),
        cmocka_unit_test(a_hot_helper_is_one_finding_with_its_callers),
        cmocka_unit_test(a_guard_is_not_the_waiter),
        cmocka_unit_test(a_spin_lock_is_known_by_its_name),
        cmocka_unit_test(the_critical_path_says_which_waits_and_functions_matter),
        cmocka_unit_test(probes_correct_the_luck_of_few_samples),
        cmocka_unit_test(time_without_a_cpu_goes_with_the_nearest_sample),
        cmocka_unit_test(hot_code_is_given_by_line),
        cmocka_unit_test(a_trace_from_windows_gives_what_its_stacks_support),
        cmocka_unit_test(collections_are_a_finding_without_samples),
        cmocka_unit_test(stacks_and_file_events_are_enough),
    };
    return RUN_TESTS(tests, count, arguments);
}
