/* Cabinets and gzip. The input is also packed in each way, and must come back whole; those packed forms are
 * then damaged wherever the input is not zero. */
#include "base/memory.h"
#include "symbols/search/unpack.h"
#include "tests/support/fuzz.h"
#include "tests/symbols/packed.h"

enum { MOST_BYTES = 1 << 20 };

static bool collect(void *text, const void *bytes, size_t size, Error *error) {
    (void)error;
    text_bytes(text, bytes, size);
    return true;
}

static bool unpacks_to(Str file, Str expected) {
    Text out = {0};
    uint8_t *copy = memory_copy(file.data, file.size);
    bool same = unpack(span_of(copy, file.size), MOST_BYTES, collect, &out, NULL) &&
                str_equal(text_str(&out), expected);
    free(copy);
    text_free(&out);
    return same;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str input = {(const char *)data, size};
    unpacks_to(input, STR(""));
    for (Packing packing = PACKED_STORED; size && size <= MOST_BYTES && packing <= PACKED_GZIP; packing++) {
        Text file = packed(span_of(data, size), packing);
        if (!unpacks_to(text_str(&file), input)) {
            abort();
        }
        for (size_t i = 0; i < size; i++) {
            file.data[i % file.size] = (char)(file.data[i % file.size] ^ data[i]);
        }
        unpacks_to(text_str(&file), input);
        text_free(&file);
    }
    return 0;
}
