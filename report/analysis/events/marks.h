/* marks.h: what `wpr -marker` and `xperf -m` set. */
#ifndef REPORT_ANALYSIS_EVENTS_MARKS_H
#define REPORT_ANALYSIS_EVENTS_MARKS_H

#include "report/analysis/scope.h"

/* Each mark's time and text, in order of time. They are about every process, so only the time range applies.
 */
Cursor marks_select(const Scope *scope);

#endif
