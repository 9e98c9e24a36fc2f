/* Decides whether a function can be probed without changing what it does.
 *
 * A probe overwrites the function's prologue, which here means its first instructions whatever they do,
 * with a jump to a thunk (thunk.h). The thunk calls a relocated copy of those instructions, and the copy
 * jumps back to the rest of the function. So two things change: some instructions run at another address,
 * and the thunk's frame lies between the function and its caller. The analysis looks for code that would
 * notice either:
 *
 * 1. Is it a function? Follow an incremental link's jump, then refuse data, the middle of a function, a
 *    fragment, an exception funclet, and code that the kernel enters (here).
 * 2. What can it run? Follow every branch from its first byte, tracking the stack pointer (walk.c,
 *    stack.c).
 * 3. Which bytes can be overwritten? Five at its start, or two that jump to five in padding nearby
 *    (patch_site.c). The rest of the module is searched for references to them (references.c).
 * 4. Is it shown that a thunk can call it (needs.c)? If not, the probe is transparent: the copy itself tells
 *    the agent of the call, and leaves the stack, the registers and the flags as they were.
 * 5. A transparent probe is timed if every `ret` that can end the call takes a patch too (exit_site.c).
 *    Otherwise it is "entry-only", with a count and arguments but no time.
 * 6. Once the copy's address is known, write the copy and its unwind data (relocate.c, frame.c).
 *
 * What holds for every plan that is not refused:
 *
 * - Only whole instructions are relocated. Any other byte under a jump is padding that no code runs into.
 * - No branch or reference that was found leads to an overwritten byte but the first, unless it is
 *   relocated too. So a loop that branches back into the patch is relocated whole, and stays inside the
 *   copy; a turn of it is not counted as a call.
 * - No relocated call returns into the patch, and no relocated instruction that may fault is covered by
 *   one of the function's exception handlers, since those go by address.
 * - At each instruction of the copy the stack unwinds as it does at the original.
 * - No two plans of a survey overwrite the same byte. The first to ask gets contested padding, and plans
 *   are cached so that asking again gives the same answer.
 *
 * A jump from elsewhere to an address that is computed at run time cannot be found. Where the code is
 * unclear, the analysis settles for a transparent probe, or refuses, and always gives the reason. */
#include "probes/x64/prologue.h"

#include "probes/x64/exit_site.h"
#include "probes/x64/go.h"
#include "probes/x64/hit_site.h"
#include "probes/x64/needs.h"
#include "probes/x64/padding.h"
#include "symbols/compiled.h"

enum { OPCODE_JUMP = 0xE9, OPCODE_BREAKPOINT = 0xCC };
/* Consecutive lines of a file are often in several functions, by turns. */
enum { KEPT_GRAPHS = 8 };

typedef struct {
    ProloguePlan plan;
    PatchSite site;
} Planned;

struct PrologueSurvey {
    CodeImage image;
    Walk walk;
    SiteChooser sites;
    NeedsTable needs;
    FunctionGraph *graphs[KEPT_GRAPHS]; /* the one that was last asked for comes first */
    IntMap by_rva;                      /* to an index in `planned`, counted from 1 */
    VECTOR(Planned) planned;
    Arena arena;
};

const char *prologue_status_name(PrologueStatus status) {
    static const char *const names[] = {"active", "entry-only", "refused"};
    return names[status];
}

PrologueSurvey *prologue_survey_open(SymbolModule *module, ByteSpan image, uint64_t base) {
    PrologueSurvey *survey = NEW(PrologueSurvey);
    image_open(&survey->image, module, image, base);
    return survey;
}

void prologue_survey_prepare(PrologueSurvey *survey, uint32_t rva) {
    if (image_is_code(&survey->image, rva)) {
        references_search(&survey->sites.references, &survey->image, (RvaRange){rva, rva + 1});
    }
}

void prologue_survey_close(PrologueSurvey *survey) {
    if (!survey) {
        return;
    }
    image_close(&survey->image);
    walk_free(&survey->walk);
    for (size_t i = 0; i < KEPT_GRAPHS && survey->graphs[i]; i++) {
        graph_free(survey->graphs[i]);
        free(survey->graphs[i]);
    }
    site_chooser_free(&survey->sites);
    needs_free(&survey->needs);
    int_map_free(&survey->by_rva);
    vector_free(&survey->planned);
    arena_free(&survey->arena);
    free(survey);
}

