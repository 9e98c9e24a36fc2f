/* source_lines.h: the lines of programs, for tests of probes inside functions. */
#ifndef TESTS_SUPPORT_SOURCE_LINES_H
#define TESTS_SUPPORT_SOURCE_LINES_H

#include "base/memory.h"
#include "base/text.h"

/* `file` counts from the project's root. */
const char *source_text(const char *file);
/* The first line that holds `part`, so that tests need no line numbers. */
int line_in(const char *file, const char *part);

typedef struct {
    Str file, function, variables;
    int number;
    bool is_active;
} ListedLine;

/* The rows of `sonde locals`, for next_listed_line(). */
const char *lines_of(const char *functions, const char *image);
bool next_listed_line(Str *rest, ListedLine *line);
/* Adds a probe for each of those lines whose file's name ends so. `module` has its `!`, or is empty. */
void add_line_probes(Text *probes, const char *lines, const char *file, const char *module,
                     const char *captures);
/* Frees the probes, and gives the argument of -p that reads them from a file. */
const char *probe_file(Text *probes);

#endif
