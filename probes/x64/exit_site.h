/* exit_site.h: chooses the patches that let the agent see a function's returns, so that it can be timed
 * with no frame between it and its caller. */
#ifndef PROBES_X64_EXIT_SITE_H
#define PROBES_X64_EXIT_SITE_H

#include "probes/x64/patch_site.h"

typedef VECTOR(const PatchSite *) ExitSites;

/* Covers every `ret` of the code just walked, or returns false. That code is the function of `entry_site`, or
 * one that it jumps to. A `ret` near the entry is marked in `entry_site`, which may grow to hold it. Any
 * other gets a site of its own, which lasts as long as the chooser and is shared by all who return there. */
bool exit_sites_choose(SiteChooser *chooser, const CodeImage *image, Walk *walk, PatchSite *entry_site,
                       ExitSites *exits);

#endif
