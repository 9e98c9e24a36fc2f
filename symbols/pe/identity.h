/* identity.h: what tells one build of a module from every other. It is enough to find the image and
 * its PDB later, on another machine. */
#ifndef SYMBOLS_PE_IDENTITY_H
#define SYMBOLS_PE_IDENTITY_H

#include "base/str.h"

typedef struct {
    const char *path;     /* as on the machine that ran it */
    const char *version;  /* NULL if unknown */
    const char *pdb_path; /* as the linker wrote it; NULL if the image names no PDB */
    uint8_t pdb_guid[16]; /* in the image's byte order */
    uint32_t pdb_age;
    uint32_t size, timestamp, checksum; /* from the PE header; 0 if unknown */
} ModuleIdentity;

typedef struct {
    char text[40];
} GuidText;

/* As Windows prints a GUID, without braces. */
GuidText guid_format(const uint8_t guid[16]);
bool guid_parse(Str text, uint8_t guid[16]);

#endif
