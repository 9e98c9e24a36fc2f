/* division.h: --group-by for a view that knows nothing of it. The view runs once for each thread, process,
 * program or processor, with its scope narrowed to that, and its rows get those keys in front. */
#ifndef REPORT_VIEWS_DIVISION_H
#define REPORT_VIEWS_DIVISION_H

#include "report/views/view.h"

/* In the place of the view's `run`, which it merely calls if no key is among the view's `divided_by`. */
bool view_run_divided(const View *view, Report *report);

#endif
