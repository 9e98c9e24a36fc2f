#include "symbols/unwind/code_path.h"

#include "base/memory.h"

#include <string.h>

enum { VOLATILE_ON_X64 = 0x0F07, VOLATILE_ON_X86 = 0x07, LARGEST_OFFSET = 1 << 28 };

CodePath path_start(uint64_t rip, bool is_x86) {
    CodePath path = {.rip = rip, .word = is_x86 ? 4 : 8};
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        path.registers[number].origin = (uint16_t)number;
    }
    return path;
}

/* Each is equal only to itself, so a slot of a stack that was aligned or switched can still be found. */
static FrameValue unknown(CodePath *path) {
    path->unknowns = (uint16_t)(path->unknowns % (UINT16_MAX - UNWIND_REGISTER_COUNT) + 1);
    return (FrameValue){.origin = (uint16_t)(UNWIND_REGISTER_COUNT - 1 + path->unknowns)};
}

static FrameValue plus(CodePath *path, FrameValue value, int64_t more) {
    if (more < -LARGEST_OFFSET || more > LARGEST_OFFSET || abs(value.offsets[value.loads]) > LARGEST_OFFSET) {
        return unknown(path);
    }
    value.offsets[value.loads] += (int32_t)more;
    return value;
}

bool frame_value_is_at_most(FrameValue a, FrameValue b) {
    return a.origin == b.origin && !a.loads && !b.loads && a.offsets[0] <= b.offsets[0];
}

static size_t store_at(const CodePath *path, FrameValue place) {
    size_t index = 0;
    while (index < path->store_count && memcmp(&path->stores[index].place, &place, sizeof place) != 0) {
        index++;
    }
    return index;
}

bool path_has_stored(const CodePath *path, FrameValue place) {
    return store_at(path, place) < path->store_count;
}

FrameValue path_first_place(const CodePath *path, FrameValue place) {
    size_t index = store_at(path, place);
    FrameValue value = index < path->store_count ? path->stores[index].value : (FrameValue){0};
    if (value.loads == 0 || value.offsets[value.loads] != 0) {
        return place;
    }
    value.loads--;
    return value;
}

static FrameValue load(CodePath *path, FrameValue place) {
    size_t index = store_at(path, place);
    if (index < path->store_count) {
        return path->stores[index].value;
    }
    return place.loads++ < WAY_OUT_MOST_LOADS ? place : unknown(path);
}

/* The first stores are kept, since those are the ones that save the caller's registers. */
static void store(CodePath *path, FrameValue place, FrameValue value) {
    size_t index = store_at(path, place);
    if (index < PATH_MOST_STORES && place.origin == path->registers[UNWIND_RSP].origin) {
        path->stores[index] = (PathStore){place, value};
        path->store_count = MAX(path->store_count, index + 1);
    }
}

/* -1 unless it is a whole general register. */
static int number_of(const CodePath *path, ZydisRegister name) {
    int number = (int)name - (path->word == 8 ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_EAX);
    return number >= 0 && number < UNWIND_REGISTER_COUNT ? number : -1;
}

static bool is_word(const CodePath *path, const ZydisDecodedOperand *operand) {
    return operand->size == 8 * path->word;
}

static FrameValue address_of(CodePath *path, const ZydisDecodedOperand *operand) {
    int base = number_of(path, operand->mem.base);
    bool is_plain = base >= 0 && operand->mem.index == ZYDIS_REGISTER_NONE &&
                    operand->mem.segment != ZYDIS_REGISTER_GS && operand->mem.segment != ZYDIS_REGISTER_FS;
    return is_plain ? plus(path, path->registers[base], operand->mem.disp.value) : unknown(path);
}

static FrameValue read_operand(CodePath *path, const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_word(path, operand)) {
        return load(path, address_of(path, operand));
    }
    int number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(path, operand->reg.value) : -1;
    return number >= 0 ? path->registers[number] : unknown(path);
}

