/* costly_values.h: for the summary, the captured values whose calls took most time, and who passed them. */
#ifndef REPORT_VIEWS_SUMMARY_COSTLY_VALUES_H
#define REPORT_VIEWS_SUMMARY_COSTLY_VALUES_H

#include "report/analysis/calls/probe_times.h"
#include "report/views/view.h"

/* Adds the section `values`, if anything was captured, and the command that shows more. */
void add_costly_values(Report *report, const ProbeSet *probes);

#endif
