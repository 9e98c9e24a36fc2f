/* The instruction is relocated, and its copy calls the agent first. Many are shorter than a jump and stand
 * next to the target of a branch, so others move with it. Each that moves has one of two roles:
 *
 * - A *start* is overwritten by a jump to its copy, so any code may go to it. The other instructions under
 *   that jump must be inner ones.
 * - An *inner* one is reached only from copies: the instruction before it moves too, and so does every branch
 *   to it. It cannot be one that is *pinned*, which is reached from something that cannot move: a return
 *   from a call, a switch's table, a pointer, an exception handler, or code that the walk did not see.
 *
 * A call cannot move if its function has an exception handler, which goes by the return address. So a call
 * and the few instructions before it may instead be a *run*, which is overwritten whole by one call to its
 * copy. The copy ends by jumping to the callee, which returns to where it always did, as a shadow stack
 * expects.
 *
 * A small search finds roles that fit, moving as little as it can, and calls only as a last resort. Since the
 * instruction after a call is pinned, no return address on any stack leads into a patch.
 *
 * A function is planned anew when its probes change, and a thread may then still be in an earlier copy. So
 * the instructions to which any copy goes back are pinned for good. A loop goes round through the original
 * where it can, so that such a thread leaves its copy within one turn. */
#include "probes/x64/hit_site.h"

#include "probes/x64/handlers.h"
#include "probes/x64/padding.h"
#include "probes/x64/special_names.h"
#include "symbols/compiled.h"
#include "symbols/locals.h"

typedef enum { ROLE_STAYS, ROLE_START, ROLE_INNER, ROLE_OPENS_RUN, ROLE_IN_RUN, ROLE_COUNT } Role;

typedef struct {
    bool is_known, can_move, is_pinned;
    bool fits_run;
    bool must_stay_whole; /* its handler is found by its address, where the unwinder also reads its bytes */
    uint8_t jump_size;    /* 0 if no jump can stand there */
    uint8_t role;
} Facts;

typedef struct {
    int step;
    uint8_t role;
} Change;

typedef struct {
    const FunctionGraph *graph;
    Facts *facts;
    bool has_unseen_jump, lines_read;
    SymbolLineList lines;
    VECTOR(Change) changes; /* to undo */
    int budget;
    bool is_last_resort; /* calls may move, and the head of a loop may be an inner one */
} Placer;

/* The function's own earlier plans for hits do not count: the new one replaces them. */
static bool is_taken(const FunctionGraph *graph, RvaRange bytes) {
    for (uint32_t rva = bytes.begin; rva < bytes.end; rva++) {
        const uint64_t *owner = int_map_find(&graph->chooser->taken, rva);
        if (owner && *owner != graph->walk.entry) {
            return true;
        }
    }
    return false;
}

static void take(const FunctionGraph *graph, uint32_t begin, uint32_t size) {
    for (uint32_t rva = begin; rva < begin + size; rva++) {
        *int_map_slot(&graph->chooser->taken, rva) = graph->walk.entry;
    }
}

static bool is_direct_branch(const void *context, uint32_t field) {
    const FunctionGraph *graph = context;
    int index = graph_holding(graph, field);
    Instruction instruction;
    uint32_t target;
    if (index == NO_STEP || !image_decode(graph->image, graph_step(graph, index)->rva, &instruction) ||
        !instruction_branch_target(&instruction, &target)) {
        return false;
    }
    return !(graph_step(graph, index)->flags & STEP_CALLS) && target != graph->walk.entry;
}

/* Where a handler's tables cannot be read, it is taken to resume only at the start of a line. */
static bool may_begin_line(Placer *placer, uint32_t rva) {
    SymbolModule *module = placer->graph->image->module;
    SymbolFunction function;
    if (!placer->lines_read && symbol_function_at(module, placer->graph->walk.entry, &function)) {
        symbol_function_lines(module, &function, &placer->lines);
    }
    placer->lines_read = true;
    bool begins = !placer->lines.count;
    for (size_t i = 0; i < placer->lines.count; i++) {
        begins |= placer->lines.items[i].begin == rva;
    }
    return begins;
}

