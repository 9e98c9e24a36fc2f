/* Any bytes as the tables of each kind of exception handler. */
#include "probes/x64/handlers.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* Most bytes become 0, or hardly any RVA would lead to a place within the input. */
    uint8_t *bytes = NEW_ARRAY(uint8_t, size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = data[i] % 3 ? 0 : data[i];
    }
    CodeImage image = {.bytes = span_of(bytes, size)};
    for (FrameState frame = {0}; frame.handler_at < MIN(size, 64); frame.handler_at++) {
        for (int kind = HANDLER_SCOPES; kind <= HANDLER_UNKNOWN; kind++) {
            (void)handler_may_catch_faults(&image, &frame, (HandlerKind)kind);
            (void)handler_resumes_at(&image, &frame, (HandlerKind)kind, 1);
        }
    }
    free(bytes);
    return 0;
}
