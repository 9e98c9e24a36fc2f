/* source.h: the one interface to whatever holds a module's names, such as its PDB or its exports.
 *
 * Every source has labels: names with an address and nothing more, as a PDB's publics, an image's exports
 * and the entries of a COFF symbol table are. A source may also have debug information: sizes, types, lines
 * and inlined calls. The module asks its sources in order and combines what they say, so a source knows of
 * no other, and does no demangling.
 *
 * Addresses are RVAs in the image as it runs. Strings last as long as the source. Lists are appended to. */
#ifndef SYMBOLS_SOURCE_SOURCE_H
#define SYMBOLS_SOURCE_SOURCE_H

#include "symbols/pe/pe.h"
#include "symbols/source/lines.h"

/* The first member of each implementation's own struct. */
typedef struct SymbolSource SymbolSource;

typedef struct {
    const char *decorated; /* as the linker spelled it; NULL for no label */
    uint32_t rva;
    SymbolSource *source;
    uint32_t size; /* up to the next thing, if the source lists them all; else 0 */
    SymbolKind kind;
} SymbolLabel;

typedef VECTOR(SymbolLabel) SymbolLabelList;

typedef struct {
    const char *name;
    ByteSpan bytes;
} EmbeddedFile;

typedef VECTOR(EmbeddedFile) EmbeddedFileList;

/* Those named after a function of symbols.h do what it does. */
typedef struct {
    void (*find_functions)(SymbolSource *source, Str name, SymbolFunctionList *found);
    /* All that have a name, in any order, without fragments. */
    void (*list_functions)(SymbolSource *source, SymbolFunctionList *list);
    /* The thunk of an incremental link is found without a name. */
    bool (*function_at)(SymbolSource *source, uint32_t rva, SymbolFunction *found);
    /* A name may repeat. */
    void (*names_at)(SymbolSource *source, uint32_t rva, StringList *names);
    /* The size of the section that the compiler made for the symbol at `rva` alone (a COMDAT), or 0. */
    uint32_t (*own_section_size)(SymbolSource *source, uint32_t rva);
    /* Whether `rva` lay in the own section of the symbol at `start` before the image was rearranged. */
    bool (*was_linked_within)(SymbolSource *source, uint32_t start, uint32_t rva);

    uint32_t (*inlined_sites)(SymbolSource *source, Str name, SymbolFunctionList *hosts);
    void (*inlined_names)(SymbolSource *source, StringList *names);
    SymbolFrame (*function_source)(SymbolSource *source, const SymbolFunction *function);
    /* The last frame has no function if only a label could name it. */
    size_t (*frames_at)(SymbolSource *source, uint32_t rva, SymbolFrame frames[SYMBOL_MOST_FRAMES]);

    bool (*is_compiled)(SymbolSource *source, const SymbolFunction *function);
    TypeId (*function_type)(SymbolSource *source, TypeTable *types, const SymbolFunction *function);
    TypeId (*inlinee_type)(SymbolSource *source, TypeTable *types, uint32_t inlinee);
    /* Names the parameters, which the ABI has placed already, moves any that the optimiser has moved, and
     * says what it knows of their presence and the result's. */
    void (*describe_parameters)(SymbolSource *source, TypeTable *types, const SymbolFunction *function,
                                SymbolSignature *signature, SymbolParameter *parameters);
    bool (*find_constant)(SymbolSource *source, TypeTable *types, Str name, int64_t *value, TypeId *type);
    TypeId (*find_type)(SymbolSource *source, TypeTable *types, Str name);
    /* A struct, class, union or enum of exactly this name, without the slower searches of find_type. */
    TypeId (*find_tag)(SymbolSource *source, TypeTable *types, Str name);
    void (*class_members)(SymbolSource *source, TypeTable *types, Str name, SymbolClassMemberList *members);
    void (*vtables)(SymbolSource *source, SymbolLabelList *list);
    void (*natvis_files)(SymbolSource *source, EmbeddedFileList *files);
    void (*global_names)(SymbolSource *source, StringList *names);
    void (*type_names)(SymbolSource *source, StringList *names);

    /* These serve locals.h, and are not asked of a source that is rearranged. */
    void (*functions_from_file)(SymbolSource *source, Str name, SymbolFunctionList *found);
    void (*function_lines)(SymbolSource *source, const SymbolFunction *function, SymbolLineList *lines);
    bool (*is_optimised)(SymbolSource *source, const SymbolFunction *function);
    void (*variables_at)(SymbolSource *source, const SymbolPlace *place, SymbolVariableList *variables);
    TypeId (*variable_type)(SymbolSource *source, TypeTable *types, uint32_t type);
} DebugInfoOperations;

typedef struct {
    void (*close)(SymbolSource *source);
    /* Labels of code: those with exactly this spelling, and all of them. */
    void (*find_labels)(SymbolSource *source, Str decorated, SymbolLabelList *found);
    void (*list_labels)(SymbolSource *source, SymbolLabelList *list);
    void (*labels_at)(SymbolSource *source, uint32_t rva, SymbolLabelList *found);
    /* The nearest at or below `rva`, if that is one of code. Of several at one address, the first. */
    SymbolLabel (*label_before)(SymbolSource *source, uint32_t rva);
    /* The address of the nearest label above `rva`, or 0. */
    uint32_t (*label_after)(SymbolSource *source, uint32_t rva);
    bool (*find_global)(SymbolSource *source, TypeTable *types, Str name, SymbolGlobal *found);

    /* Whether the module imports a function of this name. NULL if the source does not label imports. */
    bool (*is_import)(SymbolSource *source, const char *decorated);
    const DebugInfoOperations *debug_info; /* NULL if it has labels only */
} SymbolSourceOperations;

struct SymbolSource {
    const SymbolSourceOperations *operations;
    const PeImage *image; /* set by the module; NULL if it was not found */
    SymbolOrigin label_origin;
    bool labels_have_prefix; /* C names start with `_` or `@`, as on x86 */
    bool is_rearranged;      /* a tool moved blocks of code after linking, so functions are scattered */
    /* Not 0: the source labels every method of a .NET native image, at addresses that are right only if the
     * image has this size. */
    uint32_t native_image_size;
};

/* exports.c. The image must outlive the source. */
SymbolSource *exports_source_open(const PeImage *image);
/* coff.c. NULL if the file has no symbol table. A copy of memory never has: the loader does not map it. */
SymbolSource *coff_source_open(const PeImage *file);

#endif
