/* data_names.h: which global variable, and which field of it, lies at an address. */
#ifndef SYMBOLS_DATA_NAMES_H
#define SYMBOLS_DATA_NAMES_H

#include "symbols/symbols.h"

typedef VECTOR(SymbolGlobal) SymbolGlobalList;

/* Appends the globals that have a type. It reads every name, so call it once for a module. */
void symbol_typed_globals(SymbolModule *module, TypeTable *types, SymbolGlobalList *globals);
/* Appends a name such as "cache.shards[3].lock", which stops at the types of Windows and of the standard
 * library. False if no global holds `rva`. */
bool symbol_data_name(TypeTable *types, const SymbolGlobalList *globals, uint32_t rva, Text *out);

#endif
