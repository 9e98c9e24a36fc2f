/* unrolled.h: the copies of a line in a loop that the compiler unrolled. */
#ifndef PROBES_X64_UNROLLED_H
#define PROBES_X64_UNROLLED_H

#include "probes/x64/arrivals.h"

/* `arrivals` has those of `code`. Where one stands for several turns of the source's loop, it gains the
 * others. */
void unrolled_add_copies(const FunctionGraph *graph, const RvaRanges *code, RvaList *arrivals);

#endif
