/* namesakes.h: labels that tell apart modules of one file name, such as two plug-ins in different folders. */
#ifndef REPORT_ANALYSIS_NAMES_NAMESAKES_H
#define REPORT_ANALYSIS_NAMES_NAMESAKES_H

#include "base/arena.h"
#include "base/map.h"
#include "trace/store/reader.h"

/* A zeroed one is ready. */
typedef struct {
    bool is_read;
    StrMap labels; /* by path, in lower case and with forward slashes */
    Arena arena;
} Namesakes;

/* The file name after as many folders as it takes, as in "b/plug.dll"; NULL if the name alone will do. Only
 * namesakes that shared a process, or were both probed, count: other copies of a module are seen as one. */
const char *namesakes_label(Namesakes *namesakes, Trace *trace, const char *path);
void namesakes_free(Namesakes *namesakes);

#endif
