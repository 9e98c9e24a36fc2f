/* The trace writer, checked through the public views. */
#include "base/file.h"
#include "tests/support/support.h"
#include "trace/store/format.h"
#include "trace/store/writer.h"

#include <math.h>

static const char trace[] = "tr\xC3\xA4"
                            "ce.sonde";

static TraceWriter *start(void) {
    Error error;
    TraceWriter *writer = trace_writer_open(scratch_path(trace), &error);
    assert_non_null(writer);
    return writer;
}

static void finish(TraceWriter *writer) {
    Error error;
    if (!trace_writer_finish(writer, NULL, &error)) {
        fail_msg("%s", error.message);
    }
}

#define assert_rows(sql, rows) assert_string_equal(query_text(trace, sql), rows)

static void the_file_appears_only_when_finished(void **state) {
    (void)state;
    trace_writer_abandon(start());
    Arena arena = {0};
    StringList entries = {0};
    assert_true(folder_list(&arena, scratch_path(""), &entries, NULL));
    assert_int_equal(entries.count, 0);
    arena_free(&arena);

    TraceWriter *writer = start();
    trace_set_meta(writer, "machine", "old");
    trace_set_meta(writer, "machine", "bad \xFF byte");
    trace_add_lost_events(writer, 2);
    trace_add_lost_events(writer, 3);
    assert_false(file_exists(scratch_path(trace)));
    finish(writer);
    assert_rows(
        "SELECT * FROM meta ORDER BY key",
        formatted("format_version|%d\nlost_events|5\nmachine|bad \xEF\xBF\xBD byte", TRACE_FORMAT_VERSION));
    assert_int_equal(query_integer(trace, "PRAGMA application_id"), TRACE_APPLICATION_ID);
    assert_int_equal(query_integer(trace, "PRAGMA user_version"), TRACE_FORMAT_VERSION);

    Error error;
    assert_null(trace_writer_open(scratch_path("absent/x.sonde"), &error));
    assert_contains(error.message, "-o");
}

static void every_kind_of_row_reaches_its_view(void **state) {
    (void)state;
    TraceWriter *writer = start();
    TraceId process = trace_start_process(writer, &(TraceProcess){.pid = 8, .path = "C:\\App.EXE"});
    TraceId thread = trace_thread_at(writer, process, 12, 0);
    trace_add_probe(writer, &(TraceProbe){.id = 3, .module = "App.EXE", .function = "f", .cost_ns = 9});
    for (int i = 1; i <= 1000; i++) {
        TraceCall call = {
            .probe = 3, .thread = thread, .start_ns = i, .duration_ns = i % 7 ? 5 : TRACE_UNKNOWN};
        call.fields = str_from(i % 3 ? "" : formatted("{\"i\":%d}", i));
        assert_int_equal(trace_add_call(writer, &call), i);
    }
    trace_add_sample(writer, &(TraceSample){.time_ns = 1, .weight_ns = 2, .thread = thread});
    assert_non_null(trace_writer_database(writer));
    trace_add_wait(writer, &(TraceWait){.ready_ns = 4, .waker = thread, .reason = "Sleep", .call = 7});
    trace_add_event(writer, &(TraceEvent){.name = "e", .fields = STR("{}")});
    trace_add_aggregate(writer, &(TraceAggregate){.name = "a", .sum = 2, .min = 0.5, .max = NAN});
    trace_add_file_io(writer, &(TraceFileIo){.op = "read", .path = "a.txt", .bytes = 5, .status = 6});
    trace_add_disk_io(writer, &(TraceDiskIo){.op = "write", .path = "a.txt", .service_ns = 7, .disk = 1});
    trace_add_counter(writer, &(TraceCounter){.kind = "sample", .name = "Cycles", .value = 8});
    trace_add_memory(writer, &(TraceMemory){.process = process, .kind = "commit", .bytes = 9});
    trace_add_exception(writer, &(TraceException){.thread = thread, .type = "T", .message = "m"});
    trace_add_provider(writer, "p", "e", "i", 10);
    finish(writer);
    assert_rows("SELECT module, function, tid, count(*), count(duration_ns), sum(id = start_ns),"
                " sum(fields ->> 'i' = id) FROM calls",
                "app.exe|f|12|1000|858|1000|333");
    assert_rows("SELECT cost_ns FROM probes", "9");
    assert_rows("SELECT time_ns, pid, process, weight_ns, stack_id FROM samples", "1|8|app.exe|2|NULL");
    assert_rows("SELECT ready_ns, reason, waker_tid, call_id FROM waits", "4|Sleep|12|7");
    assert_rows("SELECT name, fields FROM events", "e|{}");
    assert_rows("SELECT key, sum, min, max FROM aggregates", "NULL|2|0.5|NULL");
    assert_rows("SELECT op, path, bytes, status FROM file_io", "read|a.txt|5|6");
    assert_rows("SELECT op, path, service_ns, disk FROM disk_io", "write|a.txt|7|1");
    assert_rows("SELECT kind, name, value FROM counters", "sample|Cycles|8");
    assert_rows("SELECT pid, kind, bytes, address FROM memory", "8|commit|9|NULL");
    assert_rows("SELECT tid, type, message FROM exceptions", "12|T|m");
    assert_rows("SELECT * FROM providers", "p|e|10|i");
}

