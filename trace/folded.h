/* folded.h: a trace from folded stacks, the text that flame graph tools read: on each line, frames from the
 * root joined by ";", a space, and a count of samples. A frame may be MODULE!FUNCTION.
 *
 * The format has no clock, so samples are laid end to end on one thread. A sample's weight holds its count
 * exactly, however large that is, or whatever its fraction. */
#ifndef TRACE_FOLDED_H
#define TRACE_FOLDED_H

#include "trace/store/reader.h"
#include "trace/store/writer.h"

/* Whether the file's first lines have that form, however the file was saved. If not, says what it is. */
bool folded_recognise(const char *path, Error *error);
/* Returns the number of samples, or -1. The caller finishes or abandons the writer. */
int64_t folded_import(const char *path, TraceWriter *writer, Error *error);
/* The weight that stands for a count of 1; 0 if the trace was not made from folded stacks. */
int64_t folded_count_ns(Trace *trace);
/* How many samples a weight stands for in such a trace. A fraction of one counts as one, as does every
 * sample of another trace. */
static inline int64_t folded_samples_in(int64_t weight_ns, int64_t count_ns) {
    return count_ns && weight_ns > count_ns ? (weight_ns + count_ns / 2) / count_ns : 1;
}

#endif
