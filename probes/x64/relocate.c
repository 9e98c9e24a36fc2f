/* Copies a site's instructions to a new address. Every branch takes its 32-bit form, so one pass lays the
 * code out, and branches among the relocated instructions are filled in afterwards.
 *
 * Each instruction is described to the unwinder by a record of the frame as it stands there, with no prolog
 * and no reliance on epilogs being recognised. Windows takes any plain `jmp` that leaves a function for the
 * end of an epilog, and would skip the frame; a jump made with a frame in place therefore carries a CS
 * prefix, which the processor ignores and no epilog has. */
#include "probes/x64/patch_site.h"

enum { OPCODE_CALL = 0xE8, OPCODE_JUMP = 0xE9, OPCODE_SHORT_JUMP = 0xEB };

static const char OUT_OF_REACH[] = "there is no free memory within 2 GB of what its first instructions use";

typedef struct {
    uint32_t field,
        target; /* a displacement in the new code, and the RVA of the relocated instruction it means */
} Fixup;

typedef struct {
    const CodeImage *image;
    const PatchSite *site;
    uint64_t address;
    const WatchLinks *links;
    RelocatedPrologue *relocated;
    FrameState frame; /* of the last part, or empty if leaf code has followed it */
    size_t next_hit;
    bool is_in_run;
    VECTOR(Fixup) fixups;
    const char *failure;
} Relocator;

static void emit_byte(Relocator *relocator, unsigned byte) {
    text_char(&relocator->relocated->code, (char)byte);
}

/* The displacement to `target` from an instruction of `size` bytes that is emitted next. */
static int64_t distance_to(const Relocator *relocator, uint64_t target, size_t size) {
    return (int64_t)(target - (relocator->address + relocator->relocated->code.size + size));
}

static bool fits(int64_t distance) {
    return distance == (int32_t)distance;
}

static void store_distance(Relocator *relocator, size_t field, int64_t distance) {
    int32_t narrow = (int32_t)distance;
    memcpy(relocator->relocated->code.data + field, &narrow, sizeof narrow);
    if (!fits(distance)) {
        relocator->failure = OUT_OF_REACH;
    }
}

static void close_part(Relocator *relocator) {
    if (relocator->frame.slot_count) {
        relocator->relocated->parts[relocator->relocated->part_count - 1].end =
            (uint32_t)relocator->relocated->code.size;
    }
}

/* Says that the code from here on has this frame. */
static void describe_as(Relocator *relocator, const FrameState *frame) {
    RelocatedPrologue *relocated = relocator->relocated;
    if (frame_equal(frame, &relocator->frame)) {
        return;
    }
    if (frame->slot_count && relocated->part_count == PROLOGUE_MOST_PARTS) {
        relocator->failure = "the frame changes too often in the code that would have to move";
        return;
    }
    close_part(relocator);
    relocator->frame = *frame;
    if (frame->slot_count) {
        relocated->parts[relocated->part_count].begin = (uint32_t)relocated->code.size;
        relocated->parts[relocated->part_count++].info = (uint32_t)relocated->unwind.size;
        frame_write(frame, &relocated->unwind);
    }
}

/* Says that it has the frame of the original at `rva`. */
static void describe(Relocator *relocator, uint32_t rva, int32_t depth) {
    FrameState frame;
    frame_at(relocator->image, rva, &frame);
    frame_shrink_to(&frame, depth);
    describe_as(relocator, &frame);
}

typedef struct {
    uint64_t address;
    bool relocated; /* it is one of the relocated instructions, and the copy is meant */
} Target;

static void emit_displacement(Relocator *relocator, Target target) {
    size_t field = relocator->relocated->code.size;
    int64_t distance = distance_to(relocator, target.address, 4);
    text_repeat(&relocator->relocated->code, 0, 4);
    if (target.relocated) {
        vector_push(&relocator->fixups,
                    (Fixup){(uint32_t)field, (uint32_t)(target.address - relocator->image->base)});
    } else {
        store_distance(relocator, field, distance);
    }
}

static void emit_jump(Relocator *relocator, Target target) {
    bool framed = relocator->frame.slot_count > 0;
    if (!framed && !target.relocated && !fits(distance_to(relocator, target.address, PROLOGUE_JUMP_SIZE))) {
        /* The jump of another tool's hook can lead up to 2 GB away from the copy, out of a 32-bit jump's
         * reach. */
        static const uint8_t through_next_bytes[] = {0xFF, 0x25, 0, 0, 0, 0};
        text_bytes(&relocator->relocated->code, through_next_bytes, sizeof through_next_bytes);
        text_bytes(&relocator->relocated->code, &target.address, sizeof target.address);
        return;
    }
    if (framed) {
        emit_byte(relocator, JUMP_PREFIX);
    }
    emit_byte(relocator, OPCODE_JUMP);
    emit_displacement(relocator, target);
}

