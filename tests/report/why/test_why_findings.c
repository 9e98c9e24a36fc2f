/* `report why` on traces written from fixed input, whose causes and costs are known. */
#include "base/map.h"
#include "tests/report/fixture.h"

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
    return SONDE_OK("report", "why", trace, "--json").out;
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
    assert_string_equal(columns_at(json, "$.rows", "kind line"), "value|7\nhot|7");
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

static void growth_is_told_from_linear_work(void **state) {
    (void)state;
    const char *json = why(write_calls("quadratic.sonde", 300, 1, quadratic));
    assert_contains(json_at(json, "$.rows[0].finding"), "grows as size to the power 2.0");
    assert_string_equal(COLUMNS("kind", "report", "why", write_calls("linear.sonde", 300, 1, linear)), "hot");
    assert_contains(why(write_calls("longer.sonde", 600, 1, ever_longer)), "so the total is quadratic");
}

static void a_lock_names_its_holder(void **state) {
    (void)state;
    fixture_write("game.sonde");
    assert_contains(why("game.sonde"), "waits for a lock held by unlock_world");
    fixture_alter("game.sonde", "UPDATE t_wait SET waker_stack_id = NULL");
    assert_contains(why("game.sonde"), "its likely holder, which ran meanwhile, is save");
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
        cmocka_unit_test(stacks_and_file_events_are_enough),
    };
    return RUN_TESTS(tests, count, arguments);
}
