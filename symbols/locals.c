#include "symbols/locals.h"

#include "base/path.h"
#include "base/utf.h"
#include "symbols/module.h"

static bool has_lines(const SymbolModule *module) {
    return module->debug && !module->debug->is_rearranged;
}

static bool is_described(const SymbolModule *module, const SymbolFunction *function) {
    return has_lines(module) && function->name && function->origin == SYMBOL_FROM_PDB;
}

static void keep_lines_from(Str name, SymbolLineList *lines) {
    size_t kept = 0;
    const char *file = NULL;
    bool is_wanted = false;
    for (size_t i = 0; i < lines->count; i++) {
        if (lines->items[i].file != file) {
            file = lines->items[i].file;
            is_wanted = str_equal_nocase(path_name(str_from(file)), name);
        }
        lines->items[kept] = lines->items[i];
        kept += is_wanted;
    }
    lines->count = kept;
}

static const HostLinesList *read_file_lines(SymbolModule *module, Str name) {
    SymbolFunctionList functions = {0};
    SymbolLineList lines = {0};
    if (has_lines(module)) {
        debug_info(module)->functions_from_file(module->debug, name, &functions);
    }
    HostLinesList *hosts = ARENA_NEW(&module->arena, HostLinesList);
    hosts->items = ARENA_ARRAY(&module->arena, HostLines, functions.count);
    for (size_t i = 0; i < functions.count; i++) {
        lines.count = 0;
        symbol_function_lines(module, &functions.items[i], &lines);
        keep_lines_from(name, &lines);
        if (lines.count) {
            SymbolLine *kept = arena_copy(&module->arena, lines.items, lines.count * sizeof *lines.items);
            hosts->items[hosts->count++] =
                (HostLines){functions.items[i], {.items = kept, .count = lines.count}};
        }
    }
    vector_free(&functions);
    vector_free(&lines);
    return hosts;
}

const HostLinesList *symbol_file_lines(SymbolModule *module, Str name) {
    Text key = {0};
    utf8_lower(&key, name);
    StrMapEntry *known = str_map_slot(&module->file_lines, text_str(&key));
    text_free(&key);
    known->value = known->value ? known->value : (uintptr_t)read_file_lines(module, name);
    return (const HostLinesList *)(uintptr_t)known->value;
}

void symbol_function_lines(SymbolModule *module, const SymbolFunction *function, SymbolLineList *lines) {
    if (is_described(module, function)) {
        debug_info(module)->function_lines(module->debug, function, lines);
    }
}

bool symbol_is_optimised(SymbolModule *module, const SymbolFunction *function) {
    return !is_described(module, function) || debug_info(module)->is_optimised(module->debug, function);
}

void symbol_variables_at(SymbolModule *module, const SymbolPlace *place, SymbolVariableList *variables) {
    if (is_described(module, &place->function)) {
        debug_info(module)->variables_at(module->debug, place, variables);
    }
}

const SymbolVariable *symbol_split_variable(const SymbolVariableList *variables, const char *name) {
    for (size_t i = 0; name && i < variables->count; i++) {
        if (variables->items[i].piece_count && strcmp(variables->items[i].name, name) == 0) {
            return &variables->items[i];
        }
    }
    return NULL;
}

/* A variable's slot is its offset, then one more than its register's number in the bits that are left. */
enum { OFFSET_BITS = 26, OFFSET_BIAS = 1 << (OFFSET_BITS - 1) };

SymbolLocation symbol_slot_location(const SymbolParameter *parameter) {
    uint32_t number = parameter->slot >> OFFSET_BITS;
    return number ? (SymbolLocation){parameter->by_pointer ? LOCATION_MEMORY : LOCATION_REGISTER,
                                     (uint8_t)(number - 1), 0,
                                     (int32_t)(parameter->slot % (1u << OFFSET_BITS)) - OFFSET_BIAS}
                  : (SymbolLocation){0};
}