static bool is_pinned(Placer *placer, int index, const FrameState *frame, HandlerKind handler) {
    const FunctionGraph *graph = placer->graph;
    const Step *step = graph_step(graph, index);
    RvaRange bytes = {step->rva, step->rva + step->length};
    int before = graph_before(graph, index);
    if (placer->has_unseen_jump || before == NO_STEP || (graph_step(graph, before)->flags & STEP_CALLS) ||
        step->rva == graph->walk.entry || int_map_find(&graph->chooser->landings, step->rva) ||
        image_function_starts_in(graph->image, bytes)) {
        return true;
    }
    for (uint32_t i = 0; i < graph->nodes.items[index].branch_count; i++) {
        int source = graph_branch_source(graph, index, i);
        if (source == NO_STEP || (graph_step(graph, source)->flags & STEP_INDIRECT_JUMP)) {
            return true;
        }
    }
    if (handler_resumes_at(graph->image, frame, handler, step->rva) ||
        (handler == HANDLER_UNKNOWN && may_begin_line(placer, step->rva))) {
        return true;
    }
    return references_reach_unless(&graph->chooser->references, graph->image, bytes, is_direct_branch, graph);
}

static bool overlaps_neighbour(const FunctionGraph *graph, int index) {
    const Step *step = graph_step(graph, index);
    return (index > 0 && step[-1].rva + step[-1].length > step->rva) ||
           ((size_t)index + 1 < graph->nodes.count && step->rva + step->length > step[1].rva);
}

/* Without the stack's depth, there is no telling how much of the frame an epilog has left. */
static bool frame_is_unclear(const FunctionGraph *graph, const Step *step, const Instruction *instruction) {
    uint32_t target;
    bool stays = instruction_branch_target(instruction, &target) && target != graph->walk.entry &&
                 graph_find(graph, target) != NO_STEP;
    return step->depth == FRAME_DEPTH_UNKNOWN &&
           (instruction->info.mnemonic == ZYDIS_MNEMONIC_POP || ((step->flags & STEP_ENDS) && !stays));
}

/* See unwinds_from() in exit_site.c. */
static uint8_t jump_size_at(const Step *step, FrameState *frame) {
    uint8_t whole = frame->slot_count;
    frame_shrink_to(frame, step->depth);
    if (!whole || (!frame->slot_count && (step->flags & STEP_RETURNS))) {
        return PROLOGUE_JUMP_SIZE;
    }
    return frame->slot_count == whole ? PREFIXED_JUMP_SIZE : 0;
}

/* In the copy of a run the shadow stack is one entry ahead, so nothing there may raise an exception. */
static bool fits_run(const FunctionGraph *graph, const Step *step, const Instruction *instruction) {
    uint32_t target;
    bool is_direct = instruction_branch_target(instruction, &target);
    if (step->flags & STEP_CALLS) {
        return is_direct ||
               (instruction->info.raw.modrm.reg == 2 &&
                (instruction->info.raw.modrm.mod == 3 || instruction_memory_target(instruction, &target)));
    }
    return !step->flags && !is_direct && step->depth == step->depth_after &&
           (!instruction_may_fault(graph->image, instruction) ||
            (instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV && instruction->info.opcode == 0x8B &&
             instruction_memory_target(instruction, &target)));
}

