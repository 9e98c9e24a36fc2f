/* patch_site.h: chooses the bytes that a probe overwrites, and the instructions to relocate. */
#ifndef PROBES_X64_PATCH_SITE_H
#define PROBES_X64_PATCH_SITE_H

#include "base/map.h"
#include "probes/x64/references.h"
#include "probes/x64/walk.h"

typedef struct {
    uint32_t jump_rva, relocated_size;
    bool has_prefix; /* as in an ExitPlan */
    Step *steps;     /* those to relocate, in order */
    size_t step_count;
} PatchSite;

/* A zeroed one is ready. */
typedef struct {
    ReferenceIndex references;
    /* Every byte that an earlier site overwrites or relocates: to its function's RVA if that site was for
     * hits, and else to 0. */
    IntMap taken;
    IntMap landings;  /* the instructions to which the copy of any plan for hits goes back */
    IntMap hit_plans; /* by a hash of what they move */
    IntMap exits;     /* from a `ret` to the PatchSite that relocates it (exit_site.h) */
    Arena steps;
} SiteChooser;

/* For the function just walked. Returns NULL, or why it has no safe site. */
const char *site_choose(SiteChooser *chooser, const CodeImage *image, const Walk *walk, PatchSite *site);
void site_chooser_free(SiteChooser *chooser);

/* The relocated code of a site, as prologue_relocate() describes it. */
const char *site_relocate(const CodeImage *image, const PatchSite *site, uint64_t address,
                          const WatchLinks *links, bool is_entry, RelocatedPrologue *relocated);

#endif
