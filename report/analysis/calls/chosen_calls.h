/* chosen_calls.h: the calls that --during or --call chose, and so which moments of a trace lie in them.
 *
 * Where only a sample of the calls was kept, a moment in a kept call counts as often as that call's weight
 * says. That is unbiased but rough, since few CPU samples may fall in kept calls. So when every call of a
 * function is chosen, whatever has that function on its stack counts once, in a kept call or not. Weights are
 * then left with the stacks that do not show it, as after a tail call. */
#ifndef REPORT_ANALYSIS_CALLS_CHOSEN_CALLS_H
#define REPORT_ANALYSIS_CALLS_CHOSEN_CALLS_H

#include "base/map.h"
#include "report/analysis/scope.h"

typedef struct {
    Spans spans;        /* all under thread 0 for --all-threads */
    IntMap sampled_ids; /* of the chosen calls whose weight is over 1 */
    IntMap functions;   /* hashes of the names of those that are looked for on stacks */
    IntMap stacks;      /* what was decided about each */
} ChosenCalls;

/* Also fills in the scope's counts of calls. */
CallChoice chosen_calls_find(ChosenCalls *chosen, Scope *scope, Error *error);
/* Whether the stack shows that it lies in a chosen call. */
bool chosen_calls_are_on_stack(ChosenCalls *chosen, Catalog *catalog, int64_t stack_id);
/* Leaves it empty. */
void chosen_calls_free(ChosenCalls *chosen);

#endif
