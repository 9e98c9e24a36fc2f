/* The burden of proof is on the function. A compiler's debug record proves that it keeps the ABI, unless its
 * code shows otherwise. Without one, the walk must have seen all of it and found nothing to doubt. Even then,
 * no analysis can tell a result in a flag or a home slot from a leftover, so its thunk is a careful one. */
#include "probes/x64/needs.h"

#include "base/memory.h"
#include "symbols/compiled.h"

enum {
    REGISTER_SLOTS = 4,
    FIRST_STACK_ARGUMENT = 0x28,
    SLOTS_IF_UNSEEN = 32, /* more than any system call takes */
    MOST_TAIL_CALLEES = 512,
    CALLEE_LEVELS = 3,
};

/* The needs of one function, leaving out those of the functions that it jumps to and calls. */
struct OwnNeeds {
    CallNeeds needs;
    const char *doubt;    /* as in StackUse */
    bool is_compiled;     /* its debug information says so */
    bool fixed_arguments; /* and its type says so */
    bool reads_callers_frame;
    uint32_t rva;
    uint32_t first_tail_call, tail_call_count, first_call, call_count;
    uint32_t last_search;
    /* How far above its return address it uses the stack, with so many levels of callees; -1 until asked. */
    int32_t reach[CALLEE_LEVELS];
};

static const char *import_must_jump(NeedsTable *table, const CodeImage *image, const Walk *walk) {
    for (size_t i = 0; i < walk->tail_imports.count; i++) {
        Str name = special_import_at(&table->special_imports, image, walk->tail_imports.items[i]);
        if (name.size) {
            return arena_printf(&table->reasons, "it jumps to %.*s: %s", STR_ARG(name),
                                name_verdict(name).reason);
        }
    }
    return NULL;
}

/* Fills in the signature if there is one, and returns whether it is a compiler's own record. */
static bool find_signature(NeedsTable *table, const CodeImage *image, uint32_t rva,
                           SymbolSignature *signature) {
    SymbolFunction symbol;
    if (!symbol_function_at(image->module, rva, &symbol) || symbol.rva != rva ||
        symbol.kind != SYMBOL_FUNCTION) {
        return false;
    }
    if (!table->types) {
        table->types = type_table_new();
    }
    return symbol_signature(image->module, table->types, &symbol, signature) && !signature->approximate &&
           symbol_is_compiled(image->module, &symbol);
}

static uint32_t slots_touched(const StackUse *use) {
    return (uint32_t)MAX(use->highest - FIRST_STACK_ARGUMENT + 7, 0) / 8;
}

/* The optimiser may pass an internal function more than its signature says, so the code counts as well. */
static ThunkNeeds thunk_needs(const CodeImage *image, const Walk *walk, const SymbolSignature *signature,
                              bool is_compiled) {
    const StackUse *use = &walk->use;
    uint32_t declared = MAX(signature->slot_count + signature->approximate, REGISTER_SLOTS) - REGISTER_SLOTS;
    ThunkNeeds needs = {.stack_slots = MAX(slots_touched(use), declared), .forwards = signature->variadic};
    bool unseen = use->hands_on || (is_compiled && use->jumps_away);
    if (!is_compiled) {
        FrameState frame;
        frame_at(image, walk->entry, &frame);
        unseen |= frame.has_handler; /* the walk does not see the code that runs after a catch */
        needs.is_careful = true;
        needs.is_leaf = !use->hands_on && !use->jumps_away && !frame.described;
        needs.writes_back = use->takes_address || use->writes_arguments;
        needs.forwards |= needs.writes_back || use->jumps_away;
        needs.home_used = use->home_read | use->home_written;
        needs.home_written = use->home_written;
    }
    needs.stack_slots = MAX(needs.stack_slots, unseen ? SLOTS_IF_UNSEEN : 0);
    return needs;
}

/* System V passes arguments where Windows has its home slots. MSVC reads
 * unwritten home slots too, as the values of uninitialised variables, but it saves rdi or rsi, which System V
 * never does. */
static bool has_other_convention(const CodeImage *image, const Walk *walk) {
    enum { RSI = 6, RDI = 7 };
    if (!(walk->use.home_read & ~walk->use.home_written) || walk->use.takes_address) {
        return false;
    }
    FrameState frame;
    frame_at(image, walk->extent.end - 1, &frame);
    return !frame_saves(&frame, RSI) && !frame_saves(&frame, RDI);
}

