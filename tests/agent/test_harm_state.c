/* A probe leaves registers, errors and arguments as they were, whatever it does itself. */
#include "base/file.h"
#include "base/path.h"
#include "tests/agent/harm.h"

#define STATE(scenario) WORDS(built_target("harm_state.exe"), scenario)

/* Both scripts format floats, copy 4 KB, allocate and read a bad address, on the way in and on the way out.
 */
static const char *busy_lua_script(const char *functions) {
    return scratch_write(
        "busy.lua",
        formatted("local function churn(call)\n"
                  "  local long = string.rep('x', 4096) .. string.format('%%g', 1 / 3 + call.tid)\n"
                  "  pcall(text, 16)\n"
                  "  count('handled', #long > 4096)\n"
                  "end\n"
                  "on_enter('%s', churn)\n"
                  "on_leave('%s', churn)\n",
                  functions, functions));
}

static const char *busy_c_script(const char *functions) {
    return scratch_write("busy.c",
                         formatted("static void churn(double seed) {\n"
                                   "    char from[4096], to[4096];\n"
                                   "    memset(from, 1, sizeof from);\n"
                                   "    memcpy(to, from, sizeof to);\n"
                                   "    read(to, 16, 8);\n"
                                   "    count(\"handled\", strlen(format(\"%%g\", seed / 3)) > 0);\n"
                                   "}\n"
                                   "ON_ENTER(\"%s\") { churn(call->tid); }\n"
                                   "ON_LEAVE(\"%s\") { churn(call->tid); }\n",
                                   functions, functions));
}

/* Each kind of probe takes its own way through the agent. */
static void check_every_kind_of_probe(const char *scenario, const char *functions,
                                      const char *expected_output) {
    const char *const kinds[][2] = {
        {"-p", functions},
        {"--count", functions},
        {"-p", formatted("%s { arg0, text=(char*)arg0 } if arg0 != 1", functions)},
        {"-p", formatted("%s { text=(char*)rsp, wide=(wchar_t*)rsp }", functions)},
        {"-p", formatted("%s { args, ret, stack, text=(char*)arg0, half=(double)xmm1 / 2 } if arg0 != 1",
                         functions)},
        {"-s", busy_lua_script(functions)},
        {"-s", busy_c_script(functions)},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        assert_contains(record_unharmed(WORDS(kinds[i][0], kinds[i][1]), STATE(scenario)).out,
                        expected_output);
        int64_t calls =
            query_integer(TRACE, "SELECT sum(calls) FROM probes WHERE status = 'active' OR only_counted");
        assert_true(calls >= 100);
        if (strcmp(kinds[i][0], "-s") == 0) {
            assert_int_equal(query_integer(TRACE, "SELECT sum(count) FROM aggregates"), 2 * calls);
        }
    }
}

static void vector_arguments_and_results_keep_every_bit(void **state) {
    (void)state;
    check_every_kind_of_probe("vectors", "harm_state!mix_*", "454BB646");
}

/* After a probe's first calls, the stub saves only the vector registers that its machine code needs. */
static void later_calls_capture_every_vector_register(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "mix_floats { c, d }"), STATE("vectors"));
    assert_query("SELECT count(*) FROM calls WHERE round((fields ->> 'd') * 3 / 7) = fields ->> 'c'", "100");
}

static void volatile_registers_survive(void **state) {
    (void)state;
    check_every_kind_of_probe("volatile-registers", "harm_state!touches_nothing", "100 intact");
}

static void last_error_and_errno_survive(void **state) {
    (void)state;
    check_every_kind_of_probe("last-error", "harm_state!swap_errors", "200 intact");
}

static void long_argument_lists_arrive_whole(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "weigh_all { count, ret }", "-p", "weigh_twelve { l, ret }"),
                    STATE("many-arguments"));
    assert_query("SELECT fields FROM calls ORDER BY start_ns",
                 "{\"count\":600,\"ret\":72180100}\n{\"count\":6,\"ret\":91}\n{\"count\":6,\"ret\":null}\n"
                 "{\"count\":30,\"ret\":9455}\n{\"count\":90,\"ret\":247065}\n{\"count\":3,\"ret\":14}\n"
                 "{\"l\":12,\"ret\":650}");
}

