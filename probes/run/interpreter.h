/* interpreter.h: runs one half of a program. It is a header so that each user gets it with its own memory
 * (see text_reader.h) and no indirect call: evaluate.c reads the target, probes/compile/during.c a stored
 * call. It keeps to the rules in evaluate.h, so nothing here may initialise or copy a large object. */
#ifndef PROBES_RUN_INTERPRETER_H
#define PROBES_RUN_INTERPRETER_H

#include "probes/run/arithmetic.h"
#include "probes/run/nodes.h"

enum { DEEPEST_UNDER = 256 };

/* Defined by the file that includes this one. It behaves as target_stack. */
static size_t stack_read(const CallState *call, uint64_t *addresses, size_t most, bool *truncated);

typedef struct {
    uint64_t slots[MACHINE_SLOTS + 1]; /* one spare, so that 8 bytes can be read from any byte of them */
    bool null[MACHINE_SLOTS + 1];
    NodeWalk walk;
} Machine;

static inline uint64_t load_word(const void *bytes) {
    uint64_t word = 0;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

/* The volatile keeps the compiler from turning the loop into a call of memcpy. */
static inline void copy_bytes(volatile uint8_t *to, const uint8_t *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        to[i] = from[i];
    }
}

static inline void machine_set(Machine *machine, const Instruction *instruction, uint64_t value, bool null) {
    machine->slots[instruction->to] = value;
    machine->null[instruction->to] = null;
}

static inline uint64_t widen(const Instruction *instruction, uint64_t value) {
    return extend_bits(value, instruction->size * 8u, instruction->flags & FLAG_SIGNED);
}

static inline bool text_is_null(const Machine *machine, const Instruction *instruction) {
    return machine->null[instruction->from] ||
           (instruction->flags & FLAG_COUNTED && machine->null[instruction->from + 1]);
}

static inline uint64_t text_limit(const Machine *machine, const Instruction *instruction) {
    return instruction->flags & FLAG_COUNTED ? machine->slots[instruction->from + 1] : instruction->limit;
}

/* Out of line for the same reason as compare_text(). */
__attribute__((noinline)) static void measure_text(Machine *machine, const Instruction *instruction) {
    uint8_t window[256];
    uint64_t address = machine->slots[instruction->from], length = 0;
    size_t most = sizeof window / instruction->size;
    ptrdiff_t got = machine->null[instruction->from] ? -1 : (ptrdiff_t)most;
    while (got == (ptrdiff_t)most && length < instruction->limit && length <= LONGEST_MEASURED_TEXT) {
        got = memory_read_text(window, address + length * instruction->size, most, instruction->size);
        length += got > 0 ? (uint64_t)got : 0;
    }
    machine_set(machine, instruction, length < instruction->limit ? length : instruction->limit,
                got < 0 || length > LONGEST_MEASURED_TEXT);
}

/* Out of line, to keep its windows off the stack of programs that compare no text. */
__attribute__((noinline)) static void compare_text(Machine *machine, const Instruction *instruction,
                                                   const ProbeProgram *program) {
    uint8_t to = instruction->to;
    bool two_texts = instruction->opcode == OP_EQUAL_TEXT;
    if (text_is_null(machine, instruction) || (two_texts && (machine->null[to] || machine->null[to + 1]))) {
        machine_set(machine, instruction, 0, true);
        return;
    }
    TextReader text;
    text_reader_start(&text, machine->slots[instruction->from], text_limit(machine, instruction),
                      instruction->size, instruction->flags & FLAG_COUNTED);
    const uint16_t *literal = (const void *)((const uint8_t *)program + instruction->literal);
    bool holds = false;
    if (two_texts) {
        TextReader other;
        text_reader_start(&other, machine->slots[to], machine->slots[to + 1], instruction->size,
                          !(instruction->flags & FLAG_TO_ENDS_AT_NUL));
        holds = text_equals_text(&text, &other);
        text.unreadable |= other.unreadable;
    } else if (instruction->opcode == OP_EQUAL_LITERAL) {
        holds = text_equals_literal(&text, literal, instruction->count);
    } else {
        holds = text_matches_literal(&text, literal, instruction->count);
    }
    machine_set(machine, instruction, holds, text.unreadable);
}

