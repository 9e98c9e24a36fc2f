/* open_scope.h: opens a trace through filters, or says why that cannot be done. */
#ifndef REPORT_WORDING_OPEN_SCOPE_H
#define REPORT_WORDING_OPEN_SCOPE_H

#include "report/analysis/scope.h"

/* `filters` must outlive the scope. */
Scope *scope_open(const char *path, const Filters *filters, Error *error);

#endif
