/* The bundled script `files`, against targets/files.c. */
#include "base/memory.h"
#include "tests/scripts/recording.h"

static void each_file_has_one_row_and_its_bytes(void **state) {
    (void)state;
    record_cleanly("files", NULL, built_target("script_files.exe"), NULL);
    assert_string_equal(by_key("opens", "%k\u00e9y.bin", "key, count"),
                        formatted("%s|7", scratch_path("k\u00e9y.bin")));
    assert_string_equal(by_key("read_bytes", "%k\u00e9y.bin", "count, sum"), "4|200000");
    assert_string_equal(by_key("written_bytes", "%k\u00e9y.bin", "count, sum"), "1|50000");
    assert_string_equal(by_key("time_ns", "%k\u00e9y.bin", "count, sum > 0"), "7|1");
    assert_string_equal(by_function("opened_by", "read_with_the_runtime", "sum(count)"), "3");
    assert_string_equal(by_key("opens", "%original.bin", "count"), "2");
    assert_string_equal(by_key("failures", "%absent.txt, 0xc0000034", "count"), "3");
    assert_string_equal(by_key("written_bytes", "%duplicate.bin", "sum"), "700");

    static const char *const ways[] = {"result", "event", "events", "port", "batch"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_string_equal(by_key("read_bytes", formatted("%%sonde-%%-%s", ways[i]), "count, sum"), "1|300");
    }
    assert_string_equal(by_key("read_bytes", "%-cancelled", "sum"), "");
    assert_string_equal(by_key("read_bytes", "%-never", "sum"), "");
    assert_string_equal(by_key("pending", "%", "key LIKE '%-never', count"), "1|1");
}

static void a_copy_in_the_kernel_counts_for_both_files(void **state) {
    (void)state;
    record_cleanly(script_with_stand_in("files", "NtCopyFileChunk"), NULL, built_target("script_files.exe"),
                   NULL);
    assert_string_equal(by_key("read_bytes", "%original.bin", "sum"), "1234");
    assert_string_equal(by_key("written_bytes", "%copy.bin", "sum"), "1234");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_file_has_one_row_and_its_bytes),
        cmocka_unit_test(a_copy_in_the_kernel_counts_for_both_files),
    };
    return RUN_TESTS(tests, count, arguments);
}
