/* Which variable of a function's records is which declared parameter, and whether it is really passed.
 *
 * MSVC keeps every parameter in the ABI's slot, but a caller that it can see leaves an unused one unset. Its
 * record is left out, or names the register all the same and adds a place on the stack that is never written.
 *
 * Clang's callers leave an unused parameter unset too, and its record is then left out. In a static function
 * Clang also removes unused and constant parameters and moves the rest up, and may replace a pointer by the
 * values that it points to. Only the slots that it names for the first instruction show any of that. It names
 * none for a bool, for a struct that it takes apart, or for a parameter that it stores in the frame. */
#include "symbols/pdb/procedure.h"

#include "symbols/types/source.h"

enum { REGISTER_SLOTS = 4 };

typedef struct {
    Pdb *pdb;
    TypeTable *types;
    SymbolSignature *signature;
    SymbolParameter *parameters;
    size_t count;
    const PdbVariable **described; /* for each parameter; NULL if it has no record */
} Parameters;

/* A class that is passed by hidden pointer is often described as a reference to it. */
static bool refers_to(TypeTable *types, TypeId variable, TypeId parameter) {
    Type type = type_peek(types, variable);
    return type.kind == TYPE_POINTER && type.target == parameter &&
           type_peek(types, parameter).kind != TYPE_POINTER;
}

typedef enum { SLOTS_UNCHANGED, SLOTS_MOVED_UP, SLOTS_ANYWHERE } SlotRule;

static bool has_type_of(const Parameters *all, const PdbVariable *variable, size_t index) {
    TypeId type = pdb_import_type(all->pdb, all->types, variable->type);
    return type == all->parameters[index].type || refers_to(all->types, type, all->parameters[index].type);
}

static bool may_describe(const Parameters *all, const PdbVariables *variables, size_t variable_index,
                         size_t index, SlotRule rule) {
    const PdbVariable *variable = &variables->items[variable_index];
    int slot = (int)all->parameters[index].slot;
    /* Where there is a choice, a plain pointer to a struct is not taken for a parameter that is the struct.
     */
    TypeId type = pdb_import_type(all->pdb, all->types, variable->type);
    bool may_differ = type_peek(all->types, type).flags & TYPE_REFERENCE;
    bool has_type = may_differ ? has_type_of(all, variable, index) : type == all->parameters[index].type;
    return (variables->count == all->count || has_type) &&
           (variable->entry_slot == NO_SLOT || rule == SLOTS_ANYWHERE || variable->entry_slot == slot ||
            (rule == SLOTS_MOVED_UP && variable->entry_slot < slot));
}

/* Gives each variable the earliest position that it may have. Returns how many found one. */
static size_t match_forwards(const Parameters *all, const PdbVariables *variables, SlotRule rule,
                             size_t *positions) {
    size_t matched = 0;
    for (size_t i = 0; i < all->count && matched < variables->count; i++) {
        if (may_describe(all, variables, matched, i, rule)) {
            positions[matched++] = i;
        }
    }
    return matched;
}

static void adopt(Parameters *all, size_t index, const PdbVariable *variable) {
    SymbolParameter *parameter = &all->parameters[index];
    parameter->by_pointer |=
        refers_to(all->types, pdb_import_type(all->pdb, all->types, variable->type), parameter->type);
    all->described[index] = variable;
    if (!parameter->name && *variable->name && strcmp(variable->name, "__formal") != 0) {
        parameter->name = variable->name;
    }
}

/* An unused parameter may have no record, and then only types and slots tell which is which. Does nothing,
 * and returns false, unless every variable finds a position. */
static bool match_all(Parameters *all, const PdbVariables *variables, SlotRule rule) {
    size_t *positions = NEW_ARRAY(size_t, variables->count);
    bool matched = match_forwards(all, variables, rule, positions) == variables->count;
    size_t latest = all->count;
    for (size_t i = matched ? variables->count : 0; i-- > 0;) {
        do {
            latest--;
        } while (latest > positions[i] && !may_describe(all, variables, i, latest, rule));
        adopt(all, positions[i], &variables->items[i]);
        all->parameters[positions[i]].position_unsure = latest != positions[i];
    }
    free(positions);
    return matched;
}

