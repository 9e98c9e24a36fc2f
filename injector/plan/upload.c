/* Two allocations for each module. The code block, near it and read-only:
 *     pointers to the agent, a jump to its unwind handler, Sites, thunks each with its relocated prologue,
 *     unwind data, the function table
 * and the plan, anywhere:
 *     Plan, Patches, the two tables of MovedInstructions, the actions' code, Actions */
#include "injector/plan/upload.h"

#include "injector/process/remote_memory.h"
#include "probes/x64/thunk.h"
#include "sampling/process/native.h"

enum {
    ENTER_POINTER = 0,
    LEAVE_POINTER = 8,
    HANDLER_POINTER = 16,
    HANDLER_JUMP = 24,
    FIRST_SITE = 32,
    BYTES_PER_SITE = 2048, /* with BYTES_PER_RELOCATED_BYTE, more than any site takes; only reserved */
    BYTES_PER_RELOCATED_BYTE = 16,
    BREAKPOINT = 0xCC,
};

typedef struct {
    const Mailbox *agent;
    uint64_t code_address;
    Text code, unwind, data;
    VECTOR(RUNTIME_FUNCTION) functions;
    VECTOR(Patch) patches;
    VECTOR(Site) sites;
    VECTOR(MovedInstruction) to_original, to_copy;
    StrMap placed_code; /* an action's bytes to their offset in `data` */
    RelocatedPrologue relocated;
    Upload upload;
} Builder;

static void pad(Text *text, size_t alignment, int filler) {
    text_repeat(text, (char)filler, ALIGN_UP(text->size, alignment) - text->size);
}

static PatchPiece jump_piece(const TargetModule *module, uint32_t rva, uint64_t to, uint8_t size) {
    PatchPiece piece = {
        (uint8_t *)(module->base + rva), size, {size == PROLOGUE_JUMP_SIZE ? 0xE9 : 0xEB}, {0}};
    uint32_t displacement = (uint32_t)(to - (module->base + rva + size));
    memcpy(piece.bytes + 1, &displacement, size - 1u);
    memcpy(piece.original, module->memory.data + rva, size);
    return piece;
}

static Patch patch_for(const PlannedSite *site, uint64_t thunk) {
    const ProloguePlan *prologue = &site->prologue;
    PatchPiece full = jump_piece(site->module, prologue->jump_rva, thunk, PROLOGUE_JUMP_SIZE);
    if (prologue->jump_rva == prologue->rva) {
        return (Patch){.entry = full, .relocated_size = MAX(prologue->relocated_size, PROLOGUE_JUMP_SIZE)};
    }
    return (Patch){jump_piece(site->module, prologue->rva, site->module->base + prologue->jump_rva, 2), full,
                   prologue->relocated_size, PATCH_PENDING};
}

static void add_function(Builder *builder, size_t begin, size_t end, size_t unwind) {
    vector_push(&builder->functions, (RUNTIME_FUNCTION){(DWORD)begin, (DWORD)end, (DWORD)unwind});
}

static Site describe_site(const Builder *builder, const PlannedSite *site) {
    bool is_entry_only = site->prologue.status == PROLOGUE_ENTRY_ONLY;
    uint32_t slots = is_entry_only ? 0 : site->prologue.stack_slots;
    Site described = {.recording = builder->agent->recording,
                      .probe = site->probe,
                      .frame_size = thunk_frame_size(slots),
                      .stack_slots = (uint16_t)slots,
                      .action_count = (uint8_t)site->actions.count,
                      .is_entry_only = is_entry_only,
                      .is_hook = !site->is_shown,
                      /* Around a trigger, the ordinary calls are kept for comparison. */
                      .keeps_all = site->keeps_all || (site->has_trigger && !site->has_filter),
                      .function = site->module->base + site->prologue.rva,
                      .max_calls = site->max_calls,
                      .payload_capacity = site_payload_capacity(site)};
    for (size_t i = 0; i < site->actions.count; i++) {
        const PlannedAction *action = &site->actions.items[i];
        const ProbeProgram *program = action_program(action);
        described.programs |= (uint32_t)(program != NULL) << i;
        described.walks_stack |= program ? program->wants_stack : action->kind == ACTION_SCRIPT;
        described.has_script |= action->kind == ACTION_SCRIPT;
        described.resumes_thread |= action->kind == ACTION_RESUME;
        described.acts_at_leave |= action->acts_at_leave;
        described.keeps_arguments |= action->acts_at_leave && action->kind > ACTION_TRIGGER;
    }
    return described;
}

/* Notes where the instructions of builder->relocated came from. They lie at `copy` in the code block. */
static void add_moved_instructions(Builder *builder, size_t copy) {
    for (size_t i = 0; i < builder->relocated.origins.count; i++) {
        InstructionOrigin origin = builder->relocated.origins.items[i];
        vector_push(&builder->to_original, (MovedInstruction){(uint32_t)copy + origin.offset, origin.rva});
        vector_push(&builder->to_copy, (MovedInstruction){origin.rva, (uint32_t)copy + origin.offset});
    }
}

