/* captures.h: a probe that captures what a function's types say is worth knowing. */
#ifndef INJECTOR_WHY_CAPTURES_H
#define INJECTOR_WHY_CAPTURES_H

#include "symbols/symbols.h"

/* Its result, its parameters, and the numbers, texts and sizes that they lead to, the nearest first.
 * NULL if the function's types are not known. */
const char *derive_probe(Arena *arena, SymbolModule *module, TypeTable *types,
                         const SymbolFunction *function);

#endif