/* Needs room for one character more than it keeps: that is how it learns that a text goes on. */
static inline uint8_t *emit_text(const Machine *machine, const Instruction *instruction, uint8_t *out) {
    size_t most = instruction->count;
    ptrdiff_t got = -1;
    if (!text_is_null(machine, instruction)) {
        uint64_t address = machine->slots[instruction->from];
        uint64_t limit = text_limit(machine, instruction);
        size_t wanted = limit > most ? most + 1 : (size_t)limit;
        if (!(instruction->flags & FLAG_COUNTED)) {
            got = memory_read_text(out + 2, address, wanted, instruction->size);
        } else if (!wanted || memory_read(out + 2, address, wanted * instruction->size)) {
            got = (ptrdiff_t)wanted;
        }
    }
    size_t kept = got < 0 ? 0 : (size_t)got > most ? most : (size_t)got;
    uint16_t head = (uint16_t)(got < 0 ? ITEM_NULL_TEXT : (size_t)got > most ? kept | ITEM_CUT_TEXT : kept);
    __builtin_memcpy(out, &head, sizeof head);
    return out + sizeof head + kept * instruction->size;
}

/* Needs room for at least 8 bytes. */
static inline uint8_t *emit_slots(const Machine *machine, const Instruction *instruction, uint8_t *out) {
    const uint8_t *bytes = (const uint8_t *)&machine->slots[instruction->from] + instruction->value;
    *out = !machine->null[instruction->from];
    if (!*out) {
        return out + 1;
    }
    if (instruction->count <= 8) {
        __builtin_memcpy(out + 1, bytes, 8);
    } else {
        copy_bytes(out + 1, bytes, instruction->count);
    }
    return out + 1 + instruction->count;
}

static inline uint8_t *emit_memory(const Machine *machine, const Instruction *instruction, uint8_t *out) {
    bool read =
        !machine->null[instruction->from] &&
        memory_read(out + 1, machine->slots[instruction->from] + instruction->value, instruction->count);
    *out = read;
    return out + 1 + (read ? instruction->count : 0);
}

static inline void load(Machine *machine, const Instruction *instruction) {
    uint64_t word = 0;
    bool read = !machine->null[instruction->from] &&
                memory_read(&word, machine->slots[instruction->from] + instruction->value, instruction->size);
    machine_set(machine, instruction, widen(instruction, word), !read);
}

/* The instructions that compute `to` from `to` and `from`. */
static inline void calculate(Machine *machine, const Instruction *instruction) {
    uint64_t b = machine->slots[instruction->from];
    bool b_null = machine->null[instruction->from];
    bool unary = instruction->opcode == OP_CONVERT;
    uint64_t a = unary ? 0 : machine->slots[instruction->to];
    bool a_null = !unary && machine->null[instruction->to];
    Number result = {b, a_null || b_null};
    if (instruction->opcode == OP_LOGIC) {
        result.null = b_null || (a_null && b != instruction->value);
    } else if (instruction->opcode == OP_SELECT) {
        size_t chosen = instruction->from + (size_t)!a;
        result = (Number){machine->slots[chosen], a_null || machine->null[chosen]};
    } else if (!result.null) {
        result = instruction->opcode == OP_INTEGER ? integer_operation(instruction, a, b)
                                                   : real_operation(instruction, a, b);
    }
    machine_set(machine, instruction, result.value, result.null);
}

static inline void carry(const Machine *machine, const Instruction *instruction, uint64_t *carried) {
    uint64_t earlier = instruction->count == 1 ? 0 : carried[0];
    carried[0] = earlier | (uint64_t)machine->null[instruction->from] << instruction->count;
    carried[instruction->count] = machine->slots[instruction->from];
}

__attribute__((noinline)) static void find_node(Machine *machine, const Instruction *instruction) {
    bool counts = instruction->opcode == OP_COUNT_NODES;
    uint64_t position = counts ? MOST_NODES : machine->slots[instruction->to];
    if (machine->null[instruction->from] || machine->null[instruction->from + 1] ||
        (!counts && (machine->null[instruction->to] || position >= MOST_NODES))) {
        machine_set(machine, instruction, 0, true);
        return;
    }
    NodeWalk *walk = &machine->walk;
    node_walk_to(walk, instruction, &machine->slots[instruction->from], position);
    machine_set(machine, instruction, counts ? walk->visited : walk->node,
                walk->state != (counts ? NODES_ENDED : NODES_GOING));
}

