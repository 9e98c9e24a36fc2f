/* Collects instructions, and joins them into a program. */
#include "probes/compile/compiler.h"
#include "probes/shared/layout.h"

enum { SHORTEST_USEFUL_TEXT = 16 };

/* Captures of several fields of one argument would each load it, into a slot that the last left alone. */
static bool is_still_in_slot(const Instruction *code, size_t count, const Instruction *load) {
    size_t at = count;
    while (at && code[at - 1].opcode == OP_EMIT_MEMORY) {
        at--;
    }
    return at && at < count && code[at - 1].opcode == OP_REGISTER && code[at - 1].to == load->to &&
           code[at - 1].value == load->value;
}

void emit(Compiler *compiler, Instruction instruction) {
    if (instruction.opcode != OP_REGISTER ||
        !is_still_in_slot(compiler->code[compiler->half].items, compiler->code[compiler->half].count,
                          &instruction)) {
        vector_push(&compiler->code[compiler->half], instruction);
    }
}

void emit_with_ranges(Compiler *compiler, Instruction instruction, const AddressRange *ranges, size_t count) {
    size_t units = count * sizeof *ranges / sizeof(uint16_t);
    while (compiler->literals.count * sizeof(uint16_t) % _Alignof(AddressRange)) {
        vector_push(&compiler->literals, 0);
    }
    instruction.limit = (uint32_t)count;
    instruction.literal = (uint32_t)(compiler->literals.count * sizeof(uint16_t));
    vector_reserve(&compiler->literals, compiler->literals.count + units);
    if (count) {
        memcpy(compiler->literals.items + compiler->literals.count, ranges, count * sizeof *ranges);
    }
    compiler->literals.count += units;
    emit(compiler, instruction);
}

CompilerMark compiler_mark(const Compiler *compiler) {
    return (CompilerMark){{compiler->code[HALF_ENTER].count, compiler->code[HALF_LEAVE].count},
                          compiler->literals.count,
                          compiler->layout.size,
                          compiler->carried.count,
                          compiler->carried_slots,
                          compiler->layout_values,
                          compiler->block_bytes};
}

void compiler_rewind(Compiler *compiler, CompilerMark mark) {
    compiler->code[HALF_ENTER].count = mark.instructions[HALF_ENTER];
    compiler->code[HALF_LEAVE].count = mark.instructions[HALF_LEAVE];
    compiler->literals.count = mark.literals;
    text_truncate(&compiler->layout, mark.layout);
    compiler->carried.count = mark.carried_values;
    compiler->carried_slots = mark.carried_slots;
    compiler->layout_values = mark.layout_values;
    compiler->block_bytes = mark.block_bytes;
    compiler->half = HALF_ENTER;
    compiler->inside_out = false;
}

/* Until program_fit(), a text's `count` is the most that is worth keeping of it. */
static size_t characters_kept(const Instruction *text, size_t ceiling, size_t divisor) {
    return MIN(text->count, MAX(MIN(text->count / divisor, ceiling), SHORTEST_USEFUL_TEXT));
}

/* Of the cases of one choice only one runs, so the largest counts. */
static size_t room_for(const Instruction *code, size_t count, size_t ceiling, size_t divisor) {
    size_t room = 0;
    size_t largest_case = 0;
    for (size_t i = 0; i < count; i++) {
        const Instruction *instruction = &code[i];
        if (instruction->opcode == OP_EMIT_TEXT) {
            room += 2 + (characters_kept(instruction, ceiling, divisor) + 1) * instruction->size;
        } else if (instruction->opcode == OP_EMIT_SLOTS || instruction->opcode == OP_EMIT_MEMORY) {
            room += 1u + MAX(instruction->count, 8);
        } else if (instruction->opcode == OP_CASE) {
            size_t earlier = instruction->value ? largest_case : 0;
            size_t own = room_for(instruction + 1, instruction->count, ceiling, divisor);
            largest_case = MAX(earlier, own);
            room += largest_case - earlier;
            i += instruction->count;
        }
    }
    return room;
}

