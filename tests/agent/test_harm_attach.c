/* Attaching, detaching, and modules that come and go. SONDE_ATTACH_ROUNDS sets the length of the stress test.
 */
#include "base/memory.h"
#include "base/system.h"
#include "tests/agent/harm.h"
#include "tests/agent/targets/scenario.h"
#include "tests/support/source_lines.h"

#include <tlhelp32.h>

enum { ROUNDS_BY_DEFAULT = 12, PATIENCE_MS = 120000 };

typedef struct {
    Process *process;
    DWORD id;
    const char *id_text;
    Text code; /* as it was before any probe */
} Server;

static void read_code_of(HANDLE process, const MODULEENTRY32W *module, Text *code) {
    MEMORY_BASIC_INFORMATION region;
    for (const BYTE *at = module->modBaseAddr; at < module->modBaseAddr + module->modBaseSize;
         at += region.RegionSize) {
        assert_true(VirtualQueryEx(process, at, &region, sizeof region));
        if (region.Protect == PAGE_EXECUTE_READ) { /* so a page left writable counts as changed */
            assert_true(ReadProcessMemory(process, at, text_extend(code, region.RegionSize),
                                          region.RegionSize, NULL));
        }
    }
}

/* The list of modules can change while it is read, so they are found once. */
static MODULEENTRY32W modules[3];

static void find_modules(DWORD id) {
    static const wchar_t *const names[] = {L"harm_server.exe", L"ntdll.dll", L"kernelbase.dll"};
    size_t found = 0;
    for (int attempt = 0; found < COUNT_OF(names) && attempt < 1000; attempt++) {
        HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPMODULE, id);
        MODULEENTRY32W module = {.dwSize = sizeof module};
        found = 0;
        for (BOOL more = Module32FirstW(list, &module); more; more = Module32NextW(list, &module)) {
            for (size_t i = 0; i < COUNT_OF(names); i++) {
                if (_wcsicmp(module.szModule, names[i]) == 0) {
                    modules[i] = module;
                    found++;
                }
            }
        }
        CloseHandle(list);
    }
    assert_int_equal(found, COUNT_OF(names));
}

static Text read_code(DWORD id) {
    Text code = {0};
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, id);
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        read_code_of(process, &modules[i], &code);
    }
    CloseHandle(process);
    return code;
}

static bool code_is_original(const Server *server) {
    Text now = read_code(server->id);
    bool same = str_equal(text_str(&now), text_str(&server->code));
    text_free(&now);
    return same;
}

static void await_code(const Server *server, bool original) {
    for (int waited = 0; code_is_original(server) != original; waited += 20) {
        assert_true(waited < PATIENCE_MS);
        system_sleep_ms(20);
    }
}

static void signal_server(const Server *server, const char *purpose) {
    assert_true(SetEvent(named_event(purpose, server->id)));
}

static void await_line(const Server *server, const char *line) {
    assert_true(process_await_output(server->process, str_from(line), PATIENCE_MS));
}

static void start_server(Server *server, const char *scenario) {
    server->process = run_start(WORDS(built_target("harm_server.exe"), scenario), NULL);
    server->id = process_id(server->process);
    server->id_text = formatted("%lu", server->id);
    await_line(server, "ready");
    find_modules(server->id);
    server->code = read_code(server->id);
}

static const char *end_server(Server *server) {
    Process *process = server->process;
    signal_server(server, "end");
    server->process = NULL;
    return expect_status(run_finish(process), SCENARIO_DONE).out;
}

static int make_server(void **state) {
    *state = NEW(Server);
    return 0;
}

static int drop_server(void **state) {
    Server *server = *state;
    if (server->process) {
        process_kill(server->process);
        print_message("the target printed:\n%s", run_finish(server->process).err);
    }
    text_free(&server->code);
    free(server);
    return 0;
}

