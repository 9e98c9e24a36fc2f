/* Two allocations for each module.
 *
 * The code block is near it, and read-only. In order it has: pointers to the agent, a jump to its unwind
 * handler, Sites, programs' machine code, thunks each with its relocated prologue, relocated exits, copies
 * for hits, unwind data, and the function table.
 *
 * The plan is anywhere: Plan, Patches, the two tables of MovedInstructions, the actions' code, Actions. */
#include "injector/plan/upload.h"

#include "injector/plan/builder.h"
#include "injector/process/remote_memory.h"
#include "probes/x64/thunk.h"
#include "sampling/process/native.h"

/* Appends builder->relocated, and patches the original to jump to `target` in the code block. */
static void add_copy(Builder *builder, Original original, size_t target) {
    uint64_t base = builder->code_address, address = original.module->base + original.rva;
    size_t copy = builder->code.size;
    add_relocated(builder);
    vector_push(&builder->patches, patch_for(original, base + target));
    vector_push(&builder->upload.own_code, (SpoolOwnCode){base + copy, base + builder->code.size, address,
                                                          OWN_MOVED, original.probe, 0});
    if (original.jump_rva != original.rva) {
        uint64_t jump = original.module->base + original.jump_rva;
        vector_push(&builder->upload.own_code,
                    (SpoolOwnCode){jump, jump + 1, address, OWN_THUNK, original.probe, 0});
    }
}

static WatchLinks watch_links(const Builder *builder, uint32_t site) {
    uint64_t base = builder->code_address;
    return (WatchLinks){base + site, base + WATCH_ENTRY_POINTER, .exit_pointer = base + WATCH_EXIT_POINTER};
}

static void emit_exits(Builder *builder, PlannedSite *planned) {
    WatchLinks links = watch_links(builder, 0);
    for (size_t i = 0; i < planned->prologue.exit_count; i++) {
        const ExitPlan *exit = &planned->prologue.exits[i];
        if (int_map_find(&planned->module->patched_exits, exit->rva)) {
            continue;
        }
        pad_to(&builder->code, 16, BREAKPOINT);
        const char *failure =
            exit_relocate(planned->module->survey, exit, builder->code_address + builder->code.size, &links,
                          &builder->relocated);
        if (failure) {
            planned->prologue.status = PROLOGUE_ENTRY_ONLY;
            planned->prologue.reason = failure;
            return;
        }
        add_copy(builder,
                 (Original){planned->module, planned->probe, exit->rva, exit->jump_rva, exit->relocated_size,
                            exit->has_prefix},
                 builder->code.size);
        (void)int_map_slot(&planned->module->patched_exits, exit->rva);
    }
}

static void emit_site(Builder *builder, PlannedSite *planned) {
    const ProloguePlan *prologue = &planned->prologue;
    emit_exits(builder, planned);
    pad_to(&builder->code, 32, BREAKPOINT);
    uint64_t base = builder->code_address;
    size_t thunk = builder->code.size;
    Site site = describe_site(builder, planned);
    ThunkLinks links = {(uint32_t)(FIRST_SITE + builder->sites.count * sizeof site), ENTER_POINTER,
                        LEAVE_POINTER, COUNT_POINTER, HANDLER_JUMP};
    if (!prologue->is_transparent) {
        site.thunk_return = base + thunk_emit(&builder->code, &links, &prologue->thunk);
    }
    site.body = base + builder->code.size;
    WatchLinks watch = watch_links(builder, links.site);
    const char *refusal = prologue_relocate(planned->module->survey, prologue, site.body,
                                            prologue->is_transparent ? &watch : NULL, &builder->relocated);
    if (refusal) {
        text_truncate(&builder->code, thunk);
        site_refuse(planned, refusal);
        return;
    }
    if (!prologue->is_transparent) {
        add_function(builder, thunk, builder->code.size, builder->unwind.size);
        thunk_emit_unwind(&builder->unwind, &links, &prologue->thunk);
        vector_push(&builder->upload.own_code,
                    (SpoolOwnCode){base + thunk, site.body, site.function, OWN_THUNK, site.probe,
                                   planned->target.function.size});
    } else if (prologue->status == PROLOGUE_ACTIVE && prologue->size) {
        vector_push(&builder->upload.own_code, (SpoolOwnCode){site.function, site.function + prologue->size,
                                                              site.function, OWN_WATCHED, site.probe, 0});
    }
    add_copy(builder,
             (Original){planned->module, planned->probe, site_patch_rva(planned), prologue->jump_rva,
                        prologue->relocated_size, false},
             thunk);
    vector_push(&builder->sites, site);
    vector_push(&builder->upload.patched, planned);
}

