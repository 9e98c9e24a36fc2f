/* go.h: where a function from Go's compiler can be counted.
 *
 * Go moves and walks its goroutines' stacks, and ends the program at a return address that it does not know.
 * So nothing may call such a function, and no call may be moved. Those stacks are small too, but on Windows
 * each has 4 KB to spare for exceptions, which is enough for a count that stays in the agent's assembly. */
#ifndef PROBES_X64_GO_H
#define PROBES_X64_GO_H

#include "probes/x64/patch_site.h"

/* Chooses the patch, which comes `skipped` bytes after the entry. Returns NULL, or why there is no safe one.
 */
const char *go_site_choose(SiteChooser *chooser, const CodeImage *image, Walk *walk, uint32_t entry,
                           PatchSite *site, uint32_t *skipped);

#endif