static bool is_bare_jump(const CodeImage *image, uint32_t rva) {
    UnwindFunction range;
    return image_is_code(image, rva) && image->bytes.data[rva] == OPCODE_JUMP &&
           !(image_range_before(image, rva, &range) && rva < range.end);
}

/* A wrapper can be the same five bytes, but it has a symbol of its own, and is not packed among its like. */
static bool is_incremental_thunk(const CodeImage *image, uint32_t rva) {
    SymbolFunction symbol;
    if (!is_bare_jump(image, rva)) {
        return false;
    }
    if (symbol_function_at(image->module, rva, &symbol) && symbol.rva == rva) {
        if (symbol.kind == SYMBOL_THUNK || symbol.origin == SYMBOL_FROM_PDB) {
            return symbol.kind == SYMBOL_THUNK && symbol.entry_rva != rva;
        }
    }
    enum { SHORTEST_TABLE = 4 };
    unsigned run = 1;
    for (uint32_t at = rva + PROLOGUE_JUMP_SIZE; run < SHORTEST_TABLE && is_bare_jump(image, at);
         at += PROLOGUE_JUMP_SIZE) {
        run++;
    }
    for (uint32_t at = rva - PROLOGUE_JUMP_SIZE; run < SHORTEST_TABLE && is_bare_jump(image, at);
         at -= PROLOGUE_JUMP_SIZE) {
        run++;
    }
    return run == SHORTEST_TABLE;
}

static uint32_t past_incremental_thunk(const CodeImage *image, uint32_t rva) {
    Instruction jump;
    uint32_t target;
    bool follow = is_incremental_thunk(image, rva) && image_decode(image, rva, &jump) &&
                  instruction_branch_target(&jump, &target) && image_is_code(image, target);
    return follow ? target : rva;
}

static const char *why_no_function(const CodeImage *image, uint32_t rva, const SymbolFunction *symbol) {
    static const char fragment[] = "it is a fragment of another function, which is the one to probe";
    FrameState frame;
    frame_at(image, rva, &frame);
    bool named_here = symbol && symbol->rva == rva;
    bool inside = frame.described ? frame.range.begin != rva && (frame.slot_count || !named_here)
                                  : !named_here && (symbol || site_is_run_into(image, rva));
    if (inside) {
        return "it is inside a function, and only a function's first instruction can be probed";
    }
    if (named_here && symbol->kind == SYMBOL_FUNCLET) {
        return FUNCLET_REASON;
    }
    if (frame.machine_frame) {
        return KERNEL_ENTERS_REASON;
    }
    if (frame.fragment || frame.slot_count || (named_here && symbol->kind == SYMBOL_FRAGMENT)) {
        return fragment;
    }
    return NULL;
}

static const char *why_not_walkable(const CodeImage *image, uint32_t rva, const SymbolFunction *symbol) {
    if (!image->bytes.size) {
        const PeImage *pe = symbol_module_image(image->module);
        return pe && pe->machine == PE_MACHINE_X86 ? "it is 32-bit code, which can be sampled but not probed"
                                                   : "its module's code is missing, or is not x64";
    }
    if (!image_is_code(image, rva)) {
        return "it is data, not code";
    }
    NameVerdict verdict = names_verdict_at(image, rva);
    const char *reason =
        verdict.status == PROLOGUE_REFUSED ? verdict.reason : why_no_function(image, rva, symbol);
    Instruction first;
    if (reason) {
        return reason;
    }
    if (image->bytes.data[rva] == OPCODE_BREAKPOINT) {
        return "it begins with a breakpoint, which a debugger may have put there";
    }
    if (!image_decode(image, rva, &first)) {
        return "it does not begin with an x64 instruction";
    }
    return NULL;
}

