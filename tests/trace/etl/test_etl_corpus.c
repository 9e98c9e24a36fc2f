/* Real traces from Windows, against the figures that came with them. */
#include "base/file.h"
#include "base/path.h"
#include "tests/support/support.h"

static const char trace[] = "real.sonde";

static const char *read_expected(const char *name) {
    Text text = {0};
    assert_true(file_read_text(outside_path(formatted("etl/expected/%s.json", name)), &text, NULL));
    const char *kept = formatted("%s", text.data);
    text_free(&text);
    return kept;
}

static const char *import(const char *name) {
    return SONDE_OK("import", outside_path(formatted("etl/%s", name)), "-o", trace, "--force").err;
}

/* `actual` gives a key and a count. The expected table is a JSON object. */
static void assert_table(const char *actual, const char *expected) {
    const char *wanted = formatted("SELECT lower(key), value FROM json_each('%s')", expected);
    assert_string_equal(query_text(trace, formatted("%s ORDER BY 1", actual)),
                        query_text(trace, formatted("%s ORDER BY 1", wanted)));
}

/* Beyond what an empty trace takes, as a share of the input. */
static void assert_small(const char *name) {
    enum { EMPTY_TRACE = 36 << 10, USUAL_PERCENT = 24 };
    static const struct {
        const char *name;
        uint64_t percent;
    } bounds[] = {{"net.4.5.x86.etl", 5},     {"TraceLoggingTester.etl", 5}, {"diaghub.user_paged.1.etl", 18},
                  {"tx-HTTP_Server.etl", 53}, /* no schemas, so all its bytes are kept */
                  {"DynamicEvents.etl", 88},  /* these two are compressed to a sixth or less */
                  {"filtrace-etw.etl", 83}};
    uint64_t percent = USUAL_PERCENT;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        percent = strcmp(name, bounds[i].name) == 0 ? bounds[i].percent : percent;
    }
    uint64_t input = file_info(outside_path(formatted("etl/%s", name))).size;
    assert_in_range(file_info(scratch_path(trace)).size, 1, EMPTY_TRACE + input * percent / 100);
}

static void every_trace_is_small_and_gives_its_record_counts(void **state) {
    (void)state;
    Arena arena = {0};
    StringList files = {0};
    assert_true(folder_list(&arena, outside_path("etl/expected"), &files, NULL));
    int checked = 0;
    for (size_t i = 0; i < files.count; i++) {
        const char *name = arena_str(&arena, path_stem(str_from(files.items[i])));
        if (!str_ends_with(str_from(name), STR(".etl"))) {
            continue;
        }
        assert_lacks(import(name), "damaged");
        assert_table("SELECT id, sum(records) FROM providers GROUP BY 1",
                     json_at(read_expected(name), "$.counts"));
        assert_small(name);
        checked++;
    }
    assert_true(checked >= 18);
    vector_free(&files);
    arena_free(&arena);
}

/* The expected tables count idle samples, and call all managed code "(jit)". */
static void assert_analysis(const char *expected) {
    assert_string_equal(query_text(trace, "SELECT count(*) FROM samples"),
                        json_at(expected, "$.analysis.samples_excluding_idle_unless_dpc_or_isr"));
    const char *processes = query_text(trace, formatted("SELECT json_remove('%s', '$.Idle')",
                                                        json_at(expected, "$.analysis.samples_per_process")));
    assert_table("SELECT process, count(*) FROM samples WHERE tid != 0 GROUP BY 1", processes);
    assert_table(formatted("SELECT iif(function IS NULL, coalesce(module, '(none)'), '(jit)'), count(*) FROM "
                           "samples WHERE pid = %s GROUP BY 1",
                           json_at(expected, "$.analysis.top_process.pid")),
                 json_at(expected, "$.analysis.samples_per_module_top_process"));
    assert_table("SELECT op || 's', count(*) FROM disk_io WHERE op != 'flush' GROUP BY 1 UNION "
                 "SELECT op || '_bytes', sum(bytes) FROM disk_io WHERE op != 'flush' GROUP BY 1",
                 json_at(expected, "$.analysis.disk"));
    assert_string_equal(query_text(trace, "SELECT count(*) FROM file_io"),
                        json_at(expected, "$.analysis.file_creates.count"));
}

