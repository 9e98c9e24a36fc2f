/* Manifest events, their schemas from every source, and the views on them, in generated recordings. */
#include "base/file.h"
#include "base/utf.h"
#include "tests/support/support.h"
#include "tests/trace/etl/sample_recording.h"
#include "tests/trace/etl/sample_schemas.h"
#include "trace/etl/read/schema/formats.h"
#include "trace/etl/read/schema/values.h"

#define assert_rows(sql, rows) assert_string_equal(query_text("t.sonde", sql), rows)
#define SHOP "5a0b0000-2222-3333-4444-555555555555"
#define RUNTIME "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
#define MANIFEST source_path("tests/trace/etl/schema_seeds/shop.man")
#define REPORT(...) SONDE_OK("report", __VA_ARGS__, "t.sonde", "--csv").out

enum { START = 1, STOP = 2 };

static EtlBuilder *start(void) {
    EtlBuilder *etl = build_etl(scratch_path("t.etl"), NULL);
    sample_machine(etl);
    build_at(etl, 10, 0, APP, MAIN);
    return etl;
}

static const char *import(const char *manifest) {
    return SONDE_OK("import", "t.etl", "-o", "t.sonde", "--force", manifest ? "--manifest" : NULL, manifest)
        .err;
}

static void add_parcel(EtlBuilder *etl) {
    BUILD_PUT(etl, "142", 1, 0x15, 2);
    BUILD_PUT(etl, "1211", 2, 'a' | 'b' << 8, 1, 'c');
    BUILD_PUT(etl, "222224pw", 0xFFFF, 3, 0x0F1E, 2, 0x5000, 0x0100007F, 0xABC, BUILD_TEXT("\"x\""));
    build_event(etl, SHOP, 3, 1);
}

static void assert_parcel(void) {
    assert_rows(
        "SELECT name, provider, event_id, fields FROM events",
        "Shop/Order/Packed|Shop|3|{\"size\":\"Small\",\"care\":\"Cold|Dry|0x10\",\"count\":2,\"items\":"
        "[{\"letters\":2,\"code\":\"ab\"},{\"letters\":1,\"code\":\"c\"}],\"corner\":[-1,3],\"seal\":"
        "\"1e0f\",\"to\":\"127.0.0.1:80\",\"owner\":\"0xabc\",\"note\":\"\\\"x\\\"\"}");
}

static void a_manifest_decodes_what_is_otherwise_kept_as_bytes(void **state) {
    (void)state;
    EtlBuilder *etl = start();
    add_parcel(etl);
    build_finish(etl);
    assert_contains(import(NULL), "sonde import --manifest FILE");
    assert_rows("SELECT name, substr(fields, 1, 25) FROM events", SHOP "/id 3|{\"$bytes\":\"01150000000200");
    assert_lacks(import(MANIFEST), "warning");
    assert_parcel();

    /* As PowerShell saves it: UTF-16, which its declaration denies. */
    Text xml = {0};
    text_add(&xml, "\xEF\xBB\xBF");
    assert_true(file_read_text(MANIFEST, &xml, NULL));
    uint16_t *wide = utf16_from_utf8(text_str(&xml));
    assert_true(file_write_all(scratch_path("wide.man"), wide, 2 * (xml.size - 2), NULL));
    free(wide);
    text_free(&xml);
    import("wide.man");
    assert_parcel();

    scratch_write("cut.man", "<a>\n<b></a>");
    scratch_write("other.man", "<a/>");
    const char *const mistakes[][2] = {{"cut.man", "cut.man:2: this is not well-formed XML"},
                                       {"other.man", "has no <provider>"},
                                       {"absent.man", "absent.man"}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_contains(
            expect_status(SONDE("import", "t.etl", "-o", "no.sonde", "--manifest", mistakes[i][0]), 1).err,
            mistakes[i][1]);
    }
    assert_false(file_exists(scratch_path("no.sonde")));
}

