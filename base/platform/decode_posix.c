#include "base/decode_platform.h"
#include "base/memory.h"
#include "base/utf.h"

#include <errno.h>
#include <iconv.h>

bool convert_to_utf8(Encoding encoding, ByteSpan bytes, Text *out) {
    static const char *const names[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    iconv_t converter = iconv_open("UTF-8", names[encoding]);
    if ((intptr_t)converter == -1) {
        return false;
    }
    bool valid = true;
    for (char *rest = (char *)bytes.data; bytes.size;) {
        char piece[4096], *end = piece;
        size_t room = sizeof piece;
        bool stuck = iconv(converter, &rest, &bytes.size, &end, &room) == (size_t)-1 && errno != E2BIG;
        text_bytes(out, piece, sizeof piece - room);
        if (stuck) {
            size_t skipped = MIN(encoding_unit_size(encoding), bytes.size);
            rest += skipped;
            bytes.size -= skipped;
            utf8_append(out, UTF_REPLACEMENT);
            valid = false;
        }
    }
    iconv_close(converter);
    return valid;
}
