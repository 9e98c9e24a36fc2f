#include "symbols/frames.h"

#include "symbols/module.h"
#include "symbols/pdb/pdb_source.h"

bool symbol_frame_data(SymbolModule *module, uint32_t rva, FrameData *data) {
    return module->debug && pdb_source_frame_data(module->debug, rva, data);
}

uint32_t symbol_entry_of(SymbolModule *module, uint32_t rva) {
    SymbolFunction function;
    if (!symbol_function_at(module, rva, &function)) {
        return 0;
    }
    bool is_piece_of_known = function.kind == SYMBOL_FRAGMENT && function.entry_rva != function.rva;
    return is_piece_of_known ? function.entry_rva : function.kind == SYMBOL_FUNCTION ? function.rva : 0;
}
