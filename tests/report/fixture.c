#include "tests/report/fixture.h"

#include "base/text.h"
#include "base/units.h"

#include <sqlite3.h>
#include <stdlib.h>

enum { FRAME_PROBE = 1, OPEN_PROBE, REFUSED_PROBE };

TraceWriter *fixture_begin(const char *name) {
    Error error = {0};
    TraceWriter *writer = trace_writer_open(scratch_path(name), &error);
    assert_string_equal(error.message, "");
    trace_start_process(writer, &(TraceProcess){100, 4, "C:\\Games\\Game.exe", "game.exe --fast", 0});
    trace_add_source(writer, "samples");
    return writer;
}

void fixture_end(TraceWriter *writer) {
    Error error = {0};
    trace_writer_finish(writer, NULL, &error);
    assert_string_equal(error.message, "");
}

TraceId fixture_stack(TraceWriter *writer, const char *text) {
    TraceNamedFrame frames[16];
    size_t count = 0;
    for (Str rest = str_from(text); rest.size; count++) {
        Str line = str_next(&rest, ' '), function = str_next(&line, ':'), module = str_next(&function, '!');
        uint64_t number = 0;
        bool has_line = parse_u64(line, &number);
        frames[count] = (TraceNamedFrame){function.size ? formatted("%.*s", STR_ARG(module)) : "game.exe",
                                          formatted("%.*s", STR_ARG(function.size ? function : module)),
                                          has_line ? "D:\\build\\src\\game.c" : NULL, (uint32_t)number};
    }
    return trace_named_stack(writer, frames, count);
}

TraceId fixture_thread(TraceWriter *writer, uint32_t tid) {
    return trace_thread_at(writer, trace_process_at(writer, 100, 0), tid, 0);
}

static void run_for(TraceWriter *writer, TraceId thread, int64_t from_ms, int64_t count, TraceId stack,
                    TraceId call) {
    for (int64_t i = 0; i < count; i++) {
        trace_add_sample(writer,
                         &(TraceSample){(from_ms + i + 1) * MS - 1000, MS, thread, stack, .call = call});
    }
}

static void write_hitch(TraceWriter *writer, TraceId frame) {
    TraceId main = fixture_thread(writer, 1), saver = fixture_thread(writer, 2);
    TraceId parse = fixture_stack(writer, "parse frame:22 main");
    trace_add_wait(
        writer,
        &(TraceWait){
            .start_ns = 100 * MS,
            .duration_ns = 20 * MS,
            .thread = main,
            .waker = saver,
            .call = frame,
            .stack = fixture_stack(writer, "ntdll.dll!RtlEnterCriticalSection lock_world frame:21 main"),
            .waker_stack = fixture_stack(writer, "ntdll.dll!RtlLeaveCriticalSection unlock_world saver"),
            .reason = "WrAlertByThreadId"});
    run_for(writer, saver, 100, 20, fixture_stack(writer, "save saver"), 0);
    run_for(writer, main, 120, 10, parse, frame);
    for (int64_t i = 0; i < 3; i++) {
        trace_add_call(
            writer,
            &(TraceCall){.probe = OPEN_PROBE,
                         .thread = main,
                         .parent = frame,
                         .start_ns = (121 + i) * MS,
                         .stack = fixture_stack(
                             writer, "kernelbase.dll!CreateFileW ucrtbase.dll!fopen parse frame:22 main"),
                         .duration_ns = (i + 1) * 10000 + 100,
                         .overhead_ns = 100,
                         .fields = i < 2 ? STR("{\"path\":\"C:\\\\game.cfg\",\"how\":{\"mode\":1}}")
                                         : STR("{\"path\":\"=1+1\\u001b[2J\",\"how\":{\"mode\":2}}")});
        trace_add_file_io(writer, &(TraceFileIo){.time_ns = (121 + i) * MS,
                                                 .bytes = 4096,
                                                 .duration_ns = 5000,
                                                 .status = i < 2 ? 0 : 0xC0000011,
                                                 .thread = main,
                                                 .stack = parse,
                                                 .call = frame,
                                                 .op = "read",
                                                 .path = "C:\\game.cfg"});
    }
    trace_add_disk_io(writer, &(TraceDiskIo){.time_ns = 121 * MS,
                                             .bytes = 65536,
                                             .offset = 512,
                                             .duration_ns = 4000,
                                             .service_ns = 3000,
                                             .disk = 1,
                                             .thread = main,
                                             .stack = parse,
                                             .call = frame,
                                             .op = "read",
                                             .path = "C:\\game.cfg"});
    trace_add_counter(writer, &(TraceCounter){122 * MS, 65536, main, parse, frame, "sample", "CacheMisses"});
    trace_add_memory(writer,
                     &(TraceMemory){123 * MS, 8192, TRACE_UNKNOWN, 0x5000, trace_process_at(writer, 100, 0),
                                    main, parse, frame, "commit", NULL});
    trace_add_exception(writer, &(TraceException){124 * MS, main, parse, frame, "ParseError", "line 3"});
    trace_add_event(writer, &(TraceEvent){.time_ns = 125 * MS,
                                          .thread = main,
                                          .stack = parse,
                                          .call = frame,
                                          .name = "reloaded",
                                          .fields = STR("{\"lines\":3}")});
}

