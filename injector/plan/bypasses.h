/* bypasses.h: functions of Windows whose probe sees fewer calls than a user would expect, because other
 * functions do the same job without passing through them. */
#ifndef INJECTOR_PLAN_BYPASSES_H
#define INJECTOR_PLAN_BYPASSES_H

#include "injector/plan/planner.h"

/* Says what bypasses the site's function and what to probe instead, in the planning's arena. NULL if nothing
 * is known to, if only a wildcard asked for the function, or if the other ways are probed as well. */
const char *bypass_warning(Planning *planning, ModuleSet *set, const PlannedSite *site);

#endif