static void a_dotnet_trace_agrees_with_perfview(void **state) {
    (void)state;
    import("net.4.5.2.x64.etl");
    assert_analysis(read_expected("net.4.5.2.x64.etl"));
    assert_int_equal(query_integer(trace, "SELECT count(*) FROM samples"), 6320);
    assert_string_equal(
        query_text(trace, "SELECT count(path), count(stack_id) FROM memory WHERE kind = 'hard_fault'"),
        "153|153");
    assert_string_equal(
        query_text(trace, "SELECT count(*) FROM file_io WHERE path = 'C:\\Windows\\system32\\catroot'"),
        "56");
    assert_string_equal(
        query_text(trace,
                   "SELECT type, time_ns / 1000, (SELECT count(*) FROM frames WHERE stack_id = e.stack_id "
                   "AND function = 'PerfView.CommandProcessor.Stop') FROM exceptions e"),
        "System.IO.FileNotFoundException|9903345|1");
    assert_true(query_integer(trace, "SELECT count(*) FROM samples JOIN frames f USING (stack_id) WHERE "
                                     "f.function = 'Test.Program.Main'") > 4400);
    assert_true(query_integer(
                    trace, "SELECT count(*) FROM samples JOIN stacks USING (stack_id) WHERE truncated") < 30);
    assert_string_equal(
        query_text(
            trace,
            "SELECT DISTINCT path, version, pdb_path FROM modules WHERE module = 'ntdll.dll' AND pid = 3676"),
        "C:\\Windows\\System32\\ntdll.dll|6.2.9200.16384|ntdll.pdb");
    assert_string_equal(query_text(trace, "SELECT value FROM meta WHERE key = 'machine.memory_bytes'"),
                        "4294967296");
    /* PerfView is a 32-bit program, so the callers of its own code come from frame pointers. */
    assert_string_equal(
        query_text(trace,
                   "SELECT DISTINCT callee, guessed FROM (SELECT guessed, lag(module) OVER (PARTITION BY "
                   "stack_id ORDER BY depth) AS callee FROM frames WHERE stack_id IN (SELECT stack_id FROM "
                   "samples)) "
                   "WHERE callee IN ('ntoskrnl.exe', 'wow64cpu.dll', 'wpfgfx_v0400.dll') ORDER BY 1"),
        "ntoskrnl.exe|0\nwow64cpu.dll|0\nwpfgfx_v0400.dll|1");
    /* The baseline has 264 stops, each start twice, 10,382 ticks and 290 compiled methods. */
    const char *gc = SONDE_OK("report", "gc", trace).out;
    assert_contains(gc, "264 collections");
    assert_contains(gc, "10,382 allocation ticks");
    assert_contains(gc, "Test.Program.Main");
    assert_lacks(gc, "clr.dll+");
    assert_contains(gc, "290 compiled methods");
    const char *network = SONDE_OK("report", "network", trace, "--json", "--group-by", "remote").out;
    assert_string_equal(json_at(network, "$.rows[0].remote"), "[2001:4898:e0:81:7cb9:ab:cd5:e6af]:445");
    assert_string_equal(json_at(network, "$.rows[0].count"), "490");
    assert_string_equal(
        json_at(network, "$.rows[0].sent_bytes"),
        query_text(trace, "SELECT sum(fields ->> 'size') FROM events WHERE name = 'Kernel/TcpIp/SendIPV6'"));
}

static void a_windows_7_trace_takes_names_from_the_pdbs_in_its_zip(void **state) {
    (void)state;
    import("net.4.5.x86.etl");
    assert_analysis(read_expected("net.4.5.x86.etl"));
    assert_contains(SONDE_OK("report", "gc", trace, "--group-by", "generation").out, "1,050 collections");
    import("net.4.5.x86.etl.zip");
    assert_string_equal(
        query_text(
            trace,
            "SELECT count(*) > 100, count(*) - count(function) FROM frames WHERE module = 'mscorlib.ni.dll'"),
        "1|0");
    /* A caller and its callee, as the framework's source has them. */
    assert_true(
        query_integer(trace,
                      "WITH f AS MATERIALIZED (SELECT * FROM frames WHERE function GLOB '*CultureInfo*') "
                      "SELECT count(*) FROM f a JOIN f b ON a.stack_id = b.stack_id "
                      "AND a.depth + 1 = b.depth "
                      "WHERE a.function GLOB '*CultureInfo.get_DateTimeFormat*' AND "
                      "b.function GLOB '*CultureInfo.GetFormat*'") > 0);
}

static void the_four_files_of_a_visual_studio_session_merge(void **state) {
    (void)state;
    assert_contains(import("diaghub.zip"), "100,753 records");
    assert_true(query_integer(trace, "SELECT count(*) FROM modules WHERE pdb_guid IS NOT NULL") > 1000);
}

/* psapi.dll is unloaded with a larger size than it was loaded with. */
static void an_unload_of_another_size_is_no_second_module(void **state) {
    (void)state;
    import("filtrace-etw.etl");
    assert_string_equal(query_text(trace, "SELECT max(copies) FROM (SELECT count(*) AS copies FROM modules "
                                          "WHERE module = 'psapi.dll' GROUP BY pid)"),
                        "1");
}

static void self_describing_fields_agree_with_perfview(void **state) {
    (void)state;
    import("primitive-types.etl");
    assert_string_equal(
        query_text(trace, "SELECT name, time_ns / 1000, fields ->> 'string_type', fields ->> 'int16_type', "
                          "fields ->> 'uint64_type', "
                          "substr(fields ->> 'guid_type', 1, 18), fields ->> 'file_time_type' FROM events "
                          "ORDER BY time_ns LIMIT 1"),
        "solar_system/"
        "PrimitiveTypesTest|2942305|Mercury|-51|204|0ad614c4-0ef4-4225|2021-09-09T14:59:35.799Z");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_trace_is_small_and_gives_its_record_counts),
        cmocka_unit_test(a_dotnet_trace_agrees_with_perfview),
        cmocka_unit_test(a_windows_7_trace_takes_names_from_the_pdbs_in_its_zip),
        cmocka_unit_test(the_four_files_of_a_visual_studio_session_merge),
        cmocka_unit_test(an_unload_of_another_size_is_no_second_module),
        cmocka_unit_test(self_describing_fields_agree_with_perfview),
    };
    return RUN_TESTS(tests, count, arguments);
}
