#include "symbols/unwind/unwind.h"

#include "symbols/unwind/unwind_info.h"

/* A stack address: the value that register `from` has in the frame, plus `offset`. */
typedef struct {
    int64_t offset;
    uint8_t from;
} StackPlace;

/* Where a frame keeps its return address and its caller's registers, by unwind data and code alone. */
typedef struct {
    StackPlace top;     /* of what is yet to be undone; in the end, the return address */
    bool machine_frame; /* the interrupted rip is at `top`, and its rsp 24 bytes above */
    uint16_t saved_mask;
    StackPlace saved[UNWIND_REGISTER_COUNT];
} FrameLayout;

typedef struct {
    uint64_t base, slots;
    UnwindFunction function;
    uint8_t version, prolog_size, slot_count, frame_register, frame_offset;
    bool chained;
} Record;

typedef struct {
    uint8_t code_offset, operation, argument, slot_count;
    uint32_t operand;
} Code;

/* Reads little-endian numbers; after a failure they are all 0. */
typedef struct {
    const UnwindSource *source;
    uint64_t address;
    bool failed;
} Cursor;

static uint32_t take(Cursor *cursor, size_t size) {
    uint32_t value = 0;
    cursor->failed =
        cursor->failed || !cursor->source->read_image(cursor->source->user, cursor->address, &value, size);
    cursor->address += size;
    return cursor->failed ? 0 : value;
}

static int64_t take_signed(Cursor *cursor, size_t size) {
    int64_t sign = (int64_t)1 << (8 * size - 1);
    return (take(cursor, size) ^ sign) - sign;
}

/* Fills in the rest of a record from its `base` and `function`. */
static bool read_record(const UnwindSource *source, Record *record) {
    uint32_t info = record->function.info;
    if (info & INDIRECT_ENTRY) {
        if (!source->read_image(source->user, record->base + info - 1, &record->function,
                                sizeof record->function)) {
            return false;
        }
        info = record->function.info;
    }
    Cursor cursor = {source, record->base + info, false};
    uint32_t header = take(&cursor, 4);
    record->slots = cursor.address;
    record->version = header & 7;
    record->chained = header >> 3 & FLAG_CHAINED;
    record->prolog_size = header >> 8 & 0xFF;
    record->slot_count = header >> 16 & 0xFF;
    record->frame_register = header >> 24 & 15;
    record->frame_offset = (uint8_t)(header >> 28 << 4);
    return record->version == 1 || record->version == 2;
}

static bool move_to_parent(const UnwindSource *source, Record *record) {
    uint64_t parent = record->slots + 2 * ((record->slot_count + 1U) & ~1U);
    return source->read_image(source->user, parent, &record->function, sizeof record->function) &&
           read_record(source, record);
}

static uint8_t slots_taken(const Record *record, const Code *code) {
    switch (code->operation) {
    case OP_ALLOCATE_LARGE:
        return code->argument ? 3 : 2;
    case OP_EPILOG: /* in version 1, an old way to save an XMM register */
        return record->version == 2 ? 1 : 2;
    case OP_SAVE:
    case OP_SAVE_XMM:
        return 2;
    case OP_SAVE_FAR:
    case OP_SPARE:
    case OP_SAVE_XMM_FAR:
        return 3;
    default:
        return 1;
    }
}

static bool read_code(const UnwindSource *source, const Record *record, uint32_t index, Code *code) {
    Cursor cursor = {source, record->slots + 2 * index, false};
    uint32_t slot = take(&cursor, 2);
    code->code_offset = slot & 0xFF;
    code->operation = slot >> 8 & 15;
    code->argument = slot >> 12 & 15;
    code->slot_count = slots_taken(record, code);
    code->operand = code->slot_count == 2   ? 8 * take(&cursor, 2)
                    : code->slot_count == 3 ? take(&cursor, 4)
                                            : 0;
    return !cursor.failed && code->operation <= OP_MACHINE_FRAME &&
           index + code->slot_count <= record->slot_count;
}

static void start_layout(FrameLayout *layout) {
    layout->top = (StackPlace){0, UNWIND_RSP};
    layout->machine_frame = false;
    layout->saved_mask = 0;
}

static void note_saved(FrameLayout *layout, uint32_t number, StackPlace place) {
    layout->saved[number] = place;
    layout->saved_mask |= (uint16_t)(1U << number);
}

static void pop(FrameLayout *layout, uint32_t number) {
    note_saved(layout, number, layout->top);
    layout->top.offset += 8;
}

static void undo_code(const Code *code, StackPlace frame_base, FrameLayout *layout) {
    switch (code->operation) {
    case OP_PUSH:
        pop(layout, code->argument);
        break;
    case OP_ALLOCATE_LARGE:
        layout->top.offset += code->operand;
        break;
    case OP_ALLOCATE_SMALL:
        layout->top.offset += 8 * code->argument + 8;
        break;
    case OP_SET_FRAME:
        layout->top = frame_base;
        break;
    case OP_SAVE:
    case OP_SAVE_FAR:
        note_saved(layout, code->argument, (StackPlace){frame_base.offset + code->operand, frame_base.from});
        break;
    case OP_MACHINE_FRAME:
        layout->top.offset += code->argument ? 8 : 0; /* an error code */
        layout->machine_frame = true;
        break;
    default:
        break;
    }
}

