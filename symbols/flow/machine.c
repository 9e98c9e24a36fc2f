#include "symbols/flow/machine.h"

#include <string.h>

static MachineValue known(uint64_t value) {
    return (MachineValue){.value = value, .is_known = true};
}

static MachineValue plus(MachineValue a, MachineValue b) {
    return (MachineValue){.value = a.value + b.value, .is_known = a.is_known && b.is_known};
}

static MachineValue narrowed(MachineValue value, uint64_t size) {
    value.value &= size < sizeof value.value ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
    return value;
}

void machine_forget(Machine *machine, uint32_t registers) {
    for (size_t i = 0; i < MACHINE_REGISTERS; i++) {
        machine->registers[i] = registers >> i & 1 ? (MachineValue){0} : machine->registers[i];
    }
}

void machine_start(Machine *machine, const MachineMemory *memory, uint64_t rip, const uint64_t *registers) {
    *machine = (Machine){.memory = memory, .rip = rip};
    for (size_t i = 0; i < MACHINE_REGISTERS; i++) {
        machine->registers[i] = known(registers[i]);
    }
    machine_forget(machine, VOLATILE_REGISTERS);
}

static MachineValue load(const Machine *machine, MachineValue address, uint64_t size) {
    MachineValue value = {.loaded_from = address.value};
    if (!address.is_known || size > sizeof value.value) {
        return (MachineValue){0};
    }
    for (size_t i = machine->store_count; i-- > 0;) {
        const MachineStore *store = &machine->stores[i];
        if (address.value - store->address < store->size || store->address - address.value < size) {
            return store->address == address.value && size <= store->size ? narrowed(store->content, size)
                                                                          : (MachineValue){0};
        }
    }
    value.is_known = machine->memory->read(machine->memory->user, address.value, &value.value, size) == size;
    return value;
}

static void drop_stores(Machine *machine, uint64_t from, uint64_t size) {
    size_t kept = 0;
    for (size_t i = 0; i < machine->store_count; i++) {
        MachineStore store = machine->stores[i];
        if (store.address - from >= size || store.address - from + store.size > size) {
            machine->stores[kept++] = store;
        }
    }
    machine->store_count = kept;
}

/* False if there is no room to remember it. */
static bool store(Machine *machine, MachineValue address, uint64_t size, MachineValue content) {
    if (!address.is_known) {
        return true;
    }
    drop_stores(machine, address.value, size);
    if (machine->store_count == MACHINE_MOST_STORES) {
        return false;
    }
    machine->stores[machine->store_count++] = (MachineStore){address.value, size, content};
    return true;
}

/* `rip` has moved past the instruction already. */
static MachineValue register_value(const Machine *machine, ZydisRegister name) {
    bool is_high_byte = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
    return name == ZYDIS_REGISTER_NONE                  ? known(0)
           : name == ZYDIS_REGISTER_RIP                 ? known(machine->rip)
           : integer_number(name) >= 0 && !is_high_byte ? machine->registers[integer_number(name)]
                                                        : (MachineValue){0};
}

static MachineValue address_of(const Machine *machine, const ZydisDecodedOperand *operand) {
    MachineValue index = register_value(machine, operand->mem.index);
    index.value *= operand->mem.scale;
    index.is_known &= operand->mem.segment != ZYDIS_REGISTER_GS && operand->mem.segment != ZYDIS_REGISTER_FS;
    return plus(plus(register_value(machine, operand->mem.base), index),
                known((uint64_t)operand->mem.disp.value));
}

static MachineValue get(const Machine *machine, const ZydisDecodedOperand *operand) {
    switch (operand->type) {
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        return known(operand->imm.value.u + (operand->imm.is_relative ? machine->rip : 0));
    case ZYDIS_OPERAND_TYPE_REGISTER:
        return narrowed(register_value(machine, operand->reg.value), operand->size / 8u);
    case ZYDIS_OPERAND_TYPE_MEMORY:
        return load(machine, address_of(machine, operand), operand->size / 8u);
    default:
        return (MachineValue){0};
    }
}

/* A compiler that writes a register's low byte has no use for the others, so they need not be kept. */
static bool put(Machine *machine, const ZydisDecodedOperand *operand, MachineValue value) {
    value = narrowed(value, operand->size / 8u);
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        return store(machine, address_of(machine, operand), operand->size / 8u, value);
    }
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && integer_number(operand->reg.value) >= 0) {
        value.is_known &= operand->reg.value < ZYDIS_REGISTER_AH || operand->reg.value > ZYDIS_REGISTER_BH;
        machine->registers[integer_number(operand->reg.value)] = value;
    }
    return true;
}

static bool push(Machine *machine, MachineValue value) {
    MachineValue *rsp = &machine->registers[REGISTER_RSP];
    rsp->value -= sizeof value.value;
    return store(machine, *rsp, sizeof value.value, value);
}

static MachineValue pop(Machine *machine) {
    MachineValue *rsp = &machine->registers[REGISTER_RSP];
    MachineValue value = load(machine, *rsp, sizeof value.value);
    rsp->value += sizeof value.value;
    return value;
}

static MachineStep go_to(Machine *machine, MachineValue target, MachineStep step) {
    machine->rip = target.is_known ? target.value : 0;
    return machine->rip ? step : MACHINE_IS_LOST;
}

static MachineStep leave_function(Machine *machine) {
    enum { LARGEST_FRAME = 1 << 16 };
    MachineValue target = pop(machine);
    drop_stores(machine, machine->registers[REGISTER_RSP].value - LARGEST_FRAME, LARGEST_FRAME);
    return go_to(machine, target, MACHINE_RETURNED);
}