/* A funclet takes its function's frame from rdx as soon as its own prolog is over, and saves rbp for that. */
static bool looks_like_funclet(const CodeImage *image, const Walk *walk) {
    FrameState frame;
    uint32_t rva = walk->entry;
    for (frame_at(image, rva, &frame); frame.in_prolog && walk_step_at(walk, rva);
         frame_at(image, rva, &frame)) {
        rva += walk_step_at(walk, rva)->length;
    }
    const Step *last = NULL;
    for (uint32_t at = walk->entry; at <= rva && walk_step_at(walk, at); at += last->length) {
        last = walk_step_at(walk, at);
        const uint8_t *bytes = image->bytes.data + at;
        bool lea_rbp = last->length >= 4 && bytes[0] == 0x48 && bytes[1] == 0x8D && (bytes[2] & 0x3F) == 0x2A;
        bool mov_rbp = last->length == 3 && memcmp(bytes, "\x48\x8B\xEA", 3) == 0;
        /* An ordinary function would keep its argument in rbx before it kept one in rbp. */
        bool saves_only_rbp = frame.slot_count == 2 && frame.slots[1] == UNWIND_RBP << 12;
        bool homes_rdx =
            memcmp(image->bytes.data + walk->entry, "\x48\x89\x54\x24\x10", MIN(at - walk->entry, 5)) == 0;
        if ((lea_rbp || mov_rbp) && at > walk->entry && (saves_only_rbp || homes_rdx)) {
            return true;
        }
    }
    return false;
}

static const char *choose_site(PrologueSurvey *survey, uint32_t rva, PatchSite *site) {
    const CodeImage *image = &survey->image;
    SymbolFunction found;
    const SymbolFunction *symbol = symbol_function_at(image->module, rva, &found) ? &found : NULL;
    const char *reason = why_not_walkable(image, rva, symbol);
    if (reason) {
        return reason;
    }
    walk_function(&survey->walk, image, rva);
    bool vouched_for =
        symbol && (symbol->origin == SYMBOL_FROM_PDB || symbol->origin == SYMBOL_FROM_UNWIND_DATA);
    if (survey->walk.met_data && !vouched_for) {
        FrameState frame;
        frame_at(image, rva, &frame);
        if (!frame.described) {
            return "it looks like data, not code";
        }
    }
    if ((!symbol || !symbol->name) && looks_like_funclet(image, &survey->walk)) {
        return FUNCLET_REASON;
    }
    return site_choose(&survey->sites, image, &survey->walk, site);
}

static bool watches_a_return(const PatchSite *site) {
    for (size_t i = 0; i < site->step_count; i++) {
        if (site->steps[i].flags & STEP_WATCHED) {
            return true;
        }
    }
    return false;
}

/* For the function whose needs were just found. */
static bool plan_exits(PrologueSurvey *survey, Planned *planned) {
    ExitSites sites = {0};
    PatchSite entry = planned->site;
    entry.steps = ARENA_ARRAY(&survey->arena, Step, entry.step_count);
    memcpy(entry.steps, planned->site.steps, entry.step_count * sizeof(Step));
    bool covered = true;
    for (size_t i = 0; covered && i < survey->needs.bodies.count; i++) {
        walk_function(&survey->walk, &survey->image, survey->needs.bodies.items[i]);
        covered = exit_sites_choose(&survey->sites, &survey->image, &survey->walk, &entry, &sites);
    }
    covered &= sites.count || watches_a_return(&entry);
    if (covered) {
        ExitPlan *exits = ARENA_ARRAY(&survey->arena, ExitPlan, sites.count);
        for (size_t i = 0; i < sites.count; i++) {
            const PatchSite *site = sites.items[i];
            exits[i] = (ExitPlan){site->steps[0].rva, site->jump_rva, site->relocated_size,
                                  site->steps[site->step_count - 1].rva, site->has_prefix};
        }
        planned->site = entry;
        planned->plan.exits = exits;
        planned->plan.exit_count = sites.count;
        RvaRange extent = image_symbol_extent(&survey->image, planned->plan.rva);
        planned->plan.size = extent.begin == planned->plan.rva ? extent.end - extent.begin : 0;
    }
    vector_free(&sites);
    return covered;
}

static void plan_probe(PrologueSurvey *survey, Planned *planned) {
    ProloguePlan *plan = &planned->plan;
    CallNeeds needs = needs_of(&survey->needs, &survey->image, &survey->walk);
    plan->is_transparent = needs.must_jump != NULL;
    if (!plan->is_transparent) {
        plan->status = PROLOGUE_ACTIVE;
        plan->thunk = needs.thunk;
    } else if (needs.below > WATCH_SKIPPED_BYTES) {
        plan->reason = "it keeps data further below the stack pointer than a probe leaves alone";
    } else if (needs.hides_exits) {
        plan->status = PROLOGUE_ENTRY_ONLY;
        plan->reason = needs.must_jump;
    } else if (plan_exits(survey, planned)) {
        plan->status = PROLOGUE_ACTIVE;
        plan->reason = arena_printf(&survey->arena, "timed at its exits, since %s", needs.must_jump);
    } else {
        plan->status = PROLOGUE_ENTRY_ONLY;
        plan->reason = arena_printf(&survey->arena, "%s, and its exits cannot be patched", needs.must_jump);
    }
    plan->jump_rva = planned->site.jump_rva;
    plan->relocated_size = planned->site.relocated_size;
}