/* The walk follows only the first path to each instruction, which stands for all if they agree. */
static bool paths_disagree(Walk *walk) {
    walk_sort_steps(walk);
    for (size_t i = 0; i < walk->branches.count; i++) {
        Transfer branch = walk->branches.items[i];
        const Step *step = walk_find_step(walk, branch.target);
        if (step && step->depth != branch.depth && step->depth != FRAME_DEPTH_UNKNOWN &&
            branch.depth != FRAME_DEPTH_UNKNOWN) {
            return true;
        }
    }
    return false;
}

static const char *doubt_about(const CodeImage *image, Walk *walk) {
    const StackUse *use = &walk->use;
    FrameState frame;
    frame_at(image, walk->entry, &frame);
    if (use->enters_kernel && !frame.slot_count && !use->takes_address && !use->writes_arguments &&
        !walk->calls.count) {
        return NULL; /* a system call's stub; Wine's calls its dispatcher with no frame */
    }
    if (use->doubt) {
        return use->doubt;
    }
    if ((use->takes_address || use->writes_arguments) && !frame.described) {
        return "it may keep results in its caller's stack";
    }
    if (slots_touched(use) > THUNK_MOST_SLOTS) {
        return "it reaches far into its caller's stack";
    }
    return paths_disagree(walk) ? "its paths meet with different amounts on the stack" : NULL;
}

static void record_transfers(NeedsTable *table, const Walk *walk, OwnNeeds *own) {
    own->first_tail_call = (uint32_t)table->tail_calls.count;
    own->tail_call_count = (uint32_t)walk->tail_calls.count;
    for (size_t i = 0; i < walk->tail_calls.count; i++) {
        vector_push(&table->tail_calls, walk->tail_calls.items[i]);
    }
    own->first_call = (uint32_t)table->calls.count;
    own->call_count = own->is_compiled ? 0 : (uint32_t)walk->calls.count;
    for (size_t i = 0; i < own->call_count; i++) {
        vector_push(&table->calls, walk->calls.items[i]);
    }
}

static size_t record_walk(NeedsTable *table, const CodeImage *image, Walk *walk) {
    const StackUse *use = &walk->use;
    OwnNeeds own = {.rva = walk->entry, .reads_callers_frame = use->reads_callers_frame};
    memset(own.reach, -1, sizeof own.reach);
    own.reach[0] = use->highest;
    SymbolSignature signature = {0};
    own.is_compiled = find_signature(table, image, walk->entry, &signature);
    own.fixed_arguments = own.is_compiled && !signature.variadic;
    own.doubt = own.is_compiled ? NULL : doubt_about(image, walk);
    record_transfers(table, walk, &own);

    NameVerdict verdict = names_verdict_at(image, walk->entry);
    const char *by_name =
        verdict.status == PROLOGUE_ENTRY_ONLY ? verdict.reason : import_must_jump(table, image, walk);
    own.needs =
        (CallNeeds){by_name ? by_name : use->must_jump, thunk_needs(image, walk, &signature, own.is_compiled),
                    by_name || use->leaves_oddly || use->jumps_away, use->below};
    if (!own.needs.must_jump && has_other_convention(image, walk)) {
        own.needs.must_jump = "it takes arguments by a calling convention other than Windows' own";
    }
    vector_push(&table->functions, own);
    return *int_map_slot(&table->by_rva, walk->entry) = table->functions.count;
}

/* Good until the next call. */
static OwnNeeds *own_needs(NeedsTable *table, const CodeImage *image, Walk *walk, uint32_t rva) {
    size_t number = int_map_get(&table->by_rva, rva);
    if (!number) {
        if (walk->entry != rva) {
            walk_function(walk, image, rva);
        }
        number = record_walk(table, image, walk);
    }
    return &table->functions.items[number - 1];
}

static int32_t reach_of(NeedsTable *table, const CodeImage *image, Walk *walk, uint32_t rva, int level) {
    OwnNeeds own = *own_needs(table, image, walk, rva);
    if (own.reach[level] >= 0) {
        return own.reach[level];
    }
    int64_t reach = own.reach[0];
    for (uint32_t i = 0; i < own.tail_call_count; i++) {
        int64_t further =
            reach_of(table, image, walk, table->tail_calls.items[own.first_tail_call + i], level - 1);
        reach = MAX(reach, further);
    }
    for (uint32_t i = 0; i < own.call_count; i++) {
        Transfer call = table->calls.items[own.first_call + i];
        int64_t further =
            (int64_t)reach_of(table, image, walk, call.target, level - 1) - MAX(call.depth, 0) - 8;
        reach = MAX(reach, further);
    }
    return own_needs(table, image, walk, rva)->reach[level] = (int32_t)reach;
}

