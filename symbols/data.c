/* A module's globals, constants and types, by name. Any source may know a global; the rest need debug
 * information. */
#include "symbols/module.h"

bool symbol_find_global(SymbolModule *module, TypeTable *types, Str name, SymbolGlobal *found) {
    *found = (SymbolGlobal){0};
    for (size_t i = 0; i < module->sources.count; i++) {
        SymbolSource *source = module->sources.items[i];
        if (source->operations->find_global(source, types, name, found)) {
            return true;
        }
    }
    return false;
}

bool symbol_find_constant(SymbolModule *module, TypeTable *types, Str name, int64_t *value, TypeId *type) {
    return module->debug && debug_info(module)->find_constant(module->debug, types, name, value, type);
}

TypeId symbol_find_type(SymbolModule *module, TypeTable *types, Str name) {
    return module->debug ? debug_info(module)->find_type(module->debug, types, name) : TYPE_ID_NONE;
}

void symbol_class_members(SymbolModule *module, TypeTable *types, Str name, SymbolClassMemberList *members) {
    if (module->debug) {
        debug_info(module)->class_members(module->debug, types, name, members);
    }
}

void symbol_global_names(SymbolModule *module, StringList *names) {
    if (module->debug) {
        debug_info(module)->global_names(module->debug, names);
    }
}

void symbol_type_names(SymbolModule *module, StringList *names) {
    if (module->debug) {
        debug_info(module)->type_names(module->debug, names);
    }
}
