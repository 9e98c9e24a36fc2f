#include "symbols/unwind/way_out.h"

#include "base/map.h"
#include "base/vector.h"
#include "symbols/unwind/code_path.h"
#include "symbols/unwind/frame_pointer.h"

enum { MOST_INSTRUCTIONS = 16384, MOST_IN_CALLEE = 512, MOST_PENDING = 1024, MOST_CASES = 256 };
/* What a callee may take off the stack: Windows' own functions have up to 17 arguments. */
enum { SLACK_PER_CALL = 68, MOST_SLACK = 512, FARTHEST_CASE = 1 << 16 };

typedef VECTOR(CodePath) CodePaths;

typedef struct {
    const UnwindSource *source;
    ZydisDecoder decoder;
    CodePaths pending, loose; /* the second have passed an unknown callee, and come last */
    IntMap seen;              /* targets of jumps, each with its stack depth */
    IntMap callees;           /* address to what callee_effect() said */
    int instructions_left;
    bool is_in_callee;
    bool is_partial; /* some code that may run was not followed */
    uint64_t goal;   /* 0 for a `ret` */
    bool goal_is_return_address;
} Search;

typedef enum { PATH_LOST, PATH_AT_RETURN, PATH_AT_UNKNOWN_JUMP, PATH_AT_GOAL } PathEnd;

static Search search_open(const UnwindSource *source, uint64_t rip, int most_instructions) {
    Search search = {.source = source, .instructions_left = most_instructions};
    ZydisDecoderInit(&search.decoder,
                     source->is_x86 ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     source->is_x86 ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    vector_push(&search.pending, path_start(rip, source->is_x86));
    return search;
}

static void search_close(Search *search) {
    vector_free(&search->pending);
    vector_free(&search->loose);
    int_map_free(&search->seen);
    int_map_free(&search->callees);
}

static bool next_path(Search *search, CodePath *path) {
    CodePaths *paths = search->pending.count ? &search->pending : &search->loose;
    if (paths->count == 0) {
        return false;
    }
    *path = paths->items[--paths->count];
    return true;
}

/* In pieces, because the code may end at a page that cannot be read. */
static bool decode(Search *search, uint64_t rip, PathInstruction *instruction) {
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH + 8];
    size_t size = 0;
    for (size_t piece = 8 - rip % 8; size < ZYDIS_MAX_INSTRUCTION_LENGTH; size += piece, piece = 8) {
        if (!search->source->read_image(search->source->user, rip + size, code + size, piece)) {
            break;
        }
    }
    return size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, code, size, &instruction->decoded,
                                                       instruction->operands));
}

/* On x64 a place is worth another visit with less on the stack: a path that came with more may have run on
 * from a call that never returns, and round to its function's prolog. */
static bool is_new(Search *search, const CodePath *path, uint64_t target) {
    FrameValue rsp = path->registers[UNWIND_RSP];
    bool has_depth = !search->source->is_x86 && rsp.origin < UNWIND_REGISTER_COUNT;
    uint64_t height = has_depth ? (uint64_t)((int64_t)rsp.offsets[rsp.loads] - INT32_MIN) : 1;
    rsp.offsets[rsp.loads] = 0;
    uint64_t kind = has_depth ? hash_bytes(&rsp, sizeof rsp) : path->unknown_callees > 0;
    uint64_t *highest = int_map_slot(&search->seen, hash_mix(target, kind));
    bool is_higher = height > *highest;
    *highest = MAX(*highest, height);
    return is_higher;
}

static void leave_for_later(Search *search, const CodePath *path, uint64_t rip) {
    CodePaths *paths = path->unknown_callees ? &search->loose : &search->pending;
    if (paths->count == MOST_PENDING) {
        search->is_partial = true;
    } else if (is_new(search, path, rip)) {
        vector_push(paths, *path);
        vector_last(paths)->rip = rip;
    }
}

/* The address of an x86 operand that is a global pointer, such as an import's, or a table of them; else 0. */
static uint32_t global_of(const Search *search, const ZydisDecodedOperand *operand) {
    bool is_global = search->source->is_x86 && operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                     operand->size == 32 && operand->mem.base == ZYDIS_REGISTER_NONE &&
                     operand->mem.segment == ZYDIS_REGISTER_DS;
    return is_global ? (uint32_t)operand->mem.disp.value : 0;
}

static uint32_t table_of(const Search *search, const ZydisDecodedOperand *operand) {
    return global_of(search, operand) && operand->mem.scale == 4 ? global_of(search, operand) : 0;
}

