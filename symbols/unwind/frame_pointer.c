#include "symbols/unwind/frame_pointer.h"

enum { OPCODE_CALL = 0xE8, OPCODE_INDIRECT = 0xFF, LONGEST_CALL = 7, FARTHEST_PROLOG = 4096 };

/* Of `call r/m` without its prefixes, from its ModRM and SIB bytes; 0 for another instruction. */
static int indirect_call_size(uint8_t modrm, uint8_t sib) {
    int mode = modrm >> 6, base = modrm & 7;
    if ((modrm >> 3 & 7) != 2) {
        return 0;
    }
    bool has_sib = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool unwind_follows_call(const UnwindSource *source, uint64_t address, uint64_t *target) {
    uint8_t code[LONGEST_CALL + 1] = {0};
    *target = 0;
    /* Generated code may start at the very beginning of its memory. */
    int known = LONGEST_CALL;
    while (known >= 2 && !source->read_image(source->user, address - (uint64_t)known,
                                             code + LONGEST_CALL - known, (size_t)known)) {
        known = known > (int)(address % 4096) ? (int)(address % 4096) : 0;
    }
    const uint8_t *end = code + LONGEST_CALL;
    if (known >= 5 && end[-5] == OPCODE_CALL) {
        uint32_t distance =
            end[-4] | (uint32_t)end[-3] << 8 | (uint32_t)end[-2] << 16 | (uint32_t)end[-1] << 24;
        *target = address + (uint64_t)(int32_t)distance;
        return true;
    }
    for (int size = 2; size <= known; size++) {
        if (end[-size] == OPCODE_INDIRECT && indirect_call_size(end[1 - size], end[2 - size]) == size) {
            return true;
        }
    }
    return false;
}

/* Whether 16 bytes begin with either encoding of `push rbp; mov rbp, rsp`, or with Go's
 * `mov [rsp+N], rbp; lea rbp, [rsp+N]` for a small or a large N. */
static bool sets_frame_pointer(uint64_t first, uint64_t second) {
    return (uint32_t)first == 0xE5894855 || (uint32_t)first == 0xEC8B4855 ||
           (first & 0xFFFFFF00FFFFFFFF) == 0x6C8D4800246C8948 ||
           ((uint32_t)first == 0x24AC8948 && (uint32_t)second == 0x24AC8D48);
}

/* Either encoding of `push ebp; mov ebp, esp`. */
static bool sets_x86_frame_pointer(uint64_t first) {
    return (first & 0xFFFFFF) == 0xE58955 || (first & 0xFFFFFF) == 0xEC8B55;
}

bool unwind_has_frame_pointer(const UnwindSource *source, uint64_t rip) {
    /* The bytes from the one that was read last, which is the lowest. */
    uint64_t window = 0, after = 0;
    for (uint64_t back = 1; back <= FARTHEST_PROLOG; back++) {
        uint8_t byte;
        if (!source->read_image(source->user, rip - back, &byte, 1)) {
            return false;
        }
        after = after << 8 | window >> 56;
        window = window << 8 | byte;
        if (source->is_x86 ? sets_x86_frame_pointer(window) : sets_frame_pointer(window, after)) {
            return true;
        }
        /* Padding, `pop rbp; ret` or `leave; ret`: what lies before may be another function. */
        uint16_t pair = (uint16_t)window | (source->is_x86 ? 0x100 : 0); /* there `ret N` counts too */
        if ((uint16_t)window == 0xCCCC || pair == 0xC35D || pair == 0xC3C9 ||
            (back == 1 && (byte == 0x5D || byte == 0xC9))) {
            return false;
        }
    }
    return false;
}

bool unwind_uses_frame_pointer(const UnwindSource *source, uint64_t rip) {
    uint32_t window = 0;
    for (uint64_t back = 1; back <= FARTHEST_PROLOG; back++) {
        uint8_t byte;
        if (!source->read_image(source->user, rip - back, &byte, 1)) {
            return false;
        }
        window = window << 8 | byte;
        /* `mov r64, [rbp - N]`, or the same the other way. */
        if ((window & 0x80C7FDFB) == 0x80458948) {
            return true;
        }
        if ((uint16_t)window == 0xCCCC) {
            break;
        }
    }
    return false;
}

bool unwind_follow_frame_pointer(const UnwindSource *source, UnwindFrame *frame) {
    uint64_t rbp = frame->registers[UNWIND_RBP], callers_rbp, rip;
    if (rbp < frame->registers[UNWIND_RSP] || rbp % 8 ||
        !source->read_stack(source->user, rbp, &callers_rbp) ||
        !source->read_stack(source->user, rbp + 8, &rip)) {
        return false;
    }
    frame->rip = rip;
    frame->registers[UNWIND_RSP] = rbp + 16;
    frame->registers[UNWIND_RBP] = callers_rbp;
    frame->at_return = true;
    return true;
}

bool unwind_step_by_frame_pointer(const UnwindSource *source, UnwindFrame *frame) {
    return unwind_has_frame_pointer(source, frame->rip) && unwind_follow_frame_pointer(source, frame);
}
