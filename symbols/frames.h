/* frames.h: what a module's symbols tell the x86 unwinder. */
#ifndef SYMBOLS_FRAMES_H
#define SYMBOLS_FRAMES_H

#include "symbols/symbols.h"
#include "symbols/unwind/frame_data.h"

bool symbol_frame_data(SymbolModule *module, uint32_t rva, FrameData *data);
/* Where the function that holds `rva` is called; 0 if that is not known. */
uint32_t symbol_entry_of(SymbolModule *module, uint32_t rva);

#endif