static void plan_go_function(PrologueSurvey *survey, Planned *planned) {
    ProloguePlan *plan = &planned->plan;
    plan->reason = go_site_choose(&survey->sites, &survey->image, &survey->walk, plan->rva, &planned->site,
                                  &plan->skipped);
    if (!plan->reason) {
        plan->status = PROLOGUE_ENTRY_ONLY;
        plan->reason = GO_REASON;
        plan->thunk = (ThunkNeeds){.is_careful = true, .only_counts = true, .is_on_small_stack = true};
        plan->jump_rva = planned->site.jump_rva;
        plan->relocated_size = planned->site.relocated_size;
    }
}

static bool is_go_function(const CodeImage *image, uint32_t rva) {
    SymbolFunction symbol;
    return image_is_code(image, rva) && symbol_is_go(image->module, rva) &&
           symbol_function_at(image->module, rva, &symbol) && symbol.rva == rva;
}

static Planned plan_function(PrologueSurvey *survey, uint32_t rva) {
    Planned planned = {.plan = {.status = PROLOGUE_REFUSED, .rva = rva, .jump_rva = rva}};
    if (is_go_function(&survey->image, rva)) {
        plan_go_function(survey, &planned);
        return planned;
    }
    planned.plan.reason = choose_site(survey, rva, &planned.site);
    if (!planned.plan.reason) {
        plan_probe(survey, &planned);
    }
    return planned;
}

ProloguePlan prologue_plan(PrologueSurvey *survey, uint32_t rva) {
    rva = past_incremental_thunk(&survey->image, rva);
    uint64_t number = int_map_get(&survey->by_rva, rva);
    if (!number) {
        vector_push(&survey->planned, plan_function(survey, rva));
        number = *int_map_slot(&survey->by_rva, rva) = survey->planned.count;
    }
    return survey->planned.items[number - 1].plan;
}

const char *prologue_relocate(PrologueSurvey *survey, const ProloguePlan *plan, uint64_t address,
                              const WatchLinks *links, RelocatedPrologue *relocated) {
    uint64_t number = int_map_get(&survey->by_rva, plan->rva);
    if (!number || plan->status == PROLOGUE_REFUSED) {
        return plan->reason;
    }
    return site_relocate(&survey->image, &survey->planned.items[number - 1].site, address, links, true,
                         relocated);
}

const char *exit_relocate(PrologueSurvey *survey, const ExitPlan *exit, uint64_t address,
                          const WatchLinks *links, RelocatedPrologue *relocated) {
    const PatchSite *site = (const PatchSite *)(uintptr_t)int_map_get(&survey->sites.exits, exit->return_rva);
    return site_relocate(&survey->image, site, address, links, false, relocated);
}

const FunctionGraph *prologue_survey_graph(PrologueSurvey *survey, uint32_t entry) {
    if (!image_is_code(&survey->image, entry)) {
        return NULL;
    }
    size_t at = 0;
    while (at + 1 < KEPT_GRAPHS && survey->graphs[at] && survey->graphs[at]->walk.entry != entry) {
        at++;
    }
    FunctionGraph *graph = survey->graphs[at] ? survey->graphs[at] : NEW(FunctionGraph);
    for (; at > 0; at--) {
        survey->graphs[at] = survey->graphs[at - 1];
    }
    survey->graphs[0] = graph;
    if (graph->walk.entry != entry) {
        graph->image = &survey->image;
        graph->chooser = &survey->sites;
        graph_build(graph, entry);
    }
    return graph;
}

const char *hits_relocate(PrologueSurvey *survey, const HitPlan *plan, uint64_t address,
                          const WatchLinks *links, RelocatedPrologue *relocated) {
    return site_relocate(&survey->image, &plan->site, address, links, false, relocated);
}
