/* archive.h: the .etl files and PDBs in a zip, as PerfView and Visual Studio pack them. */
#ifndef TRACE_ETL_READ_ARCHIVE_H
#define TRACE_ETL_READ_ARCHIVE_H

#include "base/file.h"

typedef struct {
    StringList etl_paths, etl_names; /* where each now lies, and what the zip calls it */
    StringList symbol_folders;
} Unpacked;

bool archive_starts_like_zip(ByteSpan bytes);
/* Unpacks into `folder`, which must not exist yet and which the caller removes even after a failure. No
 * name in the zip decides where a file goes. Appends to `unpacked`; the strings are in `arena`. */
bool archive_unpack(ByteSpan zip, const char *zip_name, const char *folder, Arena *arena, Unpacked *unpacked,
                    Error *error);
void unpacked_free(Unpacked *unpacked);

#endif
