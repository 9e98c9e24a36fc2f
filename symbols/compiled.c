#include "symbols/compiled.h"

#include "symbols/module.h"

bool symbol_is_compiled(SymbolModule *module, const SymbolFunction *function) {
    return function->origin == SYMBOL_FROM_PDB && debug_info(module)->is_compiled(module->debug, function);
}

static uint32_t address_of(SymbolSource *source, Str name) {
    SymbolLabelList labels = {0};
    source->operations->find_labels(source, name, &labels);
    uint32_t rva = labels.count ? labels.items[0].rva : 0;
    vector_free(&labels);
    return rva;
}

bool symbol_is_go(SymbolModule *module, uint32_t rva) {
    if (module->coff && !module->go_code_read) {
        module->go_code_read = true;
        uint32_t begin = address_of(module->coff, STR("runtime.text"));
        /* Without C code after it, the end lies just past the section and has no label. */
        uint32_t end = address_of(module->coff, STR("runtime.etext"));
        module->go_code = (PeRange){begin, begin ? (end ? end : UINT32_MAX) - begin : 0};
    }
    return rva - module->go_code.rva < module->go_code.size;
}