static uint64_t pointer_at(const Search *search, uint32_t address) {
    uint32_t pointer = 0;
    return address && search->source->read_image(search->source->user, address, &pointer, sizeof pointer)
               ? pointer
               : 0;
}

/* Of a branch that has been passed; 0 if it is not known. */
static uint64_t target_of(const Search *search, const CodePath *path, const PathInstruction *branch) {
    if (!branch->decoded.raw.imm[0].is_relative) {
        return table_of(search, branch->operands) ? 0
                                                  : pointer_at(search, global_of(search, branch->operands));
    }
    uint64_t sum = path->rip + (uint64_t)branch->decoded.raw.imm[0].value.s;
    return search->source->is_x86 ? (uint32_t)sum : sum;
}

/* A computed goto loads its case, and jumps a little later. */
static void note_case_load(const Search *search, CodePath *path, const PathInstruction *instruction) {
    const ZydisDecodedOperand *operands = instruction->operands;
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV && table_of(search, &operands[1])) {
        path->case_register = operands[0].reg.value;
        path->case_table = table_of(search, &operands[1]);
    }
}

/* Returns whether the jump is through a table of nearby code. The first cases will be followed first. */
static bool leave_cases_for_later(Search *search, CodePath *path, const ZydisDecodedOperand *operand) {
    bool is_loaded =
        operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == path->case_register;
    uint32_t table = is_loaded ? path->case_table : table_of(search, operand), count = 0;
    while (table && count < MOST_CASES &&
           pointer_at(search, table + 4 * count) - path->rip + FARTHEST_CASE <= 2 * (uint64_t)FARTHEST_CASE) {
        count++;
    }
    bool was_late = path->took_late_case;
    for (uint32_t index = count; index-- > 0;) {
        path->took_late_case = was_late || index > 0;
        leave_for_later(search, path, pointer_at(search, table + 4 * index));
    }
    return count > 0;
}

static PathEnd follow(Search *search, CodePath *path, uint16_t *popped);

static bool is_loose(const UnwindSource *source, FrameValue value) {
    return source->is_x86 && value.origin == WAY_OUT_LOOSE_ESP;
}

/* Besides these, a number of bytes that an x86 callee takes off the stack. The helpers that Microsoft's
 * compiler calls in an epilog do the caller's `leave`; those of a prolog, and _alloca, move esp by any
 * amount. */
enum { CALLEE_IS_UNKNOWN = 0x10000, CALLEE_LEAVES, CALLEE_MOVES_ESP };

static uint64_t callee_effect(const Search *callers, uint64_t callee) {
    CodePath path;
    Search search = search_open(callers->source, callee, MOST_IN_CALLEE);
    search.is_in_callee = true;
    uint64_t effect = CALLEE_IS_UNKNOWN;
    uint16_t popped = 0;
    while (effect == CALLEE_IS_UNKNOWN && next_path(&search, &path)) {
        if (follow(&search, &path, &popped) == PATH_AT_RETURN) {
            FrameValue slot = path.registers[UNWIND_RSP];
            effect = is_loose(search.source, slot) || frame_value_is(slot, UNWIND_RSP, 0) ? popped
                     : frame_value_is(slot, UNWIND_RBP, 0)                                ? CALLEE_LEAVES
                     : path.has_called                                                    ? popped
                                                                                          : CALLEE_MOVES_ESP;
        }
    }
    search_close(&search);
    return effect;
}

/* A callee has taken its arguments if the caller makes room for them again, or has pushed them and does not
 * drop them. */
static int likely_popped(Search *search, const CodePath *path) {
    enum { MOST_BETWEEN = 12 };
    PathInstruction next;
    uint64_t rip = path->rip;
    for (int i = 0; i < MOST_BETWEEN && decode(search, rip, &next); i++, rip += next.decoded.length) {
        const ZydisDecodedOperand *operands = next.operands;
        if (next.decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
            break;
        }
        if (next.decoded.operand_count_visible == 2 && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[0].reg.value == ZYDIS_REGISTER_ESP && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            int amount = (int)MIN(operands[1].imm.value.u, SLACK_PER_CALL);
            return next.decoded.mnemonic == ZYDIS_MNEMONIC_SUB && !path->pushed ? amount
                   : amount == path->pushed                                     ? 0
                                                                                : path->pushed;
        }
    }
    return path->pushed;
}

