/* compressed_pdb.h: a PDB's streams in the MSFZ container. */
#ifndef TESTS_SYMBOLS_COMPRESSED_PDB_H
#define TESTS_SYMBOLS_COMPRESSED_PDB_H

#include "base/byte_reader.h"
#include "base/text.h"

/* Has every kind of fragment and chunk, and cuts records apart. Empty if `pdb` is not a PDB. */
Text compressed_pdb(ByteSpan pdb);

#endif
