/* source.h: how a reader of PDBs fills the type table. Private to symbols/. */
#ifndef SYMBOLS_TYPES_SOURCE_H
#define SYMBOLS_TYPES_SOURCE_H

#include "symbols/types/types.h"

/* Called when a TYPE_UNREAD type is first asked for; it ends with type_table_set_members(). */
typedef void (*TypeReader)(void *source, TypeTable *table, TypeId id, uint32_t index);

/* The type that `source` calls `index`, if it has been added. */
bool type_table_recall(TypeTable *table, const void *source, uint32_t index, TypeId *id);
void type_table_remember(TypeTable *table, const void *source, uint32_t index, TypeId id);
void type_table_defer(TypeTable *table, TypeId id, TypeReader read, void *source, uint32_t index);
void type_table_set_members(TypeTable *table, TypeId id, const TypeMember *members, size_t count);

/* The record as it stands, without reading its members. */
Type type_peek(const TypeTable *table, TypeId id);
/* A pointer or array with flags or a size of its own. Asking twice gives the same id. */
TypeId type_table_intern(TypeTable *table, Type type);
/* The built-in types that are made on demand are kept by name. */
TypeId *type_table_named_slot(TypeTable *table, Str name);
/* Without the built-in types, which type_table_new() adds. */
TypeTable *type_table_empty(void);

#endif
