/* Whole recordings through the kernel's path: Sonde's command line, linked with the ETW mock. */
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "tests/sampling/attribution.h"
#include "tests/sampling/etw_mock.h"

static const char *mocked_sonde;

#define MOCKED(...) run(WORDS(mocked_sonde, __VA_ARGS__))
#define RECORD(...) expect_status(MOCKED("record", "--force", "-o", "t.sonde", __VA_ARGS__), 0)
#define SAMPLED "--", built_target("sampled.exe")

/* It needs the DLLs beside it. */
static void assemble_program(void) {
    Arena arena = {0};
    StringList files = {0};
    assert_true(folder_list(&arena, arena_str(&arena, path_folder(str_from(sonde_path()))), &files, NULL));
    vector_push(&files, built_target("sonde_with_etw_mock.exe"));
    for (size_t i = 0; i < files.count; i++) {
        ByteSpan bytes;
        if (i == files.count - 1 || str_ends_with(str_from(files.items[i]), STR(".dll"))) {
            mocked_sonde = scratch_path(path_name(str_from(files.items[i])).data);
            assert_true(file_map(files.items[i], &bytes, NULL));
            assert_true(file_write_all(mocked_sonde, bytes.data, bytes.size, NULL));
            file_unmap(&bytes);
        }
    }
    vector_free(&files);
    arena_free(&arena);
}

static int set_up(void **state) {
    (void)state;
    if (!mocked_sonde) {
        assemble_program();
    }
    return 0;
}

static void kernel_samples_land_in_the_right_call(void **state) {
    (void)state;
    Run recording = RECORD("--keep-etl", "-p", "sampled!paint { colour }", SAMPLED, "colours");
    assert_lacks(recording.err, "objects");
    assert_string_equal(query_text("t.sonde", "SELECT value FROM meta WHERE key = 'sampler'"), "etw");
    assert_colours_are_attributed("t.sonde");
    assert_true(query_integer("t.sonde", "SELECT count(*) FROM samples JOIN frames f USING (stack_id) WHERE "
                                         "f.function = 'paint' AND samples.module IS NULL") > 0);
    assert_string_equal(query_text("t.sonde", "SELECT process FROM processes"), "sampled.exe");
    assert_string_equal(query_text("t.sonde", "SELECT symbols FROM modules WHERE module = 'sampled.exe'"),
                        "pdb");
    assert_false(file_exists(scratch_path("t.sonde.etw")));

    SONDE_OK("import", "t.etl", "-o", "kept.sonde");
    assert_true(query_integer("kept.sonde", "SELECT count(*) FROM samples") >= 30);
    assert_true(file_remove(scratch_path("t.sonde")));
    assert_contains(expect_status(MOCKED("record", "--keep-etl", "-o", "t.sonde", SAMPLED), 1).err,
                    "--force");
}

static void the_machine_describes_the_events_of_its_providers(void **state) {
    (void)state;
    Run recording = RECORD("--events", "Example-Registered,Unregistered.Source", "-p", "sampled!paint",
                           SAMPLED, "colours");
    assert_lacks(recording.err, "manifest of");
    assert_string_equal(
        query_text("t.sonde", "SELECT DISTINCT name, fields FROM events WHERE provider GLOB 'Example*'"),
        "Example-Registered/Order/Start|{\"Buyer\":\"Ann\",\"State\":\"Paid\",\"Count\":2,"
        "\"Items\":[{\"Price\":30},{\"Price\":45}]}");
    assert_string_equal(
        query_text("t.sonde",
                   "SELECT DISTINCT fields ->> '$.\"$bytes\"' FROM events WHERE name GLOB '*/id 7'"),
        "41006e006e0000000200000002001e0000002d000000");
    assert_contains(SONDE_OK("report", "events", "t.sonde").out, "record with --keep-etl and give");
    assert_false(file_exists(scratch_path("t.sonde.etw")));
}

static void record_naps(const char *nap_ms) {
    RECORD("--sample", "etw", "--pmc", "instructions,cycles", "-p", "sampled!nap", SAMPLED, "naps", nap_ms);
}