static void finish_code(Builder *builder) {
    pad_to(&builder->code, 16, BREAKPOINT);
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
        pad_to(&builder->data, 16, 0);
        entry->value = builder->data.size;
        text_bytes(&builder->data, code.data, code.size);
    }
    return entry->value;
}

/* Where an earlier plan has put the same binding, as it has if a DLL is loaded again; or 0. */
static uint64_t known_binding(const Builder *builder, const PlannedAction *action) {
    const StrMapEntry *known =
        action->kind == ACTION_SCRIPT
            ? str_map_find(builder->bindings, (Str){(const char *)action->code.data, action->code.size})
            : NULL;
    return known ? known->value : 0;
}

static int by_entry(const void *a, const void *b) {
    return COMPARE(((const Patch *)a)->entry.address, ((const Patch *)b)->entry.address);
}

static int by_from(const void *a, const void *b) {
    return COMPARE(((const MovedInstruction *)a)->from, ((const MovedInstruction *)b)->from);
}

/* Returns the room that the Actions will take after it. */
static size_t lay_out_data(Builder *builder) {
    size_t action_count = 0;
    text_repeat(&builder->data, 0, sizeof(Plan));
    vector_sort(&builder->patches, by_entry);
    text_bytes(&builder->data, builder->patches.items, builder->patches.count * sizeof(Patch));
    vector_sort(&builder->to_copy, by_from);
    size_t moved_size = builder->to_copy.count * sizeof(MovedInstruction);
    text_bytes(&builder->data, builder->to_original.items, moved_size);
    text_bytes(&builder->data, builder->to_copy.items, moved_size);
    for (size_t i = 0; i < builder->upload.patched.count; i++) {
        const PlannedSite *site = builder->upload.patched.items[i];
        for (size_t j = 0; j < site->actions.count; j++, action_count++) {
            const PlannedAction *action = &site->actions.items[j];
            if (!known_binding(builder, action)) {
                place_action_code(builder, action->code);
                builder->upload.plan.holds_bindings |= action->kind == ACTION_SCRIPT;
            }
        }
    }
    pad_to(&builder->data, 16, 0);
    return action_count * sizeof(Action);
}

