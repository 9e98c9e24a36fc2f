#include "injector/plan/builder.h"

#include "probes/x64/native.h"
#include "probes/x64/thunk.h"

void pad_to(Text *text, size_t alignment, int filler) {
    text_repeat(text, (char)filler, ALIGN_UP(text->size, alignment) - text->size);
}

static PatchPiece jump_piece(const TargetModule *module, uint32_t rva, uint64_t to, uint8_t size) {
    PatchPiece piece = {(uint8_t *)(module->base + rva), size, {JUMP_PREFIX}, {0}};
    size_t opcode = size == PREFIXED_JUMP_SIZE;
    piece.bytes[opcode] = size >= PROLOGUE_JUMP_SIZE ? 0xE9 : 0xEB;
    uint32_t displacement = (uint32_t)(to - (module->base + rva + size));
    memcpy(piece.bytes + opcode + 1, &displacement, size - opcode - 1);
    memcpy(piece.original, module->memory.data + rva, size);
    return piece;
}

Patch patch_for(Original original, uint64_t to) {
    const TargetModule *module = original.module;
    PatchPiece full = jump_piece(module, original.jump_rva, to,
                                 original.has_prefix ? PREFIXED_JUMP_SIZE : PROLOGUE_JUMP_SIZE);
    if (original.jump_rva == original.rva) {
        return (Patch){.entry = full, .relocated_size = MAX(original.size, full.size)};
    }
    return (Patch){jump_piece(module, original.rva, module->base + original.jump_rva, 2), full, original.size,
                   .state = PATCH_PENDING, .wish = WISH_IN};
}

void add_function(Builder *builder, size_t begin, size_t end, size_t unwind) {
    vector_push(&builder->functions, (RUNTIME_FUNCTION){(DWORD)begin, (DWORD)end, (DWORD)unwind});
}

NativeEnter *native_of(const Builder *builder, const PlannedAction *action) {
    const StrMapEntry *entry =
        action_program(action) ? str_map_find(&builder->natives, action_bytes(action)) : NULL;
    return entry ? (NativeEnter *)entry->value : NULL;
}

Site describe_site(const Builder *builder, const PlannedSite *site) {
    enum { HOME_SLOTS = 4 };
    const ProloguePlan *prologue = &site->prologue;
    Site described = {
        .recording = builder->agent->recording,
        .probe = site->probe,
        .frame_size = prologue->is_transparent ? WATCH_FRAME_SIZE : thunk_frame_size(&prologue->thunk),
        .stack_slots = thunk_stack_slots(&prologue->thunk),
        .forwards = prologue->thunk.forwards,
        .forwarded_slots = HOME_SLOTS + prologue->thunk.stack_slots,
        .writes_back = prologue->thunk.writes_back,
        .is_transparent = prologue->is_transparent,
        .is_compiled = !prologue->is_transparent && !prologue->thunk.is_careful,
        .action_count = (uint8_t)site->actions.count,
        .is_entry_only = prologue->status == PROLOGUE_ENTRY_ONLY,
        .is_hook = !site->is_shown,
        .is_on_small_stack = prologue->thunk.is_on_small_stack,
        /* Around a trigger, the ordinary calls are kept for comparison. */
        .keeps_all = site->keeps_all || ((site->has_trigger || site->is_counted) && !site->has_filter),
        .function = site->module->base + site->prologue.rva,
        .max_calls = site->max_calls,
        .payload_capacity = site_payload_capacity(site)};
    for (size_t i = 0; i < site->actions.count; i++) {
        const PlannedAction *action = &site->actions.items[i];
        const ProbeProgram *program = action_program(action);
        described.programs |= (uint32_t)(program != NULL) << i;
        described.walks_stack |=
            program ? program->wants_stack || program->reads_stack : action->kind == ACTION_SCRIPT;
        described.has_script |= action->kind == ACTION_SCRIPT;
        described.resumes_thread |= action->kind == ACTION_RESUME;
        described.acts_at_leave |= action->acts_at_leave;
        described.keeps_arguments |= action->acts_at_leave && action->kind > ACTION_TRIGGER;
    }
    if (site->actions.count == 1 && !described.acts_at_leave && !described.walks_stack) {
        described.sole_native = native_of(builder, site->actions.items);
        /* At the end of a span, the program of its start may read them. */
        bool is_mark = site->target.point && site->target.point->span.role;
        described.ignores_vectors =
            described.sole_native && !is_mark && !native_reads_vectors(action_program(site->actions.items));
        described.sole_layout = site->actions.items->layout_id;
    }
    return described;
}

/* Notes where the instructions of builder->relocated came from. They lie at `copy` in the code block. */
static void add_moved_instructions(Builder *builder, size_t copy) {
    for (size_t i = 0; i < builder->relocated.origins.count; i++) {
        InstructionOrigin origin = builder->relocated.origins.items[i];
        vector_push(&builder->to_original, (MovedInstruction){(uint32_t)copy + origin.offset, origin.rva});
        vector_push(&builder->to_copy,
                    (MovedInstruction){origin.is_in_run ? 0 : origin.rva, (uint32_t)copy + origin.offset});
    }
}

void add_relocated(Builder *builder) {
    size_t copy = builder->code.size;
    text_append(&builder->code, text_str(&builder->relocated.code));
    add_moved_instructions(builder, copy);
    for (size_t i = 0; i < builder->relocated.part_count; i++) {
        add_function(builder, copy + builder->relocated.parts[i].begin,
                     copy + builder->relocated.parts[i].end,
                     builder->unwind.size + builder->relocated.parts[i].info);
    }
    text_append(&builder->unwind, text_str(&builder->relocated.unwind));
    pad_to(&builder->unwind, 4, 0);
}
