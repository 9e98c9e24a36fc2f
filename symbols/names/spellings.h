/* spellings.h: names in anonymous namespaces. A PDB spells the namespace out, between quotes that no shell
 * leaves alone; in the source and on a command line it is left out. */
#ifndef SYMBOLS_NAMES_SPELLINGS_H
#define SYMBOLS_NAMES_SPELLINGS_H

#include "base/text.h"

/* Set `name` and zero the rest. The caller frees `text`. */
typedef struct {
    Str name;
    Text text;
    size_t tried;
} Spellings;

/* Sets `text` to the name as it is, and then with an anonymous namespace before each of its parts. */
bool spellings_next(Spellings *spellings);
/* Appends the name without the anonymous namespaces that it is in. */
void spelling_in_source(Str name, Text *out);
/* Appends a scope as functions' names have it. MSVC spells an anonymous namespace in two more ways. */
void spelling_of_scope(Str scope, Text *out);

#endif
