/* locals.h: the inside of a module's functions: their source lines and their variables. Without a PDB, and in
 * an image that was rearranged after linking, there are none. Lists are appended to. */
#ifndef SYMBOLS_LOCALS_H
#define SYMBOLS_LOCALS_H

#include "symbols/source/lines.h"
#include "symbols/symbols.h"

/* A function, with some of the lines that are its own or were inlined into it. */
typedef struct {
    SymbolFunction function;
    SymbolLineList lines;
} HostLines;

typedef VECTOR(HostLines) HostLinesList;

/* The lines of all source files of this name, which has no folder. They last as long as the module. */
const HostLinesList *symbol_file_lines(SymbolModule *module, Str name);
/* The function's own lines, and those of all that was inlined into it. */
void symbol_function_lines(SymbolModule *module, const SymbolFunction *function, SymbolLineList *lines);
bool symbol_is_optimised(SymbolModule *module, const SymbolFunction *function);

/* Those in scope, each name once. One that is not surely in its place has none. */
void symbol_variables_at(SymbolModule *module, const SymbolPlace *place, SymbolVariableList *variables);
/* The one of that name if it lies in pieces, or NULL. `name` may be NULL. */
const SymbolVariable *symbol_split_variable(const SymbolVariableList *variables, const char *name);
/* The variables as if they were a function's parameters: first the declared ones, with no name if it is not
 * known which variable each is, then the rest. Their slots are for symbol_slot_location().
 * Returns how many are declared. */
size_t symbol_signature_at(SymbolModule *module, TypeTable *types, const SymbolPlace *place,
                           const SymbolVariableList *variables, SymbolSignature *signature);
/* Nowhere for the slot of a call's argument. */
SymbolLocation symbol_slot_location(const SymbolParameter *parameter);

#endif
