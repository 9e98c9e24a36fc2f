/* recording.h: from the .etl files and zips of one recording to a finished trace. */
#ifndef TRACE_ETL_IMPORT_RECORDING_H
#define TRACE_ETL_IMPORT_RECORDING_H

#include "trace/etl/import/import.h"

typedef struct {
    StringList inputs;
    StringList symbols; /* as for --symbols; the inputs' own PDBs are searched first */
    EtlImportOptions options;
} EtlRecording;

/* By its content: an .etl file or a zip. */
bool etl_is_importable(const char *path);
/* Whether two .etl files were written between the same two boots of a machine. */
bool etl_share_boot(const char *path, const char *other_path);
/* C:\a\b.etl.zip gives b. */
Str etl_recording_name(const char *path);
/* Stands for the inputs and what is taken from them. A trace has it as the meta key below. */
const char *etl_recording_stamp(const EtlRecording *recording, Arena *arena);
#define ETL_STAMP_KEY "import.stamp"

/* Where an import looks for PDBs, but for inside a zip. NULL if the symbol path is wrong. */
SymbolSearch *etl_recording_search(const EtlRecording *recording, Error *error);

/* Replaces `output` if it exists. */
bool etl_recording_import(const EtlRecording *recording, const char *output, EtlImportTotals *totals,
                          Error *error);

#endif