#define RECORD_SERVER(server, ...)                                                                           \
    WORDS(sonde_path(), "record", "--force", "-o", TRACE, "--pid", (server)->id_text, __VA_ARGS__)

static void attaching_again_and_again_leaves_no_mark(void **state) {
    Server *server = *state;
    const char *asked = getenv("SONDE_ATTACH_ROUNDS");
    long rounds = asked ? strtol(asked, NULL, 10) : ROUNDS_BY_DEFAULT;
    int64_t calls = 0;
    start_server(server, "busy");
    for (long round = 0; round < rounds; round++) {
        expect_status(
            run(RECORD_SERVER(server, "--duration", "50ms", "--max-calls", "1000", "-p",
                              round % 2 ? "harm_server!*" : "harm_server!work* { value, ret, stack }", "-p",
                              "ntdll!RtlAllocateHeap", "-p", "kernelbase!LoadLibraryExW", "-p",
                              "kernelbase!CreateRemoteThreadEx")),
            0);
        assert_true(code_is_original(server));
        assert_query("SELECT status FROM probes WHERE function = 'work'", "active");
        calls += query_integer(TRACE, "SELECT calls FROM probes WHERE function = 'work'");
    }
    assert_true(calls > 0);
    assert_contains(end_server(server), "\n0 wrong");
}

/* Threads are in the loops, and in the calls that those make, each time the patches go in and come out. */
static void attaching_with_a_probe_on_every_line_leaves_no_mark(void **state) {
    enum { ROUNDS = 4 };
    static const char source[] = "tests/agent/targets/server.c";
    Server *server = *state;
    const char *span =
        formatted("server.c:%d-%d", line_in(source, "= malloc("), line_in(source, "free(block)"));
    Text lines = {0};
    text_printf(&lines, "%s { value }\n", span);
    add_line_probes(&lines, lines_of("*", built_target("harm_server.exe")), "server.c", "", "{ locals }");
    const char *probes = probe_file(&lines);
    int64_t hits = 0, spans = 0;
    start_server(server, "busy");
    for (int round = 0; round < ROUNDS || (!spans && round < 100); round++) {
        expect_status(run(RECORD_SERVER(server, "--duration", "50ms", "--max-calls", "100", "-p", probes)),
                      0);
        assert_true(code_is_original(server));
        assert_string_equal(
            query_text(TRACE, formatted("SELECT status FROM probes WHERE function = '%s'", span)), "active");
        hits += query_integer(TRACE, "SELECT count(*) FROM calls WHERE outcome = 'hit'");
        spans += query_integer(TRACE, "SELECT count(*) FROM calls WHERE outcome = 'returned'");
    }
    assert_true(hits > 0 && spans > 0);
    assert_contains(end_server(server), "\n0 wrong");
}

static void a_thousand_probes_go_in_with_one_pause(void **state) {
    Server *server = *state;
    start_server(server, "busy");
    expect_status(
        run(RECORD_SERVER(server, "--duration", "100ms", "--max-calls", "100", "-p", "kernelbase!*")), 0);
    assert_true(query_integer(TRACE, "SELECT count(*) FROM probes WHERE status = 'active'") >= 1000);
    assert_query("SELECT count(*), min(CAST(value AS INTEGER)) > 0 FROM meta WHERE key = 'probes.pause_ns'",
                 "1|1");
    assert_true(code_is_original(server));
    assert_contains(end_server(server), "\n0 wrong");
}

static Process *block_inside_a_probe(Server *server) {
    start_server(server, "blocking");
    Process *recorder = run_start(RECORD_SERVER(server, "-p", "harm_server!blocked { value, ret }"), NULL);
    await_code(server, false);
    signal_server(server, "go");
    await_line(server, "blocked");
    return recorder;
}

