/* inputs.h: from the files, wildcards and folders on a command line to the traces they stand for. */
#ifndef CLI_COMMON_INPUTS_H
#define CLI_COMMON_INPUTS_H

#include "cli/common/options.h"

typedef struct {
    StringList paths; /* in the invocation's arena; never empty */
    bool many;        /* the words could have named several, so rows get a `trace` column */
} Inputs;

/* A folder stands for the traces directly in it. Wildcards may be in any part of a path.
 * An .etl file or a zip is imported, and stands for its trace. */
bool inputs_find(Invocation *invocation, const char *const *words, size_t count, Inputs *inputs);
/* Appends the files that a wildcard names. Unless it spells out an extension, they are traces. */
void inputs_match(Arena *arena, const char *pattern, StringList *found);

#endif
