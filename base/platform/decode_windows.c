#include "base/decode_platform.h"
#include "base/memory.h"

#include <windows.h>

bool convert_to_utf8(Encoding encoding, ByteSpan bytes, Text *out) {
    if (!bytes.size) {
        return true;
    }
    const char *narrow = (const char *)bytes.data;
    int size = (int)bytes.size, count = size / (int)encoding_unit_size(encoding);
    wchar_t *wide = NEW_ARRAY(wchar_t, (size_t)count + 1);
    bool valid = false;
    if (encoding == ENCODING_UTF8) {
        valid = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, narrow, size, NULL, 0) != 0;
        count = MultiByteToWideChar(CP_UTF8, 0, narrow, size, wide, count);
    } else {
        /* Windows converts only from its own byte order. */
        memcpy(wide, narrow, (size_t)count * sizeof *wide);
        for (int i = 0; encoding == ENCODING_UTF16_BE && i < count; i++) {
            wide[i] = __builtin_bswap16(wide[i]);
        }
        valid = size % 2 == 0 &&
                WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, count, NULL, 0, NULL, NULL) != 0;
    }
    int needed = WideCharToMultiByte(CP_UTF8, 0, wide, count, NULL, 0, NULL, NULL);
    WideCharToMultiByte(CP_UTF8, 0, wide, count, text_extend(out, (size_t)needed), needed, NULL, NULL);
    free(wide);
    return valid;
}
