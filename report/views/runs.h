/* runs.h: loads the runs that `diff` and `trend` compare, and warns about them. */
#ifndef REPORT_VIEWS_RUNS_H
#define REPORT_VIEWS_RUNS_H

#include "report/analysis/runs/run_facts.h"
#include "report/table/table.h"

/* In parallel. A trace that cannot be read becomes a warning in `table`; if none can, this fails. */
bool runs_load(const StringList *paths, const RunQuestion *question, RunList *runs, Table *table,
               Error *error);
/* Passes on what the traces say about their missing data. */
void runs_warn(const RunList *runs, Table *table);
/* Warns if machines or samplers differ among the runs. `more` may be NULL. */
void runs_warn_if_unlike(const RunList *runs, const RunList *more, Table *table);
void runs_free(RunList *runs);

/* The columns and the cells of those keys that are in a FigurePart. */
void table_part_columns(Table *table, const GroupKeys *keys);
void table_part(Table *table, const GroupKeys *keys, const FigurePart *part);

#endif
