/* path_words.h: critical paths and the waits on them, in words and as tables. */
#ifndef REPORT_WORDING_PATH_WORDS_H
#define REPORT_WORDING_PATH_WORDS_H

#include "report/analysis/waits/critical_path.h"
#include "report/table/table.h"

/* Appends "ReadFile in read_config", "running in compress" or the like. */
void append_step(Text *out, const PathStep *step);
/* Adds the columns, and a row for each step that is at least `least_ns` long. */
void table_path_steps(Table *table, const CriticalPath *path, int64_t least_ns);
/* Adds the section `chain`, with the wake-ups that are at least `least_ns` long, if there are any. */
void table_path_links(Table *table, const CriticalPath *path, int64_t least_ns);
/* Adds a cell with a stack's blamed function, or null for NULL. */
void table_blamed(Table *table, const CatalogStack *stack);
/* Warns if the trace does not say who ended each wait. */
void warn_about_wakers(Table *table, Trace *trace, const Histories *histories);
/* As in the column `kind`. */
const char *step_kind_name(StepKind kind);

#endif
