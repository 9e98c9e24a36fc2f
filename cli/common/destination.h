/* destination.h: the file that `export` or `diff` writes, or standard output for "-". */
#ifndef CLI_COMMON_DESTINATION_H
#define CLI_COMMON_DESTINATION_H

#include "cli/common/options.h"

typedef struct {
    const char *path;
    bool force;
} Destination;

/* -o and --force. */
void destination_add_options(Invocation *invocation, Destination *destination);
/* Before the work: refuses a file that is there, unless forced, and a trace even then. */
bool destination_check(Invocation *invocation, const Destination *destination);
bool destination_is_output(const Destination *destination);
/* A file gets the rights of the `traces` that it was made from. */
bool destination_write(Invocation *invocation, const Destination *destination, Str content,
                       const StringList *traces);

#endif
