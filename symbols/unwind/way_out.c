#include "symbols/unwind/way_out.h"

#include "base/map.h"
#include "base/vector.h"

#include <Zydis/Zydis.h>

enum { MOST_INSTRUCTIONS = 8192, MOST_PENDING = 256, MOST_STORES = 24, VOLATILE_REGISTERS = 0x0F07 };
enum { LARGEST_OFFSET = 1 << 28 };

typedef struct {
    FrameValue place, value;
} Store;

typedef struct {
    uint64_t rip;
    FrameValue registers[UNWIND_REGISTER_COUNT];
    Store stores[MOST_STORES]; /* to the stack, made along this path */
    size_t store_count;
    bool has_called;
    FrameValue rsp_at_call; /* the first one */
} Path;

typedef struct {
    const UnwindSource *source;
    ZydisDecoder decoder;
    VECTOR(Path) pending;
    IntMap seen; /* targets of jumps, each with its stack depth */
    unsigned instructions;
    uint16_t unknowns;
} Search;

/* Each is equal only to itself, so a slot of a stack that was aligned or switched can still be found. */
static FrameValue unknown(Search *search) {
    search->unknowns = (uint16_t)(search->unknowns % (UINT16_MAX - UNWIND_REGISTER_COUNT) + 1);
    return (FrameValue){.origin = (uint16_t)(UNWIND_REGISTER_COUNT + search->unknowns)};
}

static bool is_same(FrameValue a, FrameValue b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

static FrameValue plus(Search *search, FrameValue value, int64_t more) {
    if (more < -LARGEST_OFFSET || more > LARGEST_OFFSET || abs(value.offsets[value.loads]) > LARGEST_OFFSET) {
        return unknown(search);
    }
    value.offsets[value.loads] += (int32_t)more;
    return value;
}

static size_t store_at(const Path *path, FrameValue place) {
    size_t index = 0;
    while (index < path->store_count && !is_same(path->stores[index].place, place)) {
        index++;
    }
    return index;
}

static FrameValue load(Search *search, const Path *path, FrameValue place) {
    size_t index = store_at(path, place);
    if (index < path->store_count) {
        return path->stores[index].value;
    }
    return place.loads++ < WAY_OUT_MOST_LOADS ? place : unknown(search);
}

/* The first stores are kept, since those are the ones that save the caller's registers. */
static void store(Path *path, FrameValue place, FrameValue value) {
    size_t index = store_at(path, place);
    if (index < MOST_STORES && place.origin == path->registers[UNWIND_RSP].origin) {
        path->stores[index] = (Store){place, value};
        path->store_count = MAX(path->store_count, index + 1);
    }
}

/* -1 unless it is a whole general register. */
static int number_of(ZydisRegister name) {
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15 ? (int)(name - ZYDIS_REGISTER_RAX) : -1;
}

static FrameValue address_of(Search *search, const Path *path, const ZydisDecodedOperand *operand) {
    int base = number_of(operand->mem.base);
    bool is_plain = base >= 0 && operand->mem.index == ZYDIS_REGISTER_NONE &&
                    operand->mem.segment != ZYDIS_REGISTER_GS && operand->mem.segment != ZYDIS_REGISTER_FS;
    return is_plain ? plus(search, path->registers[base], operand->mem.disp.value) : unknown(search);
}

static FrameValue read_operand(Search *search, const Path *path, const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64) {
        return load(search, path, address_of(search, path, operand));
    }
    int number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value) : -1;
    return number >= 0 ? path->registers[number] : unknown(search);
}

static void write_operand(Search *search, Path *path, const ZydisDecodedOperand *operand, FrameValue value) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64) {
        store(path, address_of(search, path, operand), value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        int number =
            number_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
        if (number >= 0) {
            path->registers[number] = operand->size == 64 ? value : unknown(search);
        }
    }
}

static FrameValue pop(Search *search, Path *path) {
    FrameValue *rsp = &path->registers[UNWIND_RSP], value = load(search, path, *rsp);
    *rsp = plus(search, *rsp, 8);
    return value;
}

static void push(Search *search, Path *path, FrameValue value) {
    path->registers[UNWIND_RSP] = plus(search, path->registers[UNWIND_RSP], -8);
    store(path, path->registers[UNWIND_RSP], value);
}

static void pass_call(Search *search, Path *path) {
    path->rsp_at_call = path->has_called ? path->rsp_at_call : path->registers[UNWIND_RSP];
    path->has_called = true;
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        if (VOLATILE_REGISTERS >> number & 1) {
            path->registers[number] = unknown(search);
        }
    }
}

static void execute(Search *search, Path *path, const ZydisDecodedInstruction *instruction,
                    const ZydisDecodedOperand *operands) {
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_CALL) {
        pass_call(search, path);
    } else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        push(search, path,
             mnemonic == ZYDIS_MNEMONIC_PUSH ? read_operand(search, path, operands) : unknown(search));
    } else if (mnemonic == ZYDIS_MNEMONIC_POP) {
        write_operand(search, path, operands, pop(search, path));
    } else if (mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        pop(search, path);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->registers[UNWIND_RSP] = path->registers[UNWIND_RBP];
        path->registers[UNWIND_RBP] = pop(search, path);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        write_operand(search, path, operands, read_operand(search, path, &operands[1]));
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        write_operand(search, path, operands, address_of(search, path, &operands[1]));
    } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
               operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        int64_t amount = mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.s : -operands[1].imm.value.s;
        write_operand(search, path, operands, plus(search, read_operand(search, path, operands), amount));
    } else {
        for (size_t i = 0; i < instruction->operand_count; i++) {
            if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
                write_operand(search, path, &operands[i], unknown(search));
            }
        }
    }
}

