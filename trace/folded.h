/* folded.h: a trace from folded stacks, the text that flame graph tools read: on each line, frames from the
 * root joined by ";", a space, and a count of samples. A frame may be MODULE!FUNCTION. */
#ifndef TRACE_FOLDED_H
#define TRACE_FOLDED_H

#include "trace/store/writer.h"

/* Whether the file's first line of data has that form, however the file was saved. */
bool folded_recognise(const char *path);
/* Returns the number of samples, or -1. The caller finishes or abandons the writer. */
int64_t folded_import(const char *path, TraceWriter *writer, Error *error);

#endif
