/* What each kind of event becomes, in generated recordings whose answers are known. */
#include "tests/support/support.h"
#include "tests/trace/etl/sample_recording.h"
#include "trace/etl/import/import.h"

#define assert_rows(sql, rows) assert_string_equal(query_text("t.sonde", sql), rows)
/* A stack as "module+rva module+rva". */
#define FRAMES(id)                                                                                           \
    "(SELECT group_concat(coalesce(function, module || '+' || rva), ' ') FROM frames WHERE stack_id = x." id \
    ")"

static EtlBuilder *start(const EtlSettings *settings) {
    EtlBuilder *etl = build_etl(scratch_path("t.etl"), settings);
    sample_machine(etl);
    return etl;
}

static void import_with(EtlBuilder *etl, const char *flag, const char *value) {
    build_finish(etl);
    SONDE_OK("import", "t.etl", "-o", "t.sonde", "--force", flag, value);
}

static void import_part(void (*part)(EtlBuilder *etl)) {
    EtlBuilder *etl = start(NULL);
    part(etl);
    import_with(etl, NULL, NULL);
}

static void samples_get_whole_stacks_and_recorded_weights(void **state) {
    (void)state;
    for (uint32_t pointer_size = 4; pointer_size <= 8; pointer_size += 4) {
        EtlBuilder *etl = start(&(EtlSettings){.pointer_size = pointer_size});
        sample_stacks(etl);
        import_with(etl, NULL, NULL);
        assert_rows("SELECT time_ns, process, weight_ns, " FRAMES(
                        "stack_id") ", truncated FROM samples x JOIN stacks USING (stack_id) ORDER BY 1, 2",
                    "100000|app.exe|500000|nt.exe+1 nt.exe+2 app.exe+10 app.exe+11|0\n"
                    "100000|other.exe|500000|other.exe+9 other.exe+8|0\n"
                    "110000|app.exe|500000|nt.exe+3 app.exe+10 app.exe+11|0\n"
                    "130000|app.exe|500000|app.exe+20 app.exe+21|0\n"
                    "140000|app.exe|500000|app.exe+20 app.exe+22|0\n"
                    "150000|app.exe|500000|app.exe+20|1\n"
                    "170000|NULL|2000000|nt.exe+5 nt.exe+6|0\n"
                    "180000|app.exe|2000000|nt.exe+7 app.exe+12|0");
        assert_contains(SONDE_OK("report", "top", "t.sonde").out, "refers to but does not hold: 1");
        assert_rows(
            "SELECT path, pdb_path, pdb_guid, pdb_age FROM modules WHERE pid IS NOT NULL ORDER BY pid",
            "C:\\App.exe|app.pdb|00000007-0000-0000-0000-000000000000|3\n"
            "\\Device\\HarddiskVolume10\\other.exe|NULL|NULL|NULL");
    }
}

static void a_late_user_half_outlasts_the_queue_and_deep_stacks_are_marked(void **state) {
    (void)state;
    enum { BETWEEN = 40000, DEEP = 192 };
    EtlBuilder *etl = start(NULL);
    uint64_t frames[DEEP] = {sample_kernel_base(etl) + 1};
    build_at(etl, 10, 0, APP, MAIN);
    build_sample(etl, MAIN, frames[0], 0);
    build_stack(etl, 10, APP, MAIN, frames, 1);
    for (size_t i = 0; i < DEEP; i++) {
        frames[i] = APP_BASE + 5;
    }
    for (uint64_t i = 0; i < BETWEEN; i++) {
        build_at(etl, 100 + i, 1, APP, WORKER);
        build_sample(etl, WORKER, frames[0], 0);
        build_stack(etl, 100 + i, APP, WORKER, frames, i ? 2 : DEEP);
    }
    build_stack(etl, 10, APP, MAIN, frames, 1);
    import_with(etl, NULL, NULL);
    assert_rows(
        "SELECT tid, depth, truncated, count(*) FROM samples JOIN stacks USING (stack_id) GROUP BY 1, 2",
        "104|2|0|1\n108|2|0|39999\n108|192|1|1");
}

