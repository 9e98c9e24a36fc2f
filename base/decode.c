#include "base/decode_platform.h"
#include "base/memory.h"

/* Takes the byte order mark, if there is one, off the front of `bytes`. */
static Encoding take_mark(ByteSpan *bytes) {
    static const char *const marks[] = {
        [ENCODING_UTF8] = "\xEF\xBB\xBF", [ENCODING_UTF16_LE] = "\xFF\xFE", [ENCODING_UTF16_BE] = "\xFE\xFF"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        Str mark = str_from(marks[i]);
        if (str_starts_with((Str){(const char *)bytes->data, bytes->size}, mark)) {
            *bytes = span_of(bytes->data + mark.size, bytes->size - mark.size);
            return (Encoding)i;
        }
    }
    return ENCODING_UTF8;
}

/* A NUL is valid in every encoding, but no text has one. UTF-16 that lacks its mark is full of them. */
static bool convert_text(Encoding encoding, ByteSpan bytes, Text *out) {
    return convert_to_utf8(encoding, bytes, out) && !memchr(text_cstr(out), '\0', out->size);
}

/* Windows does not say where a conversion failed, so each line is tried alone. */
static size_t first_bad_line(Encoding encoding, ByteSpan bytes) {
    static const char *const line_feeds[] = {
        [ENCODING_UTF8] = "\n", [ENCODING_UTF16_LE] = "\n\0", [ENCODING_UTF16_BE] = "\0\n"};
    size_t unit = encoding_unit_size(encoding), line = 1;
    Text scratch = {0};
    for (size_t start = 0, end = 0; end + unit <= bytes.size; end += unit) {
        if (memcmp(bytes.data + end, line_feeds[encoding], unit) != 0) {
            continue;
        }
        text_truncate(&scratch, 0);
        if (!convert_text(encoding, span_of(bytes.data + start, end - start), &scratch)) {
            break;
        }
        start = end + unit;
        line++;
    }
    text_free(&scratch);
    return line;
}

static void append_with_line_feeds(Text *out, const Text *text) {
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] != '\r') {
            text_char(out, text->data[i]);
        } else if (text->data[i + 1] != '\n') {
            text_char(out, '\n');
        }
    }
}

bool decode_text(const char *name, ByteSpan bytes, Text *out, Error *error) {
    Encoding encoding = take_mark(&bytes);
    Text decoded = {0};
    bool is_text = convert_text(encoding, bytes, &decoded);
    if (is_text) {
        append_with_line_feeds(out, &decoded);
    }
    text_free(&decoded);
    return is_text ||
           error_set(error,
                     "%s, line %zu: this is not %s text.\n"
                     "Save it as UTF-8, or as UTF-16 with a byte order mark.",
                     name, first_bad_line(encoding, bytes), encoding == ENCODING_UTF8 ? "UTF-8" : "UTF-16");
}

void decode_text_lossy(ByteSpan bytes, Text *out) {
    Encoding encoding = take_mark(&bytes);
    Text decoded = {0};
    convert_to_utf8(encoding, bytes, &decoded);
    append_with_line_feeds(out, &decoded);
    text_free(&decoded);
}
