#include "probes/x64/handlers.h"

HandlerKind handler_kind(const CodeImage *image, const FrameState *frame) {
    if (!frame->has_handler) {
        return HANDLER_NONE;
    }
    ByteReader data = br_at(image->bytes, frame->handler_at);
    uint32_t rva = br_u32(&data);
    SymbolFunction handler;
    bool is_named = symbol_function_at(image->module, rva, &handler) && handler.rva == rva;
    Str name = str_from(is_named ? handler.name : NULL);
    return str_equal(name, STR("__GSHandlerCheck"))         ? HANDLER_NONE
           : str_equal(name, STR("__gxx_personality_seh0")) ? HANDLER_ITANIUM
                                                            : HANDLER_OTHER;
}

bool handler_resumes_at(const CodeImage *image, const FrameState *frame, uint32_t rva) {
    enum { MOST_SCOPES = 4096, TARGET_AT = 12 };
    ByteReader table = br_at(image->bytes, (uint64_t)frame->handler_at + sizeof(uint32_t));
    uint32_t count = br_u32(&table);
    for (uint32_t i = 0; count <= MOST_SCOPES && i < count; i++) {
        br_skip(&table, TARGET_AT);
        if (br_u32(&table) == rva) {
            return true;
        }
    }
    return false;
}
