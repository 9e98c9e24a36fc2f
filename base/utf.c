#include "base/utf.h"

#include "base/memory.h"

static bool is_surrogate(uint32_t unit) {
    return unit >= 0xD800 && unit <= 0xDFFF;
}

uint32_t utf8_next(Str *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text->data;
    uint32_t character = bytes[0];
    size_t length = 1;
    if (character >= 0x80) {
        length = (size_t)__builtin_clz(~(character << 24));
        bool valid = length >= 2 && length <= 4 && length <= text->size;
        character &= 0x7Fu >> length;
        for (size_t i = 1; valid && i < length; i++) {
            valid = (bytes[i] & 0xC0) == 0x80;
            character = character << 6 | (bytes[i] & 0x3Fu);
        }
        if (!valid || character < smallest[length] || character > 0x10FFFF || is_surrogate(character)) {
            character = UTF_REPLACEMENT;
            length = 1;
        }
    }
    text->data += length;
    text->size -= length;
    return character;
}

void utf8_append(Text *out, uint32_t character) {
    if (character < 0x80) {
        text_char(out, (char)character);
        return;
    }
    size_t length = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    char *bytes = text_extend(out, length);
    for (size_t i = length - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (character & 0x3F));
        character >>= 6;
    }
    bytes[0] = (char)(0xFF00u >> length | character);
}

void utf8_append_valid(Text *out, Str text) {
    while (text.size) {
        utf8_append(out, utf8_next(&text));
    }
}

static void append_utf16(Text *out, ByteSpan bytes) {
    uint32_t high_surrogate = 0;
    for (size_t i = 0; i + 1 < bytes.size; i += 2) {
        uint32_t unit = bytes.data[i] | (uint32_t)bytes.data[i + 1] << 8;
        if (high_surrogate && (unit & 0xFC00) == 0xDC00) {
            unit = 0x10000 + ((high_surrogate & 0x3FF) << 10 | (unit & 0x3FF));
        } else if (high_surrogate) {
            utf8_append(out, UTF_REPLACEMENT);
        }
        high_surrogate = unit >= 0xD800 && unit < 0xDC00 ? unit : 0;
        if (!high_surrogate) {
            utf8_append(out, is_surrogate(unit) ? UTF_REPLACEMENT : unit);
        }
    }
    if (high_surrogate) {
        utf8_append(out, UTF_REPLACEMENT);
    }
}

void utf8_from_utf16(Text *out, ByteSpan bytes) {
    /* Nearly all is ASCII, which needs one pass and no calls. */
    size_t start = out->size;
    char *narrow = text_extend(out, bytes.size / 2);
    unsigned other_bits = 0;
    for (size_t i = 0; i < bytes.size / 2; i++) {
        narrow[i] = (char)bytes.data[2 * i];
        other_bits |= (bytes.data[2 * i] & 0x80u) | bytes.data[2 * i + 1];
    }
    if (other_bits) {
        text_truncate(out, start);
        append_utf16(out, bytes);
    }
}

static uint32_t lower_case(uint32_t c) {
    if ((c >= 'A' && c <= 'Z') || (c >= 0xC0 && c <= 0xDE && c != 0xD7) || (c >= 0x391 && c <= 0x3AB) ||
        (c >= 0x410 && c <= 0x42F)) {
        return c + 0x20;
    }
    if (c >= 0x400 && c <= 0x40F) {
        return c + 0x50;
    }
    /* Latin Extended-A alternates upper and lower case, with a shift of one in two stretches. */
    if ((c >= 0x100 && c <= 0x137 && c != 0x130) || (c >= 0x14A && c <= 0x177)) {
        return c | 1;
    }
    return (c >= 0x139 && c <= 0x148) || (c >= 0x179 && c <= 0x17E) ? c + (c & 1) : c;
}

void utf8_lower(Text *out, Str text) {
    size_t ascii = 0;
    while (ascii < text.size && !(text.data[ascii] & 0x80)) {
        ascii++;
    }
    char *lower = text_extend(out, ascii);
    for (size_t i = 0; i < ascii; i++) {
        lower[i] = ascii_lower(text.data[i]);
    }
    text = str_slice(text, ascii, text.size);
    while (text.size) {
        utf8_append(out, lower_case(utf8_next(&text)));
    }
}

uint16_t *utf16_from_utf8(Str text) {
    uint16_t *units = NEW_ARRAY(uint16_t, text.size + 1);
    for (size_t count = 0; text.size;) {
        uint32_t character = utf8_next(&text);
        if (character >= 0x10000) {
            units[count++] = (uint16_t)(0xD800 | (character - 0x10000) >> 10);
            character = 0xDC00 | (character & 0x3FF);
        }
        units[count++] = (uint16_t)character;
    }
    return units;
}

#ifdef _WIN32
void utf8_from_wide(Text *out, const wchar_t *wide) {
    utf8_from_utf16(out, span_of(wide, wcslen(wide) * sizeof *wide));
}
#endif
