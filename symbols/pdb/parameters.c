/* Clang drops a static function's parameters that are unused or constant, and moves the rest up, but keeps
 * the declared type. Only the registers that it names for the first instruction tell. MSVC keeps to the ABI,
 * and may name a register that its prologue has yet to fill, so its registers are ignored. */
#include "symbols/pdb/pdb.h"

#include "symbols/types/source.h"

enum { LOCAL_IS_PARAMETER = 1, NO_SLOT = -1, REGISTER_XMM0 = 154 };

typedef struct {
    const char *name;
    uint32_t type;
    int entry_slot;
    bool located; /* anywhere in the function */
} Variable;

typedef VECTOR(Variable) Variables;

static bool is_from_clang(Pdb *pdb, uint32_t unit_index) {
    const PdbUnit *unit = pdb_unit(pdb, unit_index);
    uint32_t offset = sizeof(uint32_t);
    for (int i = 0; unit && i < 2; i++) {
        CvRecord record = msf_record(&pdb->msf, unit->stream, offset);
        offset += (uint32_t)(br_left(&record.body) + sizeof(uint32_t));
        if (record.kind == S_COMPILE3) {
            br_skip(&record.body, 22);
            return str_contains(br_cstring(&record.body), STR("clang"));
        }
    }
    return false;
}

/* CodeView numbers each width of RCX, RDX, R8 and R9 apart. */
static int slot_of_register(uint16_t number) {
    static const uint16_t numbers[][4] = {
        {2, 10, 18, 330}, {3, 11, 19, 331}, {344, 352, 360, 336}, {345, 353, 361, 337}};
    for (int slot = 0; slot < 4; slot++) {
        for (int width = 0; width < 4; width++) {
            if (number == numbers[slot][width] || number == REGISTER_XMM0 + slot) {
                return slot;
            }
        }
    }
    return NO_SLOT;
}

static void read_location(CvRecord range, uint64_t entry, Variable *variable) {
    uint16_t number = br_u16(&range.body);
    br_skip(&range.body, 2);
    variable->located = true;
    if (range.kind == S_DEFRANGE_REGISTER && br_u32(&range.body) == entry &&
        variable->entry_slot == NO_SLOT) {
        variable->entry_slot = slot_of_register(number);
    }
}

/* Optimised code marks its parameters. Other code lists them first among its variables, unmarked. */
static void read_variables(ByteReader records, uint64_t entry, Variables *marked, Variables *unmarked) {
    bool after_marked = false;
    while (br_left(&records)) {
        CvRecord record = cv_next(&records);
        Variables *list = unmarked;
        if (record.kind == S_BLOCK32 || cv_is_inline_site(record.kind)) {
            return;
        }
        if (after_marked && record.kind >= S_DEFRANGE_REGISTER && record.kind <= S_DEFRANGE_REGISTER_REL) {
            read_location(record, entry, vector_last(marked));
            continue;
        }
        br_skip(&record.body, record.kind == S_REGREL32 || record.kind == S_BPREL32 ? 4 : 0);
        Variable variable = {.type = br_u32(&record.body), .entry_slot = NO_SLOT};
        if (record.kind == S_LOCAL) {
            list = br_u16(&record.body) & LOCAL_IS_PARAMETER ? marked : NULL;
        } else if (record.kind == S_REGREL32 || record.kind == S_REGISTER) {
            br_skip(&record.body, 2);
        } else if (record.kind != S_BPREL32) {
            list = NULL;
        }
        variable.name = br_cstring(&record.body).data;
        after_marked = false;
        if (list && strcmp(variable.name, "__$ReturnUdt") != 0) {
            vector_push(list, variable);
            after_marked = list == marked;
        }
    }
}

/* A class that is passed by hidden pointer is often described as a reference to it. */
static bool refers_to(TypeTable *types, TypeId variable, TypeId parameter) {
    Type type = type_peek(types, variable);
    return type.kind == TYPE_POINTER && type.target == parameter &&
           type_peek(types, parameter).kind != TYPE_POINTER;
}

/* A parameter that is never used may be left out, and then only the types and registers tell which is which.
 * Fills in each parameter's variable. */