/* The index of the step at `rva`; 0 for the first, and if there is none. */
static size_t step_index(const PatchSite *site, uint64_t rva) {
    const Step *step = rva > UINT32_MAX ? NULL : steps_find(site->steps, site->step_count, (uint32_t)rva);
    return step ? (size_t)(step - site->steps) : 0;
}

/* `loop` and `jrcxz` have no long form: taken, they skip a short jump that skips the long one. */
static void emit_short_only_branch(Relocator *relocator, const Instruction *instruction, Target target) {
    Text *code = &relocator->relocated->code;
    text_bytes(code, relocator->image->bytes.data + instruction->rva, instruction->info.length - 1U);
    bool framed = relocator->frame.slot_count > 0;
    emit_byte(relocator, 2U + framed);
    if (framed) {
        emit_byte(relocator, JUMP_PREFIX);
    }
    emit_byte(relocator, OPCODE_SHORT_JUMP);
    emit_byte(relocator, 0);
    size_t skipped_from = code->size;
    emit_jump(relocator, target);
    code->data[skipped_from - 1] = (char)(code->size - skipped_from);
}

static void emit_branch(Relocator *relocator, const Step *step, const Instruction *instruction) {
    const ZydisDecodedInstruction *info = &instruction->info;
    uint64_t rva = (uint64_t)step->rva + step->length + info->raw.imm[0].value.u;
    Target target = {relocator->image->base + rva,
                     (step->flags & STEP_LOOPS) ||
                         (!(step->flags & STEP_LEAVES_COPY) && step_index(relocator->site, rva) > 0)};
    if (info->mnemonic == ZYDIS_MNEMONIC_JMP) {
        emit_jump(relocator, target);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_CALL) {
        emit_byte(relocator, OPCODE_CALL);
        emit_displacement(relocator, target);
    } else if (info->mnemonic == ZYDIS_MNEMONIC_XBEGIN) {
        emit_byte(relocator, 0xC7);
        emit_byte(relocator, 0xF8);
        emit_displacement(relocator, target);
    } else if ((info->opcode & 0xFC) == 0xE0) {
        emit_short_only_branch(relocator, instruction, target);
    } else {
        emit_byte(relocator, 0x0F);
        emit_byte(relocator, 0x80 | (info->opcode & 15U));
        emit_displacement(relocator, target);
    }
}

static void emit_copy(Relocator *relocator, const Step *step, const Instruction *instruction) {
    size_t begin = relocator->relocated->code.size;
    uint32_t unused;
    text_bytes(&relocator->relocated->code, relocator->image->bytes.data + step->rva, step->length);
    if (instruction_memory_target(instruction, &unused)) {
        const struct ZydisDecodedInstructionRawDisp_ *field = &instruction->info.raw.disp;
        uint64_t target = relocator->image->base + step->rva + step->length + (uint64_t)field->value;
        store_distance(relocator, begin + field->offset, distance_to(relocator, target, 0));
    }
}

static void emit_move_of_rsp(Relocator *relocator, int32_t change, uint16_t frame_size) {
    text_append(&relocator->relocated->code, STR("\x48\x8D\xA4\x24")); /* lea rsp, [rsp + change] */
    text_bytes(&relocator->relocated->code, &change, sizeof change);
    FrameState frame;
    frame_of_size(&frame, frame_size);
    describe_as(relocator, &frame);
}

/* A transparent probe's call to the agent, for a place where the function has no frame. No instruction here
 * changes a flag, and the agent's routine restores all the rest. Its frame is laid out as a thunk's is. */
static void emit_watch(Relocator *relocator, uint64_t pointer, uint64_t site) {
    Text *code = &relocator->relocated->code;
    describe_as(relocator, &(FrameState){0});
    emit_move_of_rsp(relocator, -WATCH_FRAME_SIZE, WATCH_FRAME_SIZE);
    text_append(code, STR("\x48\x89\x04\x24")); /* mov [rsp], rax */
    if (site) {
        text_append(code, STR("\x48\x8D\x05")); /* lea rax, [site] */
        emit_displacement(relocator, (Target){site, false});
    }
    text_append(code, STR("\xFF\x15")); /* call [pointer] */
    emit_displacement(relocator, (Target){pointer, false});
    emit_move_of_rsp(relocator, WATCH_FRAME_SIZE, 0);
}

/* A call to the agent for each probe on this instruction. It needs no frame of its own, since the stack below
 * rsp is free. The NOP after it tells the agent where the Site is (agent/call/hit_stub.S). */
