/* Each instruction becomes a fixed sequence. The program's slots are in the frame, rsi has the CallState, rdi
 * the start of the output and rbx its end so far. */
#include "probes/x64/native.h"

#include "base/memory.h"
#include "base/vector.h"
#include "probes/run/bytecode.h"
#include "probes/shared/hit_state.h"
#include "probes/x64/emit.h"

/* The frame, upwards: the callees' home slots, the program's slots with the interpreter's spare one, a text's
 * length, and the address of the carried slots. */
enum {
    FIRST_SLOT = 0x20,
    TEXT_LENGTH = FIRST_SLOT + (MACHINE_SLOTS + 1) * 8,
    CARRIED = TEXT_LENGTH + 8,
    FRAME_SIZE = CARRIED + 16
};
_Static_assert(FRAME_SIZE % 16 == 0, "with three pushes and the return address, the stack is aligned");

/* Where a branch may lead, besides to an instruction by its number. */
enum { TO_DROP = -1, TO_GIVE_UP = -2 };
enum { NO_SLOT = -1 };

typedef struct {
    size_t end;
    ptrdiff_t target;
} Branch;

typedef struct {
    Text *code;
    const NativeLinks *links;
    VECTOR(Branch) branches;
    int slot_in_rax; /* as the next instruction starts, or NO_SLOT */
} Translator;

/* Each is followed by a displacement from rsp. */
#define LOAD_RAX STR("\x48\x8B\x84\x24")
#define LOAD_RCX STR("\x48\x8B\x8C\x24")
#define STORE_RAX STR("\x48\x89\x84\x24")

#define IF_ZERO STR("\x0F\x84")
#define TEST_RAX STR("\x48\x85\xC0")

static uint32_t slot_at(unsigned slot) {
    return FIRST_SLOT + slot * 8;
}

static void branch(Translator *translator, Str opcode, ptrdiff_t target) {
    vector_push(&translator->branches, (Branch){emit_forward_branch(translator->code, opcode), target});
}

static void land_branches(Translator *translator, ptrdiff_t target) {
    for (size_t i = 0; i < translator->branches.count; i++) {
        if (translator->branches.items[i].target == target) {
            land(translator->code, translator->branches.items[i].end);
            translator->slot_in_rax = NO_SLOT;
        }
    }
}

static void emit_with_word(Text *code, Str opcode, uint64_t word) {
    text_append(code, opcode);
    text_bytes(code, &word, sizeof word);
}

static void emit_with_byte(Text *code, Str opcode, unsigned byte) {
    text_append(code, opcode);
    text_char(code, (char)byte);
}

/* As extend_bits(), on rax. */
static void extend(Text *code, const Instruction *instruction, unsigned bits) {
    if (bits < 64) {
        emit_with_byte(code, STR("\x48\xC1\xE0"), 64 - bits); /* shl; then sar or shr */
        emit_with_byte(code, instruction->flags & FLAG_SIGNED ? STR("\x48\xC1\xF8") : STR("\x48\xC1\xE8"),
                       64 - bits);
    }
}

/* target_read(rcx, rdx, r8). */
static void call_read(Translator *translator) {
    emit_relative(translator->code, STR("\xFF\x15"), translator->links->read_pointer);
    text_append(translator->code, STR("\x84\xC0")); /* test al, al */
    branch(translator, IF_ZERO, TO_GIVE_UP);
}

/* rdx = the slot + `offset`, as the first step of an instruction. An address was mostly worked out just
 * before, and taking it from the frame would wait for its store. */
static void load_address(Translator *translator, unsigned slot, uint64_t offset) {
    Text *code = translator->code;
    if (translator->slot_in_rax == (int)slot && offset <= INT32_MAX) {
        emit_with_number(code, STR("\x48\x8D\x90"), (uint32_t)offset); /* lea rdx, [rax + offset] */
    } else {
        emit_with_word(code, STR("\x48\xBA"), offset);                  /* mov rdx, offset */
        emit_with_number(code, STR("\x48\x03\x94\x24"), slot_at(slot)); /* add rdx, [slot] */
    }
}

