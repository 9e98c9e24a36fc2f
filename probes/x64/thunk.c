#include "probes/x64/thunk.h"

enum { HOME_SIZE = 0x20, PROLOG_SIZE = 7, UNWIND_HANDLER_FLAG = 2, UNWIND_ALLOCATE_LARGE = 1 };

uint16_t thunk_frame_size(uint32_t stack_slots) {
    /* With the return address above it, the frame must leave the stack 16-aligned. */
    return (uint16_t)(HOME_SIZE + (stack_slots | 1) * 8);
}

static void emit_with_number(Text *block, Str opcode, uint32_t number) {
    text_append(block, opcode);
    text_bytes(block, &number, sizeof number);
}

static void emit_relative(Text *block, Str opcode, size_t target) {
    emit_with_number(block, opcode, (uint32_t)(target - (block->size + opcode.size + 4)));
}

static void emit_agent_call(Text *block, uint32_t site, uint32_t pointer) {
    text_append(block, STR("\x48\x89\x04\x24"));     /* mov [rsp], rax */
    emit_relative(block, STR("\x48\x8D\x05"), site); /* lea rax, [site] */
    emit_relative(block, STR("\xFF\x15"), pointer);  /* call [pointer] */
}

void thunk_emit(Text *block, const ThunkLinks *links, uint16_t frame_size) {
    size_t relocated = block->size + THUNK_SIZE;
    emit_with_number(block, STR("\x48\x81\xEC"), frame_size); /* sub rsp, FRAME */
    emit_agent_call(block, links->site, links->enter_pointer);
    text_append(block, STR("\x74\x1E"));          /* jz pass */
    emit_relative(block, STR("\xE8"), relocated); /* call relocated */
    emit_agent_call(block, links->site, links->leave_pointer);
    emit_with_number(block, STR("\x48\x81\xC4"), frame_size); /* add rsp, FRAME */
    text_append(block, STR("\xC3"));                          /* ret */
    emit_with_number(block, STR("\x48\x81\xC4"), frame_size); /* pass: add rsp, FRAME */
}

void thunk_emit_unwind(Text *block, const ThunkLinks *links, uint16_t frame_size) {
    struct {
        uint8_t version_and_flags, prolog_size, slot_count, frame_register;
        uint8_t after_offset, operation;
        uint16_t frame_eighths;
        uint32_t handler;
    } info = {
        1 | UNWIND_HANDLER_FLAG << 3, PROLOG_SIZE, 2, 0, PROLOG_SIZE, UNWIND_ALLOCATE_LARGE, frame_size / 8,
        links->unwind_handler};
    text_bytes(block, &info, sizeof info);
}

void thunk_emit_jump(Text *block, uint32_t pointer) {
    emit_relative(block, STR("\xFF\x25"), pointer);
}