static void set_all(Parameters *all, ValuePresence presence) {
    for (size_t i = 0; i < all->count; i++) {
        all->parameters[i].presence = presence;
    }
}

/* For a parameter in the ABI's slot. If its position is a guess, so is that. */
static void set_in_place(SymbolParameter *parameter, ValuePresence presence) {
    parameter->presence = parameter->position_unsure ? VALUE_IF_ALL_USED : presence;
    parameter->position_unsure = false;
}

static const PdbVariable *find_variable(const PdbVariables *variables, const char *name) {
    for (size_t i = 0; i < variables->count; i++) {
        if (strcmp(variables->items[i].name, name) == 0) {
            return &variables->items[i];
        }
    }
    return NULL;
}

/* Does nothing, and returns false, unless the variables in the frame start with every parameter. */
static bool match_frame_variables(Parameters *all, const PdbProcedure *procedure) {
    PdbVariables first = procedure->unmarked;
    bool matches = first.count >= all->count;
    first.count = MIN(first.count, all->count);
    for (size_t i = 0; matches && i < all->count; i++) {
        matches = has_type_of(all, &first.items[i], i);
    }
    for (size_t i = 0; matches && i < procedure->marked.count; i++) {
        matches = find_variable(&first, procedure->marked.items[i].name);
    }
    for (size_t i = 0; matches && i < all->count; i++) {
        const PdbVariable *marked = find_variable(&procedure->marked, first.items[i].name);
        adopt(all, i, marked ? marked : &first.items[i]);
    }
    return matches;
}

static void match_microsoft(Parameters *all, PdbProcedure *procedure) {
    if (match_frame_variables(all, procedure)) {
        return;
    }
    PdbVariables *variables = procedure->marked.count ? &procedure->marked : &procedure->unmarked;
    while (procedure->marked.count && !vector_last(variables)->in_register &&
           !vector_last(variables)->in_frame) {
        variables->count--;
    }
    variables->count = MIN(variables->count, all->count);
    /* A record may name a register that the prologue has yet to fill, and the list may go on with locals. */
    while (!match_all(all, variables, SLOTS_UNCHANGED) && !match_all(all, variables, SLOTS_ANYWHERE)) {
        variables->count--;
    }
}

static void describe_microsoft(Parameters *all, PdbProcedure *procedure, PdbCompiler compiler) {
    match_microsoft(all, procedure);
    bool is_optimised = procedure->for_speed || procedure->has_optimised_ranges;
    for (size_t i = 0; i < all->count; i++) {
        const PdbVariable *variable = all->described[i];
        /* A variadic function stores its registers on the stack whether or not it uses them. */
        bool looks_used =
            variable && variable->in_register &&
            (!variable->in_frame || all->parameters[i].slot >= REGISTER_SLOTS || all->signature->variadic);
        set_in_place(&all->parameters[i], !is_optimised ? VALUE_PRESENT
                                          : looks_used  ? VALUE_IF_HANDED_ON
                                                        : VALUE_IF_USED);
    }
    if (is_optimised && (procedure->is_static || compiler.at_link_time)) {
        all->signature->result_presence = VALUE_IF_USED;
    }
}

static bool has_slot(const PdbVariable *variable) {
    return variable && variable->entry_slot != NO_SLOT;
}

/* After `a = b`, a's slot is b's. Neither of two that are out of order can be believed. */
static void forget_disordered_slots(PdbVariables *variables) {
    PdbVariable *last = NULL;
    int highest = NO_SLOT;
    for (size_t i = 0; i < variables->count; i++) {
        PdbVariable *variable = &variables->items[i];
        if (last && has_slot(variable) && variable->entry_slot <= highest) {
            variable->entry_slot = last->entry_slot = NO_SLOT;
        } else if (has_slot(variable)) {
            last = variable;
            highest = variable->entry_slot;
        }
    }
}

