/* frame_symbols.h: the symbols of a 32-bit process's modules, which unwinding needs while it is recorded. A
 * PDB may have to be downloaded, so each module is opened on a thread of its own. */
#ifndef SAMPLING_USER_FRAME_SYMBOLS_H
#define SAMPLING_USER_FRAME_SYMBOLS_H

#include "symbols/symbols.h"
#include "trace/spool/spool.h"

typedef struct FrameSymbols FrameSymbols;

FrameSymbols *frame_symbols_open(Spool *spool);
/* Until this is called, PDBs are looked for only beside their images and where they were built. */
void frame_symbols_set_search(FrameSymbols *symbols, SymbolSearch *search);
/* NULL while it is being opened, unless the caller `waits`. The identity's strings must outlast `symbols`. */
SymbolModule *frame_symbols_of(FrameSymbols *symbols, const ModuleIdentity *identity, bool waits);
/* Accepts NULL. */
void frame_symbols_close(FrameSymbols *symbols);

#endif