static Facts *facts_of(Placer *placer, int index) {
    const FunctionGraph *graph = placer->graph;
    const Step *step = graph_step(graph, index);
    Facts *facts = &placer->facts[index];
    if (facts->is_known) {
        return facts;
    }
    Instruction instruction;
    FrameState frame;
    (void)image_decode(graph->image, step->rva, &instruction);
    frame_at(graph->image, step->rva, &frame);
    HandlerKind handler = handler_kind(graph->image, &frame);
    ZydisInstructionCategory category = instruction.info.meta.category;
    bool traps = category == ZYDIS_CATEGORY_INTERRUPT || category == ZYDIS_CATEGORY_SYSCALL ||
                 instruction.info.mnemonic == ZYDIS_MNEMONIC_UD2;
    bool calls = step->flags & STEP_CALLS;
    facts->is_known = true;
    facts->must_stay_whole = handler_may_catch_faults(graph->image, &frame, handler) &&
                             instruction_may_fault(graph->image, &instruction);
    /* The agent takes these first bytes for those of a return: see reads_as_epilog() in moved_faults.c. */
    bool looks_like_return = (graph->image->bytes.data[step->rva] & 0xFE) == 0xF2;
    bool can_be_copied = !frame.unreadable && !frame.machine_frame && !traps && !(calls && frame.in_prolog) &&
                         !(facts->must_stay_whole && looks_like_return) &&
                         !overlaps_neighbour(graph, index) && !frame_is_unclear(graph, step, &instruction) &&
                         !is_taken(graph, (RvaRange){step->rva, step->rva + step->length});
    facts->can_move = can_be_copied && !(calls && handler != HANDLER_NONE);
    facts->fits_run = can_be_copied && !frame.in_prolog && fits_run(graph, step, &instruction);
    facts->is_pinned = !can_be_copied || is_pinned(placer, index, &frame, handler);
    facts->jump_size = jump_size_at(step, &frame);
    return facts;
}

static bool set_role(Placer *placer, int index, Role role) {
    Facts *facts = facts_of(placer, index);
    bool is_new_call = facts->role == ROLE_STAYS && (graph_step(placer->graph, index)->flags & STEP_CALLS);
    if (!facts->can_move || facts->role >= ROLE_OPENS_RUN || (is_new_call && !placer->is_last_resort) ||
        placer->budget-- <= 0) {
        return false;
    }
    vector_push(&placer->changes, (Change){index, facts->role});
    facts->role = (uint8_t)role;
    return true;
}

static void undo_to(Placer *placer, size_t mark) {
    while (placer->changes.count > mark) {
        Change change = placer->changes.items[--placer->changes.count];
        placer->facts[change.step].role = change.role;
    }
}

static bool move(Placer *placer, int index);

static bool make_inner(Placer *placer, int index) {
    const FunctionGraph *graph = placer->graph;
    if (facts_of(placer, index)->role == ROLE_INNER) {
        return true;
    }
    bool fits =
        !placer->facts[index].is_pinned && set_role(placer, index, ROLE_INNER) && move(placer, index - 1);
    for (uint32_t i = 0; fits && i < graph->nodes.items[index].branch_count; i++) {
        int source = graph_branch_source(graph, index, i);
        fits = (source < index || placer->is_last_resort) && move(placer, source);
    }
    return fits;
}

static bool is_free_padding(const FunctionGraph *graph, int last, RvaRange bytes) {
    bool is_before_code =
        (size_t)last + 1 < graph->nodes.count && graph_step(graph, last + 1)->rva < bytes.end;
    FrameState frame;
    frame_at(graph->image, bytes.begin, &frame);
    return (graph_step(graph, last)->flags & STEP_ENDS) && !is_before_code &&
           handler_kind(graph->image, &frame) == HANDLER_NONE &&
           padding_from(graph->image, bytes.begin) >= bytes.end && !is_taken(graph, bytes) &&
           !image_function_starts_in(graph->image, bytes) &&
           !references_reach(&graph->chooser->references, graph->image, bytes, (RvaRange){0});
}

static bool make_start(Placer *placer, int index) {
    const FunctionGraph *graph = placer->graph;
    uint8_t size = facts_of(placer, index)->jump_size;
    uint32_t end = graph_step(graph, index)->rva + size;
    if (!size || !set_role(placer, index, ROLE_START)) {
        return false;
    }
    for (int last = index;; last++) {
        uint32_t next = graph_step(graph, last)->rva + graph_step(graph, last)->length;
        if (next >= end) {
            return true;
        }
        if (graph_find(graph, next) != last + 1) {
            return is_free_padding(graph, last, (RvaRange){next, end});
        }
        if (facts_of(placer, last + 1)->must_stay_whole || !make_inner(placer, last + 1)) {
            return false;
        }
    }
}

static bool move(Placer *placer, int index) {
    size_t mark = placer->changes.count;
    if (facts_of(placer, index)->role != ROLE_STAYS || make_start(placer, index)) {
        return true;
    }
    undo_to(placer, mark);
    if (make_inner(placer, index)) {
        return true;
    }
    undo_to(placer, mark);
    return false;
}