static void an_event_source_may_log_its_manifest_later_and_in_chunks(void **state) {
    (void)state;
    EtlBuilder *etl = start();
    add_parcel(etl);
    Text xml = {0};
    assert_true(file_read_text(MANIFEST, &xml, NULL));
    for (uint64_t chunk = 0; chunk < 2; chunk++) {
        BUILD_PUT(etl, "422", 0x5B000101, 2, chunk);
        build_bytes(etl, xml.data + chunk * 1000, chunk ? xml.size - 1000 : 1000);
        build_event(etl, SHOP, 0xFFFE, 1);
    }
    text_free(&xml);
    build_finish(etl);
    import(NULL);
    assert_parcel();
}

static void assert_decodes(const SchemaSet *set, const EtlGuid *provider, unsigned id, Str payload,
                           const char *expected) {
    const EventSchema *schema = schema_find(set, provider, id, 0);
    assert_non_null(schema);
    Text text = {0};
    text_add(&text, schema->name ? schema->name : "");
    assert_true(event_values(schema, &(EtlRecord){.payload = span_of(payload.data, payload.size)}, &text));
    assert_string_equal(text.data, expected);
    text_free(&text);
}

static void the_binary_formats_give_maps_and_counted_structs(void **state) {
    (void)state;
    SchemaSet sets[2] = {0};
    schema_read_event_info(&sets[0], sample_event_info());
    schema_read_map_info(&sets[0], sample_map_info());
    assert_true(schema_read_compiled(&sets[1], sample_compiled_manifest(), sample_message_table()));
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        assert_decodes(&sets[i], &(EtlGuid){.a = 1}, 3, STR("\2\5\0\6\0\xFF"),
                       "T{\"n\":\"two\",\"s\":[{\"v\":5},{\"v\":6}],\"$bytes\":\"ff\"}");
        schema_set_free(&sets[i]);
    }
}

static void a_real_dll_holds_its_manifest(void **state) {
    (void)state;
    const char *dll = outside_path("cpython/vcamp140.dll");
    EtlBuilder *etl = start();
    BUILD_PUT(etl, "pww", 7, BUILD_TEXT("path"), BUILD_TEXT("card"));
    build_event(etl, "ffa57bd1-62a1-498d-8c90-0612d904d461", 1, 0);
    build_finish(etl);
    import(dll);
    assert_rows("SELECT provider, fields ->> 'AcceleratorId', fields ->> 'AcceleratorDevicePath' FROM events",
                "Microsoft-CppAMP-Runtime|0x7|path");
    assert_contains(
        expect_status(SONDE("import", "t.etl", "--force", "--manifest", outside_path("cpython/python.exe")),
                      1)
            .err,
        "holds no event manifest");
}

static void every_line_of_the_well_known_events_is_understood(void **state) {
    (void)state;
    Text text = {0};
    SchemaSet set = {0};
    assert_true(file_read_text(source_path("trace/etl/read/schema/well_known.txt"), &text, NULL));
    assert_true(schema_read_notation(&set, text_str(&text)));
    assert_false(schema_read_notation(&set, STR("1=A b:u17")));
    for (size_t i = 0; i < set.maps.capacity; i++) {
        const ValueMap *map = (const ValueMap *)(uintptr_t)set.maps.entries[i].value;
        assert_true(!map || map->names.count);
    }
    schema_set_free(&set);
    text_free(&text);
}