static void pass_x86_callee(Search *search, CodePath *path, uint64_t callee) {
    if (callee == path->rip) { /* this is how code learns its own address */
        path_drop_arguments(path, -path->word);
        return;
    }
    uint64_t effect = CALLEE_IS_UNKNOWN;
    if (callee && !search->is_in_callee) {
        if (!int_map_find(&search->callees, callee)) {
            *int_map_slot(&search->callees, callee) = callee_effect(search, callee);
            search->instructions_left -= MOST_IN_CALLEE / 8;
        }
        effect = int_map_get(&search->callees, callee);
    }
    if (effect == CALLEE_IS_UNKNOWN) {
        path->likely_popped += search->is_in_callee ? 0 : likely_popped(search, path);
        path_drop_unknown_arguments(path);
    } else if (effect == CALLEE_LEAVES) {
        path_leave(path);
    } else if (effect == CALLEE_MOVES_ESP) {
        path_lose_stack_pointer(path);
    } else {
        path_drop_arguments(path, (int)effect);
    }
}

/* False if the path is to wait until those that may give an exact answer have been tried. */
static bool pass_call(Search *search, CodePath *path, const PathInstruction *call) {
    bool was_exact = path->unknown_callees == 0;
    path_pass_call(path);
    if (search->source->is_x86) {
        pass_x86_callee(search, path, target_of(search, path, call));
        path->pushed = 0;
    }
    if (was_exact && path->unknown_callees && search->pending.count && !search->is_in_callee) {
        leave_for_later(search, path, path->rip);
        return false;
    }
    return true;
}

static bool is_trap(const ZydisDecodedInstruction *instruction) {
    return instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           instruction->mnemonic == ZYDIS_MNEMONIC_UD2 || instruction->mnemonic == ZYDIS_MNEMONIC_HLT;
}

/* Goes straight on at each branch, and leaves its target for later. */
static PathEnd follow(Search *search, CodePath *path, uint16_t *popped) {
    PathInstruction instruction;
    while (!search->goal || search->goal_is_return_address || path->rip != search->goal) {
        if (search->instructions_left-- <= 0 || !decode(search, path->rip, &instruction)) {
            search->is_partial = true;
            return PATH_LOST;
        }
        ZydisInstructionCategory category = instruction.decoded.meta.category;
        if (is_trap(&instruction.decoded) || category == ZYDIS_CATEGORY_RET) {
            *popped = (uint16_t)instruction.decoded.raw.imm[0].value.u;
            return instruction.decoded.mnemonic == ZYDIS_MNEMONIC_RET ? PATH_AT_RETURN : PATH_LOST;
        }
        path->rip += instruction.decoded.length;
        if (category == ZYDIS_CATEGORY_CALL) {
            if (search->goal_is_return_address && path->rip == search->goal) {
                break;
            }
            if (!pass_call(search, path, &instruction)) {
                return PATH_LOST;
            }
            continue;
        }
        path_execute(path, &instruction);
        note_case_load(search, path, &instruction);
        if (category == ZYDIS_CATEGORY_COND_BR) {
            leave_for_later(search, path, target_of(search, path, &instruction));
        } else if (category == ZYDIS_CATEGORY_UNCOND_BR) {
            uint64_t target = target_of(search, path, &instruction);
            search->is_partial |= !instruction.decoded.raw.imm[0].is_relative; /* a pointer may change */
            if (leave_cases_for_later(search, path, instruction.operands)) {
                return PATH_LOST;
            }
            if (!target || !is_new(search, path, target)) {
                return target ? PATH_LOST : PATH_AT_UNKNOWN_JUMP;
            }
            path->rip = target;
        }
    }
    return PATH_AT_GOAL;
}

static uint16_t slack_of(const CodePath *path) {
    return (uint16_t)MIN(path->unknown_callees * SLACK_PER_CALL, MOST_SLACK);
}

static WayOut way_at_end(const Search *search, const CodePath *path, PathEnd end, uint16_t popped) {
    FrameValue slot = path->registers[UNWIND_RSP];
    /* _alloca and its like return by a copy of their return address, from another place than they were
     * called. */
    bool is_moved =
        search->source->is_x86 && end == PATH_AT_RETURN && !path->has_called && path_has_stored(path, slot);
    slot = is_moved ? path_first_place(path, slot) : slot;
    bool is_jump = end == PATH_AT_UNKNOWN_JUMP && search->source->is_x86;
    WayOut way = {.is_found = (end == PATH_AT_RETURN || is_jump) && slot.origin < UNWIND_REGISTER_COUNT &&
                              !path_has_stored(path, slot),
                  .is_doubtful =
                      is_jump || (path->has_called && frame_value_is_at_most(slot, path->rsp_at_call)),
                  .popped = is_jump || is_moved ? WAY_OUT_UNKNOWN_POP : popped,
                  .slack = is_loose(search->source, slot) ? slack_of(path) : 0};
    way.likely_slack = (uint16_t)MIN(path->likely_popped, way.slack);
    memcpy(way.registers, path->registers, sizeof way.registers);
    way.registers[UNWIND_RSP] = slot;
    return way;
}

