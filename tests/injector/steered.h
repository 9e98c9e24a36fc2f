/* steered.h: driving steered.exe, and the probes of its recording. */
#ifndef TESTS_INJECTOR_STEERED_H
#define TESTS_INJECTOR_STEERED_H

#include "injector/control.h"
#include "tests/injector/recordings.h"

#define STEERED built_target("steered.exe")

static inline int64_t order(const char *text) {
    scratch_write("order", text);
    for (int waited_ms = 0; waited_ms < PATIENCE_MS && file_exists(scratch_path("order")); waited_ms += 5) {
        system_sleep_ms(5);
    }
    assert_false(file_exists(scratch_path("order")));
    Text reply = {0};
    assert_true(file_read_text(scratch_path("reply"), &reply, NULL));
    int64_t number = strtoll(text_cstr(&reply), NULL, 10);
    text_free(&reply);
    return number;
}

/* As `sonde probe` does it, without the time that starting a process takes. Returns the pause, in ns. */
static inline int64_t steer(const Process *recorder, ControlVerb verb, const char *text) {
    Text out = {0};
    Error error = {0};
    control_ask(process_id(recorder), verb, text, &(TableStyle){.format = TABLE_JSON}, &out, &out, &error);
    assert_string_equal(error.message, "");
    int64_t pause_ns = strtoll(json_at(out.data, "$.change.rows[0].pause_ns"), NULL, 10);
    text_free(&out);
    return pause_ns;
}

/* The probe on one of add_up()'s three lines. */
static inline const char *line_probe(int index, const char *rest) {
    static int64_t first;
    first = first ? first : order("line 0");
    return formatted("steered.c:%lld%s", first + index, rest);
}

/* Adds, merges, narrows and removes probes: on functions that thunks call, on one timed at its exits, and on
 * neighbouring lines. */
static inline void steer_one_round(const Process *recorder) {
    steer(recorder, CONTROL_ADD_COUNTED, "work\nwatched_call");
    steer(recorder, CONTROL_ADD, line_probe(2, "\nsteered!work*\nwatched_call"));
    steer(recorder, CONTROL_ADD, line_probe(1, " { turn }\nscaled\nwork { value } if value == 7"));
    steer(recorder, CONTROL_REMOVE, "work_twice");
    steer(recorder, CONTROL_REMOVE, "*");
}

/* The patch at an exit stays for as long as a thread may need it, and then until the next change. */
static inline void expect_original_code(const Process *recorder, int64_t code) {
    for (int attempt = 0; attempt < 100 && order("code") != code; attempt++) {
        steer(recorder, CONTROL_ADD, "counted");
        steer(recorder, CONTROL_REMOVE, "counted");
    }
    assert_int_equal(order("code"), code);
}

#endif
