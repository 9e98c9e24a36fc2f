#include "symbols/pe/identity.h"

#include "base/units.h"

/* The first three fields are little-endian numbers. */
static const uint8_t printed_order[16] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};

static bool dash_precedes(size_t byte) {
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

GuidText guid_format(const uint8_t guid[16]) {
    GuidText result = {0};
    char *out = result.text;
    for (size_t i = 0; i < 16; i++) {
        if (dash_precedes(i)) {
            *out++ = '-';
        }
        *out++ = "0123456789ABCDEF"[guid[printed_order[i]] >> 4];
        *out++ = "0123456789ABCDEF"[guid[printed_order[i]] & 0xF];
    }
    return result;
}

bool guid_parse(Str text, uint8_t guid[16]) {
    size_t at = 0;
    for (size_t i = 0; i < 16; i++, at += 2) {
        at += dash_precedes(i);
        uint64_t byte = 0;
        if (!parse_hex(str_slice(text, at, at + 2), &byte)) {
            return false;
        }
        guid[printed_order[i]] = (uint8_t)byte;
    }
    return at == text.size;
}