static void emit_site(Builder *builder, PlannedSite *planned) {
    pad(&builder->code, 32, BREAKPOINT);
    size_t thunk = builder->code.size;
    size_t relocated = thunk + THUNK_SIZE;
    uint64_t base = builder->code_address;
    const char *refusal =
        prologue_relocate(planned->module->survey, &planned->prologue, base + relocated, &builder->relocated);
    if (refusal) {
        site_refuse(planned, refusal);
        return;
    }
    Site site = describe_site(builder, planned);
    site.thunk_return = base + thunk + THUNK_RETURN_OFFSET;
    ThunkLinks links = {(uint32_t)(FIRST_SITE + builder->sites.count * sizeof site), ENTER_POINTER,
                        LEAVE_POINTER, HANDLER_JUMP};
    thunk_emit(&builder->code, &links, site.frame_size);
    text_append(&builder->code, text_str(&builder->relocated.code));
    add_moved_instructions(builder, relocated);

    add_function(builder, thunk, relocated, builder->unwind.size);
    thunk_emit_unwind(&builder->unwind, &links, site.frame_size);
    for (size_t i = 0; i < builder->relocated.part_count; i++) {
        add_function(builder, relocated + builder->relocated.parts[i].begin,
                     relocated + builder->relocated.parts[i].end,
                     builder->unwind.size + builder->relocated.parts[i].info);
    }
    text_append(&builder->unwind, text_str(&builder->relocated.unwind));
    pad(&builder->unwind, 4, 0);

    vector_push(&builder->sites, site);
    vector_push(&builder->patches, patch_for(planned, base + thunk));
    vector_push(&builder->upload.patched, planned);
    vector_push(&builder->upload.own_code,
                (SpoolOwnCode){base + thunk, base + relocated, site.function, false, site.probe});
    vector_push(&builder->upload.own_code,
                (SpoolOwnCode){base + relocated, base + builder->code.size, site.function, true, site.probe});
    if (planned->prologue.jump_rva != planned->prologue.rva) {
        uint64_t jump = planned->module->base + planned->prologue.jump_rva;
        vector_push(&builder->upload.own_code,
                    (SpoolOwnCode){jump, jump + 1, site.function, false, site.probe});
    }
}

static void finish_code(Builder *builder) {
    pad(&builder->code, 16, BREAKPOINT);
    for (size_t i = 0; i < builder->functions.count; i++) {
        builder->functions.items[i].UnwindData += (DWORD)builder->code.size;
    }
    text_append(&builder->code, text_str(&builder->unwind));
    Plan *plan = &builder->upload.plan;
    plan->functions = (RUNTIME_FUNCTION *)(builder->code_address + builder->code.size);
    plan->function_count = (uint32_t)builder->functions.count;
    text_bytes(&builder->code, builder->functions.items, builder->functions.count * sizeof(RUNTIME_FUNCTION));
    plan->code = (uint8_t *)builder->code_address;
    plan->code_size = (uint32_t)builder->code.size;
}

static size_t place_action_code(Builder *builder, ByteSpan code) {
    StrMapEntry *entry = str_map_slot(&builder->placed_code, (Str){(const char *)code.data, code.size});
    if (!entry->value) {
        pad(&builder->data, 16, 0);
        entry->value = builder->data.size;
        text_bytes(&builder->data, code.data, code.size);
    }
    return entry->value;
}

static int by_from(const void *a, const void *b) {
    return COMPARE(((const MovedInstruction *)a)->from, ((const MovedInstruction *)b)->from);
}

/* Returns the room that the Actions will take after it. */
static size_t lay_out_data(Builder *builder) {
    size_t action_count = 0;
    text_repeat(&builder->data, 0, sizeof(Plan));
    text_bytes(&builder->data, builder->patches.items, builder->patches.count * sizeof(Patch));
    vector_sort(&builder->to_copy, by_from);
    size_t moved_size = builder->to_copy.count * sizeof(MovedInstruction);
    text_bytes(&builder->data, builder->to_original.items, moved_size);
    text_bytes(&builder->data, builder->to_copy.items, moved_size);
    for (size_t i = 0; i < builder->upload.patched.count; i++) {
        const PlannedSite *site = builder->upload.patched.items[i];
        for (size_t j = 0; j < site->actions.count; j++, action_count++) {
            place_action_code(builder, site->actions.items[j].code);
        }
    }
    pad(&builder->data, 16, 0);
    return action_count * sizeof(Action);
}

