/* filters.h: the flags that narrow any view or export. */
#ifndef CLI_COMMON_FILTERS_H
#define CLI_COMMON_FILTERS_H

#include "cli/common/options.h"
#include "report/analysis/scope.h"

/* --process, --thread, --module, --function, --exclude, --fold, --from, --to, --during, --call, --all-threads
 * and --native. */
void filters_add_options(Invocation *invocation, Filters *filters);
/* After options_parse(): reads --during's @FILE, and refuses flags that contradict each other. */
bool filters_check(Invocation *invocation, Filters *filters);

#endif
