/* nesting.h: speedscope and Perfetto want the calls of a track to nest strictly, which those of a thread
 * that switches fibers do not. Here they are dealt into lanes, each of which does. */
#ifndef REPORT_EXPORT_NESTING_H
#define REPORT_EXPORT_NESTING_H

#include "report/export/activity.h"

enum { NESTING_MOST_LANES = 64 };

/* Gives each of the calls, which are in order of start, its lane; the caller frees the result. One that
 * would need a further lane gets NESTING_MOST_LANES, as does any mark that is no call. */
uint8_t *nesting_lanes(const Marks *marks);

#endif
