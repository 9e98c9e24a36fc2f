/* symbols.h: the names, signatures, types and source lines of one module. They come from its PDB, if
 * one that matches can be found, else from its exports. Only what is asked for is read.
 * Strings returned here last as long as the module. Use each module from one thread at a time; a
 * SymbolSearch may be shared by any number. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include "base/suggest.h"
#include "symbols/pe/pe.h"
#include "symbols/types/types.h"

/* Where to look for PDBs and images. */
typedef struct SymbolSearch SymbolSearch;

/* `paths` are the --symbols flags, or NULL; _NT_SYMBOL_PATH and _NT_ALT_SYMBOL_PATH follow them. */
SymbolSearch *symbol_search_new(const StringList *paths, Error *error);
void symbol_search_free(SymbolSearch *search);
/* How many modules are worth opening at once: more than there are cores, if there may be downloads. */
unsigned symbol_search_workers(const SymbolSearch *search);

typedef struct SymbolModule SymbolModule;

/* `path` is an image, or a PDB alone. Fails only if that file cannot be read: a missing PDB is a status. */
SymbolModule *symbol_module_open(SymbolSearch *search, const char *path, Error *error);
/* A module seen earlier or elsewhere. Its image is used only if it is that very build. Never NULL. */
SymbolModule *symbol_module_find(SymbolSearch *search, const ModuleIdentity *identity);
/* A copy of a loaded module, laid out by RVA, which must outlive the result. */
SymbolModule *symbol_module_from_memory(SymbolSearch *search, const char *path, ByteSpan memory,
                                        Error *error);
void symbol_module_close(SymbolModule *module);

typedef enum {
    PDB_LOADED,
    PDB_PARTIAL,   /* in use, but stripped or FASTLINK: public names, without types or lines */
    PDB_NOT_NAMED, /* the image was linked without one */
    PDB_NOT_FOUND,
    PDB_MISMATCHED, /* one was found, but of another build */
    PDB_UNREADABLE  /* damaged, or of a kind that Sonde does not read */
} PdbStatus;

PdbStatus symbol_module_status(const SymbolModule *module);
/* PDB_LOADED or PDB_PARTIAL. */
bool symbol_module_has_pdb(const SymbolModule *module);
/* What is missing and what to do about it, without the module's name; a mismatch shows both identities.
 * NULL if all is well. Damage that comes to light in later reading shows here too. */
const char *symbol_module_problem(SymbolModule *module);
/* The lower-case file name, such as "python311.dll". */
const char *symbol_module_name(const SymbolModule *module);
const ModuleIdentity *symbol_module_identity(const SymbolModule *module);
/* NULL if the image was not found. */
const PeImage *symbol_module_image(const SymbolModule *module);
/* NULL if no PDB is in use. */
const char *symbol_module_pdb_path(const SymbolModule *module);

typedef enum {
    SYMBOL_FUNCTION,
    SYMBOL_FRAGMENT, /* code split from its function, and named after it: jumped to, never called */
    SYMBOL_FUNCLET,  /* a catch, finally, filter or destructor block, run on its function's frame */
    SYMBOL_THUNK     /* a jump to an import or, in an incremental link, to the function itself */
} SymbolKind;

typedef enum {
    SYMBOL_FROM_PDB, /* with a type and source lines */
    SYMBOL_FROM_PUBLIC,
    SYMBOL_FROM_EXPORT,
    SYMBOL_FROM_UNWIND_DATA /* has no name */
} SymbolOrigin;

typedef struct {
    const char *name;      /* as C++, qualified, without parameters; NULL if it has none */
    const char *decorated; /* the public's or export's own spelling; else NULL */
    uint32_t rva, size;    /* size 0: not known. Fragments are not counted in their function's. */
    uint32_t entry_rva;    /* a fragment's function, or an incremental thunk's target; else `rva` */
    SymbolKind kind;
    SymbolOrigin origin;
    uint32_t unit, record; /* where the PDB describes it */
} SymbolFunction;

typedef VECTOR(SymbolFunction) SymbolFunctionList;

/* Appends every overload and every static function of exactly this name, through the PDB's hash table.
 * A decorated name is found too, and one that leaves out an anonymous namespace. Forwarded exports are not:
 * see pe_find_export(). */
