/* folding.h: takes an interpreter's own frames out of the stacks that show what it was running, so
 * that their time goes to the interpreted function. */
#ifndef REPORT_ANALYSIS_INTERPRETER_FOLDING_H
#define REPORT_ANALYSIS_INTERPRETER_FOLDING_H

#include "base/map.h"
#include "report/analysis/scope.h"

/* Zeroed, with its scope set, it is ready. */
typedef struct {
    Scope *scope;
    IntMap roles; /* by a function's index */
    bool knows_probes;
    StrMap probed; /* the names of an interpreter's functions */
} InterpreterFolding;

/* A CatalogStackFilter. It leaves the functions that were probed, and all of a stack in which --function or
 * --module names one of the interpreter's. */
uint32_t interpreter_frames_fold(void *folding, const CatalogFrame **frames, uint32_t depth);
void interpreter_folding_free(InterpreterFolding *folding);

#endif
