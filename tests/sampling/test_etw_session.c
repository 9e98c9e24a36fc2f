/* The kernel session's controller against the strict mock. */
#include "base/file.h"
#include "base/memory.h"
#include "base/system.h"
#include "sampling/kernel/control.h"
#include "sampling/kernel/session_guard.h"
#include "sampling/observer.h"
#include "tests/sampling/etw_mock.h"
#include "tests/support/support.h"
#include "trace/spool/writer.h"

static Spool *spool;
static Error error;

static int set_up(void **state) {
    (void)state;
    etw_mock_reset();
    error = (Error){0};
    file_remove(scratch_path("t.spool"));
    spool = spool_create(scratch_path("t.spool"), 0, &error);
    return spool == NULL;
}

static int tear_down(void **state) {
    (void)state;
    spool_close(spool);
    folder_remove(scratch_path("t.sonde.etw"));
    return 0;
}

static Observer *open_with(ObserverOptions options) {
    options.sample = options.sample ? options.sample : "etw";
    options.trace_path = scratch_path("t.sonde");
    return observer_open(&options, spool, &error);
}
#define OPEN(...) open_with((ObserverOptions){__VA_ARGS__})

static bool record(Observer *observer) {
    assert_non_null(observer);
    observer_begin(observer);
    return observer_close(observer, &error);
}

/* The spool as text, with a space for each NUL. */
static const char *spooled(void) {
    static Text text;
    spool_flush(spool);
    File *file = file_open(scratch_path("t.spool"), FILE_TO_READ, NULL);
    assert_non_null(file);
    size_t size = file_info(scratch_path("t.spool")).size;
    text_truncate(&text, 0);
    assert_true(file_read_at(file, 0, text_extend(&text, size), size));
    file_close(file);
    for (size_t i = 0; i < text.size; i++) {
        text.data[i] = (char)(text.data[i] ? text.data[i] : ' ');
    }
    return text_cstr(&text);
}

static void assert_machine_is_untouched(uint32_t timer_interval) {
    assert_string_equal(etw_machine.fault ? etw_machine.fault : "", "");
    assert_false(etw_machine.session.running);
    for (size_t i = 0; i < SOURCE_LIMIT; i++) {
        assert_int_equal(etw_machine.intervals[i], i == ETW_TIMER_SOURCE ? timer_interval : 65536);
    }
    HANDLE claim;
    etw_machine.failing_call = 0;
    assert_true(etw_claim(etw_api(), &claim, NULL));
    CloseHandle(claim);
}

#define EVERYTHING                                                                                           \
    .events = "files,disk,memory,dotnet,example-registered",                                                 \
    .pmc = "llc-misses:10000,cycles,instructions,lbr", .rate_hz = 4000

static void a_session_gets_what_was_asked_and_leaves_nothing(void **state) {
    (void)state;
    const MockSession *session = &etw_machine.session;
    Observer *observer = OPEN(EVERYTHING);
    assert_non_null(observer);
    assert_int_equal(session->mask[0], 0x10000307);
    assert_int_equal(session->flags_ever, 0x10000307);
    observer_begin(observer);
    assert_int_equal(session->mask[0], 0x17006F1F);
    assert_int_equal(session->mask[1], 0x400);
    assert_int_equal(etw_machine.intervals[ETW_TIMER_SOURCE], 2500);
    assert_int_equal(etw_machine.intervals[SOURCE_LLC_MISSES], 10000);
    assert_memory_equal(etw_machine.sampled_sources, ((uint32_t[]){SOURCE_LLC_MISSES, SOURCE_BRANCHES}), 8);
    assert_int_equal(session->counted_source_count, 2);
    assert_int_equal(session->branch_hook, 0x0F2F);
    assert_true(etw_mock_has_stack(0xce1dbfb4, 47) && etw_mock_has_stack(0x3d6fa8d1, 36) &&
                etw_mock_has_stack(0x3d6fa8d1, 50) && etw_mock_has_stack(0x90cbdc39, 64) &&
                etw_mock_has_stack(0x3d6fa8d4, 12) && etw_mock_has_stack(0x3d6fa8d3, 32));
    assert_true(observer_close(observer, &error));
    assert_int_equal(session->file_rundowns, 1);
    assert_int_equal(etw_machine.inventories, 0);
    assert_true(session->caches_stacks);
    assert_int_equal(etw_machine.timer_at_stop, 20000);
    assert_int_equal(session->provider_count, 3);
    assert_memory_equal(&session->providers[0].guid, &registered_provider, sizeof(GUID));
    assert_machine_is_untouched(20000);
    assert_contains(spooled(), "sampler etw ");
    assert_contains(spooled(), "memory_latency_ns ");
}

