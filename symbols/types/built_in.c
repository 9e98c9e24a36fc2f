/* The types that need no PDB: C's own, and those of Windows that casts most often name. */
#include "base/memory.h"
#include "symbols/types/source.h"

static const struct {
    const char *name;
    TypeKind kind;
    uint8_t size;
    bool is_signed;
    const char *aliases; /* separated by spaces */
} scalars[TYPE_ID_VOID_POINTER] = {
    [TYPE_ID_NONE] = {"<unknown>", TYPE_UNKNOWN, 0, false, ""},
    [TYPE_ID_VOID] = {"void", TYPE_VOID, 0, false, "VOID"},
    [TYPE_ID_BOOL] = {"bool", TYPE_BOOL, 1, false, "_Bool"},
    [TYPE_ID_CHAR] = {"char", TYPE_CHAR, 1, true, "CHAR"},
    [TYPE_ID_WCHAR] = {"wchar_t", TYPE_CHAR, 2, false, "WCHAR"},
    [TYPE_ID_CHAR8] = {"char8_t", TYPE_CHAR, 1, false, ""},
    [TYPE_ID_CHAR16] = {"char16_t", TYPE_CHAR, 2, false, ""},
    [TYPE_ID_CHAR32] = {"char32_t", TYPE_CHAR, 4, false, ""},
    [TYPE_ID_I8] = {"signed char", TYPE_INTEGER, 1, true, "int8_t INT8"},
    [TYPE_ID_U8] = {"unsigned char", TYPE_INTEGER, 1, false, "uint8_t UINT8 BYTE UCHAR BOOLEAN"},
    [TYPE_ID_I16] = {"short", TYPE_INTEGER, 2, true, "int16_t INT16 SHORT"},
    [TYPE_ID_U16] = {"unsigned short", TYPE_INTEGER, 2, false, "uint16_t UINT16 WORD USHORT ATOM"},
    [TYPE_ID_I32] = {"int", TYPE_INTEGER, 4, true, "int32_t INT32 INT LONG32 BOOL"},
    [TYPE_ID_U32] = {"unsigned int", TYPE_INTEGER, 4, false, "uint32_t UINT32 UINT ULONG32 DWORD32"},
    [TYPE_ID_LONG] = {"long", TYPE_INTEGER, 4, true, "LONG NTSTATUS LSTATUS"},
    [TYPE_ID_ULONG] = {"unsigned long", TYPE_INTEGER, 4, false, "DWORD ULONG ACCESS_MASK"},
    [TYPE_ID_I64] = {"long long", TYPE_INTEGER, 8, true,
                     "int64_t intptr_t ptrdiff_t ssize_t INT64 LONG64 LONGLONG INT_PTR LONG_PTR SSIZE_T "
                     "LPARAM LRESULT"},
    [TYPE_ID_U64] = {"unsigned long long", TYPE_INTEGER, 8, false,
                     "uint64_t uintptr_t size_t UINT64 ULONG64 DWORD64 ULONGLONG QWORD UINT_PTR ULONG_PTR "
                     "DWORD_PTR SIZE_T WPARAM SOCKET"},
    [TYPE_ID_I128] = {"__int128", TYPE_INTEGER, 16, true, ""},
    [TYPE_ID_U128] = {"unsigned __int128", TYPE_INTEGER, 16, false, ""},
    [TYPE_ID_HRESULT] = {"HRESULT", TYPE_INTEGER, 4, true, ""},
    [TYPE_ID_FLOAT] = {"float", TYPE_FLOAT, 4, true, "FLOAT"},
    [TYPE_ID_DOUBLE] = {"double", TYPE_FLOAT, 8, true, "DOUBLE"},
    [TYPE_ID_LONG_DOUBLE] = {"long double", TYPE_FLOAT, 16, true, ""},
};

static const struct {
    TypeId target;
    const char *aliases;
} pointers[] = {
    {TYPE_ID_VOID, "HANDLE PVOID LPVOID LPCVOID HMODULE HINSTANCE HWND HKEY HDC"},
    {TYPE_ID_CHAR, "LPSTR LPCSTR PSTR PCSTR PCHAR"},
    {TYPE_ID_WCHAR, "LPWSTR LPCWSTR PWSTR PCWSTR PWCHAR BSTR"},
    {TYPE_ID_U8, "LPBYTE PBYTE PUCHAR"},
    {TYPE_ID_ULONG, "LPDWORD PDWORD PULONG"},
    {TYPE_ID_U64, "PSIZE_T PULONG_PTR"},
    {TYPE_ID_VOID_POINTER, "PHANDLE LPHANDLE PHKEY"},
};

enum { MOST_FIELDS = 6 };

