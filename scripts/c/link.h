/* link.h: gives a compiled unit its place in the region (scripts/guest/plan.h) and links it there. A script's
 * variables get their place when the first unit uses them, so that all its units share them. */
#ifndef SCRIPTS_C_LINK_H
#define SCRIPTS_C_LINK_H

#include "scripts/common/script.h"

/* A zeroed one is empty. */
struct CRegion {
    uint32_t code_size, data_size;
    StrMap variables; /* to their offsets */
};

/* Writes a ScriptUnit blob. */
bool c_link(Script *script, ByteSpan object, Text *unit, Error *error);
void c_region_free(CRegion *region);

#endif