static void a_failure_at_any_call_leaves_nothing_and_is_never_silent(void **state) {
    (void)state;
    assert_true(record(OPEN(EVERYTHING)));
    unsigned calls = etw_machine.calls, refusals = 0;
    for (unsigned call = 1; call <= calls; call++) {
        etw_mock_reset();
        etw_machine.failing_call = call;
        error = (Error){0};
        folder_remove(scratch_path("t.sonde.etw"));
        Observer *observer = OPEN(EVERYTHING);
        if (!observer) {
            refusals++;
            assert_contains(error.message, "--sample user");
            assert_false(file_exists(scratch_path("t.sonde.etw")));
        } else if (!record(observer)) {
            assert_contains(error.message, "logman query -ets");
        }
        assert_machine_is_untouched(20000);
    }
    assert_in_range(refusals, 10, calls - 10);
    assert_contains(spooled(), "Not all was recorded: cannot sample hardware counters");
    assert_contains(spooled(), "Not all was recorded: cannot turn on the events of dotnet");
    assert_contains(spooled(), "Not all was recorded: cannot read the manifest of example-registered");
}

static void an_orphan_is_stopped_and_a_live_recording_is_not(void **state) {
    (void)state;
    TRACEHANDLE handle;
    assert_true(etw_start(
        etw_api(), &(EtwLogFile){file_absolute_path(&(Arena){0}, scratch_path("orphan.etl")), 64, false},
        &handle, &error));
    etw_machine.intervals[ETW_TIMER_SOURCE] = 1250;
    Observer *first = OPEN(.rate_hz = 500);
    assert_non_null(first);
    assert_null(OPEN(.rate_hz = 2000));
    assert_contains(error.message, "another Sonde recording");
    assert_true(etw_machine.session.running);
    assert_int_equal(etw_machine.intervals[ETW_TIMER_SOURCE], 20000);
    assert_true(record(first));
    assert_machine_is_untouched(10000);
}

static void refusals_become_advice(void **state) {
    (void)state;
    etw_machine.not_administrator = true;
    assert_null(OPEN(0));
    assert_contains(error.message, "Run as administrator");
    etw_mock_reset();
    etw_machine.other_loggers = 8;
    assert_null(OPEN(0));
    assert_contains(error.message, "close other profilers");
    assert_machine_is_untouched(20000);
    etw_machine.pretends = true;
    assert_null(OPEN(0));
    assert_contains(error.message, "said to start, and does not run");
    assert_false(error.usage);
    assert_machine_is_untouched(20000);
}

static void a_timer_that_will_not_start_is_found_out_before_the_program_runs(void **state) {
    (void)state;
    for (int says_so = 0; says_so < 2; says_so++) {
        etw_machine.timer_is_busy = says_so;
        etw_machine.timer_is_dead = !says_so;
        assert_null(OPEN(0));
        assert_contains(error.message, "real-time protection");
        assert_machine_is_untouched(20000);

        Observer *observer = OPEN(.sample = "auto", .events = "files", .system = true);
        assert_true(record(observer));
        assert_int_equal(etw_machine.session.flags_ever &
                             (EVENT_TRACE_FLAG_FILE_IO | EVENT_TRACE_FLAG_CSWITCH | EVENT_TRACE_FLAG_PROFILE),
                         EVENT_TRACE_FLAG_FILE_IO);
        assert_machine_is_untouched(20000);
    }
    assert_contains(spooled(), "sampler user ");
    assert_contains(spooled(), "Only the program has samples");
    assert_lacks(spooled(), "sampler etw ");
    assert_lacks(spooled(), "had no effect");
}

static void a_windows_without_stack_caching_records_all_the_same(void **state) {
    (void)state;
    etw_machine.no_stack_caching = true;
    assert_true(record(OPEN(0)));
    assert_lacks(spooled(), "Not all was recorded");
}

static void no_samples_is_an_error_and_losses_are_told(void **state) {
    (void)state;
    etw_machine.lost_events = 1234;
    Observer *observer = OPEN(0);
    assert_non_null(observer);
    etw_machine.timer_is_dead = true;
    observer_begin(observer);
    system_sleep_ms(30);
    assert_false(observer_close(observer, &error));
    assert_contains(error.message, "gave no samples");
    assert_contains(spooled(), "lost 1,234 events");
    assert_machine_is_untouched(20000);
}