MachineStep machine_skip_function(Machine *machine) {
    machine_forget(machine, VOLATILE_REGISTERS);
    machine->zero_flag.is_known = false;
    return leave_function(machine);
}

/* Only a test of a byte, or of whether a pointer is null, is decided: as whether a guard owns its lock.
 * Deciding a loop's count would keep the machine in the loop. */
static MachineValue zero_flag_after(const Machine *machine, const Decoded *decoded) {
    enum { LOWEST_POINTER = 1 << 16 };
    bool compares = decoded->info.mnemonic == ZYDIS_MNEMONIC_CMP;
    if (!compares && decoded->info.mnemonic != ZYDIS_MNEMONIC_TEST) {
        return (MachineValue){0};
    }
    uint64_t size = decoded->operands[0].size / 8u;
    MachineValue a = get(machine, &decoded->operands[0]), b = get(machine, &decoded->operands[1]);
    MachineValue result = narrowed(known(compares ? a.value - b.value : a.value & b.value), size);
    bool tests_pointer = size == sizeof a.value && a.value >= LOWEST_POINTER && result.value == a.value;
    return (MachineValue){.value = result.value == 0,
                          .is_known = a.is_known && b.is_known && (size == 1 || tests_pointer)};
}

static MachineStep branch(Machine *machine, const Decoded *decoded, uint64_t *other_rip) {
    bool if_zero = decoded->info.mnemonic == ZYDIS_MNEMONIC_JZ;
    *other_rip = get(machine, &decoded->operands[0]).value;
    if (!machine->zero_flag.is_known || (!if_zero && decoded->info.mnemonic != ZYDIS_MNEMONIC_JNZ)) {
        return MACHINE_MAY_BRANCH;
    }
    machine->rip = machine->zero_flag.value == if_zero ? *other_rip : machine->rip;
    return MACHINE_WENT_ON;
}

static bool forget_results(Machine *machine, const Decoded *decoded) {
    bool fits = true;
    for (size_t i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
            fits &= put(machine, operand, (MachineValue){0});
        }
    }
    machine_forget(machine, registers_written(decoded));
    return fits;
}

static bool compute(Machine *machine, const Decoded *decoded) {
    const ZydisDecodedOperand *to = &decoded->operands[0], *from = &decoded->operands[1];
    MachineValue value;
    switch (decoded->info.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
        return put(machine, to, get(machine, from));
    case ZYDIS_MNEMONIC_LEA:
        return put(machine, to, address_of(machine, from));
    case ZYDIS_MNEMONIC_ADD:
        return put(machine, to, plus(get(machine, to), get(machine, from)));
    case ZYDIS_MNEMONIC_SUB:
        value = get(machine, from);
        value.value = -value.value;
        return put(machine, to, plus(get(machine, to), value));
    case ZYDIS_MNEMONIC_XOR:
        return to->type == ZYDIS_OPERAND_TYPE_REGISTER && from->type == to->type &&
                       from->reg.value == to->reg.value
                   ? put(machine, to, known(0))
                   : forget_results(machine, decoded);
    case ZYDIS_MNEMONIC_OR: /* the short way to write -1 */
        return from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && from->imm.value.s == -1
                   ? put(machine, to, known(UINT64_MAX))
                   : forget_results(machine, decoded);
    case ZYDIS_MNEMONIC_PUSH:
        return push(machine, get(machine, to));
    case ZYDIS_MNEMONIC_POP:
        return put(machine, to, pop(machine));
    case ZYDIS_MNEMONIC_LEAVE:
        machine->registers[REGISTER_RSP] = machine->registers[REGISTER_RBP];
        machine->registers[REGISTER_RBP] = pop(machine);
        return true;
    default:
        return forget_results(machine, decoded);
    }
}

MachineStep machine_step(Machine *machine, uint64_t *other_rip) {
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    Decoded decoded;
    size_t size = machine->memory->read(machine->memory->user, machine->rip, code, sizeof code);
    if (!decode_x64(span_of(code, size), &decoded)) {
        return MACHINE_IS_LOST;
    }
    machine->rip += decoded.info.length;
    switch (decoded.info.meta.category) {
    case ZYDIS_CATEGORY_CALL: {
        MachineValue callee = get(machine, &decoded.operands[0]);
        bool fits = push(machine, known(machine->rip));
        machine->rip = callee.is_known ? callee.value : 0;
        return fits ? MACHINE_CALLED : MACHINE_IS_LOST;
    }
    case ZYDIS_CATEGORY_UNCOND_BR:
        return go_to(machine, get(machine, &decoded.operands[0]), MACHINE_JUMPED);
    case ZYDIS_CATEGORY_COND_BR:
        return branch(machine, &decoded, other_rip);
    case ZYDIS_CATEGORY_RET:
        return leave_function(machine);
    default:
        break;
    }
    if (decoded.info.meta.category == ZYDIS_CATEGORY_INTERRUPT ||
        decoded.info.mnemonic == ZYDIS_MNEMONIC_UD2) {
        return MACHINE_TRAPPED;
    }
    const ZydisAccessedFlags *flags = decoded.info.cpu_flags;
    if (flags && ((flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & ZYDIS_CPUFLAG_ZF)) {
        machine->zero_flag = zero_flag_after(machine, &decoded);
    }
    return compute(machine, &decoded) ? MACHINE_WENT_ON : MACHINE_IS_LOST;
}
