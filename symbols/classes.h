/* classes.h: what it takes to show an object as a debugger does. */
#ifndef SYMBOLS_CLASSES_H
#define SYMBOLS_CLASSES_H

#include "symbols/source/source.h"
#include "symbols/symbols.h"

typedef struct {
    const char *name;
    uint32_t vtable;     /* the RVA that the base's vtable pointer has in an object of this class */
    int64_t base_offset; /* where in such an object the base is */
} DerivedClass;

/* In order of vtable, a class itself and those that have it once as a base that is not virtual. A vtable that
 * the linker folded with another class's tells nothing, and is left out. */
typedef struct ClassFamily {
    const DerivedClass *classes;
    size_t count;
    int64_t pointer_offset; /* where in the base the pointer to its vtable is */
    bool has_derived;       /* any of them is another class than the base */
} ClassFamily;

/* NULL if the type has no virtual functions. It lasts as long as the module. */
const ClassFamily *symbol_class_family(SymbolModule *module, TypeTable *types, TypeId base);
/* False unless `derived` has the base once, and not as a virtual one. */
bool symbol_base_offset(TypeTable *types, TypeId derived, TypeId base, int64_t *offset);

typedef struct NamedAddress {
    const char *name;
    uint32_t rva;
    const struct NamedAddress *next;
} NamedAddress;

/* The first of a list, or NULL: what a pointer to this function type can hold. That includes the thunks of an
 * incremental link, and leaves out code that the linker folded, which has no one name. */
const NamedAddress *symbol_functions_of_type(SymbolModule *module, TypeTable *types, TypeId function_type);

/* What a caller worked out about the module, kept under a key of its own until the module is closed. */
bool symbol_module_recall(const SymbolModule *module, Str key, ByteSpan *bytes);
void symbol_module_remember(SymbolModule *module, Str key, ByteSpan bytes);

/* These ask the PDB that defines the struct `known`. A constant is looked for in that struct first. */
TypeId symbol_type_beside(TypeTable *types, TypeId known, Str name);
bool symbol_constant_beside(TypeTable *types, TypeId known, Str name, int64_t *value);
void symbol_natvis_beside(TypeTable *types, TypeId known, EmbeddedFileList *files);

#endif