static void release_and_attach_again(Server *server) {
    signal_server(server, "release");
    await_line(server, "released");
    expect_status(run(RECORD_SERVER(server, "--duration", "10ms", "-p", "harm_server!blocked")), 0);
    assert_string_equal(probe_state("blocked"), "active|0");
    assert_true(code_is_original(server));
    assert_string_equal(end_server(server), "ready\nblocked\nreturned 40\nreleased\nworked 8\n");
}

static void a_call_that_is_blocked_across_a_detach_returns(void **state) {
    Server *server = *state;
    start_server(server, "blocking");
    expect_status(run(RECORD_SERVER(server, "--background", "-p", "harm_server!blocked { value, ret }")), 0);
    await_code(server, false);
    signal_server(server, "go");
    await_line(server, "blocked");
    SONDE_OK("stop");
    assert_true(code_is_original(server));
    assert_query("SELECT outcome, fields ->> 'value' FROM calls", "unfinished|35");
    release_and_attach_again(server);
}

static void killing_the_recorder_restores_the_code(void **state) {
    Server *server = *state;
    Process *recorder = block_inside_a_probe(server);
    process_kill(recorder);
    run_finish(recorder);
    await_code(server, true);
    release_and_attach_again(server);
}

static void no_memory_within_reach_is_a_clear_refusal(void **state) {
    Server *server = *state;
    start_server(server, "crowded");
    Run result = run(RECORD_SERVER(server, "--duration", "50ms", "-p", "harm_server!work"));
    assert_contains(result.err, "2 GB");
    assert_true(code_is_original(server));
    assert_contains(end_server(server), "\n0 wrong");
}

static void a_dll_may_be_unloaded_replaced_and_loaded_again(void **state) {
    (void)state;
    Run result = record_unharmed(
        WORDS("--sample", "user", "-p", "harm_plugin!plugin_work", "-p", "harm_plugin!plugin_starting"),
        WORDS(built_target("harm_loader.exe")));
    assert_contains(result.out, "same base 1");
    assert_query("SELECT module, function, sum(calls) FROM probes GROUP BY 1, 2",
                 "harm_plugin.dll|plugin_starting|2\nharm_plugin.dll|plugin_work|10");
    assert_query("SELECT DISTINCT module FROM samples WHERE function = 'plugin_spin'",
                 "harm_other_plugin.dll");
}

static void reloading_a_dll_leaks_nothing(void **state) {
    (void)state;
    const char *lua = scratch_write("values.lua", "on_enter('harm_plugin!plugin_work', function(call)\n"
                                                  "  sum('in Lua', call.args.value)\n"
                                                  "end)\n");
    const char *c = scratch_write("values.c", "ON_ENTER(\"harm_plugin!plugin_work\") {\n"
                                              "    sum(\"in C\", call->args.value);\n"
                                              "}\n");
    Run result = record_unharmed(WORDS("-p", "harm_plugin!plugin_work { value, stack }", "-s", lua, "-s", c),
                                 WORDS(built_target("harm_loader.exe"), "reload"));
    assert_contains(result.out, "leaks 0");
    assert_string_equal(probe_state("plugin_work"), "active|120");
    assert_query("SELECT count(*) FROM aggregates WHERE count = 120 AND sum = 240", "2");
}

#define SERVER_TEST(name) cmocka_unit_test_setup_teardown(name, make_server, drop_server)

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(attaching_again_and_again_leaves_no_mark),
        SERVER_TEST(attaching_with_a_probe_on_every_line_leaves_no_mark),
        SERVER_TEST(a_thousand_probes_go_in_with_one_pause),
        SERVER_TEST(a_call_that_is_blocked_across_a_detach_returns),
        SERVER_TEST(killing_the_recorder_restores_the_code),
        SERVER_TEST(no_memory_within_reach_is_a_clear_refusal),
        cmocka_unit_test(a_dll_may_be_unloaded_replaced_and_loaded_again),
        cmocka_unit_test(reloading_a_dll_leaks_nothing),
    };
    return RUN_TESTS(tests, count, arguments);
}
