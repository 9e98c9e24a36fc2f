/* Copies a site's instructions to a new address. Every branch takes its 32-bit form, so one pass lays the
 * code out, and branches among the moved instructions are filled in afterwards.
 *
 * Each instruction is described to the unwinder by a record of the frame as it stands there, with no prolog
 * and no reliance on epilogs being recognised. Windows takes any plain `jmp` that leaves a function for the
 * end of an epilog, and would skip the frame; a jump made with a frame in place therefore carries a CS
 * prefix, which the processor ignores and no epilog has. */
#include "probes/x64/patch_site.h"

enum { PREFIX_CS = 0x2E, OPCODE_CALL = 0xE8, OPCODE_JUMP = 0xE9, OPCODE_SHORT_JUMP = 0xEB };

static const char OUT_OF_REACH[] = "there is no free memory within 2 GB of what its first instructions use";

typedef struct {
    uint32_t field,
        target; /* a displacement in the new code, and the RVA of the moved instruction it means */
} Fixup;

typedef struct {
    const CodeImage *image;
    const PatchSite *site;
    uint64_t address;
    MovedEntry *moved;
    FrameState frame;              /* of the last part, or empty if leaf code has followed it */
    uint16_t offsets[WALK_WINDOW]; /* in the new code, by distance from the entry */
    VECTOR(Fixup) fixups;
    const char *failure;
} Mover;

static uint32_t entry_of(const Mover *mover) {
    return mover->site->steps[0].rva;
}

static void emit_byte(Mover *mover, unsigned byte) {
    text_char(&mover->moved->code, (char)byte);
}

/* From the end of `size` more bytes of code. */
static int64_t distance_to(const Mover *mover, uint64_t target, size_t size) {
    return (int64_t)(target - (mover->address + mover->moved->code.size + size));
}

static bool fits(int64_t distance) {
    return distance == (int32_t)distance;
}

static void store_distance(Mover *mover, size_t field, int64_t distance) {
    int32_t narrow = (int32_t)distance;
    memcpy(mover->moved->code.data + field, &narrow, sizeof narrow);
    if (!fits(distance)) {
        mover->failure = OUT_OF_REACH;
    }
}

static void close_part(Mover *mover) {
    if (mover->frame.slot_count) {
        mover->moved->parts[mover->moved->part_count - 1].end = (uint32_t)mover->moved->code.size;
    }
}

/* Says that the code from here on has the frame of the original at `rva`. */
static void describe(Mover *mover, uint32_t rva, int32_t depth) {
    MovedEntry *moved = mover->moved;
    FrameState frame;
    frame_at(mover->image, rva, &frame);
    frame_shrink_to(&frame, depth);
    if (frame_equal(&frame, &mover->frame)) {
        return;
    }
    if (frame.slot_count && moved->part_count == ENTRY_MOST_PARTS) {
        mover->failure = "the frame changes too often in the code that would have to move";
        return;
    }
    close_part(mover);
    mover->frame = frame;
    if (frame.slot_count) {
        moved->parts[moved->part_count].begin = (uint32_t)moved->code.size;
        moved->parts[moved->part_count++].info = (uint32_t)moved->unwind.size;
        frame_write(&frame, &moved->unwind);
    }
}

typedef struct {
    uint64_t address;
    bool moved; /* it is one of the moved instructions, and the copy is meant */
} Target;

static void emit_displacement(Mover *mover, Target target) {
    size_t field = mover->moved->code.size;
    int64_t distance = distance_to(mover, target.address, 4);
    text_repeat(&mover->moved->code, 0, 4);
    if (target.moved) {
        vector_push(&mover->fixups,
                    (Fixup){(uint32_t)field, (uint32_t)(target.address - mover->image->base)});
    } else {
        store_distance(mover, field, distance);
    }
}

static void emit_jump(Mover *mover, Target target) {
    bool framed = mover->frame.slot_count > 0;
    if (!framed && !target.moved && !fits(distance_to(mover, target.address, ENTRY_JUMP_SIZE))) {
        /* Another tool's hook can lead 2 GB the other way. */
        static const uint8_t through_next_bytes[] = {0xFF, 0x25, 0, 0, 0, 0};
        text_bytes(&mover->moved->code, through_next_bytes, sizeof through_next_bytes);
        text_bytes(&mover->moved->code, &target.address, sizeof target.address);
        return;
    }
    if (framed) {
        emit_byte(mover, PREFIX_CS);
    }
    emit_byte(mover, OPCODE_JUMP);
    emit_displacement(mover, target);
}

