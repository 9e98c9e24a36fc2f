/* regrouping.h: --group-by for what shows whole stacks: trees, flame graphs and the other exports.
 *
 * The keys `program`, `process`, `thread`, `cpu` and `tag` each put a frame above the root, in the order
 * given. Unless `function` is a key too, `module` and `file` make one frame of each run of frames that share
 * them. */
#ifndef REPORT_VIEWS_REGROUPING_H
#define REPORT_VIEWS_REGROUPING_H

#include "report/analysis/stacks/group_keys.h"

typedef struct Regrouping Regrouping;

/* With no keys it leaves stacks as they are. `tag_files` are those of --tags. */
Regrouping *regrouping_new(Catalog *catalog, const GroupKeys *keys, const StringList *tag_files,
                           Error *error);
/* Accepts NULL. */
void regrouping_free(Regrouping *regrouping);
/* Made from the stack's innermost `depth` frames. It lasts as long as the catalog. */
const CatalogStack *regroup_stack(Regrouping *regrouping, const CatalogStack *stack, uint32_t depth,
                                  const CatalogThread *thread, int32_t cpu);
/* The same for the frames from `first` to the root, turned round: the frame at `first` is now outermost. */
const CatalogStack *regroup_callers(Regrouping *regrouping, const CatalogStack *stack, uint32_t first,
                                    const CatalogThread *thread, int32_t cpu);
/* How many frames the keys put above the root. */
uint32_t regrouping_levels(const Regrouping *regrouping);
/* Names processes, threads and files as `diff` pairs them across runs. `renamed` is as in Changes. */
void regrouping_pair_runs(Regrouping *regrouping, const char *renamed_from, const char *renamed_to);
/* The profile needs the detail that the keys ask for. */
void regroup_profile(Regrouping *regrouping, Profile *profile);

#endif
