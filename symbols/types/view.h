/* view.h: the records of the type table, and a read-only view of them. Records refer to each
 * other by index, so a packed table means the same at any address. Nothing here allocates or needs a
 * library: the agent uses it inside the target. symbols/types/types.h builds the table. */
#ifndef SYMBOLS_TYPES_VIEW_H
#define SYMBOLS_TYPES_VIEW_H

#include "base/byte_reader.h"

typedef uint32_t TypeId;

/* Every table starts with these. `long` is 32 bits wide, as on Windows. */
enum {
    TYPE_ID_NONE, /* not found, or not understood */
    TYPE_ID_VOID,
    TYPE_ID_BOOL,
    TYPE_ID_CHAR,
    TYPE_ID_WCHAR,
    TYPE_ID_CHAR8,
    TYPE_ID_CHAR16,
    TYPE_ID_CHAR32,
    TYPE_ID_I8,
    TYPE_ID_U8,
    TYPE_ID_I16,
    TYPE_ID_U16,
    TYPE_ID_I32,
    TYPE_ID_U32,
    TYPE_ID_LONG,
    TYPE_ID_ULONG,
    TYPE_ID_I64,
    TYPE_ID_U64,
    TYPE_ID_I128,
    TYPE_ID_U128,
    TYPE_ID_HRESULT,
    TYPE_ID_FLOAT,
    TYPE_ID_DOUBLE,
    TYPE_ID_LONG_DOUBLE, /* MinGW's: 80 bits in 16 bytes */
    TYPE_ID_VOID_POINTER,
    TYPE_ID_BUILT_IN_COUNT
};

/* There are no records for typedefs or qualifiers: a TypeId is always the type itself. */
typedef enum {
    TYPE_UNKNOWN, /* may still have a size and a name, as a pointer to a member has */
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_CHAR, /* a unit of text: char, wchar_t, char8_t, char16_t or char32_t */
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER, /* or reference; to `target` */
    TYPE_ARRAY,   /* `count` of `target` */
    TYPE_STRUCT,  /* or class */
    TYPE_UNION,
    TYPE_ENUM,    /* stored as `target` */
    TYPE_FUNCTION /* returns `target`; its members are the parameters, `this` first */
} TypeKind;

typedef enum {
    TYPE_SIGNED = 1 << 0,
    TYPE_REFERENCE = 1 << 1,
    TYPE_RVALUE_REFERENCE = 1 << 2, /* together with TYPE_REFERENCE */
    TYPE_TO_CONST = 1 << 3,         /* a pointer to, or array of, const */
    TYPE_CLASS = 1 << 4,            /* declared with `class` */
    TYPE_OPAQUE = 1 << 5,           /* only declared: size and members are not known */
    TYPE_UNREAD = 1 << 6,           /* size and members are yet to be read; type_get() never shows this */
    TYPE_ANONYMOUS = 1 << 7,        /* its name is the compiler's invention */
    TYPE_ITANIUM = 1 << 8,          /* follows MinGW's C++ rules, not Microsoft's */
    TYPE_PASSED_BY_POINTER = 1 << 9,
    TYPE_RETURNED_BY_POINTER = 1 << 10, /* from a free function; symbol_signature() knows the other cases */
    TYPE_VARIADIC = 1 << 11,
    TYPE_HAS_THIS = 1 << 12
} TypeFlag;

typedef enum {
    CALL_DEFAULT, /* the x64 convention, or __cdecl on x86 */
    CALL_VECTORCALL,
    CALL_STDCALL,
    CALL_FASTCALL,
    CALL_THISCALL,
    CALL_OTHER
} CallingConvention;

typedef struct {
    uint8_t kind;       /* TypeKind */
    uint8_t convention; /* CallingConvention */
    uint16_t flags;     /* TypeFlag */
    uint32_t name;      /* fully qualified; empty for arrays, functions and most pointers */
    uint64_t size;
    TypeId target;
    uint32_t count;
    uint32_t first_member, member_count;
} Type;

typedef enum {
    MEMBER_FIELD,        /* those of an anonymous struct or union are listed as the parent's own */
    MEMBER_BASE,         /* named after its type */
    MEMBER_VIRTUAL_BASE, /* has no fixed offset */
    MEMBER_VTABLE,       /* the pointer to it, named __vfptr */
    MEMBER_ENUMERATOR,
    MEMBER_PARAMETER /* has no name: symbol_signature() gives those of one function */
} MemberKind;

typedef struct {
    uint32_t name;
    TypeId type;
    int64_t offset;               /* in bytes; an enumerator's value */
    uint8_t kind;                 /* MemberKind */
    uint8_t bit_offset, bit_size; /* within the `type` at `offset`; bit_size is 0 unless a bit-field */
    uint8_t unused[5];
} TypeMember;

typedef struct {
    const Type *types;
    const TypeMember *members;
    const char *names;
    uint32_t type_count, member_count, names_size;
} TypeView;

/* A packed table is this, then the types, the members and the names. */
typedef struct {
    uint32_t type_count, member_count, names_size, unused;
} PackedTypes;

static inline const Type *type_view_get(const TypeView *view, TypeId id) {
    return &view->types[id < view->type_count ? id : TYPE_ID_NONE];
}

/* `index` is below the type's member_count. */
static inline const TypeMember *type_view_member(const TypeView *view, const Type *type, uint32_t index) {
    return &view->members[type->first_member + index];
}

static inline const char *type_view_name(const TypeView *view, uint32_t name) {
    return name < view->names_size ? view->names + name : "";
}

#endif
