/* summary.h: the short answer that `record` and `import` end with. */
#ifndef REPORT_VIEWS_SUMMARY_SUMMARY_H
#define REPORT_VIEWS_SUMMARY_SUMMARY_H

#include "base/console.h"
#include "base/error.h"
#include "report/table/table.h"

/* Prints what `sonde report summary PATH` does, fitted to that stream. */
bool summary_print(const char *path, TableFormat format, ConsoleStream stream, Error *error);

#endif
