/* emit.h: appending machine instructions to a block of code, within which all offsets are counted. */
#ifndef PROBES_X64_EMIT_H
#define PROBES_X64_EMIT_H

#include "base/text.h"

#include <string.h>

/* For an instruction that ends in a 32-bit number or displacement. */
static inline void emit_with_number(Text *block, Str opcode, uint32_t number) {
    text_append(block, opcode);
    text_bytes(block, &number, sizeof number);
}

static inline void emit_relative(Text *block, Str opcode, size_t target) {
    emit_with_number(block, opcode, (uint32_t)(target - (block->size + opcode.size + 4)));
}

/* Returns the end of the branch, for land(). */
static inline size_t emit_forward_branch(Text *block, Str opcode) {
    emit_with_number(block, opcode, 0);
    return block->size;
}

/* Makes the branch lead to what is emitted next. */
static inline void land(Text *block, size_t branch_end) {
    uint32_t distance = (uint32_t)(block->size - branch_end);
    memcpy(block->data + branch_end - sizeof distance, &distance, sizeof distance);
}

#endif
