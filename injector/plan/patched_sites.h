/* patched_sites.h: squares a new planning with the patches that a process already has.
 *
 * A site's code never changes, since a thread may be inside it. When its probes do, it gets other code and
 * another patch, which replaces the first within one pause. Code is used again when its probes come back,
 * so adding and removing the same probes takes no more memory. */
#ifndef INJECTOR_PLAN_PATCHED_SITES_H
#define INJECTOR_PLAN_PATCHED_SITES_H

#include "injector/plan/planner.h"
#include "probes/shared/protocol.h"

typedef VECTOR(PatchSwitch) PatchSwitches;

/* Makes `planning` hold every site that it has, or that a change after number `known_change` affects, each
 * with all the probes that now want it. A site that none wants any more gets a switch instead. The
 * points inside a function change together, and get their patches here. */
void patched_sites_merge(RequestedProbes *requested_probes, ModuleSet *set, uint64_t known_change,
                         Planning *planning, PatchSwitches *switches);
/* Once the sites are numbered: marks those whose code is in the process already. */
void patched_sites_reuse(Planning *planning);
/* Once the others are uploaded: adds the switches that go with the planning. */
void patched_sites_switch(const Planning *planning, PatchSwitches *switches);
/* Once it is known whether the site was patched. */
void patched_sites_settle(const PlannedSite *site);

#endif
