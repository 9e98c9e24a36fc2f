#include "symbols/compiled.h"

#include "symbols/module.h"

bool symbol_is_compiled(SymbolModule *module, const SymbolFunction *function) {
    return function->origin == SYMBOL_FROM_PDB && debug_info(module)->is_compiled(module->debug, function);
}
