/* Probes are in before any code of the program's own runs. */
#include "base/file.h"
#include "tests/agent/harm.h"

#include <windows.h>

#define PROBES "-p", "harm_early!program_step { where }", "-p", "harm_early_library!library_step { where }"
#define PLACES                                                                                               \
    "SELECT group_concat(fields ->> 'where', ' '), count(DISTINCT tid) FROM (SELECT * FROM calls ORDER BY "  \
    "id)"

static void initialisers_are_probed_on_the_main_thread(void **state) {
    (void)state;
    Run result = record_unharmed(WORDS(PROBES), WORDS(built_target("harm_early.exe")));
    assert_contains(result.out, "same thread 1, wait 0\n0 threads started since");
    assert_query(PLACES, "constructor attach tls main detach|1");
}

static void those_of_a_child_are_too(void **state) {
    (void)state;
    record_unharmed(WORDS("--children", PROBES), WORDS("cmd.exe", "/c", built_target("harm_early.exe")));
    assert_query(PLACES, "constructor attach tls main detach|1");
}

/* The header of this copy has no entry for the import address table, so the agent cannot be an import. It is
 * queued to the main thread instead, where the DllMain's alertable wait runs it. */
static void a_late_start_is_reported_and_does_not_hang(void **state) {
    (void)state;
    ByteSpan program;
    assert_true(file_map(built_target("harm_early.exe"), &program, NULL));
    Text changed = {0};
    text_bytes(&changed, program.data, program.size);
    file_unmap(&program);
    IMAGE_NT_HEADERS *headers = (void *)(changed.data + ((IMAGE_DOS_HEADER *)changed.data)->e_lfanew);
    headers->OptionalHeader.NumberOfRvaAndSizes = IMAGE_DIRECTORY_ENTRY_IAT;
    assert_true(file_write_all(scratch_path("harm_early.exe"), changed.data, changed.size, NULL));
    text_free(&changed);
    static const char *const others[] = {"harm_early.pdb", "harm_early_library.dll",
                                         "harm_early_library.pdb"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_true(CopyFileA(built_target(others[i]), scratch_path(others[i]), FALSE));
    }
    Run result = record(WORDS(PROBES), WORDS(scratch_path("harm_early.exe")));
    assert_contains(result.out, "same thread 1");
    assert_query("SELECT count(*) FROM notes WHERE text LIKE '%before its entry point%'", "1");
    assert_query("SELECT count(*) FROM calls WHERE fields ->> 'where' = 'main'", "1");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(initialisers_are_probed_on_the_main_thread),
        cmocka_unit_test(those_of_a_child_are_too),
        cmocka_unit_test(a_late_start_is_reported_and_does_not_hang),
    };
    return RUN_TESTS(tests, count, arguments);
}
