/* clip.h: keeps the samples and the estimated ready time of a call, with those of the calls inside it, within
 * the call's length.
 *
 * A sample stands for the time since the one before, so it can reach back past the start of its call. That
 * part was still spent, and to drop it would leave too little of functions whose calls are short. So it
 * becomes a row of its own, with the same stack, just before the call and in the call's parent. */
#ifndef TRACE_SPOOL_CLIP_H
#define TRACE_SPOOL_CLIP_H

#include "trace/store/writer.h"

/* Once all calls, samples and waits are written. */
bool clip_to_calls(TraceWriter *writer, Error *error);

#endif
