#include "tests/docs/shown_output.h"

#include "base/text.h"

#include <ctype.h>

/* GAP takes the place of the dots of "...". At most a path's worth of text may stand there. */
enum { GAP = 1, LONGEST_GAP = 260 };

static const char *skip_number(const char *at) {
    while (isdigit((unsigned char)*at) || ((*at == '.' || *at == ',') && isdigit((unsigned char)at[1]))) {
        at++;
    }
    return at;
}

/* The length of " ms" or the like at `at`, or 0. */
static size_t time_unit(const char *at) {
    static const char *const units[] = {" ns", " us", " ms", " min", " s"};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t size = strlen(units[i]);
        if (strncmp(at, units[i], size) == 0 && !isalnum((unsigned char)at[size])) {
            return size;
        }
    }
    return 0;
}

/* Appends each word, without a final comma or full stop, and a space. `tid_end` is the column at which the
 * table's thread ids end, which its heading tells; it is 0 outside such a table. */
static void add_masked(Text *out, Str line, size_t *tid_end) {
    Text copy = {0};
    text_append(&copy, line);
    const char *start = text_cstr(&copy);
    const char *heading = strstr(start, "TID");
    if (heading || !line.size) {
        *tid_end = heading ? (size_t)(heading + strlen("TID") - start) : 0;
    }
    for (const char *at = start + strspn(start, " "); *at; at += strspn(at, " ")) {
        const char *end = isdigit((unsigned char)*at) ? skip_number(at) : at;
        bool is_tid = (size_t)(end - start) == *tid_end || str_ends_with(text_str(out), STR(" thread "));
        if (end > at && (time_unit(end) || is_tid)) {
            text_char(out, '#');
            at = end + time_unit(end);
        }
        size_t size = strcspn(at, " ");
        text_bytes(out, at, size - (size && strchr(",.", at[size - 1])));
        text_char(out, ' ');
        at += size;
    }
    text_free(&copy);
}

/* Whether `wanted` starts within the first `most` bytes of the text. */
static bool is_near(Str text, size_t most, Str wanted) {
    Str rest = wanted;
    Str part = str_next(&rest, GAP);
    for (size_t at = 0; at <= most && at < text.size; at++) {
        Str from = str_slice(text, at, text.size);
        if (str_starts_with(from, part) &&
            (!rest.size || is_near(str_slice(from, part.size, from.size), LONGEST_GAP, rest))) {
            return true;
        }
    }
    return false;
}

static void add_with_gaps(Text *out, Str line, size_t *tid_end) {
    Text marked = {0};
    for (size_t at = 0; at < line.size; at++) {
        bool is_gap = str_starts_with(str_slice(line, at, line.size), STR("..."));
        text_char(&marked, (char)(is_gap ? GAP : line.data[at]));
        at += is_gap ? 2 : 0;
    }
    add_masked(out, text_str(&marked), tid_end);
    text_free(&marked);
}

Str shown_line_missing(Str shown, Str printed) {
    Text all = {0};
    Text wanted = {0};
    size_t tid_end = 0;
    text_char(&all, ' ');
    while (printed.size) {
        add_masked(&all, str_next(&printed, '\n'), &tid_end);
    }
    Str missing = {0};
    for (tid_end = 0; shown.size && !missing.size;) {
        Str line = str_next(&shown, '\n');
        text_truncate(&wanted, 0);
        text_char(&wanted, ' ');
        add_with_gaps(&wanted, line, &tid_end);
        if (!str_equal(line, STR("...")) && !is_near(text_str(&all), all.size, text_str(&wanted))) {
            missing = line;
        }
    }
    text_free(&all);
    text_free(&wanted);
    return missing;
}