static void stack_definitions_past_the_memory_limit_go_through_a_file(void **state) {
    (void)state;
    enum { COUNT = 14000, DEPTH = 180 };
    EtlBuilder *etl = start(&(EtlSettings){.buffer_size = 1 << 20});
    uint64_t frames[DEPTH] = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        build_at(etl, 100 + i, 0, APP, MAIN);
        frames[0] = frames[DEPTH - 1] = APP_BASE + i % 4000;
        if (i % 1000 == 999) {
            build_sample(etl, MAIN, frames[0], 0);
            build_stack_key(etl, 100 + i, APP, MAIN, i % 7, false);
        }
        build_stack_definition(etl, i % 7, frames, DEPTH);
    }
    import_with(etl, NULL, NULL);
    assert_rows("SELECT count(*), sum(rva = (time_ns / 100 - 100) % 4000) FROM samples JOIN frames USING "
                "(stack_id) WHERE depth = 179",
                "14|14");
}

static const char waits[] = "SELECT tid, start_ns, duration_ns, ready_ns, reason, " FRAMES(
    "stack_id") ", waker_tid, " FRAMES("waker_stack_id") " FROM waits x ORDER BY start_ns";

static void waits_say_where_why_and_who_woke_them(void **state) {
    (void)state;
    import_part(sample_waits);
    assert_rows(waits, "104|200000|30000|5000|UserRequest|nt.exe+31 app.exe+32|204|nt.exe+30 other.exe+33\n"
                       "104|250000|0|10000|Preempted|NULL|NULL|NULL\n"
                       "108|260000|20000|1000|DelayExecution|NULL|NULL|nt.exe+34");

    SONDE_OK("import", "t.etl", "-o", "t.sonde", "--force", "--process", "APP", "--from", "210us", "--to",
             "232us");
    assert_rows(waits, "104|210000|20000|2000|UserRequest|nt.exe+31 app.exe+32|204|nt.exe+30");
    assert_rows("SELECT process, command_line FROM processes", "app.exe|app --fast\nother.exe|NULL");

    import_part(sample_switch_batches);
    assert_rows("SELECT tid, start_ns, duration_ns, reason FROM waits WHERE reason != 'Preempted'",
                "104|310000|30000|DelayExecution");
}

static void file_operations_have_paths_sizes_and_results(void **state) {
    (void)state;
    import_part(sample_files);
    assert_rows("SELECT tid, op, path, bytes, offset, duration_ns, status, " FRAMES(
                    "stack_id") " FROM file_io x ORDER BY time_ns, tid",
                "104|create|C:\\d\xC3\xA4ta.bin|NULL|NULL|1000|0|app.exe+40\n"
                "104|read|C:\\d\xC3\xA4ta.bin|1000|512|5000|0|NULL\n"
                "108|write|C:\\old.log|64|0|NULL|NULL|NULL\n"
                "104|create|\\\\host\\gone|NULL|NULL|2000|3221225524|NULL");
}

static void the_kernel_file_provider_counts_only_without_classic_events(void **state) {
    (void)state;
    static const char provider[] = "edd08927-9cc4-4e65-b970-c2560fb5c289";
    for (int classic = 0; classic < 2; classic++) {
        EtlBuilder *etl = start(NULL);
        build_at(etl, 10, 0, APP, MAIN);
        BUILD_PUT(etl, "pw", 0xC9, BUILD_TEXT("\\??\\D:\\x"));
        build_event(etl, provider, 10, 0);
        BUILD_PUT(etl, "8ppp4444", 8, 0xA9, 0xB9, 0xC9, MAIN, 77, 0, 0);
        build_event(etl, provider, 16, 1);
        build_at(etl, 14, 0, APP, MAIN);
        BUILD_PUT(etl, "pp4", 0xA9, 77, 0);
        build_event(etl, provider, 24, 0);
        if (classic) {
            sample_files(etl);
        }
        import_with(etl, NULL, NULL);
        assert_rows("SELECT op, path, bytes, duration_ns FROM file_io WHERE time_ns = 1000",
                    classic ? "" : "write|D:\\x|77|400");
    }
}