static size_t room_needed(const Compiler *compiler, Half half, size_t ceiling, size_t divisor) {
    return room_for(compiler->code[half].items, compiler->code[half].count, ceiling, divisor);
}

bool program_fit(Compiler *compiler) {
    if (compiler->code[HALF_ENTER].count + compiler->code[HALF_LEAVE].count > MOST_INSTRUCTIONS ||
        compiler->layout_values > LAYOUT_MOST_VALUES || compiler->block_bytes > PROBE_MOST_BYTES) {
        return false;
    }
    /* Shrinks the room for captured texts until a record holds them all. The longest shrink first, and
     * the others a quarter as fast. */
    size_t ceiling = 1024;
    size_t divisor = 1;
    while (room_needed(compiler, HALF_ENTER, ceiling, divisor) +
               room_needed(compiler, HALF_LEAVE, ceiling, divisor) >
           PROBE_MOST_BYTES) {
        if (ceiling <= SHORTEST_USEFUL_TEXT) {
            return false;
        }
        ceiling -= ceiling / 8;
        divisor = MAX(256 / ceiling, 1);
    }
    for (Half half = HALF_ENTER; half <= HALF_LEAVE; half++) {
        for (size_t i = 0; i < compiler->code[half].count; i++) {
            Instruction *instruction = &compiler->code[half].items[i];
            if (instruction->opcode == OP_EMIT_TEXT) {
                instruction->count = (uint16_t)characters_kept(instruction, ceiling, divisor);
            }
        }
    }
    return true;
}

void program_write(const Compiler *compiler, ProbeProgram head, Text *out) {
    size_t enter_count = compiler->code[HALF_ENTER].count + 1;
    size_t literals_at =
        sizeof head + (enter_count + compiler->code[HALF_LEAVE].count + 1) * sizeof(Instruction);
    size_t literal_bytes = compiler->literals.count * sizeof(uint16_t);
    head.size = (uint32_t)(literals_at + ALIGN_UP(literal_bytes, 8));
    head.enter_bytes = (uint16_t)room_needed(compiler, HALF_ENTER, SIZE_MAX, 1);
    head.leave_bytes = (uint16_t)room_needed(compiler, HALF_LEAVE, SIZE_MAX, 1);
    head.leave_start = (uint16_t)enter_count;
    head.carried_slots = (uint8_t)(compiler->carried_slots ? compiler->carried_slots + 1 : 0);
    head.has_leave = compiler->code[HALF_LEAVE].count;
    head.uses_duration = compiler->uses_duration;
    head.reads_stack = compiler->reads_stack;
    for (size_t i = 0; i < compiler->code[HALF_LEAVE].count; i++) {
        head.decides_at_leave |= compiler->code[HALF_LEAVE].items[i].opcode == OP_REQUIRE;
    }
    text_bytes(out, &head, sizeof head);
    for (Half half = HALF_ENTER; half <= HALF_LEAVE; half++) {
        for (size_t i = 0; i < compiler->code[half].count; i++) {
            Instruction instruction = compiler->code[half].items[i];
            if (instruction.opcode == OP_EQUAL_LITERAL || instruction.opcode == OP_MATCH_LITERAL ||
                instruction.opcode == OP_FIND_RANGE || instruction.opcode == OP_UNDER) {
                instruction.literal += (uint32_t)literals_at;
            }
            text_bytes(out, &instruction, sizeof instruction);
        }
        text_repeat(out, OP_END, sizeof(Instruction));
    }
    text_bytes(out, compiler->literals.items, literal_bytes);
    text_repeat(out, 0, ALIGN_UP(literal_bytes, 8) - literal_bytes);
}

void compiler_free(Compiler *compiler) {
    vector_free(&compiler->code[HALF_ENTER]);
    vector_free(&compiler->code[HALF_LEAVE]);
    vector_free(&compiler->literals);
    vector_free(&compiler->carried);
    text_free(&compiler->layout);
    type_table_free(compiler->types);
}
