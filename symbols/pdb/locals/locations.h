/* locations.h: where one variable is at one instruction, by the S_DEFRANGE records that follow its own. */
#ifndef SYMBOLS_PDB_LOCALS_LOCATIONS_H
#define SYMBOLS_PDB_LOCALS_LOCATIONS_H

#include "symbols/pdb/pdb.h"

enum { PDB_MOST_PIECES = 16 };

typedef struct {
    SymbolLocation in_register, in_memory; /* at the instruction */
    SymbolLocation slot;                   /* its place in memory, wherever that holds */
    bool has_home, is_ever_in_register;    /* one slot for all of its scope; as a whole */
    bool uses_registers;                   /* anywhere */
    uint32_t begin, end;                   /* around all its ranges; both 0 if it has none */
    SymbolPiece pieces[PDB_MOST_PIECES];   /* at the instruction */
    uint32_t piece_count;
} PdbLocations;

/* Takes the range records at the reader. `frame_base` is the register that the frame's offsets count from. */
PdbLocations pdb_read_locations(const Pdb *pdb, ByteReader *records, uint32_t rva, SymbolLocation frame_base);
/* These take CodeView's number for a register, and give nowhere for one that a probe cannot read. */
SymbolLocation pdb_register_location(uint16_t number);
SymbolLocation pdb_memory_location(uint16_t number, int32_t offset);

#endif
