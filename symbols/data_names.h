/* data_names.h: which global variable, and which field of it, lies at an address. */
#ifndef SYMBOLS_DATA_NAMES_H
#define SYMBOLS_DATA_NAMES_H

#include "symbols/symbols.h"

typedef VECTOR(SymbolGlobal) SymbolGlobalList;

/* Appends the globals that have a type. It reads every name, so call it once for a module. */
void symbol_typed_globals(SymbolModule *module, TypeTable *types, SymbolGlobalList *globals);
/* Appends the statics of the function that is running at `rva`, and of those inlined there. */
void symbol_statics_at(SymbolModule *module, TypeTable *types, uint32_t rva, SymbolGlobalList *globals);
/* Appends a name such as "cache.shards[3].lock", which stops at the types of Windows and of the standard
 * library. False if no global holds `rva`. */
bool symbol_data_name(TypeTable *types, const SymbolGlobalList *globals, uint32_t rva, Text *out);
/* NULL if there is none. */
const SymbolGlobal *symbol_global_holding(TypeTable *types, const SymbolGlobalList *globals, uint32_t rva);

/* Goes from an array or a struct to the item, base or field at `offset`, which then counts from that. `field`
 * is NULL unless it is a field. False if there is not just one. */
bool symbol_step_into(TypeTable *types, TypeId *id, uint64_t *offset, const char **field);
/* The type of what begins at `offset` and has no parts; else TYPE_ID_NONE. */
TypeId symbol_innermost_field(TypeTable *types, TypeId id, uint64_t offset);
/* Whether a class, or a function, is the standard library's or Windows'. */
bool symbol_is_library_class(const char *name);

#endif
