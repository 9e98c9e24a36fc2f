/* shown_output.h: compares the output that a page shows under an example with what the example printed. */
#ifndef TESTS_DOCS_SHOWN_OUTPUT_H
#define TESTS_DOCS_SHOWN_OUTPUT_H

#include "base/str.h"

/* The first line of `shown` that `printed` lacks, or an empty string. Times and thread ids differ from run to
 * run and are masked, and so are spacing and line breaks. Rows are sorted by time, so the order of the lines
 * does not count either. A line of "..." stands for what the page leaves out, and "..." within a line for
 * a count or a folder that depends on the machine. */
Str shown_line_missing(Str shown, Str printed);

#endif