static void write_frames(TraceWriter *writer) {
    TraceId main = fixture_thread(writer, 1);
    for (int64_t number = 1; number <= 10; number++) {
        int64_t late_ms = number == 10 ? 30 : 0;
        TraceId frame = trace_add_call(
            writer, &(TraceCall){.probe = FRAME_PROBE,
                                 .thread = main,
                                 .start_ns = number * 10 * MS,
                                 .duration_ns = (3 + late_ms) * MS + 100,
                                 .overhead_ns = 100,
                                 .callees_ns = late_ms ? 60000 : 0,
                                 .fields = str_from(formatted("{\"number\":%d}", (int)number))});
        if (late_ms) {
            write_hitch(writer, frame);
        }
        run_for(writer, main, number * 10 + late_ms, 1, fixture_stack(writer, "update:5 frame:23 main"),
                frame);
        run_for(writer, main, number * 10 + late_ms + 1, 2, fixture_stack(writer, "draw:12 frame:24 main"),
                frame);
    }
}

static void write_probes(TraceWriter *writer) {
    trace_add_probe(writer, &(TraceProbe){.id = FRAME_PROBE,
                                          .module = "game.exe",
                                          .function = "frame",
                                          .status = "active",
                                          .rva = 0x1000,
                                          .calls = 10,
                                          .kept = 10,
                                          .total_ns = 60 * MS + 1000,
                                          .self_ns = 60 * MS - 59300,
                                          .min_ns = 3 * MS + 100,
                                          .max_ns = 33 * MS + 100,
                                          .overhead_ns = 1000,
                                          .self_overhead_ns = 700,
                                          .own_overhead_ns = 100,
                                          .cost_ns = 150,
                                          .histogram = "[[2097152,4194304,9],[16777216,33554432,1]]"});
    trace_add_probe(writer, &(TraceProbe){.id = OPEN_PROBE,
                                          .module = "kernelbase.dll",
                                          .function = "CreateFileW",
                                          .status = "active",
                                          .rva = 0x2000,
                                          .calls = 3,
                                          .kept = 3,
                                          .total_ns = 60300,
                                          .self_ns = 60300,
                                          .min_ns = 10100,
                                          .max_ns = 30100,
                                          .overhead_ns = 300,
                                          .self_overhead_ns = 300,
                                          .own_overhead_ns = 100,
                                          .cost_ns = 150,
                                          .histogram = "[[8192,16384,1],[16384,32768,2]]"});
    trace_add_probe(writer, &(TraceProbe){.id = REFUSED_PROBE,
                                          .module = "game.exe",
                                          .function = "tiny",
                                          .status = "refused",
                                          .reason = "shorter than a jump",
                                          .rva = 0x3000});
}

