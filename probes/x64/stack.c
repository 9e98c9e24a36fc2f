#include "probes/x64/stack.h"

enum {
    RAX = 0,
    RSP = UNWIND_RSP,
    RBP = UNWIND_RBP,
    NO_REGISTER = UNWIND_REGISTER_COUNT,
    ARGUMENT_REGISTERS = 1 << 1 | 1 << 2 | 1 << 8 | 1 << 9,
    VOLATILE_REGISTERS = ARGUMENT_REGISTERS | 1 << RAX | 1 << 10 | 1 << 11,
    FIRST_HOME_SLOT = 8,
    HOME_SIZE = 0x20,
    KEPT_ALIGNMENT = 64, /* by a careful thunk (thunk.h) */
    FARTHEST_OFFSET = 1 << 30,
};

static const char READS_RETURN[] = "it reads its return address";
static const char KEEPS_POINTER[] = "it keeps its caller's stack pointer";

static unsigned number_of(ZydisRegister name) {
    unsigned number = (unsigned)(name - ZYDIS_REGISTER_RAX);
    return MIN(number, NO_REGISTER);
}

static bool is_known(const StackState *state, unsigned number) {
    return state->known >> number & 1;
}

static void forget(StackState *state, unsigned mask) {
    state->known &= (uint16_t)~mask;
    state->unused &= (uint16_t)~mask;
}

static void must_jump(StackUse *use, const char *reason) {
    use->must_jump = use->must_jump ? use->must_jump : reason;
}

static void leaves_oddly(StackUse *use, const char *reason) {
    must_jump(use, reason);
    use->leaves_oddly = true;
}

static void set_offset(StackState *state, StackUse *use, unsigned number, int64_t offset) {
    if (offset < -FARTHEST_OFFSET || offset > FARTHEST_OFFSET) {
        forget(state, 1U << number);
        return;
    }
    state->offsets[number] = (int32_t)offset;
    state->known |= (uint16_t)(1U << number);
    if (number == RSP) {
        state->had_frame |= offset != 0;
        if (offset > 0) {
            leaves_oddly(use, "it takes its return address off the stack");
        }
        return;
    }
    state->unused |= (uint16_t)(1U << number);
    if (offset >= FIRST_HOME_SLOT) {
        use->takes_address = true;
        use->highest = MAX(use->highest, (int32_t)offset + 1);
    }
}

static void move_rsp(StackState *state, StackUse *use, int64_t change) {
    if (is_known(state, RSP)) {
        set_offset(state, use, RSP, state->offsets[RSP] + change);
    }
}

/* Compilers address their frames through a copy of the entry rsp, and leave it lying in its register. A copy
 * that was made for nothing else is meant for whoever gets the register. */
static bool hands_over(const StackState *state, unsigned mask, int32_t highest) {
    for (unsigned rest = state->unused & mask; rest; rest &= rest - 1) {
        int32_t offset = state->offsets[__builtin_ctz(rest)];
        if (offset >= 0 && offset <= highest) {
            return true;
        }
    }
    return false;
}

static void note_access(const Instruction *instruction, const ZydisDecodedOperand *operand, StackState *state,
                        StackUse *use) {
    unsigned base = number_of(operand->mem.base), index = number_of(operand->mem.index);
    if (base == RBP && state->rbp_inherited) {
        must_jump(use, "it reads its caller's frame");
        use->reads_callers_frame = true;
    }
    if (!is_known(state, base)) {
        if (!is_known(state, index)) {
            return;
        }
        base = index;
    }
    state->unused &= (uint16_t)~(1U << base);
    int64_t begin = state->offsets[base] + operand->mem.disp.value, end = begin + MAX(operand->size / 8, 1);
    bool indexed = operand->mem.index != ZYDIS_REGISTER_NONE;
    /* `lock or [rsp], 0` is a memory fence, not a use of what lies there. */
    bool fence = instruction->info.attributes & ZYDIS_ATTRIB_HAS_LOCK;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN && !indexed) {
        return;
    }
    if (!indexed && !fence && end > 0 && begin < FIRST_HOME_SLOT) {
        must_jump(use, READS_RETURN);
    }
    /* An index may bring a local array's biased address back into the frame, if there is one. */
    if (is_known(state, RSP) && begin < state->offsets[RSP] && !fence && (!indexed || !stack_depth(state))) {
        must_jump(use, "it keeps data below the stack pointer");
        use->below = (int32_t)MAX(use->below, MIN(state->offsets[RSP] - begin, FARTHEST_OFFSET));
    }
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    for (int64_t slot = MAX(begin / 8, 1); !indexed && slot * 8 < MIN(end, FIRST_HOME_SLOT + HOME_SIZE);
         slot++) {
        use->home_written |= (uint8_t)(writes << (slot - 1));
        use->home_read |= (uint8_t)((operand->actions != ZYDIS_OPERAND_ACTION_WRITE) << (slot - 1));
    }
    use->writes_arguments |= writes && end > FIRST_HOME_SLOT + HOME_SIZE;
    use->takes_address |= indexed && begin >= 0;
    use->highest = (int32_t)MAX(use->highest, MIN(end, FARTHEST_OFFSET));
}

