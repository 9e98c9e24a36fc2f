/* symbols.h: the names, signatures, types and source lines of one module. They come from its PDB, if
 * one that matches can be found, else from its symbol table and exports. Only what is asked for is read.
 * Strings returned here last as long as the module. Use each module from one thread at a time; a
 * SymbolSearch may be shared by any number. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include "base/suggest.h"
#include "symbols/pe/pe.h"
#include "symbols/search/symbol_search.h"
#include "symbols/source/symbol.h"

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
/* Whether names come from a COFF symbol table in the image. */
bool symbol_module_has_symbol_table(const SymbolModule *module);
/* What is missing and what to do about it, without the module's name; a mismatch shows both identities.
 * NULL if all is well. Damage that comes to light in later reading shows here too. */
const char *symbol_module_problem(SymbolModule *module);
/* The lower-case file name, such as "python311.dll". */
const char *symbol_module_name(const SymbolModule *module);
const ModuleIdentity *symbol_module_identity(const SymbolModule *module);
/* NULL if the image was not found. */
const PeImage *symbol_module_image(const SymbolModule *module);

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

/* How many copies of functions of this name were inlined. `hosts`, unless NULL, gets the functions that
 * hold them, each once. The name need not exist as a function of its own. */
uint32_t symbol_inlined_sites(SymbolModule *module, Str name, SymbolFunctionList *hosts);
/* Appends the name of every function that was inlined somewhere; overloads repeat theirs. */
void symbol_inlined_names(SymbolModule *module, StringList *names);

/* From the PDB, else from a decorated name. False if neither tells. */
bool symbol_signature(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                      SymbolSignature *signature);
/* The same for reading a call's values: the code has been consulted, and every presence is VALUE_PRESENT or
 * VALUE_ABSENT. */
bool symbol_signature_as_called(SymbolModule *module, TypeTable *types, const SymbolFunction *function,
                                SymbolSignature *signature);
/* Appends "int Mesh::draw(const char *name, int count) const". */
void symbol_format_signature(TypeTable *types, const char *name, const SymbolSignature *signature, Text *out);
/* Appends "(const char *, int)", which tells overloads apart; `this` is left out. */
void symbol_format_parameter_types(TypeTable *types, const SymbolSignature *signature, Text *out);

/* A global, a file's static or a class's static member. */
bool symbol_find_global(SymbolModule *module, TypeTable *types, Str name, SymbolGlobal *found);
/* An enumerator ("RED", "Colour::RED") or a named constant. */
bool symbol_find_constant(SymbolModule *module, TypeTable *types, Str name, int64_t *value, TypeId *type);
/* A struct, class, union, enum or typedef; spaces do not count, and a template's default arguments may be
 * left out. TYPE_ID_NONE if there is none. */
TypeId symbol_find_type(SymbolModule *module, TypeTable *types, Str name);

/* Appends what a class declares beyond its layout: its methods, each overload apart, and static fields. */
void symbol_class_members(SymbolModule *module, TypeTable *types, Str name, SymbolClassMemberList *members);

/* These read every name, so keep them for patterns and for suggestions after a miss. */
void symbol_global_names(SymbolModule *module, StringList *names);
void symbol_type_names(SymbolModule *module, StringList *names);

/* Where it starts in its own source, though the linker may have folded it into another function. */
SymbolFrame symbol_function_source(SymbolModule *module, const SymbolFunction *function);

/* The innermost inlined frame first, the function itself last. Returns how many: at least one. */
size_t symbol_frames_at(SymbolModule *module, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]);
/* Appends the parameter types of one of those frames, if they are known. Returns whether they are needed to
 * tell it from another function of its name; those that exist only inlined do not count. */
bool symbol_frame_parameters(SymbolModule *module, TypeTable *types, uint32_t rva, const SymbolFrame *frame,
                             Text *out);

#endif