static void disk_and_memory_events_become_rows(void **state) {
    (void)state;
    import_part(sample_disk_and_memory);
    assert_rows("SELECT time_ns, tid, op, path, bytes, disk, duration_ns, service_ns, " FRAMES(
                    "stack_id") " FROM disk_io x ORDER BY 1",
                "500000|104|read|C:\\big.pak|8192|2|10000|10000|app.exe+50\n"
                "505000|104|write|C:\\big.pak|8192|2|8000|3000|NULL");
    assert_rows("SELECT pid, kind, bytes, address, path, duration_ns, " FRAMES(
                    "stack_id") " FROM memory x ORDER BY time_ns, kind",
                "100|hard_fault|4096|28672|C:\\big.pak|5000|NULL\n"
                "100|commit|131072|65536|NULL|NULL|app.exe+51\n"
                "100|release|131072|65536|NULL|NULL|NULL\n"
                "NULL|machine_free|12288|NULL|NULL|NULL|NULL\n"
                "NULL|machine_modified|16384|NULL|NULL|NULL|NULL\n"
                "NULL|machine_standby|32768|NULL|NULL|NULL|NULL\n"
                "100|private|8192|NULL|NULL|NULL|NULL\n"
                "100|virtual|12288|NULL|NULL|NULL|NULL\n"
                "100|working_set|4096|NULL|NULL|NULL|NULL");
}

static void counters_come_from_samples_switches_and_branches(void **state) {
    (void)state;
    import_part(sample_counters);
    assert_rows("SELECT tid, kind, name, value, " FRAMES("stack_id") " FROM counters x ORDER BY 2, 3",
                "104|branch|lbr|1|app.exe+70 app.exe+62\n"
                "104|sample|CacheMisses|1000|app.exe+60 app.exe+62\n"
                "104|switch|Cycles|900|NULL\n"
                "104|switch|Instructions|300|NULL");
    assert_rows("SELECT count(*) FROM samples", "0");
}

static void missing_switches_and_counter_samples_are_told(void **state) {
    (void)state;
    EtlBuilder *etl = start(NULL);
    build_interval(etl, 10, 1000, "CacheMisses");
    for (uint64_t time = 10; time <= 30; time += 10) {
        build_at(etl, time, 0, APP, MAIN);
        build_switch(etl, WORKER, MAIN, BUILD_STATE_WAITING, BUILD_WAIT_DELAY, NULL, 0);
    }
    import_with(etl, NULL, NULL);
    assert_contains(SONDE_OK("report", "waits", "t.sonde").out, "makes some waits too long: 2");
    assert_contains(SONDE_OK("report", "counters", "t.sonde").out, "gave no samples");
}

static void exceptions_have_managed_stacks_named_by_the_rundown(void **state) {
    (void)state;
    import_part(sample_dotnet);
    assert_rows("SELECT tid, type, message, " FRAMES("stack_id") " FROM exceptions x",
                "108|System.IOException|no disk|Game.Level.Load app.exe+71");
    assert_rows("SELECT module FROM frames WHERE function IS NOT NULL", "game.dll");
}

static void self_describing_events_keep_their_fields_and_others_are_counted(void **state) {
    (void)state;
    import_part(sample_trace_logging);
    assert_rows(
        "SELECT name, fields, " FRAMES("stack_id") " FROM events x WHERE provider = 'Game' ORDER BY time_ns",
        "Game/"
        "Frame|{\"name\":\"\\\"a\\\"\",\"points\":[{\"x\":-1,\"on\":true},{\"x\":2,\"on\":false}],\"none\":[]"
        ","
        "\"pair\":[-1,3],\"flags\":\"0xab\",\"blob\":\"1e0f\",\"user\":\"S-1-5-18\",\"tag\":\"ok\",\"load\":"
        "1.5}|app.exe+80\n"
        "Game/Frame|{\"name\":\"\\\"a\\\"\",\"points\":[{\"x\":-1,\"on\":true},{\"x\":null}]}|app.exe+80");
    assert_rows("SELECT text FROM notes WHERE source = 'events' LIMIT 1",
                "events with fields that could not be read: 1.");
    assert_rows("SELECT substr(provider, 1, 11), event, records FROM providers WHERE provider NOT GLOB "
                "'Kernel*[A-Z]*' ORDER BY 1",
                "Game|Frame|2\nKernel/0x1a|type 10|1\naaaaaaaa-22|id 7|1\nbbbbbbbb-22|type "
                "8|1\ncccccccc-22|message 9|1");
    assert_contains(SONDE_OK("report", "providers", "t.sonde", "--limit", "0").out, "Game");
}

