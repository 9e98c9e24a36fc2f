/* symbol_search.h: where to look for PDBs and images. */
#ifndef SYMBOLS_SEARCH_SYMBOL_SEARCH_H
#define SYMBOLS_SEARCH_SYMBOL_SEARCH_H

#include "base/error.h"
#include "base/vector.h"

typedef struct SymbolSearch SymbolSearch;

/* `paths` are the --symbols flags, or NULL; _NT_SYMBOL_PATH and _NT_ALT_SYMBOL_PATH follow them. */
SymbolSearch *symbol_search_new(const StringList *paths, Error *error);
void symbol_search_free(SymbolSearch *search);
/* How many modules are worth opening at once: more than there are cores, if there may be downloads. */
unsigned symbol_search_workers(const SymbolSearch *search);

#endif