static void context_switches_give_blocked_time_inside_calls(void **state) {
    (void)state;
    assert_naps_are_blocked(record_naps);
    assert_int_equal(query_integer("t.sonde", "SELECT count(*) FROM waits WHERE estimated"), 0);
    assert_int_equal(query_integer("t.sonde", "SELECT count(DISTINCT tid) FROM waits"),
                     1); /* not the agent's */
    assert_int_equal(
        query_integer("t.sonde", "SELECT count(*) FROM notes WHERE source IN ('waits', 'counters')"), 0);
    assert_string_equal(json_at(SONDE_OK("report", "counters", "t.sonde", "--json").out, "$.rows[0].cpi"),
                        "1.5");
}

static void the_whole_machine_and_counters_are_recorded_when_asked(void **state) {
    (void)state;
    RECORD("--system", "--pmc", "llc-misses:5000", SAMPLED, "deep", "1");
    assert_string_equal(
        query_text("t.sonde",
                   "SELECT module, pdb_guid NOT NULL FROM modules WHERE process = 'bystander.exe'"),
        "libtcc.dll|1");
    assert_string_equal(query_text("t.sonde", "SELECT DISTINCT name, value FROM counters"), "LLCMisses|5000");
    assert_true(query_integer("t.sonde", "SELECT value + 0 > 1 FROM meta WHERE key = 'memory_latency_ns'"));
    assert_contains(SONDE_OK("report", "counters", "t.sonde").out, "Memory wait");
}

static void a_deadlock_has_its_stacks_when_the_recording_ends_first(void **state) {
    (void)state;
    RECORD("--stop-on", "sampled!nap", "--kill", SAMPLED, "stuck");
    assert_int_equal(query_integer("t.sonde",
                                   "SELECT count(DISTINCT tid) FROM waits JOIN frames f USING (stack_id) "
                                   "WHERE f.function = 'sleep_for_ever'"),
                     2);
}

static void the_kernels_stacks_of_a_32_bit_program_are_marked(void **state) {
    (void)state;
    static const char *const callers_of_work = "SELECT DISTINCT f.guessed, truncated FROM samples JOIN "
                                               "stacks USING (stack_id) JOIN frames f USING (stack_id) "
                                               "WHERE f.function = 'main' AND f.depth > 2";
    RECORD("--sample", "etw", "--", built_target("narrow_ebp.exe"), "work", "300");
    assert_string_equal(query_text("t.sonde", callers_of_work), "1|0");
    assert_true(query_integer("t.sonde", "SELECT count(*) FROM waits JOIN frames f USING (stack_id) "
                                         "WHERE f.function = 'rests'") > 0);
    RECORD("--sample", "etw", "--", built_target("narrow.exe"), "work", "300");
    assert_contains(SONDE_OK("report", "top", "t.sonde").out, "are cut short");
    assert_contains(RECORD("--", built_target("narrow.exe"), "work", "1").err,
                    "the kernel's stacks can lack callers");
    assert_string_equal(query_text("t.sonde", "SELECT value FROM meta WHERE key = 'sampler'"), "user");
}

static void the_waits_of_the_kernel_gain_their_objects(void **state) {
    (void)state;
    RECORD("--locks", "--", built_target("contended.exe"), "chain");
    assert_string_equal(
        query_text("t.sonde", "SELECT DISTINCT object FROM waits WHERE object LIKE '%_lock' ORDER BY 1"),
        "inner_lock\nouter_lock");
    assert_int_equal(query_integer("t.sonde", "SELECT count(*) FROM waits WHERE estimated"), 0);
}