static void link_data(Builder *builder, uint64_t address) {
    size_t first_action = builder->data.size;
    for (size_t i = 0; i < builder->upload.patched.count; i++) {
        const PlannedSite *site = builder->upload.patched.items[i];
        builder->sites.items[i].actions = (const Action *)(address + builder->data.size);
        for (const PlannedAction *action = site->actions.items;
             action < site->actions.items + site->actions.count; action++) {
            uint64_t code = known_binding(builder, action);
            code = code || !action->code.size ? code : address + place_action_code(builder, action->code);
            text_bytes(
                &builder->data,
                &(Action){(const void *)code, native_of(builder, action), action->kind, action->layout_id},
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

/* Its address in the target, or 0 if this plan has no patch there. */
static uint64_t patch_at(const Builder *builder, const TargetModule *module, uint32_t rva) {
    Patch key = {.entry.address = (uint8_t *)(module->base + rva)};
    const Patch *patch = bsearch(&key, builder->patches.items, builder->patches.count, sizeof key, by_entry);
    return patch ? (uint64_t)(builder->upload.plan.patches + (patch - builder->patches.items)) : 0;
}

static void note_patches(const Builder *builder, PlannedSite *site) {
    site->patch = patch_at(builder, site->module, site_patch_rva(site));
    for (size_t i = 0; i < site->prologue.exit_count; i++) {
        uint32_t rva = site->prologue.exits[i].rva;
        uint64_t patch = patch_at(builder, site->module, rva);
        if (patch) {
            *int_map_slot(&site->module->patched_exits, rva) = patch;
        }
    }
}

static void note_bindings(Builder *builder, const PlannedSite *site) {
    for (size_t i = 0; i < site->actions.count; i++) {
        const PlannedAction *action = &site->actions.items[i];
        if (action->kind == ACTION_SCRIPT && !known_binding(builder, action)) {
            str_map_slot(builder->bindings, (Str){(const char *)action->code.data, action->code.size})
                ->value = builder->upload.plan_address + place_action_code(builder, action->code);
        }
    }
}

static void build(Builder *builder, HANDLE process, PlannedSite *const *sites, size_t count) {
    const uint64_t pointers[] = {builder->agent->enter_routine,       builder->agent->leave_routine,
                                 builder->agent->watch_entry_routine, builder->agent->watch_exit_routine,
                                 builder->agent->unwind_handler,      builder->agent->hit_routine,
                                 builder->agent->count_routine,       builder->agent->read_routine,
                                 builder->agent->read_text_routine};
    text_bytes(&builder->code, pointers, sizeof pointers);
    thunk_emit_jump(&builder->code, HANDLER_POINTER);
    text_repeat(&builder->code, 0, FIRST_SITE + count * sizeof(Site) - builder->code.size);
    emit_natives(builder, sites, count);
    for (size_t i = 0; i < count; i++) {
        if (sites[i]->prologue.status != PROLOGUE_REFUSED && !sites[i]->hit_plan) {
            emit_site(builder, sites[i]);
        }
    }
    emit_hit_sites(builder, sites, count);
    if (builder->sites.count) {
        builder->upload.plan_address = place(builder, process);
    } else {
        remote_release(process, builder->code_address);
    }
    for (size_t i = 0; builder->upload.plan_address && i < builder->upload.patched.count; i++) {
        note_patches(builder, builder->upload.patched.items[i]);
        note_bindings(builder, builder->upload.patched.items[i]);
    }
}

Upload upload_sites(HANDLE process, const Mailbox *agent, PlannedSite *const *sites, size_t count,
                    uint64_t next, uint64_t reserved, StrMap *bindings) {
    const TargetModule *module = sites[0]->module;
    size_t size = hit_sites_room(sites, count) + natives_room(sites, count);
    for (size_t i = 0; i < count; i++) {
        size += BYTES_PER_SITE + (size_t)sites[i]->prologue.relocated_size * BYTES_PER_RELOCATED_BYTE +
                sites[i]->prologue.exit_count * BYTES_PER_EXIT;
    }
    Builder builder = {
        .agent = agent,
        .bindings = bindings,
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
    str_map_free(&builder.natives);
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
    case PATCH_NO_ROOM:
        return "the agent has no room for more: a recording can add about 4,000 different sets of probes";
    default:
        return "the program went on before the probe was ready";
    }
}

/* An exit whose patch did not go in needs nothing: the calls that end there are counted as untimed. */
void upload_read_outcome(HANDLE process, const Upload *upload) {
    size_t count = upload->plan.patch_count;
    Patch *patches = NEW_ARRAY(Patch, count);
    native_read(process, (uint64_t)upload->plan.patches, patches, count * sizeof *patches);
    for (size_t i = 0; i < upload->patched.count; i++) {
        PlannedSite *site = upload->patched.items[i];
        Patch key = {.entry.address = (uint8_t *)(site->module->base + site_patch_rva(site))};
        const Patch *patch = bsearch(&key, patches, count, sizeof key, by_entry);
        const char *failure = patch_failure(patch ? patch->state : PATCH_PENDING);
        if (failure) {
            site_refuse(site, failure);
        }
    }
    free(patches);
}

void upload_read_reused_outcome(HANDLE process, PlannedSite *site) {
    Patch patch = {0};
    native_read(process, site->patch, &patch, sizeof patch);
    if (patch_failure(patch.state)) {
        site_refuse(site, patch_failure(patch.state));
    }
}

void upload_free(Upload *upload) {
    vector_free(&upload->patched);
    vector_free(&upload->own_code);
}