/* Its destructor may run at any call, so its fields are stored as they change. A plain struct's need not be.
 */
static bool is_kept_up_to_date(TypeTable *types, Type type) {
    Str name = str_from(type.kind == TYPE_STRUCT ? type_table_name(types, type.name) : NULL);
    return str_starts_with(name, STR("std::basic_string<")) || str_starts_with(name, STR("std::vector<"));
}

static SymbolParameter as_parameter(SymbolModule *module, TypeTable *types,
                                    const SymbolVariableList *variables, size_t index) {
    const SymbolVariable *variable = &variables->items[index];
    TypeId id = debug_info(module)->variable_type(module->debug, types, variable->type);
    Type type = type_get(types, id);
    SymbolLocation location =
        variable->home.kind && is_kept_up_to_date(types, type) ? variable->home : variable->location;
    uint32_t offset = (uint32_t)location.offset + OFFSET_BIAS;
    bool is_there = location.kind == LOCATION_REGISTER
                        ? type.size && type.size <= location.width
                        : location.kind == LOCATION_MEMORY && !(offset >> OFFSET_BITS);
    return (SymbolParameter){.name = variable->name,
                             .type = id,
                             .slot = is_there ? (location.base + 1u) << OFFSET_BITS | offset : 0,
                             .by_pointer = location.kind == LOCATION_MEMORY,
                             .presence = is_there && id != TYPE_ID_NONE ? VALUE_PRESENT : VALUE_ABSENT};
}

/* An inlined copy's parameters have positions only if all of them are listed. */
static void name_by_order(const SymbolVariableList *variables, SymbolParameter *declared, size_t count) {
    size_t listed = 0;
    for (size_t i = 0; i < variables->count; i++) {
        listed += variables->items[i].is_in_order;
    }
    for (size_t i = 0, next = 0; listed == count && i < variables->count; i++) {
        if (variables->items[i].is_in_order) {
            declared[next++].name = variables->items[i].name;
        }
    }
}

static bool declared_signature(SymbolModule *module, TypeTable *types, const SymbolPlace *place,
                               SymbolSignature *signature) {
    if (!is_described(module, &place->function)) {
        return false;
    }
    return place->copy
               ? signature_of_type(module, types,
                                   debug_info(module)->inlinee_type(module->debug, types, place->inlinee),
                                   signature)
               : symbol_signature(module, types, &place->function, signature);
}

size_t symbol_signature_at(SymbolModule *module, TypeTable *types, const SymbolPlace *place,
                           const SymbolVariableList *variables, SymbolSignature *signature) {
    if (!declared_signature(module, types, place, signature)) {
        *signature = (SymbolSignature){0};
    }
    size_t declared = signature->parameter_count, count = declared;
    SymbolParameter *all = ARENA_ARRAY(&module->arena, SymbolParameter, declared + variables->count);
    for (size_t i = 0; i < declared; i++) {
        all[i] = signature->parameters[i];
        all[i].name = all[i].position_unsure ? NULL : all[i].name;
        all[i].presence = VALUE_ABSENT;
    }
    if (place->copy) {
        name_by_order(variables, all, declared);
    }
    for (size_t i = 0; i < variables->count; i++) {
        SymbolParameter variable = as_parameter(module, types, variables, i);
        size_t at = 0;
        while (at < declared && !str_equal(str_from(all[at].name), str_from(variable.name))) {
            at++;
        }
        /* A slot in the frame for what is passed by hidden pointer may hold either the pointer or a copy. */
        SymbolLocation location = symbol_slot_location(&variable);
        if (at < declared && !place->copy && all[at].by_pointer && variable.type == all[at].type &&
            (location.base == LOCATION_RSP || location.base == LOCATION_RBP)) {
            variable.presence = VALUE_ABSENT;
        }
        all[at < declared ? at : count++] = variable;
    }
    signature->parameters = all;
    signature->parameter_count = count;
    signature->result_presence = VALUE_ABSENT;
    return declared;
}