static bool make_run(Placer *placer, int index) {
    const FunctionGraph *graph = placer->graph;
    int first = index, call = index;
    while (!(graph_step(graph, call)->flags & STEP_CALLS)) {
        call++;
        if ((size_t)call == graph->nodes.count || call - index > LONGEST_RUN) {
            return false;
        }
    }
    uint32_t end = graph_step(graph, call)->rva + graph_step(graph, call)->length;
    while (first > 0 && end - graph_step(graph, first)->rva < PROLOGUE_JUMP_SIZE) {
        first--;
    }
    uint32_t size = end - graph_step(graph, first)->rva;
    bool fits = size >= PROLOGUE_JUMP_SIZE && size <= LONGEST_RUN;
    for (int i = first; fits && i <= call; i++) {
        const Facts *facts = facts_of(placer, i);
        fits = facts->fits_run && facts->role == ROLE_STAYS &&
               (i == first || (!facts->is_pinned && !graph->nodes.items[i].branch_count));
    }
    for (int i = first; fits && i <= call; i++) {
        vector_push(&placer->changes, (Change){i, ROLE_STAYS});
        placer->facts[i].role = i == first ? ROLE_OPENS_RUN : ROLE_IN_RUN;
    }
    return fits;
}

const char *hit_obstacle(const FunctionGraph *graph, uint32_t rva) {
    const CodeImage *image = graph->image;
    const StackUse *use = &graph->walk.use;
    NameVerdict verdict = names_verdict_at(image, graph->walk.entry);
    SymbolFunction function;
    FrameState frame;
    frame_at(image, rva, &frame);
    if (verdict.status == PROLOGUE_REFUSED) {
        return verdict.reason;
    }
    if (graph_find(graph, rva) == NO_STEP) {
        return graph_holding(graph, rva) != NO_STEP
                   ? "it is in the middle of an instruction"
                   : "no path to it was found from its function's start: it may be reached only by an "
                     "exception or a computed jump";
    }
    if (use->below > 0) {
        return "its function keeps data below the stack pointer";
    }
    bool is_compiled = symbol_function_at(image->module, graph->walk.entry, &function) &&
                       symbol_is_compiled(image->module, &function);
    if (!is_compiled && (use->doubt || use->must_jump || !frame.slot_count)) {
        return "neither a PDB nor its code shows that the stack below it is free";
    }
    return NULL;
}

static const char *place(Placer *placer, uint32_t rva) {
    static const struct {
        int budget;
        bool is_last_resort;
    } tries[] = {{8, false}, {256, false}, {512, true}};
    const char *obstacle = hit_obstacle(placer->graph, rva);
    if (obstacle) {
        return obstacle;
    }
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        placer->budget = tries[i].budget;
        placer->is_last_resort = tries[i].is_last_resort;
        int index = graph_find(placer->graph, rva);
        if ((placer->is_last_resort && make_run(placer, index)) || move(placer, index)) {
            return NULL;
        }
    }
    return is_taken(placer->graph, (RvaRange){rva, rva + 1})
               ? "its bytes were taken for another probe, at its function's entry or exit"
               : "there is no room for a jump among the instructions that can move with it";
}

/* An indirect jump with no known targets, other than a tail call that is marked as one, may go anywhere. */
static bool has_unseen_jump(const FunctionGraph *graph) {
    const Walk *walk = &graph->walk;
    for (const Step *step = walk->all_steps.items; step < walk->all_steps.items + walk->all_steps.count;
         step++) {
        Instruction jump;
        uint32_t pointer;
        if (!(step->flags & STEP_INDIRECT_JUMP) || !image_decode(graph->image, step->rva, &jump)) {
            continue;
        }
        bool is_seen =
            step->depth == 0 && (jump.info.raw.rex.W || instruction_memory_target(&jump, &pointer));
        for (size_t i = 0; i < walk->branches.count && !is_seen; i++) {
            is_seen = walk->branches.items[i].source == step->rva;
        }
        if (!is_seen) {
            return true;
        }
    }
    return false;
}

static Placer placer_for(const FunctionGraph *graph) {
    return (Placer){graph, NEW_ARRAY(Facts, graph->nodes.count), .has_unseen_jump = has_unseen_jump(graph)};
}