static void write_operand(CodePath *path, const ZydisDecodedOperand *operand, FrameValue value) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_word(path, operand)) {
        store(path, address_of(path, operand), value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        ZydisMachineMode mode = path->word == 8 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32;
        int number = number_of(path, ZydisRegisterGetLargestEnclosing(mode, operand->reg.value));
        if (number >= 0) {
            path->registers[number] = is_word(path, operand) ? value : unknown(path);
        }
    }
}

void path_drop_arguments(CodePath *path, int size) {
    path->registers[UNWIND_RSP] = plus(path, path->registers[UNWIND_RSP], size);
}

static FrameValue pop(CodePath *path) {
    FrameValue value = load(path, path->registers[UNWIND_RSP]);
    path_drop_arguments(path, path->word);
    return value;
}

static void push(CodePath *path, FrameValue value) {
    path_drop_arguments(path, -path->word);
    store(path, path->registers[UNWIND_RSP], value);
}

void path_leave(CodePath *path) {
    path->registers[UNWIND_RSP] = path->registers[UNWIND_RBP];
    path->registers[UNWIND_RBP] = pop(path);
}

void path_pass_call(CodePath *path) {
    FrameValue rsp = path->registers[UNWIND_RSP];
    if (!path->has_called || frame_value_is_at_most(path->rsp_at_call, rsp)) {
        path->rsp_at_call = rsp;
    }
    path->has_called = true;
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        if ((path->word == 8 ? VOLATILE_ON_X64 : VOLATILE_ON_X86) >> number & 1) {
            path->registers[number] = unknown(path);
        }
    }
}

void path_lose_stack_pointer(CodePath *path) {
    path->registers[UNWIND_RSP] = unknown(path);
}

/* WAY_OUT_LOOSE_ESP stands for another value from here on, so all that was told in terms of it is void. */
void path_drop_unknown_arguments(CodePath *path) {
    FrameValue rsp = path->registers[UNWIND_RSP];
    size_t kept = 0;
    for (size_t i = 0; i < path->store_count; i++) {
        PathStore stored = path->stores[i];
        stored.value = stored.value.origin == WAY_OUT_LOOSE_ESP ? unknown(path) : stored.value;
        path->stores[kept] = stored;
        kept += stored.place.origin != WAY_OUT_LOOSE_ESP;
    }
    path->store_count = kept;
    for (int number = 0; number < WAY_OUT_LOOSE_ESP; number++) {
        if (path->registers[number].origin == WAY_OUT_LOOSE_ESP) {
            path->registers[number] = unknown(path);
        }
    }
    bool is_bounded = !rsp.loads && (rsp.origin == UNWIND_RSP || rsp.origin == WAY_OUT_LOOSE_ESP);
    rsp.origin = WAY_OUT_LOOSE_ESP;
    path->registers[UNWIND_RSP] = is_bounded ? rsp : unknown(path);
    path->unknown_callees++;
}

void path_execute(CodePath *path, const PathInstruction *instruction) {
    const ZydisDecodedOperand *operands = instruction->operands;
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    FrameValue rsp = path->registers[UNWIND_RSP];
    if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
        push(path, read_operand(path, operands));
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSHFQ || mnemonic == ZYDIS_MNEMONIC_PUSHFD) {
        push(path, unknown(path));
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
        write_operand(path, operands, pop(path));
    } else if (mnemonic == ZYDIS_MNEMONIC_POPFQ || mnemonic == ZYDIS_MNEMONIC_POPFD) {
        pop(path);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path_leave(path);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        write_operand(path, operands, read_operand(path, &operands[1]));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        write_operand(path, operands, address_of(path, &operands[1]));
    } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
               operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t amount = mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.s : -operands[1].imm.value.s;
        write_operand(path, operands, plus(path, read_operand(path, operands), amount));
    } else {
        for (size_t i = 0; i < instruction->decoded.operand_count; i++) {
            if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
                write_operand(path, &operands[i], unknown(path));
            }
        }
    }
    if (memcmp(&rsp, &path->registers[UNWIND_RSP], sizeof rsp) != 0) {
        path->pushed = mnemonic == ZYDIS_MNEMONIC_PUSH ? path->pushed + path->word : 0;
    }
}