void symbol_find_functions(SymbolModule *module, Str name, SymbolFunctionList *found);
/* In order of address, one for each name; funclets and thunks are among them, fragments are not. */
const SymbolFunctionList *symbol_all_functions(SymbolModule *module);
/* The function or fragment that holds `rva`. */
bool symbol_function_at(SymbolModule *module, uint32_t rva, SymbolFunction *found);
/* Appends the distinct names of the function that starts at `rva`: several if the linker folded them. */
void symbol_names_at(SymbolModule *module, uint32_t rva, StringList *names);
/* Appends the pieces of code that were split from the function. */
void symbol_fragments(SymbolModule *module, const SymbolFunction *function, SymbolFunctionList *fragments);

/* How many copies of functions of this name were inlined. `hosts`, unless NULL, gets the functions that
 * hold them, each once. The name need not exist as a function of its own. */
uint32_t symbol_inlined_sites(SymbolModule *module, Str name, SymbolFunctionList *hosts);
/* Appends the name of every function that was inlined somewhere; overloads repeat theirs. */
void symbol_inlined_names(SymbolModule *module, StringList *names);

typedef struct {
    const char *name; /* NULL if unknown */
    TypeId type;
    /* On x64, slots 0 to 3 are RCX, RDX, R8 and R9 (XMM0 to XMM3 if in_xmm), and slot N from 4 on is at
     * RSP + 8 + 8 * N on entry. __vectorcall has XMM4 and XMM5 as well. */
    uint32_t slot;
    bool in_xmm;
    bool by_pointer; /* the slot holds the address of the value */
    bool removed;    /* by the optimiser: it is not passed, and has no slot */
} SymbolParameter;

typedef struct {
    TypeId type, result;
    const SymbolParameter *parameters; /* `this` first; they last as long as the module */
    size_t parameter_count;
    bool has_this, variadic;
    CallingConvention convention;
    bool result_in_xmm;
    bool result_by_pointer; /* its address is passed in result_slot and comes back in RAX */
    uint32_t result_slot;
    uint32_t slot_count; /* hidden ones included; the extras of a variadic function are not */
    /* From a decorated name, which lacks the sizes of classes and, for Itanium, the result and whether
     * there is a `this`: slots may be off by one, and by_pointer wrong. */
    bool approximate;
} SymbolSignature;

/* From the PDB, else from a decorated name. False if neither tells. */
bool symbol_signature(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                      SymbolSignature *signature);
/* Appends "int Mesh::draw(const char *name, int count) const". */
void symbol_format_signature(TypeTable *types, const char *name, const SymbolSignature *signature, Text *out);
/* Appends "(const char *, int)", which tells overloads apart; `this` is left out. */
void symbol_format_parameter_types(TypeTable *types, const SymbolSignature *signature, Text *out);

typedef struct {
    const char *name;
    uint32_t rva; /* if thread_local, its offset in the module's TLS block */
    TypeId type;  /* TYPE_ID_NONE for a public or an export */
    bool thread_local;
} SymbolGlobal;

/* A global, a file's static or a class's static member. */
bool symbol_find_global(SymbolModule *module, TypeTable *types, Str name, SymbolGlobal *found);
/* An enumerator ("RED", "Colour::RED") or a named constant. */
bool symbol_find_constant(SymbolModule *module, TypeTable *types, Str name, int64_t *value, TypeId *type);
/* A struct, class, union, enum or typedef; spaces do not count, and a template's default arguments may be
 * left out. TYPE_ID_NONE if there is none. */
TypeId symbol_find_type(SymbolModule *module, TypeTable *types, Str name);

typedef struct {
    const char *name;
    TypeId type;
    bool is_static, is_virtual;
} SymbolClassMember;

typedef VECTOR(SymbolClassMember) SymbolClassMemberList;

/* Appends what a class declares beyond its layout: its methods, each overload apart, and static fields. */
void symbol_class_members(SymbolModule *module, TypeTable *types, Str name, SymbolClassMemberList *members);

/* These read every name, so keep them for patterns and for suggestions after a miss. */
void symbol_global_names(SymbolModule *module, StringList *names);
void symbol_type_names(SymbolModule *module, StringList *names);

typedef struct {
    const char *function; /* NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 if unknown */
} SymbolFrame;

/* Where it starts in its own source, though the linker may have folded it into another function. */
SymbolFrame symbol_function_source(SymbolModule *module, const SymbolFunction *function);

enum { SYMBOL_MOST_FRAMES = 128 };

/* The innermost inlined frame first, the function itself last. Returns how many: at least one. */
size_t symbol_frames_at(SymbolModule *module, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]);

#endif
