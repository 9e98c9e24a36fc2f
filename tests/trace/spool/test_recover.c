/* What building a trace from a spool must leave alone. */
#include "base/file.h"
#include "tests/support/support.h"
#include "trace/spool/build.h"
#include "trace/spool/writer.h"

#include <stdio.h>

static Spool *begun_spool(const char *name) {
    Spool *spool = spool_create(scratch_path(name), 0, NULL);
    assert_non_null(spool);
    SPOOL_BLOCK(spool, SPOOL_BEGIN, SPOOL_PART((int64_t){1000}));
    spool_flush(spool);
    return spool;
}

static void a_spool_that_is_open_is_not_recovered(void **state) {
    (void)state;
    Spool *spool = begun_spool("open.sonde.spool");
    assert_contains(SONDE_OK("report", "summary", "open.sonde").out, "still running");
    assert_contains(SONDE_OK("sql", "SELECT * FROM probes", "open.sonde").out, "still running");
    assert_contains(SONDE_OK("export", "open.sonde", "--as", "html").err, "still running");
    assert_false(file_exists(scratch_path("open.sonde")));
    spool_close(spool);
    assert_contains(SONDE_OK("report", "summary", "open.sonde").err, "recovered");
}

#ifndef _WIN32
/* As through a share that passes on no locks. */
static void a_spool_that_grows_is_not_recovered(void **state) {
    (void)state;
    spool_close(begun_spool("shared.sonde.spool"));
    FILE *spool = fopen(scratch_path("shared.sonde.spool"), "ab");
    assert_non_null(spool);
    Process *report = run_start(WORDS(sonde_path(), "report", "summary", "shared.sonde"), NULL);
    while (!process_await_end(report, 20)) {
        fwrite(&(SpoolHeader){SPOOL_SOURCE, 0}, sizeof(SpoolHeader), 1, spool);
        fflush(spool);
    }
    fclose(spool);
    assert_contains(expect_status(run_finish(report), 0).out, "still running");
    assert_true(file_exists(scratch_path("shared.sonde.spool")));
    assert_false(file_exists(scratch_path("shared.sonde")));
}
#endif

static void a_kernel_log_that_fails_to_import_is_kept_and_named(void **state) {
    (void)state;
    assert_true(folder_create(scratch_path("kernel.sonde.etw"), NULL));
    const char *log = scratch_write("kernel.sonde.etw/kernel.etl", "Not what the reader expects.");
    Spool *spool = begun_spool("kernel.sonde.spool");
    spool_etl(spool, log, false);
    assert_true(spool_end(spool, 2000, NULL));
    assert_int_equal(spool_build_and_close(spool, scratch_path("kernel.sonde"), NULL, NULL), BUILD_DONE);
    assert_false(file_exists(scratch_path("kernel.sonde.spool")));
    assert_true(file_exists(log));
    assert_contains(query_text("kernel.sonde", "SELECT text FROM notes WHERE source = 'all'"),
                    formatted("is kept as %s", log));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spool_that_is_open_is_not_recovered),
#ifndef _WIN32
        cmocka_unit_test(a_spool_that_grows_is_not_recovered),
#endif
        cmocka_unit_test(a_kernel_log_that_fails_to_import_is_kept_and_named),
    };
    return RUN_TESTS(tests, count, arguments);
}
