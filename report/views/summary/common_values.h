/* common_values.h: for the summary, the values that probes captured most often, and who passed them. */
#ifndef REPORT_VIEWS_SUMMARY_COMMON_VALUES_H
#define REPORT_VIEWS_SUMMARY_COMMON_VALUES_H

#include "report/analysis/calls/probe_times.h"
#include "report/views/view.h"

/* Adds the section `values`, if anything was captured, and the command that shows more. */
void add_common_values(Report *report, const ProbeSet *probes);

#endif