static void emit_hits(Relocator *relocator, uint32_t rva) {
    const WatchLinks *links = relocator->links;
    Text *code = &relocator->relocated->code;
    for (; links && relocator->next_hit < links->hit_count && links->hits[relocator->next_hit].rva == rva;
         relocator->next_hit++) {
        text_append(code, STR("\xFF\x15")); /* call [pointer] */
        emit_displacement(relocator, (Target){links->hit_pointer, false});
        text_append(code, STR("\x0F\x1F\x80")); /* nop [rax + displacement] */
        emit_displacement(relocator, (Target){links->hits[relocator->next_hit].site, false});
    }
}

/* The shadow stack has the return address already, from the patch's call, so it is only pushed. */
static void emit_call_of_run(Relocator *relocator, const Step *step, const Instruction *call) {
    Text *code = &relocator->relocated->code;
    uint64_t return_address = relocator->image->base + step->rva + step->length;
    text_append(code, STR("\xFF\x35")); /* push [the address after this code] */
    size_t field = code->size;
    text_repeat(code, 0, 4);
    describe_as(relocator, &(FrameState){0});
    if (call->info.raw.imm[0].is_relative) {
        emit_jump(relocator, (Target){return_address + call->info.raw.imm[0].value.u, false});
    } else {
        size_t modrm = code->size + call->info.raw.modrm.offset;
        emit_copy(relocator, step, call);
        code->data[modrm] += 2 << 3; /* its middle bits are 2 in a call, and 4 in a jump */
    }
    store_distance(relocator, field, (int64_t)(code->size - field - 4));
    text_bytes(code, &return_address, sizeof return_address);
    relocator->is_in_run = false;
}

static void emit_step(Relocator *relocator, const Step *step, const Step *next) {
    Instruction instruction;
    (void)image_decode(relocator->image, step->rva, &instruction);
    uint32_t begin = (uint32_t)relocator->relocated->code.size;
    if (step->flags & STEP_OPENS_RUN) { /* it has been called, and drops the return address for now */
        describe_as(relocator, &(FrameState){0});
        emit_move_of_rsp(relocator, sizeof(uint64_t), 0);
        relocator->is_in_run = true;
    }
    describe(relocator, step->rva, step->flags & STEP_RETURNS ? 0 : step->depth);
    emit_hits(relocator, step->rva);
    if ((step->flags & STEP_WATCHED) && relocator->links) {
        emit_watch(relocator, relocator->links->exit_pointer, 0);
    }
    vector_push(&relocator->relocated->origins,
                (InstructionOrigin){(uint32_t)relocator->relocated->code.size, step->rva, begin,
                                    (step->flags & STEP_CALLS) && !relocator->is_in_run,
                                    relocator->is_in_run});
    if (relocator->is_in_run && (step->flags & STEP_CALLS)) {
        emit_call_of_run(relocator, step, &instruction);
        return;
    }
    if (instruction.info.raw.imm[0].is_relative) {
        emit_branch(relocator, step, &instruction);
    } else {
        emit_copy(relocator, step, &instruction);
    }
    uint32_t following = step->rva + step->length;
    bool traps =
        instruction.info.meta.category == ZYDIS_CATEGORY_INTERRUPT; /* a handler may resume after it */
    if ((!(step->flags & STEP_ENDS) || traps) &&
        (!next || next->rva != following || (next->flags & STEP_OPENS_RUN))) {
        if (!(step->flags & STEP_CALLS) && !traps) { /* those may be the last thing in their function */
            describe(relocator, following, step->depth_after);
        }
        emit_jump(relocator, (Target){relocator->image->base + following, false});
    }
}

const char *site_relocate(const CodeImage *image, const PatchSite *site, uint64_t address,
                          const WatchLinks *links, bool is_entry, RelocatedPrologue *relocated) {
    Relocator relocator = {
        .image = image, .site = site, .address = address, .links = links, .relocated = relocated};
    text_truncate(&relocated->code, 0);
    text_truncate(&relocated->unwind, 0);
    relocated->part_count = 0;
    relocated->origins.count = 0;
    if (links && is_entry) {
        emit_watch(&relocator, links->entry_pointer, links->site);
    }
    for (size_t i = 0; i < site->step_count; i++) {
        emit_step(&relocator, &site->steps[i], i + 1 < site->step_count ? &site->steps[i + 1] : NULL);
    }
    close_part(&relocator);
    for (size_t i = 0; i < relocator.fixups.count; i++) {
        Fixup fixup = relocator.fixups.items[i];
        uint32_t target = relocated->origins.items[step_index(site, fixup.target)].begin;
        store_distance(&relocator, fixup.field, (int64_t)target - fixup.field - 4);
    }
    vector_free(&relocator.fixups);
    return relocator.failure;
}
