/* Any bytes, as a layout and as what was captured: whatever opens must give valid JSON. Few random layouts
 * open, so the input also serves as edits to one that has every kind of node. */
#include "base/memory.h"
#include "probes/run/format.h"
#include "probes/shared/layout.h"
#include "tests/probes/language/valid_json.h"
#include "tests/support/fuzz.h"

#define U16(value) value, 0
#define NAME(letter) U16(1), letter

/* clang-format off */
static const uint8_t every_kind[] = {
    0, NAME('a'), LAYOUT_BLOCK, U16(16), LAYOUT_OBJECT, U16(6), 1,
        NAME('b'), LAYOUT_SIGNED, U16(0), 4, 3, 5,
        NAME('c'), LAYOUT_REAL, U16(8), 8, 0, 64,
        NAME('d'), LAYOUT_ENUM, U16(1), 1, 0, 1, 0, U16(1), 1, 0, 0, 0, 0, 0, 0, 0, NAME('e'),
        NAME('f'), LAYOUT_CHARACTERS, U16(2), U16(4), 2, 1,
        NAME('g'), LAYOUT_ARRAY, U16(0), U16(2), U16(8), 1, LAYOUT_POINTER, U16(0), 8, 0, 64,
        NAME('h'), LAYOUT_NULL,
    1, NAME('i'), LAYOUT_VECTOR, U16(2), LAYOUT_BLOCK, U16(1), LAYOUT_BOOL, U16(0), 1, 0, 8,
    1, NAME('j'), LAYOUT_TEXT, 2,
    0, NAME('k'), LAYOUT_CHOICE, U16(2), LAYOUT_BYTES, LAYOUT_TUPLE, U16(2), LAYOUT_NULL, LAYOUT_TEXT, 1,
    0, NAME('l'), LAYOUT_DISPLAY, U16(2), NAME('m'), LAYOUT_TEXT, 1,
        NAME('n'), LAYOUT_BLOCK, U16(1), LAYOUT_NAME, U16(0), 1, 0, 8, 0, U16(0), NAME('o')};
/* clang-format on */

static bool format(ByteSpan layout_bytes, ByteSpan captured) {
    CaptureLayout *layout = capture_layout_open(layout_bytes);
    if (!layout) {
        return false;
    }
    Text fields = {0};
    text_char(&fields, '{');
    capture_format(layout, captured, captured, &fields);
    text_char(&fields, '}');
    require_valid_json(&fields);
    text_free(&fields);
    capture_layout_close(layout);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ByteSpan input = span_of(data, size);
    format(input, input);
    if (!format(span_of(every_kind, sizeof every_kind), input)) {
        abort();
    }
    uint8_t edited[sizeof every_kind];
    memcpy(edited, every_kind, sizeof edited);
    ByteReader edits = br_from(input);
    for (int i = 0; i < 4; i++) {
        uint16_t edit = br_u16(&edits);
        edited[edit % sizeof edited] = (uint8_t)(edit >> 8) % (i % 2 ? 255 : 16);
        format(span_of(edited, sizeof edited), input);
    }
    return 0;
}
