/* compiled.h: whether a function's code is a compiler's, and so keeps to its declared calling convention. */
#ifndef SYMBOLS_COMPILED_H
#define SYMBOLS_COMPILED_H

#include "symbols/symbols.h"

/* False if the debug information does not say, or says that it is an assembler's or a naked function. */
bool symbol_is_compiled(SymbolModule *module, const SymbolFunction *function);
/* Whether the symbol table says that the Go compiler made the code at `rva`. */
bool symbol_is_go(SymbolModule *module, uint32_t rva);

#endif