static void reused_ids_follow_time(void **state) {
    (void)state;
    EtlBuilder *etl = start(NULL);
    const char *const names[] = {"first.exe", "second.exe"};
    for (uint64_t life = 0; life < 2; life++) {
        build_at(etl, 100 + life * 100, 0, APP, MAIN);
        build_process(etl, BUILD_START, 300, APP, names[life], "", 0);
        build_thread(etl, BUILD_START, 300, 304, NULL);
        build_image(etl, BUILD_START, 300, APP_BASE, &(ModuleIdentity){.path = names[life], .size = 0x1000});
        build_at(etl, 110 + life * 100, 0, 300, 304);
        build_sample(etl, 304, APP_BASE, 0);
        build_thread(etl, BUILD_END, 300, 304, NULL);
        build_process(etl, BUILD_END, 300, APP, names[life], "", 5 + (uint32_t)life);
    }
    /* One thread is known only by the rundown at the end, and one not at all. */
    build_at(etl, 400, 0, 0, 0);
    build_sample(etl, 112, APP_BASE, 0);
    build_sample(etl, 999, APP_BASE, 0);
    build_at(etl, 500, 0, 0, 0);
    build_thread(etl, BUILD_RUNDOWN_AT_END, APP, 112, "late");
    import_with(etl, NULL, NULL);
    assert_rows("SELECT tid, process, module FROM samples ORDER BY time_ns, tid",
                "304|first.exe|first.exe\n304|second.exe|second.exe\n112|app.exe|app.exe\n999|NULL|NULL");
    assert_rows("SELECT parent_pid, start_ns, end_ns, exit_code FROM processes WHERE pid = 300",
                "100|10000|11000|5\n100|20000|21000|6");
}

static void a_live_recording_merges_on_its_own_clock(void **state) {
    (void)state;
    const uint64_t start_tick =
        3579545u * UINT64_C(86400); /* a day after boot, at a rate that is not round */
    EtlBuilder *etl = start(&(EtlSettings){.start = start_tick, .frequency = 3579545});
    build_sample(etl, MAIN, APP_BASE, 0);
    build_at(etl, start_tick + 3579545, 0, APP, MAIN);
    build_process(etl, BUILD_START, 300, APP, "child.exe", "", 0);
    build_thread(etl, BUILD_START, 300, 304, NULL);
    const uint32_t tids[] = {MAIN, 304, OTHER_MAIN};
    for (size_t i = 0; i < COUNT_OF(tids); i++) {
        build_sample(etl, tids[i], APP_BASE, 0);
    }
    build_lost(etl, 3, 0);
    build_finish(etl);

    Error error;
    TraceWriter *writer = trace_writer_open(scratch_path("t.sonde"), &error);
    TraceId process = trace_start_process(writer, &(TraceProcess){APP, 0, "D:\\App.exe", NULL, 0});
    trace_start_thread(writer, process, MAIN, 5);
    trace_load_module(writer, process,
                      &(ModuleIdentity){.path = "D:\\App.exe", .version = "2", .size = 0x1000}, APP_BASE, 7);
    trace_set_meta(writer, "sampler", "the caller's");
    EtlImportOptions options = {.zero_ns = 86400250000000, .pids = &(uint32_t){APP}, .pid_count = 1};
    EtlImportTotals totals;
    assert_true(etl_import(writer, WORDS(scratch_path("t.etl")), 1, &options, &totals, &error));
    assert_true(trace_writer_finish(writer, NULL, &error));
    assert_int_equal(totals.samples, 2);
    assert_rows("SELECT abs(time_ns - 750000000) <= 1, process, module FROM samples",
                "1|app.exe|app.exe\n1|child.exe|NULL");
    assert_rows("SELECT process, command_line FROM processes", "app.exe|app --fast\nchild.exe|NULL");
    assert_rows("SELECT tid FROM threads ORDER BY 1", "104\n108\n304");
    assert_rows("SELECT path, version, pdb_path FROM modules WHERE module != 'nt.exe'",
                "D:\\App.exe|2|app.pdb");
    assert_rows("SELECT value FROM meta WHERE key IN ('sampler', 'lost_events') ORDER BY key",
                "3\nthe caller's");
}