/* Undoes the instructions in the first `executed` bytes of the prolog. */
static bool undo_prolog(const UnwindSource *source, const Record *record, uint64_t executed,
                        FrameLayout *layout) {
    StackPlace frame_base = {0, UNWIND_RSP};
    if (record->frame_register) {
        frame_base = (StackPlace){-(int64_t)record->frame_offset, record->frame_register};
    }
    Code code;
    for (uint32_t index = 0; index < record->slot_count; index += code.slot_count) {
        if (!read_code(source, record, index, &code)) {
            return false;
        }
        if (executed >= record->prolog_size || code.code_offset <= executed) {
            undo_code(&code, frame_base, layout);
        } else if (code.operation == OP_SET_FRAME) {
            frame_base = (StackPlace){0, UNWIND_RSP};
        }
    }
    return true;
}

static bool undo_prologs(const UnwindSource *source, Record *record, uint64_t rip, FrameLayout *layout) {
    uint64_t executed = rip - record->base - record->function.begin;
    for (int length = 0; length < MAX_CHAIN_LENGTH; length++) {
        if (!undo_prolog(source, record, executed, layout)) {
            return false;
        }
        if (!record->chained) {
            return true;
        }
        if (!move_to_parent(source, record)) {
            return false;
        }
        executed = UINT64_MAX;
    }
    return false;
}

/* The first epilog slot has the size of them all, and says whether one ends the function. Each other slot
 * has an epilog's distance from the end. */
static bool in_declared_epilog(const UnwindSource *source, const Record *record, uint64_t rip) {
    uint64_t to_end = record->base + record->function.end - rip;
    uint32_t size = 0;
    Code code;
    for (uint32_t index = 0;
         record->version == 2 && read_code(source, record, index, &code) && code.operation == OP_EPILOG;
         index++) {
        uint32_t distance = code.code_offset + 256U * code.argument;
        if (index == 0) {
            size = code.code_offset;
            distance = code.argument & 1 ? size : 0;
        }
        if (distance >= to_end && distance - to_end < size) {
            return true;
        }
    }
    return false;
}

/* A jump is a tail call if its target expects no frame. That rules out jumps within a function, between its
 * fragments or cold parts, and back from a relocated prolog. */
static bool is_tail_call(const UnwindSource *source, uint64_t target) {
    Record record;
    if (!source->find_function(source->user, target, &record.base, &record.function)) {
        return true;
    }
    return read_record(source, &record) && target == record.base + record.function.begin && !record.chained &&
           (record.prolog_size > 0 || record.slot_count == 0);
}

/* Passes an `add rsp, n` or a `lea rsp, [frame register + n]`, if one is next. */
static void undo_allocation(Cursor *cursor, const Record *record, FrameLayout *layout) {
    Cursor ahead = *cursor;
    uint32_t rex = take(&ahead, 1), opcode = take(&ahead, 1), modrm = take(&ahead, 1);
    uint32_t from = (modrm & 7) | (rex & 1) << 3, mode = modrm >> 6;
    if (rex == 0x48 && (opcode == 0x83 || opcode == 0x81) && modrm == 0xC4) {
        layout->top.offset = take_signed(&ahead, opcode == 0x83 ? 1 : 4);
        *cursor = ahead;
    } else if ((rex & 0xFE) == 0x48 && opcode == 0x8D && (modrm >> 3 & 7) == UNWIND_RSP &&
               (mode == 1 || mode == 2) && from != 0 && from == record->frame_register) {
        ahead.address += (modrm & 7) == 4; /* r12 takes a SIB byte */
        layout->top = (StackPlace){take_signed(&ahead, mode == 1 ? 1 : 4), record->frame_register};
        *cursor = ahead;
    }
}

static bool leaves_function(Cursor *cursor, uint32_t rex, uint32_t opcode) {
    if (opcode == 0xF2 || opcode == 0xF3) { /* bnd and rep prefixes */
        opcode = take(cursor, 1);
    }
    if (opcode == 0xE9 || opcode == 0xEB) {
        int64_t distance = take_signed(cursor, opcode == 0xEB ? 1 : 4);
        return !cursor->failed && is_tail_call(cursor->source, cursor->address + (uint64_t)distance);
    }
    if (opcode == 0xFF) { /* compilers add REX.W to tell an indirect tail call from a switch */
        uint32_t modrm = take(cursor, 1);
        return modrm == 0x25 || ((rex & 8) && (modrm >> 3 & 7) == 4);
    }
    return opcode == 0xC3 || opcode == 0xC2;
}

