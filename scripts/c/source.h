/* source.h: the text that libtcc compiles for one unit of a C script: the prelude, the target's types,
 * `Call`, and the script's own items with their line numbers. */
#ifndef SCRIPTS_C_SOURCE_H
#define SCRIPTS_C_SOURCE_H

#include "scripts/c/outline.h"

/* What the script's lines are called in the compiler's messages. */
#define C_SCRIPT_FILE "script"
/* With its number in the plan. */
#define C_HANDLER_PREFIX "sonde_handler_"

typedef struct {
    Text text;
    VECTOR(CallMember) members;
    StrMap fields; /* all that the unit's structs have, whether written or not */
} CSource;

/* `chosen` has a flag for each item, set for the unit's handlers. */
bool c_source_write(BindRequest *request, bool *chosen, CSource *source, Error *error);
void c_source_free(CSource *source);

#endif
