#include "tests/agent/harm.h"

#include "base/file.h"
#include "tests/support/c_runtime.h"

static void append_words(StringList *list, const char *const *words) {
    for (; *words; words++) {
        vector_push(list, *words);
    }
}

Run record(const char *const *options, const char *const *program) {
    StringList words = {0};
    file_remove(scratch_path(TRACE));
    append_words(&words, WORDS(sonde_path(), "record", "-o", TRACE, "--pass-exit-code"));
    append_words(&words, options);
    vector_push(&words, "--");
    append_words(&words, program);
    vector_push(&words, NULL);
    Run result = run(words.items);
    vector_free(&words);
    return result;
}

Run record_unharmed(const char *const *options, const char *const *program) {
    provide_c_runtime();
    Run plain = run(program);
    assert_string_not_equal(plain.out, "");
    Run probed = expect_status(record(options, program), plain.exit_code);
    assert_string_equal(probed.out, plain.out);
    assert_c_runtime(TRACE);
    if (getenv("SONDE_PROBE_CLOCK")) {
        assert_string_equal(probe_clock(), "qpc");
    }
    return probed;
}

const char *probe_state(const char *function) {
    return query_text(TRACE, formatted("SELECT status, calls FROM probes WHERE function = '%s'", function));
}

const char *probe_clock(void) {
    return query_text(TRACE, "SELECT value FROM meta WHERE key = 'probes.clock'");
}
