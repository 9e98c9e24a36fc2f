/* marked_lines.h: finds a line of a test program by its text, so that tests hold no line numbers. */
#ifndef TESTS_PROBES_POINTS_MARKED_LINES_H
#define TESTS_PROBES_POINTS_MARKED_LINES_H

#include "base/file.h"
#include "base/text.h"
#include "tests/support/support.h"

/* `file` counts from the project's root. */
static inline const char *source_text(const char *file) {
    Text text = {0};
    assert_true(file_read_text(source_path(file), &text, NULL));
    const char *kept = formatted("%s", text_cstr(&text));
    text_free(&text);
    return kept;
}

static inline int line_in(const char *file, const char *part) {
    const char *source = source_text(file), *at = strstr(source, part);
    assert_non_null(at);
    int line = 1;
    while (at-- > source) {
        line += *at == '\n';
    }
    return line;
}

#endif
