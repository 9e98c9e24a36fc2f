/* stand_in.h: a temporary trace that this process reads in place of one that is still being recorded, so that
 * titles and next commands name the recording. */
#ifndef TRACE_STORE_STAND_IN_H
#define TRACE_STORE_STAND_IN_H

/* `file` is alone in its folder, which is deleted when this process exits. No other thread may be opening
 * a trace meanwhile. */
void trace_stand_in(const char *path, const char *file);
/* The file that trace_open() reads for this path: its stand-in, or else `path` itself. */
const char *trace_file_for(const char *path);

#endif
