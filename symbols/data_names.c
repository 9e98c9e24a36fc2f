#include "symbols/data_names.h"

#include <inttypes.h>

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

static void append_fields(TypeTable *types, TypeId id, uint64_t offset, Text *out) {
    enum { DEEPEST = 16 };
    for (int depth = 0; depth < DEEPEST; depth++) {
        Type type = type_get(types, id);
        uint64_t item_size = type.kind == TYPE_ARRAY ? type_get(types, type.target).size : 0;
        TypeMember member = {0};
        if (item_size) {
            text_printf(out, "[%" PRIu64 "]", offset / item_size);
            offset %= item_size;
            id = type.target;
        } else if (type.kind == TYPE_STRUCT && !is_library_type(type_table_name(types, type.name)) &&
                   find_member(types, id, offset, &member)) {
            if (member.kind == MEMBER_FIELD) {
                text_printf(out, ".%s", type_table_name(types, member.name));
            }
            offset -= (uint64_t)member.offset;
            id = member.type;
        } else {
            return;
        }
    }
}

bool symbol_data_name(TypeTable *types, const SymbolGlobalList *globals, uint32_t rva, Text *out) {
    const SymbolGlobal *nearest = NULL;
    for (size_t i = 0; i < globals->count; i++) {
        if (globals->items[i].rva <= rva && (!nearest || globals->items[i].rva > nearest->rva)) {
            nearest = &globals->items[i];
        }
    }
    if (!nearest || rva - nearest->rva >= type_get(types, nearest->type).size) {
        return false;
    }
    text_add(out, nearest->name);
    append_fields(types, nearest->type, rva - nearest->rva, out);
    return true;
}
