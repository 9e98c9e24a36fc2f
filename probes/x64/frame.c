#include "probes/x64/frame.h"

#include "symbols/unwind/unwind_info.h"

static unsigned operation_of(uint16_t slot) {
    return slot >> 8 & 15U;
}

/* 0 for an operation that does not exist. */
static unsigned slots_taken(uint16_t slot) {
    static const uint8_t counts[16] = {1, 2, 1, 1, 2, 3, 1, 0, 2, 3, 1};
    return operation_of(slot) == OP_ALLOCATE_LARGE && slot >> 12 ? 3 : counts[operation_of(slot)];
}

static UnwindFunction read_function(ByteReader *reader) {
    UnwindFunction function;
    br_copy(reader, &function, sizeof function);
    return function;
}

/* Keeps the codes of the first `executed` bytes of one prolog. */
static void take_codes(FrameState *frame, ByteReader codes, uint32_t executed, uint8_t frame_byte) {
    while (br_left(&codes) && !frame->unreadable) {
        uint16_t slot = br_u16(&codes);
        unsigned count = slots_taken(slot);
        ByteSpan operand = br_array(&codes, count ? count - 1 : 0, 2);
        frame->unreadable = !count || !br_ok(&codes) || frame->slot_count + count > FRAME_MOST_SLOTS;
        frame->machine_frame |= operation_of(slot) == OP_MACHINE_FRAME;
        if (frame->unreadable || operation_of(slot) == OP_EPILOG || (slot & 0xFFU) > executed) {
            continue;
        }
        frame->slots[frame->slot_count] = slot & 0xFF00;
        memcpy(frame->slots + frame->slot_count + 1, operand.data, operand.size);
        frame->slot_count += (uint8_t)count;
        if (operation_of(slot) == OP_SET_FRAME) {
            frame->frame_byte = frame_byte;
        }
    }
}

/* Reads the record of `function`, and replaces `function` by its parent if it has one. */
static bool take_record(const CodeImage *image, FrameState *frame, UnwindFunction *function,
                        uint32_t offset) {
    ByteReader reader = br_at(image->bytes, function->info & ~(uint32_t)INDIRECT_ENTRY);
    if (function->info & INDIRECT_ENTRY) {
        *function = read_function(&reader);
        frame->unreadable = !br_ok(&reader);
        return true;
    }
    uint8_t head = br_u8(&reader), prolog_size = br_u8(&reader), count = br_u8(&reader);
    uint8_t frame_byte = br_u8(&reader), version = head & 7, flags = head >> 3;
    ByteReader codes = br_record(&reader, 2U * count);
    br_skip(&reader, 2U * (count & 1U));
    frame->handler_at = (uint32_t)reader.pos;
    if (flags & FLAG_CHAINED) {
        *function = read_function(&reader);
    }
    frame->unreadable = !br_ok(&reader) || (version != 1 && version != 2);
    frame->in_prolog |= offset < prolog_size;
    frame->has_handler |= (flags & FLAG_HANDLERS) != 0;
    frame->has_frame_register |= (frame_byte & 15) != 0;
    take_codes(frame, codes, offset < prolog_size ? offset : UINT32_MAX, frame_byte);
    frame->fragment |= prolog_size == 0 && frame->slot_count > 0;
    return flags & FLAG_CHAINED;
}

void frame_at(const CodeImage *image, uint32_t rva, FrameState *frame) {
    memset(frame, 0, offsetof(FrameState, slots));
    frame->slot_count = frame->frame_byte = 0;
    UnwindFunction function;
    if (!image_range_before(image, rva, &function) || rva >= function.end) {
        return;
    }
    frame->described = true;
    frame->range = function;
    uint32_t offset = rva - function.begin;
    for (int links = 0; take_record(image, frame, &function, offset) && !frame->unreadable; links++) {
        frame->fragment = frame->chained = true;
        frame->unreadable = links == MAX_CHAIN_LENGTH;
        offset = UINT32_MAX;
        if (frame->unreadable) {
            break;
        }
    }
    frame->primary = function.begin;
}