static void name_parameters(Pdb *pdb, TypeTable *types, const Variables *variables,
                            SymbolParameter *parameters, size_t count, const Variable **described) {
    for (size_t i = 0, next = 0; i < count && next < variables->count; i++) {
        const Variable *variable = &variables->items[next];
        TypeId type = pdb_import_type(pdb, types, variable->type);
        bool by_pointer = refers_to(types, type, parameters[i].type);
        bool is_later = variable->entry_slot > (int)parameters[i].slot;
        if (variables->count == count || (!is_later && (type == parameters[i].type || by_pointer))) {
            next++;
            parameters[i].by_pointer |= by_pointer;
            described[i] = described[i] ? described[i] : variable;
            if (!parameters[i].name && *variable->name && strcmp(variable->name, "__formal") != 0) {
                parameters[i].name = variable->name;
            }
        }
    }
}

static bool any_moved_up(const SymbolParameter *parameters, size_t count, const Variable **described) {
    for (size_t i = 0; i < count; i++) {
        if (described[i] && described[i]->entry_slot != NO_SLOT &&
            described[i]->entry_slot < (int)parameters[i].slot) {
            return true;
        }
    }
    return false;
}

/* A parameter without a register of its own is there if the next one that has a register leaves room. Past
 * the last of those, it is there if it has any location. Clang gives a bool none. */
static void follow_registers(TypeTable *types, const SymbolSignature *signature, SymbolParameter *parameters,
                             const Variable **described) {
    int slot = 0;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        size_t known = i;
        while (known < signature->parameter_count &&
               (!described[known] || described[known]->entry_slot == NO_SLOT)) {
            known++;
        }
        Type type = type_peek(types, parameters[i].type);
        bool plausible = described[i] && (described[i]->located || type.kind == TYPE_BOOL);
        slot += signature->result_by_pointer && slot == (int)signature->result_slot;
        slot = known == i ? described[i]->entry_slot : slot;
        bool room = known == signature->parameter_count || slot < described[known]->entry_slot;
        parameters[i].removed = known != i && !(plausible && room);
        parameters[i].slot = (uint32_t)slot;
        parameters[i].in_xmm = type.kind == TYPE_FLOAT && type.size <= 8 && slot < 4;
        slot += !parameters[i].removed;
    }
}

void pdb_describe_parameters(SymbolSource *source, TypeTable *types, const SymbolFunction *function,
                             const SymbolSignature *signature, SymbolParameter *parameters) {
    Pdb *pdb = pdb_of(source);
    ByteReader records = br_from(pdb_procedure_records(pdb, function->unit, function->record));
    CvRecord procedure = cv_next(&records);
    br_skip(&procedure.body, 28);
    bool trust_registers = signature->convention == CALL_DEFAULT && is_from_clang(pdb, function->unit);
    size_t count = signature->parameter_count;
    const Variable **described = NEW_ARRAY(const Variable *, count);
    Variables marked = {0};
    Variables unmarked = {0};
    read_variables(records, trust_registers ? br_u32(&procedure.body) : UINT64_MAX, &marked, &unmarked);
    name_parameters(pdb, types, &marked, parameters, count, described);
    if (marked.count < count) {
        name_parameters(pdb, types, &unmarked, parameters, count, described);
    }
    if (any_moved_up(parameters, count, described)) {
        follow_registers(types, signature, parameters, described);
    }
    free((void *)described);
    vector_free(&marked);
    vector_free(&unmarked);
}

TypeId pdb_function_type(SymbolSource *source, TypeTable *types, const SymbolFunction *function) {
    enum { TYPE_AT = 24 }; /* after three links to other records, the size and the ends of the body */
    Pdb *pdb = pdb_of(source);
    ByteReader records = br_from(pdb_procedure_records(pdb, function->unit, function->record));
    CvRecord procedure = cv_next(&records);
    br_skip(&procedure.body, TYPE_AT);
    uint32_t type = br_u32(&procedure.body);
    if (procedure.kind == S_GPROC32_ID || procedure.kind == S_LPROC32_ID) {
        CvRecord id = pdb_record(pdb, &pdb->ids, type);
        br_skip(&id.body, 4);
        type = br_u32(&id.body);
    }
    return pdb_import_type(pdb, types, type);
}
