/* object_names.h: symbolize.c's three steps, for the objects of waits: those in one module's globals, and
 * those elsewhere that its code waited for. */
#ifndef TRACE_STORE_OBJECT_NAMES_H
#define TRACE_STORE_OBJECT_NAMES_H

#include "symbols/lock_fields.h"

#include <sqlite3.h>

enum { OBJECT_MOST_FRAMES = 12 };

typedef struct {
    int64_t id; /* of the object; with `return_count`, of the stack of waits for objects of this kind */
    uint32_t rva;
    int kind;
    uint32_t returns[OBJECT_MOST_FRAMES];
    size_t return_count;
    Text name;
} ObjectName;

typedef VECTOR(ObjectName) ObjectNames;

/* The two that use the database return SQLite's status. */
int object_names_read(ObjectNames *objects, sqlite3 *database, int64_t module_id);
void object_names_look_up(ObjectNames *objects, SymbolModule *module, TypeTable *types);
int object_names_write(const ObjectNames *objects, sqlite3 *database);
void object_names_free(ObjectNames *objects);

#endif
