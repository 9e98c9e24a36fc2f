/* dump.h: turns the text dumps in format_1/ back into trace files. */
#ifndef TESTS_TRACE_STORE_DUMP_H
#define TESTS_TRACE_STORE_DUMP_H

#include <stdbool.h>

enum { DUMP_COUNT = 4 };
extern const char *const dump_names[DUMP_COUNT];

/* Replaces the file at `path`. A `page_size` of 0 gives the usual one, which the release used. */
bool dump_restore(const char *name, const char *path, int page_size);

#endif
