/* module.h: what a SymbolModule is made of. Private to this folder. */
#ifndef SYMBOLS_MODULE_H
#define SYMBOLS_MODULE_H

#include "base/map.h"
#include "symbols/flow/callers.h"
#include "symbols/names/demangle.h"
#include "symbols/source/source.h"
#include "symbols/symbols.h"

typedef struct ClassIndex ClassIndex;

struct SymbolModule {
    Arena arena;
    const char *name;
    ModuleIdentity identity;
    ByteSpan image_file, pdb_file; /* mapped */
    bool has_image;
    PeImage image;
    VECTOR(SymbolSource *) sources; /* the one that knows most comes first */
    SymbolSource *debug;            /* the one of them that has debug information, a PDB; NULL if none has */
    SymbolSource *coff;             /* the one that is the image's own symbol table, or NULL */
    PeImage file;                   /* the file behind an image in memory, for that table */
    const char *pdb_path;
    PdbStatus status;
    const char *problem;

    bool functions_read;
    SymbolFunctionList functions;
    IntMap plain_names, leaf_sizes;
    CallerIndex callers;
    StrMap label_overloads; /* overloads.c */
    bool label_overloads_read;
    PeRange go_code; /* compiled.c */
    bool go_code_read;
    StrMap functions_by_type, remembered;
    bool functions_by_type_read;
    ClassIndex *classes; /* classes.c */
    StrMap file_lines;   /* locals.c */
};

/* Needs `module->debug`. */
static inline const DebugInfoOperations *debug_info(const SymbolModule *module) {
    return module->debug->operations->debug_info;
}

/* module.c. For the fuzzer as well: the module borrows the bytes, and either may be empty. */
SymbolModule *symbol_module_from_bytes(ByteSpan image_file, ByteSpan pdb_file);

/* labels.c. The label's name as C++. */
const char *labels_plain_name(SymbolModule *module, SymbolLabel label);
/* With the size that the image shows it to have. */
SymbolFunction labels_function(SymbolModule *module, SymbolLabel label);
bool labels_function_at(SymbolModule *module, uint32_t rva, SymbolFunction *found);

/* signature.c. From the type alone, as the ABI has it. False if `type` is not a function's. */
bool signature_of_type(SymbolModule *module, TypeTable *types, TypeId type, SymbolSignature *signature);

/* classes.c. Accepts NULL. */
void class_index_free(ClassIndex *index);

/* decorated_type.c */
TypeId decorated_function_type(SymbolModule *module, TypeTable *types, const Demangled *function);

#endif
