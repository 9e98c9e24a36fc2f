/* pdb_source.h: a PDB as a source of names. This is all that other folders see of the reader. */
#ifndef SYMBOLS_PDB_PDB_SOURCE_H
#define SYMBOLS_PDB_PDB_SOURCE_H

#include "symbols/source/source.h"
#include "symbols/unwind/frame_data.h"

/* `file` must outlive the source. After a failure the result is NULL and the error completes "cannot use X:
 * ". */
SymbolSource *pdb_source_open(ByteSpan file, Error *error);
/* The labels of its assembly code, as a second source. */
SymbolSource *pdb_assembly_source_open(SymbolSource *pdb);

typedef struct {
    uint8_t guid[16];
    uint32_t age;
    bool is_fastlink;
    bool is_damaged; /* as far as it has been read */
} PdbFacts;

PdbFacts pdb_source_facts(SymbolSource *source);
/* Whether it has publics only. */
bool pdb_source_is_stripped(SymbolSource *source);
bool pdb_source_frame_data(SymbolSource *source, uint32_t image_rva, FrameData *data);

#endif