/* In pieces, because the code may end at a page that cannot be read. */
static bool decode(Search *search, uint64_t rip, ZydisDecodedInstruction *instruction,
                   ZydisDecodedOperand *operands) {
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH + 8];
    size_t size = 0;
    for (size_t piece = 8 - rip % 8; size < ZYDIS_MAX_INSTRUCTION_LENGTH; size += piece, piece = 8) {
        if (!search->source->read_image(search->source->user, rip + size, code + size, piece)) {
            break;
        }
    }
    return size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, code, size, instruction, operands));
}

static bool is_new(Search *search, const Path *path, uint64_t target) {
    const FrameValue *rsp = &path->registers[UNWIND_RSP];
    uint64_t depth = rsp->origin < UNWIND_REGISTER_COUNT ? hash_bytes(rsp, sizeof *rsp) : 0;
    return (*int_map_slot(&search->seen, hash_mix(target, depth)))++ == 0;
}

static bool is_dead_end(const ZydisDecodedInstruction *instruction) {
    return instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           instruction->mnemonic == ZYDIS_MNEMONIC_UD2 || instruction->mnemonic == ZYDIS_MNEMONIC_HLT ||
           (instruction->meta.category == ZYDIS_CATEGORY_UNCOND_BR && !instruction->raw.imm[0].is_relative);
}

static WayOut way_at_return(const Path *path, const ZydisDecodedInstruction *instruction) {
    FrameValue slot = path->registers[UNWIND_RSP];
    WayOut way = {.is_found = instruction->mnemonic == ZYDIS_MNEMONIC_RET &&
                              slot.origin < UNWIND_REGISTER_COUNT &&
                              store_at(path, slot) == path->store_count,
                  .is_doubtful = path->has_called && is_same(path->rsp_at_call, slot),
                  .popped = (uint16_t)instruction->raw.imm[0].value.u};
    memcpy(way.registers, path->registers, sizeof way.registers);
    return way;
}

/* Goes straight on at each branch, and leaves its target for later. */
static WayOut follow(Search *search, Path *path) {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    while (search->instructions++ < MOST_INSTRUCTIONS && decode(search, path->rip, &instruction, operands) &&
           !is_dead_end(&instruction)) {
        if (instruction.meta.category == ZYDIS_CATEGORY_RET) {
            return way_at_return(path, &instruction);
        }
        execute(search, path, &instruction, operands);
        path->rip += instruction.length;
        uint64_t target = path->rip + (uint64_t)instruction.raw.imm[0].value.s;
        if (instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR) {
            if (!is_new(search, path, target)) {
                break;
            }
            path->rip = target;
        } else if (instruction.meta.category == ZYDIS_CATEGORY_COND_BR &&
                   search->pending.count < MOST_PENDING && is_new(search, path, target)) {
            vector_push(&search->pending, *path);
            vector_last(&search->pending)->rip = target;
        }
    }
    return (WayOut){0};
}

WayOut way_out_find(const UnwindSource *source, uint64_t rip, bool at_return) {
    Search search = {.source = source};
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Path path = {.rip = rip};
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        path.registers[number].origin = (uint16_t)number;
    }
    if (at_return) {
        pass_call(&search, &path);
    }
    vector_push(&search.pending, path);
    WayOut best = {0};
    while (search.pending.count && (!best.is_found || best.is_doubtful)) {
        path = search.pending.items[--search.pending.count];
        WayOut way = follow(&search, &path);
        best = way.is_found ? way : best;
    }
    vector_free(&search.pending);
    int_map_free(&search.seen);
    return best;
}

static uint64_t evaluate(FrameValue value, const UnwindSource *source, const UnwindFrame *frame) {
    if (value.origin >= UNWIND_REGISTER_COUNT) {
        return 0;
    }
    uint64_t result = frame->registers[value.origin];
    for (size_t i = 0; i < value.loads; i++) {
        if (!source->read_stack(source->user, result + (uint64_t)value.offsets[i], &result)) {
            return 0;
        }
    }
    return result + (uint64_t)value.offsets[value.loads];
}

bool way_out_apply(const WayOut *way, const UnwindSource *source, UnwindFrame *frame) {
    UnwindFrame caller = {.at_return = true};
    for (size_t number = 0; way->is_found && number < UNWIND_REGISTER_COUNT; number++) {
        caller.registers[number] = evaluate(way->registers[number], source, frame);
    }
    uint64_t slot = caller.registers[UNWIND_RSP];
    if (!way->is_found || slot < frame->registers[UNWIND_RSP] ||
        !source->read_stack(source->user, slot, &caller.rip)) {
        return false;
    }
    caller.registers[UNWIND_RSP] = slot + 8 + way->popped;
    *frame = caller;
    return true;
}