static bool is_moved(const PatchSite *site, uint64_t rva) {
    for (size_t i = 1; i < site->step_count; i++) {
        if (site->steps[i].rva == rva) {
            return true;
        }
    }
    return false;
}

/* `loop` and `jrcxz` have no long form: taken, they skip a short jump that skips the long one. */
static void emit_short_only_branch(Mover *mover, const Instruction *instruction, Target target) {
    Text *code = &mover->moved->code;
    text_bytes(code, mover->image->bytes.data + instruction->rva, instruction->info.length - 1U);
    bool framed = mover->frame.slot_count > 0;
    emit_byte(mover, 2U + framed);
    if (framed) {
        emit_byte(mover, PREFIX_CS);
    }
    emit_byte(mover, OPCODE_SHORT_JUMP);
    emit_byte(mover, 0);
    size_t skipped_from = code->size;
    emit_jump(mover, target);
    code->data[skipped_from - 1] = (char)(code->size - skipped_from);
}

static void emit_branch(Mover *mover, const Step *step, const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    uint64_t rva = (uint64_t)step->rva + step->length + info->raw.imm[0].value.u;
    Target target = {mover->image->base + rva, (step->flags & STEP_LOOPS) || is_moved(mover->site, rva)};
    if (info->mnemonic == ZYDIS_MNEMONIC_JMP) {
        emit_jump(mover, target);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_CALL) {
        emit_byte(mover, OPCODE_CALL);
        emit_displacement(mover, target);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
        emit_byte(mover, 0xC7);
        emit_byte(mover, 0xF8);
        emit_displacement(mover, target);
    } else if ((info->opcode & 0xFC) == 0xE0) {
        emit_short_only_branch(mover, instruction, target);
    } else {
        emit_byte(mover, 0x0F);
        emit_byte(mover, 0x80 | (info->opcode & 15U));
        emit_displacement(mover, target);
    }
}

static void emit_copy(Mover *mover, const Step *step, const Instruction *instruction) {
    size_t begin = mover->moved->code.size;
    uint32_t unused;
    text_bytes(&mover->moved->code, mover->image->bytes.data + step->rva, step->length);
    if (instruction_memory_target(instruction, &unused)) {
        const struct ZydisDecodedInstructionRawDisp_ *field = &instruction->info.raw.disp;
        uint64_t target = mover->image->base + step->rva + step->length + (uint64_t)field->value;
        store_distance(mover, begin + field->offset, distance_to(mover, target, 0));
    }
}

static void emit_step(Mover *mover, const Step *step, const Step *next) {
    Instruction instruction;
    (void)image_decode(mover->image, step->rva, &instruction);
    describe(mover, step->rva, step->depth);
    mover->offsets[step->rva - entry_of(mover)] = (uint16_t)mover->moved->code.size;
    if (instruction.info.raw.imm[0].is_relative) {
        emit_branch(mover, step, &instruction);
    } else {
        emit_copy(mover, step, &instruction);
    }
    uint32_t following = step->rva + step->length;
    bool traps = instruction.info.meta.category == ZYDIS_CATEGORY_INTERRUPT; /* and may be continued from */
    if ((!(step->flags & STEP_ENDS) || traps) && (!next || next->rva != following)) {
        if (!(step->flags & STEP_CALLS) && !traps) { /* those may be the last thing in their function */
            describe(mover, following, step->depth_after);
        }
        emit_jump(mover, (Target){mover->image->base + following, false});
    }
}

const char *site_move(const CodeImage *image, const PatchSite *site, uint64_t address, MovedEntry *moved) {
    Mover mover = {.image = image, .site = site, .address = address, .moved = moved};
    text_truncate(&moved->code, 0);
    text_truncate(&moved->unwind, 0);
    moved->part_count = 0;
    for (size_t i = 0; i < site->step_count; i++) {
        emit_step(&mover, &site->steps[i], i + 1 < site->step_count ? &site->steps[i + 1] : NULL);
    }
    close_part(&mover);
    for (size_t i = 0; i < mover.fixups.count; i++) {
        Fixup fixup = mover.fixups.items[i];
        store_distance(&mover, fixup.field,
                       (int64_t)mover.offsets[fixup.target - entry_of(&mover)] - fixup.field - 4);
    }
    vector_free(&mover.fixups);
    return mover.failure;
}