/* The offset that the instruction leaves in its first operand, a 64-bit register. */
static bool result_offset(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                          const StackState *state, int64_t *offset) {
    const ZydisDecodedOperand *source = &operands[1];
    unsigned from = NO_REGISTER;
    int64_t change = 0;
    if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        from = number_of(source->reg.value);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE) {
        from = number_of(source->mem.base);
        change = source->mem.disp.value;
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) {
        unsigned target = number_of(operands[0].reg.value);
        if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            /* A pointer that steps through a local array is followed for one turn only. */
            from = target == RSP || state->offsets[target] >= 0 || mnemonic == ZYDIS_MNEMONIC_SUB ? target
                                                                                                  : from;
            change = source->imm.value.s;
        } else if (target == RSP && source->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   source->reg.value == ZYDIS_REGISTER_RAX && state->last_eax) {
            from = RSP;
            change = state->last_eax;
        }
        change = mnemonic == ZYDIS_MNEMONIC_SUB ? -change : change;
    }
    *offset = is_known(state, from) ? state->offsets[from] + change : 0;
    return is_known(state, from);
}

static void note_write(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands, size_t which,
                       StackState *state, StackUse *use) {
    ZydisRegister name = operands[which].reg.value;
    unsigned number = number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
    int64_t offset;
    if (number == NO_REGISTER ||
        (number == RSP && operands[which].visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)) {
        return;
    }
    state->rbp_inherited &= number != RBP;
    if (which == 0 && number_of(name) == number && result_offset(mnemonic, operands, state, &offset)) {
        /* Without optimisation, this is how _AddressOfReturnAddress() leads on to the caller's stack. */
        if (mnemonic == ZYDIS_MNEMONIC_ADD && number != RSP && offset > 0 &&
            hands_over(state, 1U << number, 0)) {
            must_jump(use, KEEPS_POINTER);
        }
        if (mnemonic == ZYDIS_MNEMONIC_LEA) {
            state->unused &= (uint16_t)~(1U << number_of(operands[1].mem.base));
        } else if (number == RSP && mnemonic == ZYDIS_MNEMONIC_MOV) {
            state->unused &= (uint16_t)~(1U << number_of(operands[1].reg.value));
        }
        set_offset(state, use, number, offset);
        return;
    }
    if (number == RSP) {
        state->had_frame = true;
        state->realigned |= mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_SUB;
        bool can_return = use->has_frame_register || is_known(state, RBP);
        if (!can_return && state->realigned) {
            must_jump(use, "it realigns its stack with no frame pointer");
        } else if (!can_return) {
            leaves_oddly(use, "it switches to another stack");
        }
    }
    forget(state, 1U << number);
}

/* A thunk moves the stack, so the address of a place on it may be copied and stepped but not looked into. */
static bool computes_with_address(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands, size_t count,
                                  const StackState *state) {
    bool has_constant = count > 1 && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    bool masks = has_constant && (mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_TEST);
    bool steps = has_constant && (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB);
    bool clears = count > 1 && mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].type == operands[1].type &&
                  operands[0].reg.value == operands[1].reg.value;
    for (size_t i = 0; i < count && !clears; i++) {
        if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ)) {
            continue;
        }
        ZydisRegister name = operands[i].reg.value;
        unsigned number = number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
        bool is_whole = number_of(name) == number;
        bool copies =
            is_whole && (steps || mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_PUSH);
        bool allocates = number == RSP && i == 0 && mnemonic == ZYDIS_MNEMONIC_SUB;
        if (is_known(state, number) && !copies && !allocates &&
            (masks ? operands[1].imm.value.s >= KEPT_ALIGNMENT : state->offsets[number] >= 0)) {
            return true;
        }
    }
    return false;
}

static void step_operands(const CodeImage *image, const Instruction *instruction, StackState *state,
                          StackUse *use) {
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    size_t count = image_decode_operands(image, instruction, operands);
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    for (size_t i = 0; i < MIN(count, instruction->info.operand_count_visible); i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            note_access(instruction, &operands[i], state, use);
        }
    }
    if (computes_with_address(mnemonic, operands, MIN(count, instruction->info.operand_count_visible),
                              state)) {
        stack_doubt(use, "it computes with the address of its stack");
    }
    if (count >= 2 && mnemonic == ZYDIS_MNEMONIC_MOV && operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
        operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        unsigned stored = number_of(operands[1].reg.value);
        if (is_known(state, stored) && state->offsets[stored] == 0 &&
            (stored == RSP || hands_over(state, 1U << stored, 0))) {
            must_jump(use, KEEPS_POINTER);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
            note_write(mnemonic, operands, i, state, use);
        }
    }
}

/* Decoding operands is most of the cost, and most instructions cannot concern us. */
static bool needs_operands(const Instruction *instruction, const StackState *state) {
    const ZydisDecodedInstruction *info = &instruction->info;
    if (info->mnemonic == ZYDIS_MNEMONIC_NOP) {
        return false;
    }
    if (state->known & ~(1U << RSP)) {
        return true;
    }
    if (!(info->attributes & ZYDIS_ATTRIB_HAS_MODRM)) {
        return state->rbp_inherited && (info->opcode & 7) == RBP;
    }
    unsigned reg = info->raw.modrm.reg, rm = info->raw.modrm.rm;
    return reg == RSP || rm == RSP || (state->rbp_inherited && (reg == RBP || rm == RBP));
}

