/* A program's words are numbers, variables and the operators + - * / %, @ (align down), ^ (read memory) and
 * =. Assigning to a register's variable gives the caller's value of it. */
#include "symbols/unwind/frame_data.h"

#include "base/memory.h"
#include "base/units.h"

enum { MOST_VARIABLES = 32, MOST_OPERANDS = 16, REGISTER_COUNT = 8 };

typedef struct {
    Str name; /* empty for a number */
    uint32_t value;
    bool is_known;
} Operand;

typedef struct {
    const UnwindSource *source;
    Operand variables[MOST_VARIABLES], operands[MOST_OPERANDS];
    size_t variable_count, operand_count;
} Machine;

static Operand *variable(Machine *machine, Str name) {
    for (size_t i = 0; i < machine->variable_count; i++) {
        if (str_equal(machine->variables[i].name, name)) {
            return &machine->variables[i];
        }
    }
    return NULL;
}

static bool assign(Machine *machine, Str name, uint32_t value, bool is_known) {
    Operand *place = variable(machine, name);
    if (!place && (!name.size || machine->variable_count == MOST_VARIABLES)) {
        return false;
    }
    *(place ? place : &machine->variables[machine->variable_count++]) = (Operand){name, value, is_known};
    return true;
}

static Operand operand_of(Machine *machine, Str word) {
    uint64_t number;
    bool is_negative = word.data[0] == '-';
    if (parse_u64(str_slice(word, is_negative, word.size), &number)) {
        return (Operand){.value = (uint32_t)(is_negative ? -number : number), .is_known = true};
    }
    const Operand *known = variable(machine, word);
    return known ? *known : (Operand){.name = word};
}

static Operand calculate(char sign, Operand left, Operand right) {
    uint32_t a = left.value, b = right.value;
    bool is_known = left.is_known && right.is_known && (b || sign == '+' || sign == '-' || sign == '*');
    uint32_t value = !is_known     ? 0
                     : sign == '+' ? a + b
                     : sign == '-' ? a - b
                     : sign == '*' ? a * b
                     : sign == '/' ? a / b
                     : sign == '%' ? a % b
                                   : a - a % b;
    return (Operand){.value = value, .is_known = is_known};
}

static bool run_word(Machine *machine, Str word) {
    char sign = word.data[0];
    size_t needed = word.size > 1 || !strchr("+-*/%@^=", sign) ? 0 : sign == '^' ? 1 : 2;
    if (machine->operand_count < needed || machine->operand_count - needed == MOST_OPERANDS) {
        return false;
    }
    machine->operand_count -= needed;
    Operand *first = &machine->operands[machine->operand_count];
    if (needed == 0) {
        *first = operand_of(machine, word);
    } else if (sign == '^') {
        uint64_t value = 0;
        bool is_known =
            first->is_known && machine->source->read_stack(machine->source->user, first->value, &value);
        *first = (Operand){.value = (uint32_t)value, .is_known = is_known};
    } else if (sign == '=') {
        return assign(machine, first->name, first[1].value, first[1].is_known);
    } else {
        *first = calculate(sign, first[0], first[1]);
    }
    machine->operand_count++;
    return true;
}

bool frame_data_searches(const FrameData *data) {
    return strstr(data->program, ".raSearch") != NULL;
}

uint64_t frame_data_search_start(const FrameData *data, const UnwindFrame *frame) {
    return frame->registers[UNWIND_RSP] +
           (data->is_in_prolog ? 0 : (uint64_t)data->locals_size + data->saved_registers_size);
}

bool frame_data_apply(const FrameData *data, const UnwindSource *source, uint64_t found_slot,
                      UnwindFrame *frame) {
    static const char *const registers[REGISTER_COUNT] = {"$eax", "$ecx", "$edx", "$ebx",
                                                          "$esp", "$ebp", "$esi", "$edi"};
    Machine machine = {.source = source};
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        assign(&machine, str_from(registers[i]), (uint32_t)frame->registers[i], true);
    }
    assign(&machine, STR(".raSearch"), (uint32_t)found_slot, true);
    assign(&machine, STR(".raSearchStart"), (uint32_t)found_slot, true);
    assign(&machine, STR(".cbLocals"), data->locals_size, true);
    assign(&machine, STR(".cbSavedRegs"), data->saved_registers_size, true);
    assign(&machine, STR(".cbParams"), data->parameters_size, true);
    for (Str rest = str_from(data->program); rest.size;) {
        Str word = str_next(&rest, ' ');
        if (word.size && !run_word(&machine, word)) {
            return false;
        }
    }
    const Operand *eip = variable(&machine, STR("$eip")), *esp = &machine.variables[UNWIND_RSP];
    if (machine.operand_count || !eip || !eip->is_known || esp->value <= frame->registers[UNWIND_RSP]) {
        return false;
    }
    *frame = (UnwindFrame){.rip = eip->value, .at_return = true};
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        frame->registers[i] = machine.variables[i].value;
    }
    return true;
}