static const struct {
    const char *name, *aliases, *pointer_aliases;
    uint8_t size;
    struct {
        const char *name, *type;
        uint8_t offset;
    } fields[MOST_FIELDS];
} structs[] = {
    {"_UNICODE_STRING",
     "UNICODE_STRING",
     "PUNICODE_STRING PCUNICODE_STRING",
     16,
     {{"Length", "USHORT", 0}, {"MaximumLength", "USHORT", 2}, {"Buffer", "PWSTR", 8}}},
    {"_STRING",
     "ANSI_STRING",
     "PANSI_STRING PCANSI_STRING",
     16,
     {{"Length", "USHORT", 0}, {"MaximumLength", "USHORT", 2}, {"Buffer", "PSTR", 8}}},
    {"_OBJECT_ATTRIBUTES",
     "OBJECT_ATTRIBUTES",
     "POBJECT_ATTRIBUTES",
     48,
     {{"Length", "ULONG", 0},
      {"RootDirectory", "HANDLE", 8},
      {"ObjectName", "PUNICODE_STRING", 16},
      {"Attributes", "ULONG", 24},
      {"SecurityDescriptor", "PVOID", 32},
      {"SecurityQualityOfService", "PVOID", 40}}},
    {"_IO_STATUS_BLOCK",
     "IO_STATUS_BLOCK",
     "PIO_STATUS_BLOCK",
     16,
     {{"Status", "NTSTATUS", 0}, {"Information", "ULONG_PTR", 8}}},
    {"_LARGE_INTEGER", "LARGE_INTEGER", "PLARGE_INTEGER", 8, {{"QuadPart", "LONGLONG", 0}}},
};

TypeTable *type_table_new(void) {
    TypeTable *table = type_table_empty();
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        Type type = {.kind = (uint8_t)scalars[i].kind,
                     .size = scalars[i].size,
                     .flags = scalars[i].is_signed ? TYPE_SIGNED : 0};
        type.flags |= type.size > 8 ? TYPE_PASSED_BY_POINTER : 0;
        type.flags |= i == TYPE_ID_LONG_DOUBLE ? TYPE_RETURNED_BY_POINTER : 0;
        type_table_add(table, type, str_from(scalars[i].name), NULL, 0);
    }
    type_pointer_to(table, TYPE_ID_VOID);
    return table;
}

static bool is_among(Str word, const char *words) {
    for (Str rest = str_from(words); rest.size;) {
        if (str_equal(str_next(&rest, ' '), word)) {
            return true;
        }
    }
    return false;
}

/* C lets the words of an integer type come in any order. */
static TypeId integer_type(Str name) {
    static const TypeId by_width[][2] = {{TYPE_ID_I8, TYPE_ID_U8},
                                         {TYPE_ID_I16, TYPE_ID_U16},
                                         {TYPE_ID_I32, TYPE_ID_U32},
                                         {TYPE_ID_LONG, TYPE_ID_ULONG},
                                         {TYPE_ID_I64, TYPE_ID_U64}};
    size_t width = 2;
    bool is_unsigned = false;
    for (Str rest = name; rest.size;) {
        Str word = str_next(&rest, ' ');
        if (is_among(word, "char __int8")) {
            width = 0;
        } else if (is_among(word, "short __int16")) {
            width = 1;
        } else if (is_among(word, "long")) {
            width = width >= 3 ? 4 : 3;
        } else if (is_among(word, "__int64")) {
            width = 4;
        } else if (is_among(word, "unsigned")) {
            is_unsigned = true;
        } else if (word.size && !is_among(word, "int signed __int32")) {
            return TYPE_ID_NONE;
        }
    }
    return name.size ? by_width[width][is_unsigned] : TYPE_ID_NONE;
}

static TypeId windows_struct(TypeTable *table, size_t index) {
    TypeId *known = type_table_named_slot(table, str_from(structs[index].name));
    if (*known) {
        return *known;
    }
    TypeMember members[MOST_FIELDS];
    size_t count = 0;
    for (; count < MOST_FIELDS && structs[index].fields[count].name; count++) {
        members[count] =
            (TypeMember){.name = type_table_add_name(table, str_from(structs[index].fields[count].name)),
                         .type = type_built_in(table, str_from(structs[index].fields[count].type)),
                         .offset = structs[index].fields[count].offset};
    }
    Type type = {.kind = TYPE_STRUCT, .size = structs[index].size};
    type.flags = type.size > 8 ? TYPE_PASSED_BY_POINTER | TYPE_RETURNED_BY_POINTER : 0;
    *known = type_table_add(table, type, str_from(structs[index].name), members, count);
    return *known;
}

TypeId type_built_in(TypeTable *table, Str name) {
    name = str_trim(name);
    for (TypeId id = TYPE_ID_VOID; id < COUNT_OF(scalars); id++) {
        if (str_equal(name, str_from(scalars[id].name)) || is_among(name, scalars[id].aliases)) {
            return id;
        }
    }
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        if (is_among(name, pointers[i].aliases)) {
            return type_pointer_to(table, pointers[i].target);
        }
    }
    for (size_t i = 0; i < COUNT_OF(structs); i++) {
        if (str_equal(name, str_from(structs[i].name)) || is_among(name, structs[i].aliases)) {
            return windows_struct(table, i);
        }
        if (is_among(name, structs[i].pointer_aliases)) {
            return type_pointer_to(table, windows_struct(table, i));
        }
    }
    return integer_type(name);
}
