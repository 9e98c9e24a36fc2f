/* An error in a probe, with its text and a caret under the place. */
#include "base/utf.h"
#include "probes/language/spec.h"

enum { SHOWN_AROUND_CARET = 100 };

static size_t count_characters(Str text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        count += (text.data[i] & 0xC0) != 0x80;
    }
    return count;
}

/* Control characters become spaces, so that the caret lines up and a terminal obeys nothing. */
static void append_on_one_line(Text *out, Str text) {
    while (text.size) {
        uint32_t character = utf8_next(&text);
        utf8_append(out, character < ' ' || (character >= 0x7F && character < 0xA0) ? ' ' : character);
    }
}

bool probe_error(const ProbeSpec *spec, Str place, Error *error, const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);

    Str whole = str_from(spec->text);
    size_t at = (size_t)(place.data - whole.data);
    size_t from = at > SHOWN_AROUND_CARET ? at - SHOWN_AROUND_CARET : 0;
    size_t to = MIN(at + SHOWN_AROUND_CARET, whole.size);
    text_add(&message, "\n    ");
    size_t line_start = message.size;
    text_add(&message, from ? "..." : "");
    append_on_one_line(&message, str_slice(whole, from, at));
    size_t column = count_characters(str_slice(text_str(&message), line_start, message.size));
    append_on_one_line(&message, str_slice(whole, at, to));
    text_add(&message, to < whole.size ? "...\n    " : "\n    ");
    text_repeat(&message, ' ', column);
    text_char(&message, '^');
    text_repeat(&message, '~', MAX(count_characters(str_slice(place, 0, to - at)), 1) - 1);
    error_usage(error, "%s", text_cstr(&message));
    text_free(&message);
    return false;
}