/* Windows wakes a held thread to stop it, and again to let it back into its wait. */
static void log_hold(EtlBuilder *etl, uint64_t tick, uint32_t tid) {
    enum { SUSPENDED = 5 };
    for (uint64_t step = 0; step < 2; step++) {
        build_at(etl, tick + 10 * step, 0, OTHER, OTHER_MAIN);
        build_ready(etl, tid, 0);
        build_at(etl, tick + 10 * step + 1, 1, 0, 0);
        build_switch(etl, tid, 0, BUILD_STATE_READY, 0, NULL, 0);
        build_at(etl, tick + 10 * step + 2, 1, APP, tid);
        build_switch(etl, 0, tid, BUILD_STATE_WAITING, step ? BUILD_WAIT_USER_REQUEST : SUSPENDED, NULL, 0);
    }
}

static void holds_give_stacks_to_waits_that_never_return_and_do_not_split_them(void **state) {
    (void)state;
    enum { ZERO = 1000 };
    EtlBuilder *etl = start(NULL);
    /* MAIN blocks, and is woken to die. WORKER was blocked before the start, and stays so. */
    build_at(etl, ZERO + 1000, 1, APP, MAIN);
    build_switch(etl, 0, MAIN, BUILD_STATE_WAITING, BUILD_WAIT_USER_REQUEST, NULL, 0);
    log_hold(etl, ZERO + 2000, MAIN);
    log_hold(etl, ZERO + 3000, WORKER);
    build_at(etl, ZERO + 5000, 0, OTHER, OTHER_MAIN);
    build_ready(etl, MAIN, 0);
    build_at(etl, ZERO + 5010, 1, 0, 0);
    build_switch(etl, MAIN, 0, BUILD_STATE_READY, 0, NULL, 0);
    build_stack(etl, ZERO + 5010, APP, MAIN, &(uint64_t){sample_kernel_base(etl) + 1}, 1);
    build_at(etl, ZERO + 6000, 1, APP, MAIN);
    build_thread(etl, BUILD_END, APP, MAIN, NULL);
    build_finish(etl);

    const EtlHold holds[] = {{WORKER, 299900, 301100, "UserRequest", {&(uint64_t){APP_BASE + 20}, 1, true}},
                             {MAIN, 199900, 201100, "UserRequest", {&(uint64_t){APP_BASE + 10}, 1, false}}};
    Error error;
    TraceWriter *writer = trace_writer_open(scratch_path("t.sonde"), &error);
    EtlImportOptions options = {
        .zero_ns = INT64_C(100) * ZERO, .holds = holds, .hold_count = COUNT_OF(holds)};
    assert_true(etl_import(writer, WORDS(scratch_path("t.etl")), 1, &options, NULL, &error));
    assert_true(trace_writer_finish(writer, NULL, &error));
    assert_rows("SELECT tid, start_ns, duration_ns, reason, waker_tid, " FRAMES(
                    "stack_id") ", truncated FROM waits x JOIN stacks USING (stack_id) ORDER BY tid",
                "104|100000|400000|UserRequest|204|nt.exe+1 app.exe+10|0\n"
                "108|0|600000|UserRequest|NULL|app.exe+20|1");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_get_whole_stacks_and_recorded_weights),
        cmocka_unit_test(a_late_user_half_outlasts_the_queue_and_deep_stacks_are_marked),
        cmocka_unit_test(stack_definitions_past_the_memory_limit_go_through_a_file),
        cmocka_unit_test(waits_say_where_why_and_who_woke_them),
        cmocka_unit_test(holds_give_stacks_to_waits_that_never_return_and_do_not_split_them),
        cmocka_unit_test(file_operations_have_paths_sizes_and_results),
        cmocka_unit_test(the_kernel_file_provider_counts_only_without_classic_events),
        cmocka_unit_test(disk_and_memory_events_become_rows),
        cmocka_unit_test(counters_come_from_samples_switches_and_branches),
        cmocka_unit_test(missing_switches_and_counter_samples_are_told),
        cmocka_unit_test(exceptions_have_managed_stacks_named_by_the_rundown),
        cmocka_unit_test(self_describing_events_keep_their_fields_and_others_are_counted),
        cmocka_unit_test(reused_ids_follow_time),
        cmocka_unit_test(a_live_recording_merges_on_its_own_clock),
    };
    return RUN_TESTS(tests, count, arguments);
}
