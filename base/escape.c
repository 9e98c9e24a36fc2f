#include "base/escape.h"

#include "base/utf.h"

static bool looks_escaped(Str text) {
    size_t digits = str_starts_with(text, STR("\\x{")) ? 2 : str_starts_with(text, STR("\\u{")) ? 4 : 0;
    size_t first = strlen("\\x{"), end = first + digits;
    bool looks = digits && end < text.size && text.data[end] == '}';
    for (size_t i = first; looks && i < end; i++) {
        looks = text.data[i] && strchr("0123456789ABCDEF", text.data[i]);
    }
    return looks;
}

/* Half a pair, in the three bytes that UTF-8 would give it if it were a character; else 0. */
static uint32_t encoded_surrogate(Str text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    bool is_one =
        text.size >= 3 && bytes[0] == 0xED && (bytes[1] & 0xE0) == 0xA0 && (bytes[2] & 0xC0) == 0x80;
    return is_one ? 0xD000u | (bytes[1] & 0x3Fu) << 6 | (bytes[2] & 0x3Fu) : 0;
}

void escape_utf8(Text *out, Str text) {
    size_t copied = 0;
    for (size_t at = 0, size = 0; at < text.size; at += size) {
        uint8_t byte = (uint8_t)text.data[at];
        size = 1;
        if (byte < 0x80 && byte != '\\') {
            continue;
        }
        Str rest = str_slice(text, at, text.size), after = rest;
        utf8_next(&after);
        size = rest.size - after.size;
        if (byte == '\\' ? !looks_escaped(rest) : size > 1) {
            continue;
        }
        text_append(out, str_slice(text, copied, at));
        uint32_t surrogate = encoded_surrogate(rest);
        text_printf(out, surrogate ? "\\u{%04X}" : "\\x{%02X}", surrogate ? surrogate : byte);
        size = surrogate ? 3 : 1;
        copied = at + size;
    }
    text_append(out, str_slice(text, copied, text.size));
}

void escape_utf16(Text *out, ByteSpan bytes) {
    Text narrow = {0};
    for (ByteReader units = br_from(bytes); br_left(&units) >= 2;) {
        uint32_t character = br_u16(&units);
        ByteReader ahead = units;
        uint32_t next = br_u16(&ahead);
        if ((character & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            character = 0x10000 + ((character & 0x3FF) << 10 | (next & 0x3FF));
            units = ahead;
        }
        utf8_append(&narrow, character);
    }
    escape_utf8(out, text_str(&narrow));
    text_free(&narrow);
}
