/* dos_paths.h: the kernel's paths as people write them. A zeroed DosPaths knows no drives. */
#ifndef TRACE_ETL_IMPORT_DOS_PATHS_H
#define TRACE_ETL_IMPORT_DOS_PATHS_H

#include "base/byte_reader.h"
#include "base/map.h"
#include "base/text.h"
#include "base/vector.h"

typedef struct {
    Str device, drive; /* without a final backslash */
} DosVolume;

typedef struct {
    VECTOR(DosVolume) volumes;
    StrMap converted; /* UTF-16 path to its result */
    Arena arena;
    Text scratch;
} DosPaths;

/* Add every volume before the first path is asked for. The first drive given for a device stands. */
void dos_paths_add_volume(DosPaths *paths, Str device, Str drive);
/* Those of this machine, for a recording made on it. There are none but on Windows. */
void dos_paths_add_local_volumes(DosPaths *paths);
/* `wide` is UTF-16. The result lasts as long as `paths`, and is NULL for an empty path. */
const char *dos_path(DosPaths *paths, ByteSpan wide);
void dos_paths_free(DosPaths *paths);

#endif