static inline uint32_t find_range(const Instruction *instruction, const ProbeProgram *program,
                                  uint64_t address) {
    const AddressRange *ranges = (const void *)((const uint8_t *)program + instruction->literal);
    uint32_t low = 0;
    for (uint32_t high = instruction->limit; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (ranges[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < instruction->limit && ranges[low].begin <= address ? low : instruction->limit;
}

/* A return address is one past its call. What lies beyond a stack that was cut is not known. */
__attribute__((noinline)) static void test_under(Machine *machine, const Instruction *instruction,
                                                 const ProbeProgram *program, const CallState *call) {
    uint64_t addresses[DEEPEST_UNDER];
    bool truncated = false;
    size_t depth = stack_read(call, addresses, DEEPEST_UNDER, &truncated);
    bool found = false;
    for (size_t i = 1; i < depth && !found; i++) {
        found = find_range(instruction, program, addresses[i] - 1) < instruction->limit;
    }
    bool is_unknown = truncated && !found;
    machine_set(machine, instruction, found, is_unknown);
}

static ProbeOutcome interpret(const ProbeProgram *program, size_t start, const CallState *call,
                              uint64_t *carried, uint8_t *out) {
    Machine machine;
    machine.walk.visited = UINT64_MAX;
    uint8_t *at = out;
    for (const Instruction *next = (const Instruction *)(const void *)(program + 1) + start;; next++) {
        const uint64_t *from = &machine.slots[next->from];
        const bool *from_null = &machine.null[next->from];
        switch ((Opcode)next->opcode) {
        case OP_END:
            return (ProbeOutcome){(uint32_t)(at - out), true};
        case OP_REQUIRE:
            if (*from_null || !*from) {
                return (ProbeOutcome){0, false};
            }
            break;
        case OP_CONSTANT:
        case OP_NULL:
            machine_set(&machine, next, next->value, next->opcode == OP_NULL);
            break;
        case OP_REGISTER:
            machine_set(&machine, next, load_word((const uint8_t *)call + next->value), false);
            break;
        case OP_GATHER:
            copy_bytes((uint8_t *)&machine.slots[next->to] + next->count, (const uint8_t *)call + next->value,
                       next->size);
            machine.null[next->to] = false;
            break;
        case OP_LOAD:
            load(&machine, next);
            break;
        case OP_EXTRACT:
            machine_set(&machine, next, widen(next, load_word((const uint8_t *)from + next->value)),
                        *from_null);
            break;
        case OP_OFFSET:
            machine_set(&machine, next, *from + next->value, *from_null);
            break;
        case OP_BITS:
            machine_set(&machine, next,
                        extend_bits(*from >> next->count, next->size, next->flags & FLAG_SIGNED), *from_null);
            break;
        case OP_CARRY:
            carry(&machine, next, carried);
            break;
        case OP_RESTORE:
            machine_set(&machine, next, carried[next->count], carried[0] >> next->count & 1);
            break;
        case OP_NULL_IF_UNWOUND:
            machine.null[next->to] |= call->unwound;
            break;
        case OP_TEST:
            machine_set(&machine, next, *from != 0, *from_null);
            break;
        case OP_IS_NULL:
            machine_set(&machine, next, *from_null || !*from, false);
            break;
        case OP_SKIP_IF:
            next += !*from_null && *from == next->value ? next->count : 0;
            break;
        case OP_BOUND:
            machine.null[next->to] |= *from_null || machine.slots[next->to] >= *from;
            break;
        case OP_NULL_UNLESS:
            machine.null[next->to] |= *from_null || !*from;
            break;
        case OP_CASE:
            next += *from_null || *from != next->value ? next->count : 0;
            break;
        case OP_REPEAT_UNLESS:
            next -= *from_null || *from ? 0 : next->count;
            break;
        case OP_NODE:
        case OP_COUNT_NODES:
            find_node(&machine, next);
            break;
        case OP_FIND_RANGE:
            machine_set(&machine, next, find_range(next, program, *from), *from_null);
            break;
        case OP_UNDER:
            test_under(&machine, next, program, call);
            break;
        case OP_INTEGER:
        case OP_REAL:
        case OP_CONVERT:
        case OP_LOGIC:
        case OP_SELECT:
            calculate(&machine, next);
            break;
        case OP_EQUAL_LITERAL:
        case OP_MATCH_LITERAL:
        case OP_EQUAL_TEXT:
            compare_text(&machine, next, program);
            break;
        case OP_TEXT_LENGTH:
            measure_text(&machine, next);
            break;
        case OP_EMIT_TEXT:
            at = emit_text(&machine, next, at);
            break;
        case OP_EMIT_SLOTS:
            at = emit_slots(&machine, next, at);
            break;
        case OP_EMIT_MEMORY:
            at = emit_memory(&machine, next, at);
            break;
        }
    }
}

#endif
