/* Where a function ends, when no PDB says. Falling short only leaves an address unnamed, but
 * overshooting would give a static function its neighbour's name, so every doubt ends the function. */
#include "symbols/source/extent.h"

#include "base/memory.h"

#include <Zydis/Zydis.h>

enum { JUMP_OPCODE = 0xE9, JUMP_SIZE = 5, FUNCTION_ALIGNMENT = 16, LONGEST_LEAF = 65536 };

uint32_t extent_from_unwind_data(const PeImage *image, uint32_t rva) {
    size_t index = pe_runtime_function_after(image, rva);
    PeRuntimeFunction first = pe_runtime_function(image, index);
    if (rva < first.begin || rva >= first.end) {
        return 0;
    }
    uint32_t root = pe_runtime_function_root(image, first).begin;
    uint32_t end = first.end;
    for (;;) {
        PeRuntimeFunction next = pe_runtime_function(image, ++index);
        if (next.begin != end || next.end <= end || pe_runtime_function_root(image, next).begin != root) {
            return end - rva;
        }
        end = next.end;
    }
}

/* How far a branch shows that the function goes on. A jump that could be a tail call shows nothing. */
static uint64_t proven_reach(const ZydisDecodedInstruction *instruction, uint32_t rva, uint64_t next) {
    if (!instruction->raw.imm[0].is_relative || instruction->raw.imm[0].value.s < 0) {
        return 0;
    }
    uint64_t target = next + (uint64_t)instruction->raw.imm[0].value.s;
    bool is_local_jump = instruction->meta.category == ZYDIS_CATEGORY_UNCOND_BR &&
                         instruction->raw.imm[0].size == 8 && (rva + target) % FUNCTION_ALIGNMENT != 0;
    return instruction->meta.category == ZYDIS_CATEGORY_COND_BR || is_local_jump ? target : 0;
}

uint32_t extent_from_code(const PeImage *image, uint32_t rva, uint32_t limit) {
    if ((image->machine != PE_MACHINE_X64 && image->machine != PE_MACHINE_X86) || limit <= rva) {
        return 0;
    }
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, image->is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     image->is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ByteSpan code = pe_bytes_from(image, rva);
    size_t size = MIN(code.size, MIN(limit - rva, LONGEST_LEAF));
    uint64_t reach = 0;
    uint32_t offset = 0;
    ZydisDecodedInstruction instruction;
    while (offset < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data + offset,
                                                                       size - offset, &instruction))) {
        if (instruction.mnemonic == ZYDIS_MNEMONIC_INT3 && offset > 0) {
            break;
        }
        offset += instruction.length;
        uint64_t target = proven_reach(&instruction, rva, offset);
        reach = target < size ? MAX(reach, target) : reach;
        bool stops = instruction.meta.category == ZYDIS_CATEGORY_RET ||
                     instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
                     instruction.mnemonic == ZYDIS_MNEMONIC_UD2;
        if (stops && reach < offset) {
            break;
        }
    }
    return offset;
}

static bool is_jump(const PeImage *image, uint32_t rva) {
    ByteSpan code = pe_bytes(image, rva, JUMP_SIZE);
    return code.data && code.data[0] == JUMP_OPCODE;
}

/* The table's jumps are packed without padding, as functions that are a lone jump are not. */
uint32_t extent_follow_incremental_jump(const PeImage *image, uint32_t rva) {
    bool in_table =
        is_jump(image, rva) && ((is_jump(image, rva + JUMP_SIZE) && is_jump(image, rva + 2 * JUMP_SIZE)) ||
                                (is_jump(image, rva - JUMP_SIZE) && is_jump(image, rva - 2 * JUMP_SIZE)) ||
                                (is_jump(image, rva - JUMP_SIZE) && is_jump(image, rva + JUMP_SIZE)));
    ByteReader displacement = br_at(pe_bytes(image, rva, JUMP_SIZE), 1);
    uint32_t target = rva + JUMP_SIZE + br_u32(&displacement);
    return in_table && pe_is_code(image, target) ? target : rva;
}