static void add_calls(TraceWriter *writer, int count, size_t longest_text) {
    Text fields = {0};
    for (int64_t i = 1; i <= count; i++) {
        text_truncate(&fields, 0);
        text_repeat(&fields, (char)('a' + i % 26), (size_t)(i * 7) % (longest_text + 1));
        int64_t power = INT64_C(1) << i % 63;
        trace_add_call(writer, &(TraceCall){.start_ns = -power,
                                            .duration_ns = power - 1,
                                            .overhead_ns = power,
                                            .fields = text_str(&fields)});
        trace_add_note(writer, "all", "a row of another table in between");
    }
    text_free(&fields);
}

/* Part of a batch, many batches, and batches that long texts end early, with numbers of every width. */
static void every_call_survives_batching(void **state) {
    (void)state;
    const int cases[][2] = {{1, 0}, {2, 3}, {200, 0}, {40000, 60}, {1800, 12500}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int count = cases[i][0];
        TraceWriter *writer = start();
        add_calls(writer, count, (size_t)cases[i][1]);
        finish(writer);
        assert_rows("PRAGMA integrity_check", "ok");
        assert_rows(formatted("SELECT count(*), max(id), (SELECT count(*) FROM notes) FROM t_call "
                              "WHERE start_ns = -(1 << id %% 63) AND duration_ns = -start_ns - 1 "
                              "AND overhead_ns = -start_ns AND coalesce(fields, '') = "
                              "replace(hex(zeroblob(id * 7 %% %d)), '00', char(97 + id %% 26))",
                              cases[i][1] + 1),
                    formatted("%d|%d|%d", count, count, count));
    }
}

static void reused_ids_part_and_repeated_reports_merge(void **state) {
    (void)state;
    TraceWriter *writer = start();
    TraceId first = trace_process_at(writer, 8, 20);
    TraceId thread = trace_thread_at(writer, 0, 12, 20);
    assert_int_equal(trace_start_process(writer, &(TraceProcess){8, 4, "A.exe", "a 1", 10}), first);
    assert_int_equal(trace_start_thread(writer, first, 12, 11), thread);
    trace_end_thread(writer, thread, 49);
    trace_end_process(writer, first, 50, 3);
    assert_int_equal(trace_start_process(writer, &(TraceProcess){8, 0, "C:\\a.exe", NULL, 9}), first);
    TraceId second = trace_start_process(writer, &(TraceProcess){8, 4, "a.exe", "a 2", 60});
    TraceId later = trace_start_thread(writer, second, 12, 61);
    trace_name_thread(writer, later, "main");
    assert_int_equal(trace_process_at(writer, 8, 55), first);
    assert_int_equal(trace_thread_at(writer, 0, 12, 30), thread);
    assert_int_equal(trace_thread_at(writer, 0, 12, 70), later);
    finish(writer);
    assert_rows("SELECT * FROM processes",
                "8|4|a.exe|C:\\a.exe|a 1|9|50|3\n8|4|a.exe|a.exe|a 2|60|NULL|NULL");
    assert_rows("SELECT tid, name, start_ns, end_ns FROM threads", "12|NULL|11|49\n12|main|61|NULL");
}

