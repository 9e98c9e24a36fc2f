#include "base/file.h"
#include "scripts/bundled.h"
#include "tests/support/support.h"

#include <stdlib.h>

#ifdef _WIN32
#define set_variable(name, value) _putenv_s(name, value)
#define ON_WINDOWS "pass"
#else
#define set_variable(name, value) setenv(name, value, 1)
#define ON_WINDOWS "not on this machine"
#endif

static void the_self_test_passes_on_every_path_that_this_machine_has(void **state) {
    (void)state;
    const char *rows = SONDE_OK("doctor", "--self-test", "--csv").out;
    assert_contains(rows, "traces,pass,");
    assert_contains(rows, "probes," ON_WINDOWS);
    assert_contains(rows, "attaching," ON_WINDOWS);
    assert_contains(rows, "who waits for whom," ON_WINDOWS);
    assert_contains(rows, "who holds a lock," ON_WINDOWS);
    assert_contains(rows, "CFG,");
    assert_contains(rows, "shadow stacks,");
    assert_contains(rows, "Lua scripts," ON_WINDOWS);
    assert_contains(rows, "C scripts," ON_WINDOWS);
    assert_contains(rows, "demo," ON_WINDOWS);
    BundledScript script;
    for (size_t i = 0; bundled_script_at(i, &script); i++) {
        assert_contains(rows, formatted("%.*s script," ON_WINDOWS, STR_ARG(script.name)));
    }
    assert_contains(rows, "user-mode sampler," ON_WINDOWS);
    assert_contains(rows, "user-mode CPU total," ON_WINDOWS);
    assert_contains(rows, "ETW sampler,");
    assert_contains(rows, "counters,");
}

static void tests_are_chosen_by_name(void **state) {
    (void)state;
    const char *page = SONDE_OK("doctor", "--self-test", "TRACE*").out;
    assert_contains(page, "Self-test of Sonde ");
    assert_contains(page, "the hottest function is draw");
    assert_lacks(page, "probes");
    assert_contains(expect_status(SONDE("doctor", "--self-test", "prbes"), 2).err, "did you mean `probes`");
}

static void a_wrong_symbol_path_is_named(void **state) {
    (void)state;
    set_variable("_NT_SYMBOL_PATH", scratch_path("."));
    assert_contains(SONDE_OK("doctor", "--csv").out, "symbol path,ok,");
    set_variable("_NT_SYMBOL_PATH", formatted("%s;no-such-folder", scratch_path(".")));
    assert_contains(SONDE_OK("doctor", "--csv").out, "no-such-folder does not exist");
    set_variable("_NT_SYMBOL_PATH", "");
}

#ifdef _WIN32
static void a_copy_without_its_dlls_fails_both_ways(void **state) {
    (void)state;
    const char *copy = scratch_path("sonde.exe");
    ByteSpan bytes;
    assert_true(file_map(sonde_path(), &bytes, NULL) && file_write_all(copy, bytes.data, bytes.size, NULL));
    file_unmap(&bytes);
    set_variable("TMP", file_absolute_path(&(Arena){0}, scratch_path(".")));
    assert_contains(expect_status(run(WORDS(copy, "doctor")), 1).out, "sonde-agent.dll is missing");
    const char *rows =
        expect_status(run(WORDS(copy, "doctor", "--self-test", "traces", "probes", "--csv")), 1).out;
    assert_contains(rows, "traces,pass,");
    assert_contains(rows, "probes,fail,");
}
#endif

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_self_test_passes_on_every_path_that_this_machine_has),
        cmocka_unit_test(tests_are_chosen_by_name),
        cmocka_unit_test(a_wrong_symbol_path_is_named),
#ifdef _WIN32
        cmocka_unit_test(a_copy_without_its_dlls_fails_both_ways),
#endif
    };
    return RUN_TESTS(tests, count, arguments);
}