/* Whether it is of a kind that has no slot in Clang's records even when it is passed. */
static bool may_be_passed_unseen(const Parameters *all, size_t index) {
    const PdbVariable *variable = all->described[index];
    const SymbolParameter *parameter = &all->parameters[index];
    TypeKind kind = type_peek(all->types, parameter->type).kind;
    bool is_small_record = (kind == TYPE_STRUCT || kind == TYPE_UNION) && !parameter->by_pointer;
    return variable && !(parameter->by_pointer && variable->enters_split) &&
           (kind == TYPE_BOOL || is_small_record || (variable->in_frame && !parameter->by_pointer));
}

/* For one whose slot is certain, though no record names it. An unused one may have a record with no place. */
static ValuePresence presence_in_known_slot(const PdbVariable *variable) {
    return variable && (variable->in_register || variable->in_frame) ? VALUE_IF_HANDED_ON : VALUE_IF_USED;
}

static void describe_unchanged(Parameters *all) {
    for (size_t i = 0; i < all->count; i++) {
        SymbolParameter *parameter = &all->parameters[i];
        const PdbVariable *variable = all->described[i];
        if (has_slot(variable)) {
            set_in_place(parameter, VALUE_PRESENT);
        } else if (variable && parameter->by_pointer && variable->enters_split) {
            parameter->presence = VALUE_ABSENT; /* not C's convention: Rust passes a slice so */
        } else {
            set_in_place(parameter,
                         may_be_passed_unseen(all, i) ? presence_in_known_slot(variable) : VALUE_IF_USED);
        }
    }
}

static int skip_result_slot(const Parameters *all, int slot) {
    return slot + (all->signature->result_by_pointer && slot == (int)all->signature->result_slot);
}

static void move_to(Parameters *all, size_t index, int slot, ValuePresence presence) {
    SymbolParameter *parameter = &all->parameters[index];
    Type type = type_peek(all->types, parameter->type);
    parameter->slot = (uint32_t)slot;
    parameter->in_xmm = type.kind == TYPE_FLOAT && type.size <= 8 && slot < REGISTER_SLOTS;
    parameter->presence = presence;
}

/* The parameters from `begin` to `end` have no known slot. Those that may be passed take the slots from
 * `slot` on, if they exactly fill the room before the next known one. A pointer among the others may have
 * become any number of values. */
static void place_run(Parameters *all, size_t begin, size_t end, int slot) {
    bool is_sound = true;
    for (size_t i = begin; i < end; i++) {
        if (may_be_passed_unseen(all, i)) {
            slot = skip_result_slot(all, slot);
            move_to(all, i, slot++,
                    end == all->count ? VALUE_IF_ALL_USED : presence_in_known_slot(all->described[i]));
        } else {
            all->parameters[i].presence = VALUE_ABSENT;
            is_sound &= !all->parameters[i].by_pointer &&
                        type_peek(all->types, all->parameters[i].type).kind != TYPE_POINTER;
        }
    }
    is_sound &= end == all->count || skip_result_slot(all, slot) == all->described[end]->entry_slot;
    for (size_t i = begin; !is_sound && i < end; i++) {
        all->parameters[i].presence = VALUE_ABSENT;
    }
}

static void describe_rearranged(Parameters *all) {
    size_t run = 0;
    int free_slot = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (has_slot(all->described[i])) {
            place_run(all, run, i, free_slot);
            move_to(all, i, all->described[i]->entry_slot, VALUE_PRESENT);
            free_slot = all->described[i]->entry_slot + 1;
            run = i + 1;
        }
    }
    place_run(all, run, all->count, free_slot);
}

/* ThinLTO makes a static function global, under a name of its own, when another object comes to call it. */
static bool was_static(Pdb *pdb, const SymbolFunction *function) {
    uint32_t rva = pdb_rva_from_image(pdb, function->rva);
    uint32_t count = pdb_publics_up_to(pdb, rva);
    PdbPublic symbol = count ? pdb_public(pdb, count - 1) : (PdbPublic){0};
    return symbol.rva == rva && str_contains(str_from(symbol.name), STR(".llvm."));
}

