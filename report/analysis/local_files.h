/* local_files.h: finds on this machine the source files and images that a trace names.
 * A trace is untrusted, so its paths never lead to another machine, a device or a file that is not source. */
#ifndef REPORT_ANALYSIS_LOCAL_FILES_H
#define REPORT_ANALYSIS_LOCAL_FILES_H

#include "base/arena.h"
#include "base/vector.h"

/* Appends the files that `path` may mean here: under each folder by ever shorter tails of it, then as it
 * stands. */
void find_local_files(Arena *arena, const char *path, const StringList *folders, StringList *found);
/* The lines of a source file, which live in the arena; the caller frees the list. Empty if it is not found.
 */
StringList read_source_lines(Arena *arena, const char *path, const StringList *folders);

#endif