static void a_session_that_someone_stops_is_told_of(void **state) {
    (void)state;
    Observer *observer = OPEN(.sample = "off", .events = "files", .last_ns = 1000000000);
    assert_non_null(observer);
    observer_begin(observer);
    assert_true(etw_machine.session.log_mode & EVENT_TRACE_FILE_MODE_CIRCULAR);
    assert_false(etw_machine.session.mask[0] & EVENT_TRACE_FLAG_PROFILE);
    assert_true(etw_stop(etw_api(), &(EtwEnding){0}, &error));
    assert_true(observer_close(observer, &error));
    assert_contains(spooled(), "ended early");
}

static void mistakes_in_counters_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"llc-mises", "did you mean `llc-misses`"},
        {"llc-misses:10", "from 4096 to 2147483647"},
        {"llc-misses:often", "NAME[:INTERVAL]"},
        {"llcmisses,29", "LLCMisses twice"},
        {"llc-misses,branch-misses,cycles,instructions,lbr", "has 4 free"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error = (Error){0};
        assert_null(OPEN(.sample = "auto", .pmc = cases[i][0]));
        assert_contains(error.message, cases[i][1]);
        assert_true(error.usage);
        assert_machine_is_untouched(20000);
    }
}

static void a_machine_without_counters_records_the_rest(void **state) {
    (void)state;
    etw_machine.no_branch_records = true;
    assert_true(record(OPEN(.pmc = "lbr")));
    assert_contains(spooled(), "cannot read last-branch records");
    etw_machine.no_counters = true;
    assert_true(record(OPEN(.pmc = "llc-misses")));
    assert_contains(spooled(), "no hardware counters on this machine");
    assert_machine_is_untouched(20000);
}

static void counters_that_others_hold_are_left_to_them(void **state) {
    (void)state;
    etw_machine.taken_counters = 3;
    assert_null(OPEN(.pmc = "cycles,instructions"));
    assert_contains(error.message, "has 1 free");
    etw_machine.other_samples_counters = true;
    assert_true(record(OPEN(.pmc = "llc-misses")));
    assert_contains(spooled(), "another session has it already");
    etw_machine.taken_counters = 4;
    assert_true(record(OPEN(.pmc = "llc-misses")));
    assert_contains(spooled(), "holds all the CPU's counters");
    assert_machine_is_untouched(20000);
}

static void providers_go_by_guid_or_by_the_hash_of_their_name(void **state) {
    (void)state;
    /* The GUID that .NET's System.Runtime event source is known by. */
    const GUID hashed = {0x49592c0f, 0x5a05, 0x516d, {0xaa, 0x4b, 0xa6, 0x4e, 0x02, 0x02, 0x6c, 0x89}};
    assert_true(
        record(OPEN(.events = "no-waits, System.Runtime, {11223344-5566-7788-0102-030405060708}:0x30:4")));
    const EnabledProvider *providers = etw_machine.session.providers;
    assert_memory_equal(&providers[0].guid, &hashed, sizeof hashed);
    assert_memory_equal(&providers[1].guid, &registered_provider, sizeof hashed);
    assert_true(providers[1].keywords == 0x30 && providers[1].level == 4);
    assert_false(etw_machine.session.flags_ever & EVENT_TRACE_FLAG_CSWITCH);
    assert_null(OPEN(.events = "flies"));
    assert_contains(error.message, "did you mean `files`");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int count, char **arguments) {
    if (count == 3 && strcmp(arguments[1], SESSION_GUARD_FLAG) == 0) {
        return session_guard_serve(arguments[2]);
    }
    const struct CMUnitTest tests[] = {
        TEST(a_session_gets_what_was_asked_and_leaves_nothing),
        TEST(a_failure_at_any_call_leaves_nothing_and_is_never_silent),
        TEST(a_timer_that_will_not_start_is_found_out_before_the_program_runs),
        TEST(a_windows_without_stack_caching_records_all_the_same),
        TEST(an_orphan_is_stopped_and_a_live_recording_is_not),
        TEST(refusals_become_advice),
        TEST(no_samples_is_an_error_and_losses_are_told),
        TEST(a_session_that_someone_stops_is_told_of),
        TEST(mistakes_in_counters_are_refused),
        TEST(a_machine_without_counters_records_the_rest),
        TEST(counters_that_others_hold_are_left_to_them),
        TEST(providers_go_by_guid_or_by_the_hash_of_their_name),
    };
    return RUN_TESTS(tests, count, arguments);
}