static void kernel_process_fills_processes_threads_and_modules(void **state) {
    (void)state;
    static const char provider[] = "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716";
    EtlBuilder *etl = build_etl(scratch_path("t.etl"), NULL);
    build_at(etl, 10, 0, APP, MAIN);
    BUILD_PUT(etl, "488484444", 300, 1, 0, APP, 1, 1, 0, 1, 0);
    BUILD_PUT(etl, "84w44ww", 0x1000000000000101, 0x2000, BUILD_TEXT("\\Device\\V\\new.exe"), 0, 0,
              BUILD_TEXT(""), BUILD_TEXT(""));
    build_event(etl, provider, 1, 3);
    BUILD_PUT(etl, "44ppppppp4", 300, 304, 0, 0, 0, 0, 0, 0, 1, 0);
    build_event(etl, provider, 3, 1);
    BUILD_PUT(etl, "pp444pw", APP_BASE, 0x2000, 300, 0, 0, 0, BUILD_TEXT("\\Device\\V\\new.exe"));
    build_event(etl, provider, 5, 0);
    build_at(etl, 20, 0, 300, 304);
    BUILD_PUT(etl, "488844488844444s", 300, 1, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, BUILD_TEXT("new.exe"));
    build_event(etl, provider, 2, 2);
    build_finish(etl);
    assert_lacks(import(NULL), "warning");
    assert_rows(
        "SELECT p.process, parent_pid, p.start_ns, p.end_ns, exit_code, tid, t.start_ns, module, size "
        "FROM processes p JOIN threads t USING (pid) JOIN modules USING (pid) WHERE pid = 300",
        "new.exe|100|1000|2000|9|304|1000|new.exe|8192");
    assert_rows("SELECT fields ->> 'MandatoryLabel' FROM events WHERE event_id = 1", "S-1-16-8192");
}

static void add_order(EtlBuilder *etl, uint64_t time, uint32_t tid, unsigned opcode, uint64_t activity) {
    build_at(etl, time, 0, APP, tid);
    if (opcode == START) {
        BUILD_PUT(etl, "4", time);
    }
    build_activity_event(etl, SHOP, opcode, 0, opcode, activity);
}

static void starts_and_stops_pair_into_activities(void **state) {
    (void)state;
    EtlBuilder *etl = start();
    add_order(etl, 100, MAIN, START, 1); /* these two overlap, and the first ends on another thread */
    add_order(etl, 110, MAIN, START, 2);
    add_order(etl, 120, WORKER, STOP, 1);
    build_at(etl, 130, 0, APP, MAIN);
    build_sample(etl, MAIN, APP_BASE + 1, 0);
    add_order(etl, 150, MAIN, STOP, 2);
    add_order(etl, 200, MAIN, START, 0); /* this one never ends, and holds the next */
    add_order(etl, 210, MAIN, START, 0);
    add_order(etl, 215, WORKER, STOP, 0);
    build_at(etl, 216, 0, APP, MAIN);
    build_sample(etl, MAIN, APP_BASE + 2, 0);
    add_order(etl, 220, MAIN, STOP, 0);
    build_at(etl, 300, 0, APP, MAIN);
    build_sample(etl, MAIN, APP_BASE + 3, 0);
    BUILD_PUT(etl, "s", BUILD_TEXT("narrow"));
    build_kernel(etl, BUILD_SYSTEM, 0x0F, 34, 2);
    BUILD_PUT(etl, "w", BUILD_TEXT("wide"));
    build_kernel(etl, BUILD_PERFINFO, 0x0F, 34, 2);
    build_finish(etl);
    import(MANIFEST);
    assert_rows("SELECT activity_id FROM events WHERE time_ns IN (10000, 20000) ORDER BY time_ns",
                "00000001-0000-0000-0000-000000000000\nNULL");
    assert_contains(REPORT("activities"), "3,7000,2333,4000,1,Shop/Order");
    assert_contains(REPORT("activities", "--group-by", "name,program,thread"),
                    formatted("3,7000,2333,4000,1,Shop/Order,app.exe,app.exe,%d,%d,", APP, MAIN));
    assert_lacks(REPORT("events", "--group-by", "number"), "Stop");
    assert_contains(REPORT("activities", "--group-by", "number"), "1,1000,1000,1000,0,Shop/Order,210\n");
    assert_contains(REPORT("events", "--group-by", "number,program", "--where", "number=210"),
                    "Shop/Order/Start,210,app.exe\n");
    assert_contains(expect_status(SONDE("report", "events", "t.sonde", "--group-by", "nmber"), 2).err,
                    "of the fields");
    assert_contains(expect_status(SONDE("report", "top", "t.sonde", "--during", "Ordr"), 1).err,
                    "did you mean `Order`");
    const char *all = REPORT("top", "--during", "order");
    assert_contains(all, "app.exe+0x1");
    assert_contains(all, "app.exe+0x2");
    assert_lacks(all, "app.exe+0x3");
    const char *chosen = REPORT("top", "--during", "Shop/Order if number > 200 && duration < 2us");
    assert_lacks(chosen, "app.exe+0x1");
    assert_contains(chosen, "app.exe+0x2");
    assert_contains(SONDE_OK("report", "top", "t.sonde", "--during", "order").out,
                    "during 3 of 4 activities (order)");
    const char *timeline = SONDE_OK("report", "timeline", "t.sonde").out;
    assert_contains(timeline, "narrow");
    assert_contains(timeline, "wide");
}

