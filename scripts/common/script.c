#include "scripts/common/script.h"

enum { BLOB_ALIGNMENT = 16, LONGEST_QUOTED_LINE = 200 };

bool script_error(const Script *script, uint32_t line, Error *error, const char *format, ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);

    Str rest = text_str(&script->source), quoted = {0};
    for (uint32_t i = 0; i < line; i++) {
        quoted = str_trim(str_next(&rest, '\n'));
    }
    error_set(error, "%s:%u: %s", script->file, line, text_cstr(&message));
    if (quoted.size && quoted.size <= LONGEST_QUOTED_LINE) {
        error_append(error, "\n    %.*s", STR_ARG(quoted));
    }
    text_free(&message);
    return false;
}

BlobRange blob_add(Text *blob, const void *bytes, size_t size) {
    text_repeat(blob, 0, -blob->size % BLOB_ALIGNMENT);
    BlobRange range = {(uint32_t)blob->size, (uint32_t)size};
    if (size) {
        text_bytes(blob, bytes, size);
    }
    /* The engines read small values a whole word at a time. */
    text_repeat(blob, 0, sizeof(uint64_t));
    return range;
}