#define RUNTIME_PROBES                                                                                       \
    "-p", "use_runtime", "-p", "msvcrt!malloc { stack }", "-p", "kernel32!HeapAlloc", "-p", "msvcrt!memcpy", \
        "-p", "ntdll!NtWriteFile", "-p", "ntdll!RtlQueryPerformanceCounter"

static void the_agents_own_calls_are_not_counted(void **state) {
    (void)state;
    static const char under_use_runtime[] =
        "WITH RECURSIVE inside AS (SELECT id, function FROM calls WHERE function = 'use_runtime' UNION ALL "
        "SELECT c.id, c.function FROM calls c JOIN inside ON c.parent_id = inside.id) "
        "SELECT function, count(*) FROM inside GROUP BY function ORDER BY function";
    /* The heap is used twice a round: once directly, and once by malloc. */
    static const char counts[] = "NtWriteFile|100\nRtlAllocateHeap|200\nRtlQueryPerformanceCounter|"
                                 "100\nmalloc|100\nmemcpy|100\nuse_runtime|100";
    record_unharmed(WORDS(RUNTIME_PROBES), STATE("runtime"));
    assert_query("SELECT count(*) FROM probes WHERE status = 'active'", "6");
    const char *without_scripts = query_text(TRACE, under_use_runtime);
    assert_string_equal(without_scripts, counts);
    record_unharmed(
        WORDS(RUNTIME_PROBES, "-s", busy_lua_script("msvcrt!malloc"), "-s", busy_c_script("msvcrt!memcpy")),
        STATE("runtime"));
    assert_query(under_use_runtime, without_scripts);

    const char *allocations = "SELECT calls FROM probes WHERE function = 'malloc'";
    const char *timed = query_text(TRACE, allocations);
    record_unharmed(WORDS("--count", "msvcrt!malloc", "-s", busy_lua_script("msvcrt!memcpy")),
                    STATE("runtime"));
    assert_query(allocations, timed);
}

static const char *copy_into(const char *folder, const char *path) {
    const char *copy = formatted("%s/%.*s", folder, STR_ARG(path_name(str_from(path))));
    ByteSpan bytes;
    assert_true(file_map(path, &bytes, NULL) && file_write_all(copy, bytes.data, bytes.size, NULL));
    file_unmap(&bytes);
    return copy;
}

static void everything_may_live_in_a_folder_of_any_name(void **state) {
    (void)state;
    const char *folder = scratch_path("a b 世界 🙂");
    assert_true(folder_create(folder, NULL));
    Arena arena = {0};
    StringList shipped = {0};
    assert_true(folder_list(&arena, arena_str(&arena, path_folder(str_from(sonde_path()))), &shipped, NULL));
    for (size_t i = 0; i < shipped.count; i++) {
        if (str_ends_with(str_from(shipped.items[i]), STR(".dll"))) {
            copy_into(folder, shipped.items[i]);
        }
    }
    vector_free(&shipped);
    arena_free(&arena);
    copy_into(folder, built_target("harm_counts.pdb"));
    const char *trace = formatted("%s/痕迹.sonde", folder), *sonde = copy_into(folder, sonde_path());
    Run result = run(WORDS(sonde, "record", "-o", trace, "-p", "take_text { text }", "-s",
                           copy_into(folder, busy_lua_script("harm_counts!take_text")), "--",
                           copy_into(folder, built_target("harm_counts.exe")), "odd-text"));
    assert_string_equal(expect_status(result, 0).out, "4\n");
    assert_int_equal(query_integer(trace, "SELECT sum(count) FROM aggregates"), 2);
    Run rows = expect_status(
        run(WORDS(sonde, "sql", "SELECT fields ->> 'text' AS text FROM calls", trace, "--json")), 0);
    assert_string_equal(json_at(rows.out, "$.rows[0].text"), "a\\u{D83D}\"世");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vector_arguments_and_results_keep_every_bit),
        cmocka_unit_test(later_calls_capture_every_vector_register),
        cmocka_unit_test(volatile_registers_survive),
        cmocka_unit_test(last_error_and_errno_survive),
        cmocka_unit_test(long_argument_lists_arrive_whole),
        cmocka_unit_test(the_agents_own_calls_are_not_counted),
        cmocka_unit_test(everything_may_live_in_a_folder_of_any_name),
    };
    return RUN_TESTS(tests, count, arguments);
}