static bool is_one_load(uint32_t size) {
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Reads from rdx into rcx, as target_read.S would: the agent's fault handler clears rax, and tries again
 * elsewhere. */
static void read_inline(Translator *translator, uint32_t size) {
    Text *code = translator->code;
    emit_with_number(code, STR("\x48\x8D\x8A"), (uint32_t)-0x10000); /* lea rcx, [rdx - 64K] */
    text_append(code, STR("\x48\xC1\xE9\x2F"));                      /* shr rcx, 47 */
    branch(translator, STR("\x0F\x85"), TO_GIVE_UP);                 /* jnz: nothing can be mapped there */
    emit_with_number(code, STR("\xB8"), 1);                          /* mov eax, 1; then movzx or mov */
    text_add(code, size == 1   ? "\x0F\xB6\x0A"
                   : size == 2 ? "\x0F\xB7\x0A"
                   : size == 4 ? "\x8B\x0A"
                               : "\x48\x8B\x0A");
    text_append(code, STR("\x85\xC0")); /* test eax, eax */
    branch(translator, IF_ZERO, TO_GIVE_UP);
}

static void write_memory(Translator *translator, const Instruction *instruction) {
    Text *code = translator->code;
    load_address(translator, instruction->from, instruction->value);
    if (is_one_load(instruction->count)) {
        read_inline(translator, instruction->count);
        text_append(code, STR("\x48\x89\x4B\x01")); /* mov [rbx + 1], rcx */
    } else {
        text_append(code, STR("\x48\x8D\x4B\x01"));                  /* lea rcx, [rbx + 1] */
        emit_with_number(code, STR("\x41\xB8"), instruction->count); /* mov r8d, count */
        call_read(translator);
    }
}

static void set_from_flags(Text *code, unsigned condition) {
    emit_with_byte(code, STR("\x0F"), 0x90 | condition); /* setCC al */
    text_append(code, STR("\xC0\x0F\xB6\xC0"));          /* movzx eax, al */
}

/* The low four bits of a conditional instruction's opcode. */
enum { BELOW = 2, NOT_BELOW, EQUAL, NOT_EQUAL, NOT_ABOVE, ABOVE, LESS = 12, NOT_LESS, NOT_GREATER, GREATER };

/* rax = rax OPERATION rcx. */
static void calculate(Translator *translator, Operator operation, bool is_signed) {
    static const char *const simple[] = {
        [OPERATOR_ADD] = "\x48\x01\xC8",          [OPERATOR_SUBTRACT] = "\x48\x29\xC8",
        [OPERATOR_MULTIPLY] = "\x48\x0F\xAF\xC1", [OPERATOR_BIT_AND] = "\x48\x21\xC8",
        [OPERATOR_BIT_OR] = "\x48\x09\xC8",       [OPERATOR_BIT_XOR] = "\x48\x31\xC8"};
    static const uint8_t conditions[][2] = {
        [OPERATOR_EQUAL] = {EQUAL, EQUAL},     [OPERATOR_NOT_EQUAL] = {NOT_EQUAL, NOT_EQUAL},
        [OPERATOR_LESS] = {BELOW, LESS},       [OPERATOR_LESS_EQUAL] = {NOT_ABOVE, NOT_GREATER},
        [OPERATOR_GREATER] = {ABOVE, GREATER}, [OPERATOR_GREATER_EQUAL] = {NOT_BELOW, NOT_LESS}};
    Text *code = translator->code;
    if (operation >= OPERATOR_EQUAL) {
        text_append(code, STR("\x48\x39\xC8")); /* cmp rax, rcx */
        set_from_flags(code, conditions[operation][is_signed]);
    } else if (operation == OPERATOR_SHIFT_LEFT || operation == OPERATOR_SHIFT_RIGHT) {
        text_append(code, STR("\x48\x83\xF9\x40"));      /* cmp rcx, 64 */
        branch(translator, STR("\x0F\x83"), TO_GIVE_UP); /* jae; then shl, sar or shr */
        emit_with_byte(code, STR("\x48\xD3"),
                       operation == OPERATOR_SHIFT_LEFT ? 0xE0
                       : is_signed                      ? 0xF8
                                                        : 0xE8);
    } else if (operation == OPERATOR_DIVIDE || operation == OPERATOR_REMAINDER) {
        /* Dividing by 0 or by -1 can trap. */
        text_append(code, STR("\x48\x8D\x51\x01\x48\x83\xFA\x01")); /* lea rdx, [rcx + 1]; cmp rdx, 1 */
        branch(translator, STR("\x0F\x86"), TO_GIVE_UP);            /* jbe */
        text_append(code, is_signed ? STR("\x48\x99\x48\xF7\xF9")   /* cqo; idiv rcx */
                                    : STR("\x31\xD2\x48\xF7\xF1")); /* xor edx, edx; div rcx */
        text_add(code, operation == OPERATOR_REMAINDER ? "\x48\x89\xD0" : ""); /* mov rax, rdx */
    } else {
        text_add(code, simple[operation]);
    }
}

/* Puts in rax what the instruction gives `to`. False if it is of another kind. */
static bool translate_value(Translator *translator, const Instruction *instruction) {
    Text *code = translator->code;
    uint32_t to = slot_at(instruction->to), from = slot_at(instruction->from);
    switch (instruction->opcode) {
    case OP_CONSTANT:
        emit_with_word(code, STR("\x48\xB8"), instruction->value); /* mov rax, value */
        return true;
    case OP_REGISTER:
        emit_with_number(code, STR("\x48\x8B\x86"),
                         (uint32_t)instruction->value); /* mov rax, [rsi + value] */
        return true;
    case OP_LOAD:
        load_address(translator, instruction->from, instruction->value);
        read_inline(translator, instruction->size);
        text_append(code, STR("\x48\x89\xC8")); /* mov rax, rcx */
        extend(code, instruction, instruction->flags & FLAG_SIGNED ? instruction->size * 8u : 64);
        return is_one_load(instruction->size);
    case OP_EXTRACT:
        emit_with_number(code, LOAD_RAX, from + (uint32_t)instruction->value);
        extend(code, instruction, instruction->size * 8u);
        return true;
    case OP_OFFSET:
        emit_with_word(code, STR("\x48\xB8"), instruction->value); /* mov rax, value */
        emit_with_number(code, STR("\x48\x03\x84\x24"), from);     /* add rax, [from] */
        return true;
    case OP_BITS:
        emit_with_number(code, LOAD_RAX, from);
        emit_with_byte(code, STR("\x48\xC1\xE8"), instruction->count); /* shr rax, count */
        extend(code, instruction, instruction->size);
        return true;
    case OP_INTEGER:
        emit_with_number(code, LOAD_RAX, to);
        emit_with_number(code, LOAD_RCX, from);
        calculate(translator, (Operator)instruction->count, instruction->flags & FLAG_SIGNED);
        extend(code, instruction, instruction->count < OPERATOR_EQUAL ? instruction->size * 8u : 64);
        return true;
    case OP_TEST:
    case OP_IS_NULL:
        emit_with_number(code, LOAD_RAX, from);
        text_append(code, TEST_RAX);
        set_from_flags(code, instruction->opcode == OP_TEST ? NOT_EQUAL : EQUAL);
        return true;
    case OP_LOGIC:
        emit_with_number(code, LOAD_RAX, from);
        return true;
    case OP_SELECT:
        emit_with_number(code, LOAD_RAX, to);
        text_append(code, TEST_RAX);
        emit_with_number(code, LOAD_RAX, from);
        emit_with_number(code, STR("\x48\x0F\x44\x84\x24"), from + 8); /* cmovz rax, [the next slot] */
        return true;
    default:
        return false;
    }
}

static void end_block(Text *code, uint32_t size) {
    text_append(code, STR("\xC6\x03\x01"));                /* mov byte [rbx], 1 */
    emit_with_number(code, STR("\x48\x81\xC3"), 1 + size); /* add rbx, 1 + size */
}

/* A word at a time. The last may overlap the one before, since there is no room past a block of 8 or more. */
static void write_slots(Text *code, const Instruction *instruction) {
    uint32_t last = MAX(instruction->count, 8u) - 8u;
    for (uint32_t at = 0; at < last + 8; at += 8) {
        emit_with_number(code, LOAD_RAX,
                         slot_at(instruction->from) + (uint32_t)instruction->value + MIN(at, last));
        emit_with_number(code, STR("\x48\x89\x83"), 1 + MIN(at, last)); /* mov [rbx + number], rax */
    }
    end_block(code, instruction->count);
}

/* As emit_text() in interpreter.h, it reads one character more than it keeps. */
static void write_text(Translator *translator, const Instruction *instruction) {
    Text *code = translator->code;
    uint32_t most = instruction->count;
    bool is_wide = instruction->size == 2;
    load_address(translator, instruction->from, 0);
    text_append(code, STR("\x48\x8D\x4B\x02")); /* lea rcx, [rbx + 2] */
    if (instruction->flags & FLAG_COUNTED) {
        emit_with_number(code, LOAD_RAX, slot_at(instruction->from + 1u));
        emit_with_number(code, STR("\x41\xB8"), most + 1);            /* mov r8d, number */
        text_append(code, STR("\x4C\x39\xC0\x4C\x0F\x42\xC0"));       /* cmp rax, r8; cmovb r8, rax */
        emit_with_number(code, STR("\x4C\x89\x84\x24"), TEXT_LENGTH); /* mov [rsp + number], r8 */
        text_add(code, is_wide ? "\x45\x01\xC0" : "");                /* add r8d, r8d */
        call_read(translator);
        emit_with_number(code, LOAD_RAX, TEXT_LENGTH);
    } else {
        emit_with_number(code, STR("\x41\xB8"), MIN(instruction->limit, most + 1)); /* mov r8d, number */
        emit_with_number(code, STR("\x41\xB9"), instruction->size);                 /* mov r9d, number */
        emit_relative(code, STR("\xFF\x15"), translator->links->read_text_pointer);
        text_append(code, TEST_RAX);
        branch(translator, STR("\x0F\x88"), TO_GIVE_UP); /* js */
    }
    /* A branch, which is predicted, lets the end be known sooner than a conditional move would. */
    text_append(code, STR("\x66\x89\x03"));                       /* mov [rbx], ax */
    emit_with_number(code, STR("\x3D"), most);                    /* cmp eax, number */
    size_t is_whole = emit_forward_branch(code, STR("\x0F\x86")); /* jbe */
    emit_with_number(code, STR("\xB8"), most | ITEM_CUT_TEXT);    /* mov eax, number */
    text_append(code, STR("\x66\x89\x03"));                       /* mov [rbx], ax */
    emit_with_number(code, STR("\xB8"), most);                    /* mov eax, number */
    land(code, is_whole);
    /* lea rbx, [rbx + rax * width + 2] */
    text_append(code, is_wide ? STR("\x48\x8D\x5C\x43\x02") : STR("\x48\x8D\x5C\x03\x02"));
}

static bool translate(Translator *translator, const Instruction *instruction, ptrdiff_t number) {
    Text *code = translator->code;
    uint32_t from = slot_at(instruction->from);
    switch (instruction->opcode) {
    case OP_REQUIRE:
        emit_with_number(code, LOAD_RAX, from);
        text_append(code, TEST_RAX);
        branch(translator, IF_ZERO, TO_DROP);
        break;
    case OP_SKIP_IF:
        emit_with_word(code, STR("\x48\xB8"), instruction->value); /* mov rax, value */
        emit_with_number(code, STR("\x48\x3B\x84\x24"), from);     /* cmp rax, [from] */
        branch(translator, IF_ZERO, number + 1 + instruction->count);
        break;
    case OP_CARRY:
        emit_with_number(code, LOAD_RCX, CARRIED);
        emit_with_number(code, LOAD_RAX, from);
        emit_with_number(code, STR("\x48\x89\x81"), instruction->count * 8u); /* mov [rcx + number], rax */
        emit_with_number(code, STR("\x48\xC7\x01"), 0);                       /* mov qword [rcx], 0 */
        break;
    case OP_EMIT_SLOTS:
        write_slots(code, instruction);
        break;
    case OP_EMIT_MEMORY:
        write_memory(translator, instruction);
        end_block(code, instruction->count);
        break;
    case OP_EMIT_TEXT:
        write_text(translator, instruction);
        break;
    default: {
        bool is_value = translate_value(translator, instruction);
        emit_with_number(code, STORE_RAX, slot_at(instruction->to));
        translator->slot_in_rax = instruction->to;
        return is_value;
    }
    }
    translator->slot_in_rax = NO_SLOT;
    return true;
}

static void emit_return(Text *code) {
    emit_with_number(code, STR("\x48\x81\xC4"), FRAME_SIZE); /* add rsp, FRAME */
    text_append(code, STR("\x5F\x5E\x5B\xC3"));              /* pop rdi; pop rsi; pop rbx; ret */
}

static void emit_outcome(Translator *translator, ptrdiff_t target, int32_t outcome) {
    land_branches(translator, target);
    emit_with_number(translator->code, STR("\xB8"), (uint32_t)outcome); /* mov eax, outcome */
    emit_return(translator->code);
}

bool native_emit(Text *block, const ProbeProgram *program, const NativeLinks *links) {
    Translator translator = {.code = block, .links = links, .slot_in_rax = NO_SLOT};
    size_t begin = block->size;
    text_append(block, STR("\x53\x56\x57"));                         /* push rbx; push rsi; push rdi */
    emit_with_number(block, STR("\x48\x81\xEC"), FRAME_SIZE);        /* sub rsp, FRAME */
    emit_with_number(block, STR("\x48\x89\x94\x24"), CARRIED);       /* mov [rsp + number], rdx */
    text_append(block, STR("\x48\x89\xCE\x4C\x89\xC7\x4C\x89\xC3")); /* mov rsi, rcx; rdi, r8; rbx, r8 */
    const Instruction *instructions = (const void *)(program + 1);
    bool is_possible = true;
    for (ptrdiff_t i = 0; is_possible && instructions[i].opcode != OP_END; i++) {
        is_possible = translate(&translator, &instructions[i], i);
        land_branches(&translator, i + 1);
    }
    text_append(block, STR("\x89\xD8\x29\xF8")); /* mov eax, ebx; sub eax, edi */
    emit_return(block);
    emit_outcome(&translator, TO_DROP, NATIVE_DROPPED);
    emit_outcome(&translator, TO_GIVE_UP, NATIVE_GAVE_UP);
    vector_free(&translator.branches);
    if (!is_possible || block->size - begin > (size_t)program->size * NATIVE_GROWTH) {
        text_truncate(block, begin);
    }
    return block->size > begin;
}

bool native_reads_vectors(const ProbeProgram *program) {
    for (const Instruction *at = (const void *)(program + 1); at->opcode != OP_END; at++) {
        bool at_entry =
            at->value >= offsetof(CallState, vectors) && at->value < offsetof(CallState, entry_sp);
        if (at->opcode == OP_REGISTER && (at_entry || at->value >= HIT_VECTORS)) {
            return true;
        }
    }
    return false;
}

void native_emit_unwind(Text *block) {
    /* Version 1, a prolog of 10 bytes and 5 slots: the allocation and its size, then the pushes, last first.
     */
    static const uint8_t info[] = {1, 10, 5, 0, 10, 0x01, FRAME_SIZE / 8, 0, 3, 0x70, 2, 0x60, 1, 0x30, 0, 0};
    text_bytes(block, info, sizeof info);
}
