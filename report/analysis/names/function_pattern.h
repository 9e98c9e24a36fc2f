/* function_pattern.h: --function's patterns against the functions of a trace. */
#ifndef REPORT_ANALYSIS_NAMES_FUNCTION_PATTERN_H
#define REPORT_ANALYSIS_NAMES_FUNCTION_PATTERN_H

#include "trace/store/reader.h"

typedef struct {
    const char *module, *name; /* either may be NULL */
    const char *parameters;    /* NULL if they are not known, or are at the end of `name`, as a probe's are */
} FunctionName;

/* A pattern is [MODULE!]FUNCTION[(TYPES)], with wildcards and in any case. Without template arguments it
 * stands for every instance, and without types for every overload. */
bool function_pattern_matches(Trace *trace, const char *pattern, FunctionName function);

#endif
