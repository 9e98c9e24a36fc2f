/* preflight.h: finding mistakes in probes before the program is started or touched. */
#ifndef INJECTOR_PREFLIGHT_H
#define INJECTOR_PREFLIGHT_H

#include "injector/plan/planner.h"

/* In the modules of `process` or, if that is NULL, those of `program` that can be found on disk. */
bool preflight_check(RequestedProbes *requested_probes, SymbolCache *symbols, const RecordOptions *options,
                     const char *program, HANDLE process, Error *error);

#endif
