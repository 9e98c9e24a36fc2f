/* differential.h: a flame graph of the runs after, coloured by how each frame changed from those before. */
#ifndef REPORT_EXPORT_DIFFERENTIAL_H
#define REPORT_EXPORT_DIFFERENTIAL_H

#include "report/diff/diff.h"

/* `table` and `outcome` are from diff_run(), whose warnings the picture shows. */
void differential_write(const DiffRequest *request, const DiffOutcome *outcome, Table *table, Text *out);

#endif
