/* usage.h: what `processes`, `threads` and `modules` share: the time of each, and which are listed. */
#ifndef REPORT_VIEWS_INVENTORY_USAGE_H
#define REPORT_VIEWS_INVENTORY_USAGE_H

#include "base/map.h"
#include "report/views/view.h"

typedef enum { OF_PROCESS, OF_THREAD, OF_MODULE } Owner;

/* The time of each process, thread or module, by its id. */
typedef struct {
    Owner owner;
    IntMap cpu_ns, wait_ns, idle_ns, ready_ns;
    bool has_samples, has_waits;
} Usage;

/* Also adds the columns that table_usage() fills. */
Usage inventory_start(Report *report, Owner owner);
/* With a filter on stacks or calls, only those that have some time in the scope are of interest. */
bool inventory_lists(const Report *report, const Usage *usage, uint64_t id);
/* The ids of the processes that pass --process and --thread. 0 is the kernel, or one that is unknown. */
IntMap inventory_processes(Report *report);
/* An SQL condition: a lifetime meets the time range. */
const char *lives_in_range(Report *report, const char *start, const char *end);
/* The cursor's row is the id, and then `columns` values to show. */
void inventory_row(Report *report, const Usage *usage, const Cursor *row, int columns);
/* Gives the title, puts the busiest first, and frees the usage. */
bool inventory_finish(Report *report, Usage *usage, const char *what);

void table_usage(Table *table, const Usage *usage, uint64_t id);
/* Adds the times of one id to those of another. */
void usage_add(Usage *usage, uint64_t to, uint64_t from);
void usage_free(Usage *usage);

#endif
