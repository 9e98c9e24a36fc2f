/* weight_refusals.h: why a script's aggregate cannot be the weights of a profile (PROFILE_VALUES). */
#ifndef REPORT_WORDING_WEIGHT_REFUSALS_H
#define REPORT_WORDING_WEIGHT_REFUSALS_H

#include "report/analysis/scope.h"

/* Whether the aggregate has a key with a stack. A key whose sums were all undone is not in the trace, so an
 * aggregate may be absent only because nothing was left, as when nothing leaked. */
bool aggregate_has_stacks(Trace *trace, const char *name);
/* Fails unless its values can be added up, and the scope's filters can be applied to them. */
bool aggregate_check_as_weight(const Scope *scope, const char *name, Error *error);
/* The same, and it must have stacks. */
bool aggregate_require_as_weight(const Scope *scope, const char *name, Error *error);

#endif
