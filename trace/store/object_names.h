/* object_names.h: symbolize.c's three steps, for the objects of waits that lie in one module's globals. */
#ifndef TRACE_STORE_OBJECT_NAMES_H
#define TRACE_STORE_OBJECT_NAMES_H

#include "symbols/symbols.h"

#include <sqlite3.h>

typedef struct {
    int64_t id;
    uint32_t rva;
    Text name;
} ObjectName;

typedef VECTOR(ObjectName) ObjectNames;

/* The two that use the database return SQLite's status. */
int object_names_read(ObjectNames *objects, sqlite3 *database, int64_t module_id);
void object_names_look_up(ObjectNames *objects, SymbolModule *module, TypeTable *types);
int object_names_write(const ObjectNames *objects, sqlite3 *database);
void object_names_free(ObjectNames *objects);

#endif
