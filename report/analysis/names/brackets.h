/* brackets.h: the brackets of template arguments and parameters in a C++ name. */
#ifndef REPORT_ANALYSIS_NAMES_BRACKETS_H
#define REPORT_ANALYSIS_NAMES_BRACKETS_H

#include "base/text.h"

/* +1 for a bracket that opens, and -1 for one that closes. Those of `operator<` and the like are no
 * brackets, nor is the sign in "callee < caller". */
int bracket_at(Str name, size_t at);
/* Appends "Pool::take" for "Pool<int>::take". */
void brackets_drop_templates(Text *out, Str name);

#endif