static size_t drop_leaf(void *context, uint32_t pid, uint64_t *addresses, size_t count) {
    *(uint32_t *)context = pid;
    memmove(addresses, addresses + 1, (count - 1) * sizeof *addresses);
    return count - 1;
}

static void addresses_mean_what_was_loaded_at_the_time(void **state) {
    (void)state;
    TraceWriter *writer = start();
    TraceId process = trace_process_at(writer, 8, 0);
    ModuleIdentity a = {
        .path = "C:\\A.dll", .size = 0x1000, .pdb_path = "a.pdb", .pdb_guid = {1, 2}, .pdb_age = 1};
    trace_load_module(writer, process, &a, 0x10000, 12);
    trace_load_module(writer, process, &(ModuleIdentity){.path = "\\Device\\X\\a.dll", .size = 0x1000},
                      0x10000, 10);
    trace_unload_module(writer, process, 0x10000, 20);
    trace_load_module(writer, process, &(ModuleIdentity){.path = "b.dll", .size = 0x1000}, 0x10000, 30);
    trace_load_module(writer, 0, &(ModuleIdentity){.path = "k.sys", .size = 0x1000}, 0x80000, TRACE_UNKNOWN);
    trace_load_method(writer, process, &(TraceMethod){"Managed.dll", "N.Run", 0x50000, 16}, 0);
    const uint64_t stack[] = {0x80001, 0x10002, 0x50010, 0x999};
    TraceId early = trace_stack(writer, process, 15, stack, 4, 0);
    TraceId late = trace_stack(writer, process, 35, stack, 4, 0);
    assert_int_equal(trace_stack(writer, process, 16, stack, 4, 0), early);
    assert_int_not_equal(trace_stack(writer, process, 16, stack, 4, TRACE_STACK_TRUNCATED), early);
    uint32_t pid = 0;
    trace_filter_stacks(writer, drop_leaf, &pid);
    assert_int_equal(trace_stack(writer, process, 15, stack, 1, 0), 0);
    assert_int_equal(pid, 8);
    TraceId named = trace_named_stack(writer, &(TraceNamedFrame){"M", "f", "f.c", 3}, 1);
    finish(writer);
    const char *frames = "SELECT module, function, rva, line FROM frames WHERE stack_id = ";
    assert_rows(formatted("%s%u", frames, early),
                "k.sys|NULL|1|NULL\na.dll|NULL|2|NULL\nmanaged.dll|N.Run|16|NULL\nNULL|NULL|2457|NULL");
    assert_rows(formatted("%s%u AND depth = 1", frames, late), "b.dll|NULL|2|NULL");
    assert_rows(formatted("%s%u", frames, named), "m|f|NULL|3");
    assert_rows("SELECT load_ns, unload_ns, pdb_guid FROM modules WHERE module = 'a.dll'",
                "10|20|00000201-0000-0000-0000-000000000000");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_file_appears_only_when_finished),
        cmocka_unit_test(every_kind_of_row_reaches_its_view),
        cmocka_unit_test(every_call_survives_batching),
        cmocka_unit_test(reused_ids_part_and_repeated_reports_merge),
        cmocka_unit_test(addresses_mean_what_was_loaded_at_the_time),
    };
    return RUN_TESTS(tests, count, arguments);
}
