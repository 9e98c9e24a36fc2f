/* hit_planning.h: the sites of probes inside functions, whose patches are planned a function at a time. */
#ifndef INJECTOR_PLAN_HIT_PLANNING_H
#define INJECTOR_PLAN_HIT_PLANNING_H

#include "injector/plan/planner.h"

/* As requested_place(), for all the points of one probe. */
uint64_t hit_place(const TargetModule *module, const ProbeTarget *target);
/* The planning's site for a target that has a point. Several probes may each have one at an instruction. */
PlannedSite *hit_site_for(Planning *planning, TargetModule *module, const ProbeTarget *target);
/* Chooses their patches, once the functions' entries have theirs. A probe of which only some places are
 * refused loses those, and says so. */
void hit_sites_place(Planning *planning, ModuleSet *set);

#endif
