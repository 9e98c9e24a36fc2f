/* symbolize.h: gives the addresses in a trace their functions, source lines and inlined frames. */
#ifndef TRACE_STORE_SYMBOLIZE_H
#define TRACE_STORE_SYMBOLIZE_H

#include "symbols/symbols.h"

#include <sqlite3.h>

/* Looks at the modules that have frames and no full PDB yet. A frame that has a name keeps it, unless a
 * matching PDB improves on an export's or a public's. It changes all or nothing, inside a transaction or not.
 */
bool trace_symbolize(sqlite3 *database, SymbolSearch *search, Error *error);

#endif