WayOut way_out_find(const UnwindSource *source, uint64_t rip, WayStart start) {
    Search search = search_open(source, rip, MOST_INSTRUCTIONS);
    CodePath path;
    uint64_t callee;
    if (start != WAY_FROM_INSTRUCTION) {
        path_pass_call(search.pending.items);
    }
    if (start == WAY_FROM_CALL) {
        unwind_follows_call(source, rip, &callee);
        pass_x86_callee(&search, search.pending.items, (uint32_t)callee);
    }
    WayOut best = {0};
    bool is_settled = false;
    while (!is_settled && next_path(&search, &path)) {
        uint16_t popped = 0;
        PathEnd end = follow(&search, &path, &popped);
        WayOut way = way_at_end(&search, &path, end, popped);
        is_settled = way.is_found && !way.is_doubtful;
        way.is_doubtful |= path.took_late_case;
        best = way.is_found && (!best.is_found || end == PATH_AT_RETURN) ? way : best;
    }
    search_close(&search);
    return best;
}

/* Where the return address lies, from a register that still tells where the stack was at the entry. */
static FrameValue entry_slot(const CodePath *path) {
    enum { EBX = 3 }; /* holds the frame in place of ebp where Microsoft's compiler aligns the stack */
    static const uint16_t frame_pointers[] = {UNWIND_RBP, EBX};
    FrameValue esp = path->registers[UNWIND_RSP];
    for (size_t i = 0; i < COUNT_OF(frame_pointers); i++) {
        if (frame_value_is(path->registers[frame_pointers[i]], UNWIND_RSP, -path->word)) {
            return (FrameValue){frame_pointers[i], 0, {path->word}};
        }
    }
    if (esp.loads || (esp.origin != UNWIND_RSP && esp.origin != WAY_OUT_LOOSE_ESP)) {
        return (FrameValue){.origin = UNWIND_REGISTER_COUNT};
    }
    return (FrameValue){esp.origin, 0, {-esp.offsets[0] - slack_of(path)}};
}

static FrameValue entry_value(const CodePath *path, FrameValue slot, uint16_t number) {
    for (const PathStore *stored = path->stores; stored < path->stores + path->store_count; stored++) {
        if (frame_value_is(stored->value, number, 0) && stored->place.origin == UNWIND_RSP &&
            !stored->place.loads) {
            return (FrameValue){slot.origin, 1, {slot.offsets[0] + stored->place.offsets[0]}};
        }
    }
    return (FrameValue){.origin = frame_value_is(path->registers[number], number, 0) ? number
                                                                                     : UNWIND_REGISTER_COUNT};
}

WayOut way_out_from_entry(const UnwindSource *source, uint64_t entry, uint64_t rip, WayStart start) {
    CodePath path = path_start(entry, true);
    Search search = search_open(source, entry, MOST_INSTRUCTIONS);
    search.goal = rip;
    search.goal_is_return_address = start != WAY_FROM_INSTRUCTION;
    bool is_reached = false;
    uint16_t popped = 0;
    while (rip && !is_reached && next_path(&search, &path)) {
        is_reached = follow(&search, &path, &popped) == PATH_AT_GOAL;
    }
    FrameValue slot = entry_slot(&path);
    WayOut way = {.is_found = is_reached && slot.origin < UNWIND_REGISTER_COUNT,
                  .is_impossible = !is_reached && !search.is_partial,
                  .popped = WAY_OUT_UNKNOWN_POP,
                  .slack = slot.origin == WAY_OUT_LOOSE_ESP ? slack_of(&path) : 0};
    way.likely_slack = (uint16_t)(way.slack - MIN(path.likely_popped, way.slack));
    for (int number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        way.registers[number] = number == UNWIND_RSP ? slot : entry_value(&path, slot, (uint16_t)number);
    }
    search_close(&search);
    return way;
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

uint64_t way_out_slot(const WayOut *way, const UnwindSource *source, const UnwindFrame *frame) {
    return way->is_found ? evaluate(way->registers[UNWIND_RSP], source, frame) : 0;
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
    caller.registers[UNWIND_RSP] = slot + (source->is_x86 ? 4u : 8u + way->popped);
    *frame = caller;
    return true;
}