static int64_t bytes_pushed(const uint16_t *code) {
    switch (operation_of(code[0])) {
    case OP_PUSH:
        return 8;
    case OP_ALLOCATE_SMALL:
        return 8 * (code[0] >> 12) + 8;
    case OP_ALLOCATE_LARGE:
        return code[0] >> 12 ? code[1] | (int64_t)code[2] << 16 : 8 * code[1];
    default:
        return 0;
    }
}

void frame_shrink_to(FrameState *frame, int32_t depth) {
    if (depth == FRAME_DEPTH_UNKNOWN) {
        return;
    }
    int64_t size = 0;
    for (unsigned i = 0; i < frame->slot_count; i += slots_taken(frame->slots[i])) {
        size += bytes_pushed(frame->slots + i);
    }
    unsigned dropped = 0;
    for (; size > depth && dropped < frame->slot_count; dropped += slots_taken(frame->slots[dropped])) {
        size -= bytes_pushed(frame->slots + dropped);
        if (operation_of(frame->slots[dropped]) == OP_SET_FRAME) {
            frame->frame_byte = 0;
        }
    }
    frame->slot_count -= (uint8_t)dropped;
    memmove(frame->slots, frame->slots + dropped, 2U * frame->slot_count);
}

bool frame_find_caller(const FrameState *frame, int32_t depth, uint8_t *number, int32_t *offset) {
    int64_t size = 0;
    *number = UNWIND_RSP;
    for (unsigned i = 0; depth == FRAME_DEPTH_UNKNOWN && i < frame->slot_count;
         i += slots_taken(frame->slots[i])) {
        size += bytes_pushed(frame->slots + i);
        if (operation_of(frame->slots[i]) == OP_SET_FRAME) {
            *number = frame->frame_byte & 15;
            size = -16 * (frame->frame_byte >> 4);
        }
    }
    size = (depth == FRAME_DEPTH_UNKNOWN ? size : depth) + (int64_t)sizeof(uint64_t);
    *offset = (int32_t)size;
    return size == *offset && (depth != FRAME_DEPTH_UNKNOWN || (frame->slot_count && !frame->unreadable));
}

void frame_of_size(FrameState *frame, uint16_t size) {
    *frame = (FrameState){.slots = {OP_ALLOCATE_LARGE << 8, size / 8}, .slot_count = size ? 2 : 0};
}

bool frame_saves(const FrameState *frame, unsigned number) {
    for (unsigned i = 0; i < frame->slot_count; i += slots_taken(frame->slots[i])) {
        unsigned operation = operation_of(frame->slots[i]);
        if ((operation == OP_PUSH || operation == OP_SAVE) && frame->slots[i] >> 12 == number) {
            return true;
        }
    }
    return false;
}

bool frame_equal(const FrameState *a, const FrameState *b) {
    return a->slot_count == b->slot_count && a->frame_byte == b->frame_byte &&
           memcmp(a->slots, b->slots, 2U * a->slot_count) == 0;
}

void frame_write(const FrameState *frame, Text *unwind) {
    const uint8_t header[] = {1, 0, frame->slot_count, frame->frame_byte};
    text_bytes(unwind, header, sizeof header);
    text_bytes(unwind, frame->slots, 2U * frame->slot_count);
    text_repeat(unwind, 0, 2U * (frame->slot_count & 1U));
}

bool image_function_starts_in(const CodeImage *image, RvaRange range) {
    for (uint32_t rva = range.begin; rva < range.end; rva++) {
        FrameState frame;
        frame_at(image, rva, &frame);
        if (frame.slot_count == 0 && !frame.fragment &&
            ((frame.described && frame.range.begin == rva) || image_symbol_starts(image, rva))) {
            return true;
        }
    }
    return false;
}
