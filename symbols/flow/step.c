#include "symbols/flow/step.h"

#include "symbols/flow/listing.h"

enum { RSP = 4, FAST_FAIL = 0x29 };

static Places place_of_register(ZydisRegister name) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole < ZYDIS_REGISTER_ZMM0 + FLOW_VECTOR_REGISTERS) {
        return flow_vector(whole - ZYDIS_REGISTER_ZMM0);
    }
    return integer_number(name) < 0 ? 0 : (Places)1 << integer_number(name);
}

static bool is_register(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static bool stack_address(const StackAddresses *stack, ZydisRegister base, int64_t displacement,
                          int64_t *offset) {
    int number = integer_number(base);
    *offset = number < 0 ? 0 : stack->offsets[number] + displacement;
    return number >= 0 && (stack->known >> number & 1);
}

static Places place_of(const StackAddresses *stack, const ZydisDecodedOperand *operand) {
    int64_t offset = 0;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY) {
        return is_register(operand) ? place_of_register(operand->reg.value) : 0;
    }
    bool is_slot = operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
                   stack_address(stack, operand->mem.base, operand->mem.disp.value, &offset) && offset >= 8;
    return is_slot ? flow_stack_slot((uint64_t)(offset - 8) / 8) : 0;
}

/* Whether the result does not depend on the registers that the instruction formally reads. */
static bool ignores_its_inputs(const Decoded *decoded) {
    static const ZydisMnemonic with_itself[] = {
        ZYDIS_MNEMONIC_XOR,    ZYDIS_MNEMONIC_SUB,   ZYDIS_MNEMONIC_SBB,     ZYDIS_MNEMONIC_XORPS,
        ZYDIS_MNEMONIC_XORPD,  ZYDIS_MNEMONIC_PXOR,  ZYDIS_MNEMONIC_PCMPEQD, ZYDIS_MNEMONIC_VXORPS,
        ZYDIS_MNEMONIC_VXORPD, ZYDIS_MNEMONIC_VPXOR, ZYDIS_MNEMONIC_VPCMPEQD};
    ZydisMnemonic mnemonic = decoded->info.mnemonic;
    if (decoded->info.operand_count_visible < 2) {
        return false;
    }
    const ZydisDecodedOperand *last = &decoded->operands[decoded->info.operand_count_visible - 1];
    if (last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        return (mnemonic == ZYDIS_MNEMONIC_OR && last->imm.value.s == -1) ||
               (mnemonic == ZYDIS_MNEMONIC_AND && last->imm.value.s == 0);
    }
    bool is_listed = false;
    for (size_t i = 0; i < COUNT_OF(with_itself); i++) {
        is_listed |= mnemonic == with_itself[i];
    }
    return is_listed && is_register(last) && is_register(last - 1) && last->reg.value == last[-1].reg.value;
}

/* These keep the upper lanes of a vector register, which scalar code never looks at. */
static bool only_merges(const Decoded *decoded, size_t index) {
    const ZydisDecodedInstruction *info = &decoded->info;
    bool is_scalar_result =
        info->meta.category == ZYDIS_CATEGORY_CONVERT || info->mnemonic == ZYDIS_MNEMONIC_SQRTSD ||
        info->mnemonic == ZYDIS_MNEMONIC_SQRTSS || info->mnemonic == ZYDIS_MNEMONIC_ROUNDSD ||
        info->mnemonic == ZYDIS_MNEMONIC_ROUNDSS;
    return is_scalar_result && index + 1 < info->operand_count_visible && index < 2 &&
           (index == 0 || info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY);
}

static void note_operands(const Decoded *decoded, const StackAddresses *stack, FlowStep *step) {
    /* Compilers push any register to make room on the stack. */
    bool reads_nothing = ignores_its_inputs(decoded) ||
                         (decoded->info.mnemonic == ZYDIS_MNEMONIC_PUSH && is_register(decoded->operands));
    for (size_t i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        Places place = place_of(stack, operand);
        bool is_address = false;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            step->read |= place_of_register(operand->mem.base) | place_of_register(operand->mem.index);
            is_address = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN;
        }
        bool is_read = operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
        step->read |= is_address || (is_read && !reads_nothing && !only_merges(decoded, i)) ? place : 0;
        step->written |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? place : 0;
    }
}

