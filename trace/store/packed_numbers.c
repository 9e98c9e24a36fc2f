#include "trace/store/packed_numbers.h"

enum { COMMA_AND_ZERO = 0xB, KNOWN = 0x10 };

/* Each character's half byte, marked so that 0 means none. */
static const uint8_t halves[256] = {
    ['0'] = KNOWN | 0,   ['1'] = KNOWN | 1,   ['2'] = KNOWN | 2,   ['3'] = KNOWN | 3,   ['4'] = KNOWN | 4,
    ['5'] = KNOWN | 5,   ['6'] = KNOWN | 6,   ['7'] = KNOWN | 7,   ['8'] = KNOWN | 8,   ['9'] = KNOWN | 9,
    [','] = KNOWN | 0xA, ['['] = KNOWN | 0xC, [']'] = KNOWN | 0xD, ['-'] = KNOWN | 0xE, ['.'] = KNOWN | 0xF};

bool packed_numbers_can_hold(Str value) {
    size_t i = 0;
    while (i < value.size && halves[(uint8_t)value.data[i]]) {
        i++;
    }
    return i && i == value.size;
}

void packed_numbers_pack(Text *list) {
    uint8_t *bytes = (uint8_t *)list->data;
    size_t count = 0;
    for (size_t i = 0; i < list->size; i++, count++) {
        bool is_zero = bytes[i] == ',' && bytes[i + 1] == '0';
        unsigned half = is_zero ? COMMA_AND_ZERO : halves[bytes[i]] % KNOWN;
        i += is_zero;
        bytes[count / 2] =
            (uint8_t)(count % 2 ? (bytes[count / 2] & 0xF0u) | half : half << 4 | COMMA_AND_ZERO);
    }
    text_truncate(list, (count + 1) / 2);
}