static void placer_free(Placer *placer) {
    free(placer->facts);
    vector_free(&placer->lines);
    vector_free(&placer->changes);
}

/* A run must be entered by its patch, so to other copies it is code that stays. */
static Role role_at(const Placer *placer, uint32_t rva) {
    int index = graph_find(placer->graph, rva);
    return index == NO_STEP || placer->facts[index].role == ROLE_OPENS_RUN ? ROLE_STAYS
                                                                           : placer->facts[index].role;
}

/* Notes where the step's copy goes back to the original. */
static void note_landings(const Placer *placer, Step *step) {
    IntMap *landings = &placer->graph->chooser->landings;
    Instruction instruction;
    uint32_t target;
    if (role_at(placer, step->rva + step->length) == ROLE_STAYS && !(step->flags & STEP_ENDS)) {
        (void)int_map_slot(landings, step->rva + step->length);
    }
    if (image_decode(placer->graph->image, step->rva, &instruction) &&
        instruction_branch_target(&instruction, &target) &&
        (role_at(placer, target) == ROLE_STAYS ||
         (role_at(placer, target) == ROLE_START && target <= step->rva))) {
        (void)int_map_slot(landings, target);
        step->flags |= STEP_LEAVES_COPY;
    }
}

static const HitPlan *write_plan(const Placer *placer) {
    const FunctionGraph *graph = placer->graph;
    Arena *arena = &graph->chooser->steps;
    HitPlan *plan = ARENA_NEW(arena, HitPlan);
    HitPatch *patches = ARENA_ARRAY(arena, HitPatch, placer->changes.count);
    plan->site.steps = ARENA_ARRAY(arena, Step, placer->changes.count);
    plan->patches = patches;
    for (int i = 0; (size_t)i < graph->nodes.count; i++) {
        const Facts *facts = &placer->facts[i];
        Step step = *graph_step(graph, i);
        if (facts->role == ROLE_START) {
            patches[plan->patch_count++] =
                (HitPatch){step.rva, .has_prefix = facts->jump_size == PREFIXED_JUMP_SIZE};
            take(graph, step.rva, facts->jump_size);
        } else if (facts->role == ROLE_OPENS_RUN) {
            patches[plan->patch_count++] = (HitPatch){step.rva, .is_run = true};
            step.flags |= STEP_OPENS_RUN;
        }
        if (facts->role != ROLE_STAYS) {
            HitPatch *patch = &patches[plan->patch_count - 1];
            patch->relocated_size = step.rva + step.length - patch->rva;
            step.flags &= (uint8_t)~STEP_LOOPS; /* that is for a copy of the function's entry */
            note_landings(placer, &step);
            plan->site.steps[plan->site.step_count++] = step;
            take(graph, step.rva, step.length);
        }
    }
    return plan;
}

static const HitPlan *find_or_write_plan(const Placer *placer) {
    uint64_t shape = placer->graph->walk.entry;
    for (size_t i = 0; i < placer->graph->nodes.count; i++) {
        shape = placer->facts[i].role == ROLE_STAYS ? shape
                                                    : hash_mix(shape, i * ROLE_COUNT + placer->facts[i].role);
    }
    uint64_t *known = int_map_slot(&placer->graph->chooser->hit_plans, shape);
    *known = *known ? *known : (uintptr_t)write_plan(placer);
    return (const HitPlan *)(uintptr_t)*known;
}

const HitPlan *hits_plan(const FunctionGraph *graph, const uint32_t *rvas, size_t count,
                         const char **refusals) {
    Placer placer = placer_for(graph);
    for (size_t i = 0; i < count; i++) {
        refusals[i] = place(&placer, rvas[i]);
    }
    const HitPlan *plan = placer.changes.count ? find_or_write_plan(&placer) : NULL;
    placer_free(&placer);
    return plan;
}

const char *hits_try(const FunctionGraph *graph, const uint32_t *rvas, size_t count) {
    Placer placer = placer_for(graph);
    const char *refusal = NULL;
    for (size_t i = 0; i < count && !refusal; i++) {
        refusal = place(&placer, rvas[i]);
    }
    placer_free(&placer);
    return refusal;
}