static void note_purpose(const Decoded *decoded, const StackAddresses *stack, FlowStep *step) {
    const ZydisDecodedInstruction *info = &decoded->info;
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    if (!info->operand_count_visible || !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
        return;
    }
    bool moves = info->meta.category == ZYDIS_CATEGORY_DATAXFER && info->operand_count_visible == 2;
    bool loads = moves && from->type == ZYDIS_OPERAND_TYPE_MEMORY;
    bool is_by_product = info->mnemonic == ZYDIS_MNEMONIC_POP || info->mnemonic == ZYDIS_MNEMONIC_XCHG ||
                         info->meta.category == ZYDIS_CATEGORY_SEMAPHORE;
    step->computed = is_register(to) && !loads && !is_by_product ? place_of(stack, to) : 0;
    if (moves && !is_by_product) {
        step->copy_from = place_of(stack, from);
        step->copy_to = place_of(stack, to);
    }
}

/* The offset in the stack that the instruction leaves in its first operand, if that is known. */
static bool new_stack_address(const Decoded *decoded, const StackAddresses *stack, int64_t *offset) {
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->info.mnemonic;
    if (decoded->info.operand_count_visible != 2 || !is_register(to) || to->size != 64) {
        return false;
    }
    if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        return !from->mem.index && stack_address(stack, from->mem.base, from->mem.disp.value, offset);
    }
    if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        return is_register(from) && stack_address(stack, from->reg.value, 0, offset);
    }
    bool by_eax = is_register(from) && from->reg.value == ZYDIS_REGISTER_RAX && stack->eax;
    int64_t amount = by_eax ? stack->eax : from->imm.value.s;
    return (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
           (by_eax || from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) &&
           stack_address(stack, to->reg.value, mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount, offset);
}

static void update_stack(const Decoded *decoded, const FlowStep *step, StackAddresses *stack) {
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->info.mnemonic;
    int64_t offset = 0;
    int number = RSP;
    bool is_known = false;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP || step->kind == STEP_CALLS) {
        int change = step->kind == STEP_CALLS ? 0 : mnemonic == ZYDIS_MNEMONIC_PUSH ? -8 : 8;
        is_known = stack_address(stack, ZYDIS_REGISTER_RSP, change, &offset);
    } else if (new_stack_address(decoded, stack, &offset)) {
        is_known = true;
        number = integer_number(to->reg.value);
    }
    stack->known &= ~(step->written | (step->kind == STEP_CALLS ? FLOW_VOLATILE : 0));
    if (is_known && number >= 0 && offset == (int32_t)offset) {
        stack->offsets[number] = (int32_t)offset;
        stack->known |= (Places)1 << number;
    }
    if (step->written & FLOW_RAX) {
        bool is_constant = mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        stack->eax = is_constant ? (uint32_t)from->imm.value.u : 0;
    }
}

static StepKind kind_of(const ZydisDecodedInstruction *info) {
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return STEP_BRANCHES;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return info->raw.imm[0].is_relative ? STEP_JUMPS : STEP_JUMPS_INDIRECTLY;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
        return STEP_CALLS;
    case ZYDIS_CATEGORY_RET:
        return STEP_RETURNS;
    default:
        return info->mnemonic == ZYDIS_MNEMONIC_INT3 || info->mnemonic == ZYDIS_MNEMONIC_UD2 ||
                       (info->mnemonic == ZYDIS_MNEMONIC_INT && info->raw.imm[0].value.u == FAST_FAIL)
                   ? STEP_TRAPS
                   : STEP_GOES_ON;
    }
}

bool flow_step(const PeImage *image, uint32_t rva, StackAddresses *stack, FlowStep *step) {
    Decoded decoded;
    const ZydisDecodedInstruction *info = &decoded.info;
    if (!decode_x64(pe_bytes_from(image, rva), &decoded)) {
        return false;
    }
    *step = (FlowStep){.kind = kind_of(info), .next = rva + info->length};
    step->target = step->next + (uint32_t)info->raw.imm[0].value.u;
    if (info->mnemonic != ZYDIS_MNEMONIC_NOP) {
        step->reads_flags = info->cpu_flags && info->cpu_flags->tested;
        step->writes_flags = info->cpu_flags && info->cpu_flags->modified;
        note_operands(&decoded, stack, step);
        note_purpose(&decoded, stack, step);
        update_stack(&decoded, step, stack);
    }
    return true;
}
