#include "tests/support/fuzz.h"
#include "trace/store/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text text = {0};
    text_bytes(&text, data, size);
    JitEntryList entries = {0};
    jit_map_parse("fuzzed.map", &text, &entries, NULL);
    vector_free(&entries);
    text_free(&text);
    return 0;
}