static void the_guard_of_a_killed_recorder_restores_the_machine(void **state) {
    (void)state;
    const char *name = formatted("sonde-mock-machine-%u", system_process_id());
    HANDLE section =
        CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, sizeof(EtwMachine), name);
    volatile EtwMachine *machine = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0);
    machine->intervals[ETW_TIMER_SOURCE] = 20000;
    machine->intervals[SOURCE_LLC_MISSES] = 65536;
    SetEnvironmentVariableA(ETW_MOCK_VARIABLE, name);
    Process *recorder = run_start(WORDS(mocked_sonde, "record", "-o", "killed.sonde", "--system", "--rate",
                                        "4000", "--pmc", "llc-misses:5000"),
                                  NULL);
    SetEnvironmentVariableA(ETW_MOCK_VARIABLE, NULL);
    assert_true(process_await_output(recorder, STR("recording; "), 60000));
    assert_true(machine->session.running);
    assert_int_equal(machine->intervals[ETW_TIMER_SOURCE], 2500);
    assert_int_equal(machine->intervals[SOURCE_LLC_MISSES], 5000);

    HANDLE process = OpenProcess(PROCESS_TERMINATE, FALSE, process_id(recorder));
    assert_true(TerminateProcess(process, 1));
    CloseHandle(process);
    for (int i = 0; i < 6000 && machine->session.running; i++) {
        system_sleep_ms(10);
    }
    assert_false(machine->session.running);
    assert_int_equal(machine->intervals[ETW_TIMER_SOURCE], 20000);
    assert_int_equal(machine->intervals[SOURCE_LLC_MISSES], 65536);
    run_finish(recorder);
    CloseHandle(section);
}

static Run record_rights(const char *flag) {
    SetEnvironmentVariableA("LAUNCHED", "kept");
    Run recording = expect_status(
        run_finish(run_start(WORDS(mocked_sonde, "record", "--force", "-o", "t.sonde", "--sample", "off",
                                   flag, "-p", "tell_rights", "--", built_target("launched.exe")),
                             "typed")),
        0);
    assert_contains(recording.out, "input typed, variable kept, folder test_etw_recording\n");
    assert_contains(recording.err, "to standard error");
    assert_string_equal(query_text("t.sonde", "SELECT function, outcome FROM calls"), "tell_rights|returned");
    return recording;
}

static void the_program_gets_ordinary_rights_and_all_else_that_it_had(void **state) {
    (void)state;
    Run lowered = record_rights("--children");
    assert_contains(lowered.out, "administrator 0, profile absent, traverse on, opens itself 1");
    assert_contains(lowered.err, "ordinary rights; --elevated");
    Run kept = record_rights("--elevated");
    assert_contains(kept.out, "administrator 1, profile off");
    assert_lacks(kept.err, "ordinary rights");
}

static void doctor_lists_the_sources_and_tries_the_kernel(void **state) {
    (void)state;
    const char *checks = expect_status(MOCKED("doctor", "--json"), 0).out;
    assert_contains(checks, "a kernel session starts");
    assert_string_equal(json_at(checks, "$.sources.rows[5].alias"), "llc-misses");
    assert_lacks(
        expect_status(
            MOCKED("doctor", "--self-test", "ordinary rights", "ETW sampler", "deadlock", "counters"), 0)
            .out,
        "not on this machine");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(kernel_samples_land_in_the_right_call, set_up),
        cmocka_unit_test_setup(the_machine_describes_the_events_of_its_providers, set_up),
        cmocka_unit_test_setup(context_switches_give_blocked_time_inside_calls, set_up),
        cmocka_unit_test_setup(the_whole_machine_and_counters_are_recorded_when_asked, set_up),
        cmocka_unit_test_setup(a_deadlock_has_its_stacks_when_the_recording_ends_first, set_up),
        cmocka_unit_test_setup(the_kernels_stacks_of_a_32_bit_program_are_marked, set_up),
        cmocka_unit_test_setup(the_waits_of_the_kernel_gain_their_objects, set_up),
        cmocka_unit_test_setup(the_guard_of_a_killed_recorder_restores_the_machine, set_up),
        cmocka_unit_test_setup(the_program_gets_ordinary_rights_and_all_else_that_it_had, set_up),
        cmocka_unit_test_setup(doctor_lists_the_sources_and_tries_the_kernel, set_up),
    };
    return RUN_TESTS(tests, count, arguments);
}
