/* warnings.h: what a report must say about data that it lacks. Each adds to the table's warnings. */
#ifndef REPORT_WORDING_WARNINGS_H
#define REPORT_WORDING_WARNINGS_H

#include "report/analysis/calls/probe_times.h"
#include "report/analysis/stacks/profile.h"
#include "report/table/table.h"

/* Lost events, the trace's notes on `source` (on every source if it is NULL), refused probes and lost
 * calls if the source is "calls" or the scope rests on calls, and that the source was off, with the flag
 * that fills it. Returns whether the source was recorded. */
bool warn_about_source(Table *table, Scope *scope, const char *source);
/* Filters that match nothing in the trace, with the nearest names. */
void warn_about_filters(Table *table, Scope *scope);
/* After the work: that --exclude or --fold changed nothing in it. */
void warn_about_slicing(Table *table, const Scope *scope);
/* For rows that rest on single calls: "N of M", if the probes in the scope kept only some. */
void warn_about_kept_calls(Table *table, Scope *scope);
/* Functions too short to time, inlined copies that no probe sees, and folded functions. */
void warn_about_probes(Table *table, const ProbeSet *set);
/* The CPU time that probes took and that the profile leaves out, if it is over 1%. */
void warn_about_overhead(Table *table, const Profile *profile);
/* That, cut stacks, and the modules whose missing symbols matter. */
void warn_about_stacks(Table *table, const Profile *profile);

#endif
