/* during.h: a probe as a filter over calls that are already in a trace. Its condition sees each captured
 * field by its key, and `duration`. */
#ifndef PROBES_COMPILE_DURING_H
#define PROBES_COMPILE_DURING_H

#include "base/error.h"

typedef struct CallFilter CallFilter;

/* `text` is "[MODULE!]FUNCTION [if CONDITION]". NULL, with a usage error, if it is wrong. */
CallFilter *call_filter_open(Str text, Error *error);
/* Accepts NULL. */
void call_filter_close(CallFilter *filter);

/* Whether the filter names this row of `probes`. */
bool call_filter_names(const CallFilter *filter, Str module, Str function);
/* Without a condition, call_filter_keeps() is always true. */
bool call_filter_has_condition(const CallFilter *filter);
/* `fields` is the call's JSON object, or empty. A negative duration is an unknown one. */
bool call_filter_keeps(CallFilter *filter, Str fields, int64_t duration_ns);
/* After the calls were tested: fails, with the nearest keys, if none had a field that the condition uses. */
bool call_filter_check(CallFilter *filter, Error *error);

#endif
