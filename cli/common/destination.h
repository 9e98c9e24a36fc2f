/* destination.h: the file that `export` or `diff` writes, or standard output for "-". */
#ifndef CLI_COMMON_DESTINATION_H
#define CLI_COMMON_DESTINATION_H

#include "base/file_draft.h"
#include "cli/common/options.h"

typedef struct {
    const char *path;
    bool force;
    FileDraft *draft;
} Destination;

/* -o and --force. */
void destination_add_options(Invocation *invocation, Destination *destination);
/* Before the work: refuses a file that is there, unless forced, and a trace even then. */
bool destination_check(Invocation *invocation, const Destination *destination);
bool destination_is_output(const Destination *destination);

/* Once open, it takes pieces until it is kept or discarded. `destination_add` takes a Destination. */
bool destination_open(Invocation *invocation, Destination *destination);
void destination_add(void *destination, Str bytes);
/* A file gets the rights of the `traces` that it was made from. */
bool destination_keep(Invocation *invocation, Destination *destination, const StringList *traces);
void destination_discard(Destination *destination);

#endif