static void step_call(const CodeImage *image, const Instruction *instruction, StackState *state,
                      StackUse *use) {
    if (hands_over(state, ARGUMENT_REGISTERS, 0)) {
        must_jump(use, KEEPS_POINTER);
    }
    if (state->last_eax || (state->known & VOLATILE_REGISTERS)) {
        FrameState frame;
        frame_at(image, instruction->rva, &frame);
        if (frame.in_prolog) { /* the stack probe, which changes nothing */
            return;
        }
    }
    /* With no home slots of its own, the callee is one that knows this frame. */
    use->hands_on |= is_known(state, RSP) && stack_depth(state) < HOME_SIZE;
    if (is_known(state, RSP) && (stack_depth(state) < HOME_SIZE || stack_depth(state) % 16 != 8)) {
        stack_doubt(use, "it calls other code by a convention of its own");
    }
    stack_note_handover(state, use);
    state->last_eax = 0;
    forget(state, VOLATILE_REGISTERS);
}

static void step_return(const Instruction *instruction, const StackState *state, StackUse *use) {
    if ((is_known(state, RSP) && state->offsets[RSP] != 0) || instruction->info.raw.imm[0].value.u != 0 ||
        instruction->info.mnemonic != ZYDIS_MNEMONIC_RET) {
        leaves_oddly(use, "it does not return by the address that it was called with");
    } else if (hands_over(state, 1U << RAX, FIRST_HOME_SLOT)) {
        must_jump(use, KEEPS_POINTER);
    } else if (!is_known(state, RSP)) {
        stack_doubt(use, "its stack pointer cannot be followed to its return");
    }
    stack_note_handover(state, use);
}

/* A thunk neither saves these nor clears them for the agent's own code. */
static bool uses_rare_state(const ZydisDecodedInstruction *info) {
    return info->mnemonic == ZYDIS_MNEMONIC_STD || info->mnemonic == ZYDIS_MNEMONIC_PUSHFQ ||
           info->mnemonic == ZYDIS_MNEMONIC_POPFQ || info->meta.isa_ext == ZYDIS_ISA_EXT_MMX ||
           info->meta.category == ZYDIS_CATEGORY_X87_ALU;
}

StackState stack_at_entry(void) {
    return (StackState){.known = 1U << RSP, .rbp_inherited = true};
}

int32_t stack_depth(const StackState *state) {
    return is_known(state, RSP) ? -state->offsets[RSP] : FRAME_DEPTH_UNKNOWN;
}

void stack_note_handover(const StackState *state, StackUse *use) {
    if (hands_over(state, UINT16_MAX, 0)) {
        stack_doubt(use, KEEPS_POINTER);
    }
}

static void step_instruction(const CodeImage *image, const Instruction *instruction, StackState *state,
                             StackUse *use) {
    const ZydisDecodedInstruction *info = &instruction->info;
    if (info->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        forget(state, 1U << RSP);
        if (is_known(state, RBP)) {
            set_offset(state, use, RSP, state->offsets[RBP] + 8);
        }
        forget(state, 1U << RBP);
        return;
    }
    if (needs_operands(instruction, state)) {
        step_operands(image, instruction, state, use);
    }
    switch (info->meta.category) {
    case ZYDIS_CATEGORY_PUSH:
        move_rsp(state, use, -8);
        break;
    case ZYDIS_CATEGORY_POP:
        move_rsp(state, use, 8);
        break;
    case ZYDIS_CATEGORY_CALL:
        step_call(image, instruction, state, use);
        break;
    case ZYDIS_CATEGORY_RET:
        step_return(instruction, state, use);
        break;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT: /* the kernel reads the arguments of `syscall` and `int 0x2E` */
        use->enters_kernel |= info->mnemonic == ZYDIS_MNEMONIC_SYSCALL || info->raw.imm[0].value.u == 0x2E;
        use->hands_on |= use->enters_kernel;
        break;
    default:
        if (info->mnemonic == ZYDIS_MNEMONIC_MOV && info->opcode == 0xB8 && info->length == 5) {
            state->last_eax = (uint32_t)info->raw.imm[0].value.u;
        }
        break;
    }
}

void stack_step(const CodeImage *image, const Instruction *instruction, StackState *state, StackUse *use) {
    bool was_frameless = stack_depth(state) == 0;
    step_instruction(image, instruction, state, use);
    if (was_frameless && stack_depth(state) != 0) {
        FrameState frame;
        frame_at(image, instruction->rva, &frame);
        if (!frame.described) {
            stack_doubt(use, "it builds a frame without unwind data, as hand-written code does");
        }
    }
    if (uses_rare_state(&instruction->info)) {
        stack_doubt(use, "it may be given values in the x87 or MMX registers, or in the direction flag");
    }
}
