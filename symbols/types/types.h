/* types.h: the one table of types, shared by all the modules of a recording. It is filled lazily: a
 * struct's members are read from its PDB when first asked for, so the modules that added types must
 * stay open while the table is in use. A TypeId never changes its meaning.
 * A damaged PDB can describe a type that contains itself, so bound any recursion.
 * Use a table, and the modules that feed it, from one thread at a time. */
#ifndef SYMBOLS_TYPES_TYPES_H
#define SYMBOLS_TYPES_TYPES_H

#include "base/text.h"
#include "symbols/types/view.h"

typedef struct TypeTable TypeTable;

TypeTable *type_table_new(void);
void type_table_free(TypeTable *table);

/* Reads the type's size and members if that is still to do. */
Type type_get(TypeTable *table, TypeId id);
/* `index` is below the type's member_count. */
TypeMember type_member(TypeTable *table, TypeId id, uint32_t index);
/* The text of a Type's or TypeMember's `name`. It holds until the table is freed. */
const char *type_table_name(const TypeTable *table, uint32_t name);
/* A field by name, of the type or else of a base that is not virtual; its offset counts from `id`. */
bool type_find_field(TypeTable *table, TypeId id, Str name, TypeMember *field);

/* C's types in any spelling ("unsigned long long", "uint32_t", "size_t") and Windows' common ones
 * ("DWORD", "HANDLE", "LPCWSTR", "UNICODE_STRING"), which need no PDB. */
TypeId type_built_in(TypeTable *table, Str name);
/* Asking twice gives the same id. */
TypeId type_pointer_to(TypeTable *table, TypeId target);
/* Adds a record as it stands, but for its name and members. type_table_add_name() makes members' names. */
TypeId type_table_add(TypeTable *table, Type type, Str name, const TypeMember *members, size_t count);
uint32_t type_table_add_name(TypeTable *table, Str name);

/* Appends a C++ declaration such as "const char *name" or "int (*name)(int)"; `name` may be empty. */
void type_format(TypeTable *table, TypeId id, Str name, Text *out);

#endif
