/* hit_site.h: the patches that let the agent see instructions in the middle of a function being reached.
 * Each such time is a *hit*. hit_site.c explains the method. */
#ifndef PROBES_X64_HIT_SITE_H
#define PROBES_X64_HIT_SITE_H

#include "probes/x64/graph.h"

typedef struct {
    uint32_t rva;
    uint32_t relocated_size; /* up to the next patch, or to code that stays */
    bool has_prefix;         /* as in an ExitPlan */
    bool is_run;             /* the patch is a call that takes all of `relocated_size` */
} HitPatch;

enum { LONGEST_RUN = 12 };

/* One function's. Its patches are safe only all together. It lasts as long as the survey. */
typedef struct {
    PatchSite site; /* only the steps, which need not be adjacent */
    const HitPatch *patches;
    size_t patch_count;
} HitPlan;

/* Why the agent cannot be called before the instruction at `rva`, even from a copy of it; or NULL. */
const char *hit_obstacle(const FunctionGraph *graph, uint32_t rva);
/* Sets each of `refusals` to NULL, or to why that instruction is left out. NULL if all of them are.
 * The plan replaces any earlier one of the function, and is that very one if it moves the same. */
const HitPlan *hits_plan(const FunctionGraph *graph, const uint32_t *rvas, size_t count,
                         const char **refusals);
/* The first of those refusals, or NULL, with no bytes taken. */
const char *hits_try(const FunctionGraph *graph, const uint32_t *rvas, size_t count);

/* As prologue_relocate(). */
const char *hits_relocate(PrologueSurvey *survey, const HitPlan *plan, uint64_t address,
                          const WatchLinks *links, RelocatedPrologue *relocated);

#endif