static const char *about(NeedsTable *table, const CodeImage *image, const char *verb, uint32_t rva,
                         const char *reason) {
    SymbolFunction symbol;
    if (symbol_function_at(image->module, rva, &symbol) && symbol.name && symbol.rva == rva) {
        return arena_printf(&table->reasons, "it %s %s: %s", verb, symbol.name, reason);
    }
    return arena_printf(&table->reasons, "it %s +0x%X: %s", verb, rva, reason);
}

static const char *doubt_about_callees(NeedsTable *table, const CodeImage *image, Walk *walk,
                                       const OwnNeeds *own) {
    for (uint32_t i = 0; i < own->call_count; i++) {
        Transfer call = table->calls.items[own->first_call + i];
        /* A call that is made before the frame is there is the stack probe, or has been doubted already. */
        bool has_frame = call.depth >= FIRST_STACK_ARGUMENT;
        if (has_frame && (reach_of(table, image, walk, call.target, CALLEE_LEVELS - 1) > call.depth + 8 ||
                          own_needs(table, image, walk, call.target)->reads_callers_frame)) {
            return about(table, image, "calls", call.target, "that looks beyond its caller's frame");
        }
    }
    return NULL;
}

static void add_thunk_needs(ThunkNeeds *all, ThunkNeeds more, const OwnNeeds *root) {
    if (root->fixed_arguments) { /* a compiler's jump can pass on no more than the jumper was given */
        all->stack_slots = MAX(all->stack_slots, MAX(more.stack_slots, more.forwards ? SLOTS_IF_UNSEEN : 0));
        return;
    }
    all->stack_slots = MAX(all->stack_slots, more.stack_slots);
    all->forwards |= more.forwards;
    all->writes_back |= more.writes_back;
    all->is_leaf &= more.is_leaf;
    all->home_used |= more.home_used;
    all->home_written |= more.home_written;
}

static void add_body(NeedsTable *table, const CodeImage *image, Walk *walk, const OwnNeeds *root,
                     const OwnNeeds *own, CallNeeds *needs) {
    add_thunk_needs(&needs->thunk, own->needs.thunk, root);
    needs->hides_exits |= own->needs.hides_exits;
    needs->below = MAX(needs->below, own->needs.below);
    if (needs->must_jump) {
        return;
    }
    const char *reason = own->needs.must_jump;
    if (!reason && !root->is_compiled) { /* what a compiler jumps to was declared to keep the ABI */
        reason = own->doubt ? own->doubt : doubt_about_callees(table, image, walk, own);
    }
    needs->must_jump =
        reason && own->rva != root->rva ? about(table, image, "jumps to", own->rva, reason) : reason;
}

static void note_body(NeedsTable *table, const CodeImage *image, Walk *walk, uint32_t rva) {
    OwnNeeds *own = own_needs(table, image, walk, rva);
    if (own->last_search != table->searches) {
        own->last_search = table->searches;
        vector_push(&table->bodies, rva);
    }
}

CallNeeds needs_of(NeedsTable *table, const CodeImage *image, Walk *walk) {
    OwnNeeds root = *own_needs(table, image, walk, walk->entry);
    CallNeeds needs = {.thunk = root.needs.thunk};
    table->searches++;
    table->bodies.count = 0;
    note_body(table, image, walk, root.rva);
    for (size_t i = 0; i < MIN(table->bodies.count, MOST_TAIL_CALLEES); i++) {
        OwnNeeds own = *own_needs(table, image, walk, table->bodies.items[i]);
        add_body(table, image, walk, &root, &own, &needs);
        for (uint32_t j = 0; j < own.tail_call_count; j++) {
            note_body(table, image, walk, table->tail_calls.items[own.first_tail_call + j]);
        }
    }
    if (table->bodies.count > MOST_TAIL_CALLEES) {
        needs.hides_exits = true;
        needs.thunk.stack_slots = MAX(needs.thunk.stack_slots, SLOTS_IF_UNSEEN);
        if (!needs.must_jump && !root.is_compiled) {
            needs.must_jump = "it may jump to more functions than can be checked";
        }
    }
    needs.thunk.forwards |= needs.thunk.stack_slots > THUNK_MOST_SLOTS;
    needs.thunk.is_careful |= needs.thunk.forwards;
    return needs;
}

void needs_free(NeedsTable *table) {
    vector_free(&table->bodies);
    int_map_free(&table->by_rva);
    int_map_free(&table->special_imports.names);
    vector_free(&table->functions);
    vector_free(&table->tail_calls);
    vector_free(&table->calls);
    arena_free(&table->reasons);
    if (table->types) {
        type_table_free(table->types);
    }
}