static void write_helper(TraceWriter *writer) {
    TraceId process =
        trace_start_process(writer, &(TraceProcess){200, 100, "C:\\Games\\helper.exe", "helper.exe", 5 * MS});
    TraceId thread = trace_start_thread(writer, process, 4, 5 * MS);
    ModuleIdentity vendor = {.path = "C:\\Games\\Vendor.dll",
                             .version = "2.1",
                             .pdb_path = "vendor.pdb",
                             .pdb_guid = {1, 2, 3},
                             .pdb_age = 1,
                             .size = 0x8000};
    trace_load_module(writer, process, &vendor, 0x10000000, 5 * MS);
    run_for(writer, thread, 6, 4,
            fixture_stack(writer, "helper.exe!walk helper.exe!walk helper.exe!walk helper.exe!main"), 0);
    run_for(writer, thread, 10, 2,
            trace_stack(writer, process, 10 * MS, (uint64_t[]){0x10001A2B}, 1, TRACE_STACK_TRUNCATED), 0);
    trace_end_thread(writer, thread, 12 * MS);
    trace_end_process(writer, process, 12 * MS, 7);
}

void fixture_write(const char *name) {
    static const char *const sources[] = {"calls",  "waits",      "file_io", "disk_io",   "counters",
                                          "memory", "exceptions", "events",  "aggregates"};
    TraceWriter *writer = fixture_begin(name);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        trace_add_source(writer, sources[i]);
    }
    trace_set_meta(writer, "command_line", "game.exe --fast");
    trace_set_meta(writer, "machine", "test bench");
    trace_set_meta_number(writer, "exit_code", 3);
    trace_set_meta_number(writer, "duration_ns", 140 * MS);
    trace_add_note(writer, "disk_io", "One disk was not traced.");
    for (uint32_t tid = 1; tid <= 3; tid++) {
        trace_start_thread(writer, trace_process_at(writer, 100, 0), tid, 0);
    }
    trace_name_thread(writer, fixture_thread(writer, 2), "Saver");
    trace_add_wait(writer,
                   &(TraceWait){.duration_ns = 140 * MS,
                                .thread = fixture_thread(writer, 3),
                                .reason = "UserRequest",
                                .estimated = true,
                                .stack = fixture_stack(writer, "kernelbase.dll!WaitForSingleObject worker")});
    write_frames(writer);
    write_probes(writer);
    write_helper(writer);
    trace_add_aggregate(
        writer, &(TraceAggregate){"files", "opens", "count", NULL, NULL, STR("C:\\game.cfg"), 0, 2, 2, 1, 1});
    trace_add_provider(writer, "Kernel", "Sample", "kernel/0xF/46", 66);
    fixture_end(writer);
}

void fixture_alter(const char *name, const char *sql) {
    sqlite3 *database;
    assert_int_equal(sqlite3_open(scratch_path(name), &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

const char *columns_at(const char *json, const char *rows, const char *columns) {
    Text sql = {0};
    for (Str rest = str_from(columns); rest.size;) {
        Str name = str_next(&rest, ' ');
        text_printf(
            &sql,
            "%s iif(json_type(value, '$.%.*s') IS NULL, 'ABSENT', coalesce(value ->> '$.%.*s', 'NULL'))",
            sql.size ? " || '|' ||" : "SELECT group_concat(", STR_ARG(name), STR_ARG(name));
    }
    text_printf(&sql, ", char(10)) FROM json_each(?, '%s')", rows);
    sqlite3 *database;
    sqlite3_stmt *query;
    sqlite3_open(":memory:", &database);
    assert_int_equal(sqlite3_prepare_v2(database, sql.data, -1, &query, NULL), SQLITE_OK);
    sqlite3_bind_text(query, 1, json, -1, SQLITE_STATIC);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    const char *result = formatted("%s", str_from((const char *)sqlite3_column_text(query, 0)).data);
    sqlite3_finalize(query);
    sqlite3_close(database);
    text_free(&sql);
    return result;
}
