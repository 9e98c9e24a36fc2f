/* fields.h: one value among those that a call captured or an event carries. */
#ifndef REPORT_ANALYSIS_CALLS_FIELDS_H
#define REPORT_ANALYSIS_CALLS_FIELDS_H

#include "base/str.h"

/* `object` is JSON, and so is what is found. `path` is a member's name as JSON spells it, or names with dots
 * between for what lies inside structs. */
bool fields_find(Str object, Str path, Str *found);

#endif
