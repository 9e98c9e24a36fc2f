/* notes.h: what the users of a type table work out about its types, kept for as long as the table. */
#ifndef SYMBOLS_TYPES_NOTES_H
#define SYMBOLS_TYPES_NOTES_H

#include "base/arena.h"
#include "symbols/types/types.h"

Arena *type_table_arena(TypeTable *table);
/* A place for one pointer, at first NULL, that never moves. `owner` is any address of the caller's own. */
const void **type_table_note(TypeTable *table, const void *owner, uint64_t subject);
/* The reader that defined a struct or enum; NULL for any other type. */
void *type_source(const TypeTable *table, TypeId id);

#endif
