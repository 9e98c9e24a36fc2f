#include "symbols/flow/listing.h"

bool decode_x64(ByteSpan code, Decoded *decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return code.size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded->info,
                                                            decoded->operands));
}

int integer_number(ZydisRegister name) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? (int)(whole - ZYDIS_REGISTER_RAX)
                                                                      : -1;
}

uint32_t registers_written(const Decoded *decoded) {
    if (decoded->info.meta.category == ZYDIS_CATEGORY_CALL ||
        decoded->info.meta.category == ZYDIS_CATEGORY_SYSCALL) {
        return VOLATILE_REGISTERS;
    }
    uint32_t written = 0;
    for (size_t i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        int number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? integer_number(operand->reg.value) : -1;
        written |= number >= 0 && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) ? 1u << number : 0;
    }
    return written;
}

/* The first instruction at `offset` or after it. */
static size_t index_from(const Listing *listing, uint32_t offset) {
    size_t low = 0;
    for (size_t high = listing->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (listing->items[middle].offset < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Listing listing_read(ByteSpan code) {
    Listing listing = {0};
    Decoded decoded;
    for (uint32_t offset = 0; code.size <= LISTING_LARGEST_FUNCTION && offset < code.size &&
                              decode_x64(span_of(code.data + offset, code.size - offset), &decoded);
         offset += decoded.info.length) {
        ZydisInstructionCategory category = decoded.info.meta.category;
        bool is_call = category == ZYDIS_CATEGORY_CALL;
        bool is_branch = decoded.info.raw.imm[0].is_relative && !is_call;
        bool ends = category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
                    category == ZYDIS_CATEGORY_INTERRUPT || decoded.info.mnemonic == ZYDIS_MNEMONIC_UD2;
        uint32_t target = offset + decoded.info.length + (uint32_t)decoded.info.raw.imm[0].value.u;
        vector_push(&listing, (Listed){offset, is_branch ? target : UINT32_MAX, registers_written(&decoded),
                                       is_call, !ends, false});
    }
    for (size_t i = 0; i < listing.count; i++) {
        size_t at = index_from(&listing, listing.items[i].target);
        if (at < listing.count) {
            listing.items[at].is_branched_to = true;
        }
    }
    return listing;
}

size_t listing_call_before(const Listing *listing, uint32_t offset) {
    size_t next = index_from(listing, offset);
    bool is_between = next == listing->count || listing->items[next].offset == offset;
    return next && is_between && listing->items[next - 1].is_call ? next - 1 : listing->count;
}