/* True if rip is in an epilog, whose remainder is then in the layout. */
static bool finish_epilog(const UnwindSource *source, const Record *record, uint64_t rip,
                          FrameLayout *layout) {
    Cursor cursor = {source, rip, false};
    undo_allocation(&cursor, record, layout);
    for (int pops = 0; pops <= UNWIND_REGISTER_COUNT; pops++) {
        uint32_t rex = 0, opcode = take(&cursor, 1);
        if ((opcode & 0xF0) == 0x40) {
            rex = opcode;
            opcode = take(&cursor, 1);
        }
        if ((opcode & 0xF8) != 0x58) {
            return leaves_function(&cursor, rex, opcode) ||
                   (!cursor.failed && in_declared_epilog(source, record, rip));
        }
        pop(layout, (opcode & 7) | (rex & 1) << 3);
    }
    return false;
}

static bool unwind_find_layout(const UnwindSource *source, uint64_t rip, bool at_return,
                               FrameLayout *layout) {
    Record record;
    start_layout(layout);
    if (!source->find_function(source->user, rip, &record.base, &record.function)) {
        return !at_return; /* only a leaf may go without an entry, and a leaf calls nothing */
    }
    if (!read_record(source, &record)) {
        return false;
    }
    /* Shrink-wrapped functions return early from inside their prolog, so epilogs are looked for there too. */
    if (!at_return && finish_epilog(source, &record, rip, layout)) {
        return true;
    }
    start_layout(layout);
    return undo_prologs(source, &record, rip, layout);
}

enum { MACHINE_FRAME_RSP_OFFSET = 24 };

static uint64_t address_of(const UnwindFrame *frame, StackPlace place) {
    return frame->registers[place.from] + (uint64_t)place.offset;
}

bool unwind_step(const UnwindSource *source, UnwindFrame *frame) {
    FrameLayout layout;
    if (!unwind_find_layout(source, frame->rip, frame->at_return, &layout)) {
        return false;
    }
    uint64_t slot = address_of(frame, layout.top), rip, rsp = slot + 8;
    if (slot < frame->registers[UNWIND_RSP] || !source->read_stack(source->user, slot, &rip)) {
        return false;
    }
    if (layout.machine_frame && !source->read_stack(source->user, slot + MACHINE_FRAME_RSP_OFFSET, &rsp)) {
        return false;
    }
    /* Every place depends on the callee's registers, so none changes until all are read. */
    uint64_t restored[UNWIND_REGISTER_COUNT];
    for (uint32_t rest = layout.saved_mask; rest; rest &= rest - 1) {
        int number = __builtin_ctz(rest);
        if (!source->read_stack(source->user, address_of(frame, layout.saved[number]), &restored[number])) {
            return false;
        }
    }
    for (uint32_t rest = layout.saved_mask; rest; rest &= rest - 1) {
        frame->registers[__builtin_ctz(rest)] = restored[__builtin_ctz(rest)];
    }
    frame->registers[UNWIND_RSP] = rsp;
    frame->rip = rip;
    frame->at_return = !layout.machine_frame;
    return true;
}

uint32_t unwind_walk(const UnwindSource *source, UnwindFrame *frame, uint64_t *addresses, uint32_t capacity,
                     bool *complete) {
    uint32_t depth = 0;
    *complete = false;
    while (depth < capacity && !*complete) {
        addresses[depth++] = frame->rip;
        if (!unwind_step(source, frame)) {
            break;
        }
        *complete = frame->rip == 0;
    }
    return depth;
}

bool unwind_search_table(const UnwindSource *source, uint64_t table, uint32_t count, uint32_t offset,
                         UnwindFunction *function) {
    uint64_t low = 0, high = count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (!source->read_image(source->user, table + middle * sizeof *function, function,
                                sizeof *function)) {
            return false;
        }
        if (offset < function->begin) {
            high = middle;
        } else if (offset >= function->end) {
            low = middle + 1;
        } else {
            return true;
        }
    }
    return false;
}

UnwindRule unwind_rule_for(const UnwindSource *source, uint64_t return_address) {
    const UnwindRule full = {.kind = UNWIND_RULE_FULL};
    FrameLayout layout;
    if (!unwind_find_layout(source, return_address, true, &layout)) {
        return (UnwindRule){.kind = UNWIND_RULE_STOP};
    }
    StackPlace top = layout.top;
    if (layout.machine_frame || (top.from != UNWIND_RSP && top.from != UNWIND_RBP) ||
        top.offset > INT32_MAX) {
        return full;
    }
    UnwindRule rule = {.return_offset = (int32_t)top.offset,
                       .kind = top.from == UNWIND_RSP ? UNWIND_RULE_FROM_RSP : UNWIND_RULE_FROM_RBP};
    if (layout.saved_mask & 1U << UNWIND_RBP) {
        int64_t distance = layout.saved[UNWIND_RBP].offset - top.offset;
        if (layout.saved[UNWIND_RBP].from != top.from || distance == 0 || distance < INT16_MIN ||
            distance > INT16_MAX) {
            return full;
        }
        rule.rbp_offset = (int16_t)distance;
    }
    return rule;
}
