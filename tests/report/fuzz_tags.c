/* A .stacktags file, from its bytes to a match. */
#include "base/decode.h"
#include "report/tags/tags.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text text = {0};
    Error error;
    if (!decode_text("fuzzed", span_of(data, size), &text, &error)) {
        decode_text_lossy(span_of(data, size), &text);
    }
    Tags *tags = tags_load(NULL, &error);
    tags_add(tags, "fuzzed", text_str(&text), &error);
    tags_match(tags, "ntdll.dll", "RtlAllocateHeap");
    tags_free(tags);
    text_free(&text);
    return 0;
}
