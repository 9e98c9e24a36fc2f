/* find.h: tells an interpreter's module by its name, and learns its layout from its PDB. */
#ifndef SYMBOLS_INTERPRETER_FIND_H
#define SYMBOLS_INTERPRETER_FIND_H

#include "symbols/interpreter/interpreter.h"
#include "symbols/symbols.h"

bool interpreter_is_module(const char *path);
/* Whether this is such a module or the program that only starts it. */
bool interpreter_owns_module(const char *path);
/* The error says which frames will be missing, why, and what to do. */
bool interpreter_find_layout(SymbolModule *module, uint64_t base, InterpreterLayout *layout, Error *error);

#endif