static void link_data(Builder *builder, uint64_t address) {
    size_t first_action = builder->data.size;
    for (size_t i = 0; i < builder->upload.patched.count; i++) {
        const PlannedSite *site = builder->upload.patched.items[i];
        builder->sites.items[i].actions = (const Action *)(address + builder->data.size);
        for (const PlannedAction *action = site->actions.items;
             action < site->actions.items + site->actions.count; action++) {
            uint64_t code = action->code.size ? address + place_action_code(builder, action->code) : 0;
            text_bytes(&builder->data, &(Action){(const void *)code, action->kind, action->layout_id},
                       sizeof(Action));
        }
    }
    Plan *plan = &builder->upload.plan;
    plan->patches = (Patch *)(address + sizeof *plan);
    plan->patch_count = (uint32_t)builder->patches.count;
    plan->moved_count = (uint32_t)builder->to_copy.count;
    plan->to_original = (const MovedInstruction *)(plan->patches + plan->patch_count);
    plan->to_copy = plan->to_original + plan->moved_count;
    plan->actions = (const Action *)(address + first_action);
    plan->action_count = (uint32_t)((builder->data.size - first_action) / sizeof(Action));
    memcpy(builder->data.data, plan, sizeof *plan);
    memcpy(builder->code.data + FIRST_SITE, builder->sites.items, builder->sites.count * sizeof(Site));
}

static uint64_t place(Builder *builder, HANDLE process) {
    finish_code(builder);
    size_t actions_size = lay_out_data(builder);
    uint64_t address = remote_reserve(process, builder->data.size + actions_size);
    link_data(builder, address);
    if (!remote_fill(process, builder->code_address, span_of(builder->code.data, builder->code.size),
                     PAGE_EXECUTE_READ)) {
        remote_release(process, address);
        return 0;
    }
    return remote_fill(process, address, span_of(builder->data.data, builder->data.size), PAGE_READWRITE);
}

static void build(Builder *builder, HANDLE process, PlannedSite *const *sites, size_t count) {
    const uint64_t pointers[] = {builder->agent->enter_routine, builder->agent->leave_routine,
                                 builder->agent->unwind_handler};
    text_bytes(&builder->code, pointers, sizeof pointers);
    thunk_emit_jump(&builder->code, HANDLER_POINTER);
    text_repeat(&builder->code, 0, FIRST_SITE + count * sizeof(Site) - builder->code.size);
    for (size_t i = 0; i < count; i++) {
        if (sites[i]->prologue.status != PROLOGUE_REFUSED) {
            emit_site(builder, sites[i]);
        }
    }
    if (builder->sites.count) {
        builder->upload.plan_address = place(builder, process);
    } else {
        remote_release(process, builder->code_address);
    }
}

Upload upload_sites(HANDLE process, const Mailbox *agent, PlannedSite *const *sites, size_t count,
                    uint64_t next, uint64_t reserved) {
    const TargetModule *module = sites[0]->module;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += BYTES_PER_SITE + (size_t)sites[i]->prologue.relocated_size * BYTES_PER_RELOCATED_BYTE;
    }
    Builder builder = {
        .agent = agent,
        .code_address = reserved ? reserved : remote_reserve_near(process, size, module->base, module->size),
        .upload.plan = {.next = (Plan *)next, .module_base = module->base, .module_size = module->size}};
    if (builder.code_address) {
        build(&builder, process, sites, count);
    }
    for (size_t i = 0; i < count && !builder.upload.plan_address; i++) {
        if (sites[i]->prologue.status != PROLOGUE_REFUSED) {
            site_refuse(sites[i], builder.code_address
                                      ? "its thunk could not be written to the process"
                                      : "no address space is free within 2 GB of its module");
        }
    }
    text_free(&builder.code);
    text_free(&builder.unwind);
    text_free(&builder.data);
    text_free(&builder.relocated.code);
    text_free(&builder.relocated.unwind);
    vector_free(&builder.relocated.origins);
    vector_free(&builder.to_original);
    vector_free(&builder.to_copy);
    vector_free(&builder.functions);
    vector_free(&builder.patches);
    vector_free(&builder.sites);
    str_map_free(&builder.placed_code);
    return builder.upload;
}

static const char *patch_failure(uint32_t state) {
    switch (state) {
    case PATCH_APPLIED:
        return NULL;
    case PATCH_CODE_CHANGED:
        return "its first bytes changed while the probe was being prepared";
    case PATCH_THREAD_INSIDE:
        return "a thread never left its first instructions";
    case PATCH_DENIED:
        return "Windows would not let its code be changed";
    default:
        return "the program went on before the probe was ready";
    }
}

void upload_read_outcome(HANDLE process, const Upload *upload) {
    Patch *patches = NEW_ARRAY(Patch, upload->patched.count);
    native_read(process, (uint64_t)upload->plan.patches, patches, upload->patched.count * sizeof *patches);
    for (size_t i = 0; i < upload->patched.count; i++) {
        if (patch_failure(patches[i].state)) {
            site_refuse(upload->patched.items[i], patch_failure(patches[i].state));
        }
    }
    free(patches);
}

void upload_free(Upload *upload) {
    vector_free(&upload->patched);
    vector_free(&upload->own_code);
}
