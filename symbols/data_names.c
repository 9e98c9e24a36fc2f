#include "symbols/data_names.h"

#include "symbols/locals.h"
#include "symbols/module.h"

#include <inttypes.h>

enum { DEEPEST = 16 }; /* a damaged PDB can describe a type that holds itself */

void symbol_typed_globals(SymbolModule *module, TypeTable *types, SymbolGlobalList *globals) {
    StringList names = {0};
    symbol_global_names(module, &names);
    for (size_t i = 0; i < names.count; i++) {
        SymbolGlobal global;
        if (symbol_find_global(module, types, str_from(names.items[i]), &global) && global.type &&
            !global.thread_local) {
            vector_push(globals, global);
        }
    }
    vector_free(&names);
}

void symbol_statics_at(SymbolModule *module, TypeTable *types, uint32_t rva, SymbolGlobalList *globals) {
    SymbolPlace place = {.rva = rva};
    SymbolLineList lines = {0};
    SymbolVariableList variables = {0};
    if (symbol_function_at(module, rva, &place.function)) {
        symbol_function_lines(module, &place.function, &lines);
    }
    for (size_t i = 0; i < lines.count; i++) {
        if (lines.items[i].begin <= rva && rva < lines.items[i].end) {
            place.copy = lines.items[i].copy;
            place.inlinee = lines.items[i].inlinee;
            symbol_variables_at(module, &place, &variables);
        }
    }
    for (size_t i = 0; i < variables.count; i++) {
        const SymbolVariable *variable = &variables.items[i];
        if (variable->location.kind == LOCATION_MEMORY && variable->location.base == LOCATION_RIP) {
            vector_push(globals, (SymbolGlobal){.name = variable->name,
                                                .rva = rva + (uint32_t)variable->location.offset,
                                                .type = debug_info(module)->variable_type(
                                                    module->debug, types, variable->type)});
        }
    }
    vector_free(&lines);
    vector_free(&variables);
}

static bool is_library_type(const char *name) {
    static const char *const patterns[] = {"_RTL_*",        "std::*mutex*", "std::condition_variable*",
                                           "std::*atomic*", "std::*thread", "std::*semaphore*",
                                           "std::latch",    "std::barrier*"};
    return !str_starts_with(str_from(name), STR("std::array<")) &&
           wildcard_match_any(name, patterns, COUNT_OF(patterns));
}

/* False if there is none, or if several overlap there, as in a union. */
static bool find_member(TypeTable *types, TypeId id, uint64_t offset, TypeMember *found) {
    size_t matches = 0;
    for (uint32_t i = 0, count = type_get(types, id).member_count; i < count; i++) {
        TypeMember member = type_member(types, id, i);
        Type type = type_get(types, member.type);
        bool holds_data = member.kind == MEMBER_FIELD || (member.kind == MEMBER_BASE && type.member_count);
        if (holds_data && offset - (uint64_t)member.offset < type.size) {
            *found = member;
            matches++;
        }
    }
    return matches == 1;
}

bool symbol_is_library_class(const char *name) {
    return str_starts_with(str_from(name), STR("std::")) || str_starts_with(str_from(name), STR("_RTL_"));
}

bool symbol_step_into(TypeTable *types, TypeId *id, uint64_t *offset, const char **field) {
    Type type = type_get(types, *id);
    uint64_t item_size = type.kind == TYPE_ARRAY ? type_get(types, type.target).size : 0;
    TypeMember member = {0};
    *field = NULL;
    if (item_size) {
        *offset %= item_size;
        *id = type.target;
        return true;
    }
    if (type.kind != TYPE_STRUCT || !find_member(types, *id, *offset, &member)) {
        return false;
    }
    *field = member.kind == MEMBER_FIELD ? type_table_name(types, member.name) : NULL;
    *offset -= (uint64_t)member.offset;
    *id = member.type;
    return true;
}

TypeId symbol_innermost_field(TypeTable *types, TypeId id, uint64_t offset) {
    const char *field = NULL;
    int depth = 0;
    while (depth < DEEPEST && symbol_step_into(types, &id, &offset, &field)) {
        depth++;
    }
    return offset ? TYPE_ID_NONE : id;
}

static void append_fields(TypeTable *types, TypeId id, uint64_t offset, Text *out) {
    for (int depth = 0; depth < DEEPEST; depth++) {
        Type outer = type_get(types, id);
        uint64_t outer_offset = offset;
        const char *field = NULL;
        if (is_library_type(type_table_name(types, outer.name)) ||
            !symbol_step_into(types, &id, &offset, &field)) {
            return;
        }
        if (outer.kind == TYPE_ARRAY) {
            text_printf(out, "[%" PRIu64 "]", outer_offset / type_get(types, id).size);
        } else if (field) {
            text_printf(out, ".%s", field);
        }
    }
}

const SymbolGlobal *symbol_global_holding(TypeTable *types, const SymbolGlobalList *globals, uint32_t rva) {
    const SymbolGlobal *nearest = NULL;
    for (size_t i = 0; i < globals->count; i++) {
        if (globals->items[i].rva <= rva && (!nearest || globals->items[i].rva > nearest->rva)) {
            nearest = &globals->items[i];
        }
    }
    return nearest && rva - nearest->rva < type_get(types, nearest->type).size ? nearest : NULL;
}

bool symbol_data_name(TypeTable *types, const SymbolGlobalList *globals, uint32_t rva, Text *out) {
    const SymbolGlobal *global = symbol_global_holding(types, globals, rva);
    if (global) {
        text_add(out, global->name);
        append_fields(types, global->type, rva - global->rva, out);
    }
    return global != NULL;
}