static void add_runtime_event(EtlBuilder *etl, uint64_t time, uint32_t tid, unsigned id) {
    build_at(etl, time, 0, APP, tid);
    BUILD_PUT(etl, "2", 0);
    build_event(etl, RUNTIME, id, 1);
}

static void suspend(EtlBuilder *etl, uint64_t time, uint32_t tid, unsigned reason) {
    BUILD_PUT(etl, "44", reason, 0);
    add_runtime_event(etl, time, tid, 9);
    add_runtime_event(etl, time + 1, tid, 8);
}

static void collect(EtlBuilder *etl, uint64_t time, unsigned number, unsigned generation, unsigned type) {
    BUILD_PUT(etl, "4444", number, generation, 0, type);
    add_runtime_event(etl, time, MAIN, 1);
}

static void restart(EtlBuilder *etl, uint64_t time, uint32_t tid) {
    add_runtime_event(etl, time - 1, tid, 7);
    add_runtime_event(etl, time, tid, 3);
}

static void a_background_collection_has_all_its_pauses(void **state) {
    (void)state;
    enum { FOR_GC = 1, FOR_DEBUGGER = 5, FOR_BACKGROUND = 6 };
    EtlBuilder *etl = start();
    suspend(etl, 100, MAIN, FOR_GC);
    collect(etl, 105, 1, 2, 1);
    restart(etl, 110, WORKER);
    suspend(etl, 200, MAIN, FOR_GC);
    collect(etl, 205, 2, 0, 2);
    restart(etl, 230, MAIN);
    suspend(etl, 300, WORKER, FOR_DEBUGGER);
    restart(etl, 390, WORKER);
    suspend(etl, 400, WORKER, FOR_BACKGROUND);
    restart(etl, 440, WORKER);
    collect(etl, 500, 3, 1, 0);
    build_finish(etl);
    import(NULL);
    const char *rows = REPORT("gc");
    assert_contains(rows, "1,5000,4000,2,AllocSmall,BackgroundGC,app.exe,100");
    assert_contains(rows, "1,3000,3000,0,AllocSmall,ForegroundGC,app.exe,100");
    assert_contains(rows, "1,,,1,AllocSmall,NonConcurrentGC,app.exe,100");
    assert_contains(REPORT("gc", "--group-by", "generation,program"),
                    "1,3000,3000,0,AllocSmall,ForegroundGC,app.exe\n");
    assert_contains(REPORT("gc", "--group-by", "reason"), "3,8000,4000,,AllocSmall,,app.exe,100");
    assert_contains(SONDE_OK("report", "gc", "t.sonde").out, "lacks the pause of 1 collection");
    assert_contains(SONDE("report", "gc", "t.sonde", "--group-by", "type").out, "were not recorded");
    assert_contains(SONDE("report", "network", "t.sonde").out, "were not recorded");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_manifest_decodes_what_is_otherwise_kept_as_bytes),
        cmocka_unit_test(an_event_source_may_log_its_manifest_later_and_in_chunks),
        cmocka_unit_test(the_binary_formats_give_maps_and_counted_structs),
        cmocka_unit_test(a_real_dll_holds_its_manifest),
        cmocka_unit_test(every_line_of_the_well_known_events_is_understood),
        cmocka_unit_test(kernel_process_fills_processes_threads_and_modules),
        cmocka_unit_test(starts_and_stops_pair_into_activities),
        cmocka_unit_test(a_background_collection_has_all_its_pauses),
    };
    return RUN_TESTS(tests, count, arguments);
}