/* The slots of other conventions are not followed, so one lost parameter casts doubt on all. */
static void describe_other_convention(Parameters *all, const PdbVariables *variables, bool is_static) {
    bool is_whole = match_all(all, variables, SLOTS_ANYWHERE) && variables->count == all->count;
    for (size_t i = 0; is_static && i < variables->count; i++) {
        is_whole &= variables->items[i].in_register || variables->items[i].in_frame;
    }
    set_all(all, is_whole ? VALUE_PRESENT : VALUE_ABSENT);
}

/* What may be chance in one function is not in all of its unit. */
static bool unit_looks_unoptimised(Pdb *pdb, uint32_t unit) {
    enum { MOST_ASKED = 32 };
    const PdbCodeList *code = pdb_unit_code(pdb, unit);
    bool looks = true;
    for (size_t i = 0; looks && i < MIN(code->count, MOST_ASKED); i++) {
        PdbProcedure procedure = pdb_read_procedure(pdb, unit, code->items[i].record);
        looks = pdb_looks_unoptimised(&procedure);
        pdb_procedure_free(&procedure);
    }
    return looks;
}

static void describe_llvm(Parameters *all, PdbProcedure *procedure, const SymbolFunction *function) {
    PdbVariables *variables = &procedure->marked;
    bool is_static = procedure->is_static || was_static(all->pdb, function);
    if (variables->count == all->count && pdb_looks_unoptimised(procedure) &&
        (!is_static || unit_looks_unoptimised(all->pdb, function->unit))) {
        match_all(all, variables, SLOTS_ANYWHERE);
        return;
    }
    all->signature->result_presence = is_static ? VALUE_IF_USED : VALUE_PRESENT;
    forget_disordered_slots(variables);
    if (all->signature->convention != CALL_DEFAULT || all->pdb->machine != PE_MACHINE_X64) {
        describe_other_convention(all, variables, is_static);
    } else if (!is_static && match_all(all, variables, SLOTS_UNCHANGED)) {
        describe_unchanged(all);
    } else if (match_all(all, variables, SLOTS_MOVED_UP) || match_all(all, variables, SLOTS_ANYWHERE)) {
        describe_rearranged(all);
    } else {
        set_all(all, VALUE_ABSENT);
    }
}

void pdb_describe_parameters(SymbolSource *source, TypeTable *types, const SymbolFunction *function,
                             SymbolSignature *signature, SymbolParameter *parameters) {
    Pdb *pdb = pdb_of(source);
    size_t count = signature->parameter_count;
    Parameters all = {pdb, types, signature, parameters, count, NEW_ARRAY(const PdbVariable *, count)};
    PdbProcedure procedure = pdb_read_procedure(pdb, function->unit, function->record);
    PdbCompiler compiler = pdb_unit_compiler(pdb, function->unit);
    if (compiler.is_llvm) {
        describe_llvm(&all, &procedure, function);
    } else {
        describe_microsoft(&all, &procedure, compiler);
    }
    for (size_t i = 0; i < count; i++) { /* with neither a name nor a position, nothing says what it is */
        parameters[i].presence =
            parameters[i].position_unsure && !parameters[i].name ? VALUE_ABSENT : parameters[i].presence;
    }
    if (pdb_is_coroutine_part(str_from(function->name))) {
        set_all(&all, VALUE_ABSENT);
        signature->result_presence = VALUE_ABSENT;
    }
    free((void *)all.described);
    pdb_procedure_free(&procedure);
}

TypeId pdb_function_type(SymbolSource *source, TypeTable *types, const SymbolFunction *function) {
    Pdb *pdb = pdb_of(source);
    return pdb_import_type(pdb, types, pdb_type_of_procedure(pdb, function->unit, function->record));
}

TypeId pdb_inlinee_type(SymbolSource *source, TypeTable *types, uint32_t inlinee) {
    return pdb_import_type(pdb_of(source), types, pdb_type_of_id(pdb_of(source), inlinee));
}
