/* recordings.h: what the tests of `record` share. */
#ifndef TESTS_INJECTOR_RECORDINGS_H
#define TESTS_INJECTOR_RECORDINGS_H

#include "base/file.h"
#include "base/system.h"
#include "tests/support/support.h"

#define TRACE "run.sonde"
#define SUBJECT built_target("subject.exe")
#define RECORD_WORDS(...) WORDS(sonde_path(), "record", "--force", "-o", TRACE, __VA_ARGS__)
#define RECORD(...) expect_status(run(RECORD_WORDS(__VA_ARGS__)), 0)
#define RECORD_PROBES(...) RECORD("--sample", "off", __VA_ARGS__)
#define assert_rows(sql, expected) assert_string_equal(query_text(TRACE, sql), expected)

enum { PATIENCE_MS = 120000 };

/* The file whose appearance ends `subject until`; it is not there yet. */
static inline const char *fresh_signal(void) {
    file_remove(scratch_path("signal"));
    return "signal";
}

static inline void give_signal(void) {
    scratch_write("signal", "");
}

/* For a subject that outlives its recorder. */
static inline void await_finished_file(void) {
    for (int attempt = 0; attempt < PATIENCE_MS / 20 && !file_exists(scratch_path("finished.txt"));
         attempt++) {
        system_sleep_ms(20);
    }
    assert_true(file_remove(scratch_path("finished.txt")));
}

static inline Process *start_and_await(const char *const *words, const char *text) {
    Process *process = run_start(words, NULL);
    if (!process_await_output(process, str_from(text), PATIENCE_MS)) {
        process_kill(process);
        assert_contains(run_finish(process).err, text);
    }
    return process;
}

#endif
