/* arrivals.h: the instructions at which a source line, or an inlined copy of a function, begins to run. */
#ifndef PROBES_X64_ARRIVALS_H
#define PROBES_X64_ARRIVALS_H

#include "probes/x64/graph.h"

typedef VECTOR(RvaRange) RvaRanges;
typedef VECTOR(uint32_t) RvaList;

/* `code` is all that belongs to the line or the copy. If the function has no path to any of it, its first
 * address is given, to be refused for that. */
void arrivals_find(const FunctionGraph *graph, const RvaRanges *code, bool is_optimised, RvaList *arrivals);

#endif
