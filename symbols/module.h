/* module.h: what a SymbolModule is made of. Private to this folder. */
#ifndef SYMBOLS_MODULE_H
#define SYMBOLS_MODULE_H

#include "symbols/names/demangle.h"
#include "symbols/pdb/pdb.h"

struct SymbolModule {
    Arena arena;
    const char *name;
    ModuleIdentity identity;
    ByteSpan image_file, pdb_file; /* mapped */
    bool has_image, has_pdb;
    PeImage image;
    Pdb pdb;
    const char *pdb_path;
    PdbStatus status;
    const char *problem;

    bool exports_read, functions_read;
    PeExportList code_exports; /* those with names, by address */
    SymbolFunctionList functions;
    IntMap plain_names, leaf_sizes;
};

/* module.c. For the fuzzer as well: the module borrows the bytes, and either may be empty. */
SymbolModule *symbol_module_from_bytes(ByteSpan image_file, ByteSpan pdb_file);

/* labels.c: publics and exports, which have an address and no more. */
const PeExportList *labels_exports(SymbolModule *module);
/* How many are at or below `rva`. */
size_t labels_exports_up_to(const PeExportList *exports, uint32_t rva);
/* `decorated` as C++; it must last as long as the module. */
const char *labels_plain_name(SymbolModule *module, const char *decorated, SymbolOrigin origin);
/* With the size that the image shows it to have. */
SymbolFunction labels_function(SymbolModule *module, const char *decorated, uint32_t rva,
                               SymbolOrigin origin);
bool labels_function_at(SymbolModule *module, uint32_t rva, SymbolFunction *found);

/* extent.c: how far a function reaches, from the image alone. 0 if that cannot be told. */
uint32_t extent_from_unwind_data(const PeImage *image, uint32_t rva);
/* Follows the instructions of a function that has no unwind data, as far as `limit`. */
uint32_t extent_from_code(const PeImage *image, uint32_t rva, uint32_t limit);
/* Where an entry of an incremental link's jump table leads; `rva` itself if it is not one. */
uint32_t extent_follow_incremental_jump(const PeImage *image, uint32_t rva);

/* decorated_type.c */
TypeId decorated_function_type(SymbolModule *module, TypeTable *types, const Demangled *function);

/* functions.c. Its address is 0 if the code is not in the image. */
SymbolFunction function_from_code(SymbolModule *module, const PdbCode *code);
/* Sorts by address and name, and drops repeats, from `first` on. */
void functions_sort(SymbolFunctionList *functions, size_t first);

#endif
