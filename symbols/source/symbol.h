/* symbol.h: what is known of one function, global or address, whichever source told it. */
#ifndef SYMBOLS_SOURCE_SYMBOL_H
#define SYMBOLS_SOURCE_SYMBOL_H

#include "base/vector.h"
#include "symbols/types/types.h"

typedef enum {
    SYMBOL_FUNCTION,
    SYMBOL_FRAGMENT, /* code split from its function, and named after it: jumped to, never called */
    SYMBOL_FUNCLET,  /* a catch, finally, filter or destructor block, run on its function's frame */
    SYMBOL_THUNK     /* a jump to an import or, in an incremental link, to the function itself */
} SymbolKind;

typedef enum {
    SYMBOL_FROM_PDB,    /* with a type and source lines */
    SYMBOL_FROM_PUBLIC, /* or any other label that a linker or an assembler listed */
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

/* Whether a parameter or a result is really passed. An optimiser that sees both a function and its callers
 * stops passing what is not used, but the PDB keeps the declared type. */
typedef enum {
    VALUE_PRESENT,
    VALUE_ABSENT, /* dropped, or in a place that cannot be told */
    /* The rest leave it to the code; see symbol_signature_as_called(). */
    VALUE_IF_USED,
    VALUE_IF_HANDED_ON, /* used, or left in place for another function */
    VALUE_IF_ALL_USED   /* the slots of these parameters are guesses, which hold if all of them are used */
} ValuePresence;

typedef struct {
    const char *name; /* NULL if unknown */
    TypeId type;
    /* On x64, slots 0 to 3 are RCX, RDX, R8 and R9 (XMM0 to XMM3 if in_xmm), and slot N from 4 on is at
     * RSP + 8 + 8 * N on entry. __vectorcall has XMM4 and XMM5 as well. */
    uint32_t slot;
    bool in_xmm;
    bool by_pointer; /* the slot holds the address of the value */
    /* The PDB leaves out a neighbour of the same type, so this value may be that of a later position. */
    bool position_unsure;
    ValuePresence presence;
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
    ValuePresence result_presence;
    uint32_t slot_count; /* hidden ones included; the extras of a variadic function are not */
    /* From a decorated name, which lacks the sizes of classes and, for Itanium, the result and whether
     * there is a `this`: slots may be off by one, and by_pointer wrong. */
    bool approximate;
} SymbolSignature;

typedef struct {
    const char *name;
    uint32_t rva; /* if thread_local, its offset in the module's TLS block */
    TypeId type;  /* TYPE_ID_NONE for a public or an export */
    bool thread_local;
} SymbolGlobal;

typedef struct {
    const char *name;
    TypeId type;
    bool is_static, is_virtual;
} SymbolClassMember;

typedef VECTOR(SymbolClassMember) SymbolClassMemberList;

typedef struct {
    const char *function; /* NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 if unknown */
    uint32_t inlinee;     /* the PDB's number for an inlined function; else 0 */
} SymbolFrame;

enum { SYMBOL_MOST_FRAMES = 128 };

#endif
