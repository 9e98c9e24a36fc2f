/* store.h: the maps that all threads of a script share. No thread ever waits for another. Keys and values are
 * in the form of value.h, and a key starts with its map's name. */
#ifndef AGENT_SCRIPT_STORE_H
#define AGENT_SCRIPT_STORE_H

#include "agent/script/thread.h"

#define STORE_FULL_MESSAGE "shared maps are full (512 MB): remove the entries that are no longer needed"

/* Starts a key in thread->key. */
ValueWriter script_store_key(ScriptThread *thread, const char *map, size_t size);

/* A null value removes the entry. False if the store is full. */
bool script_store_put(ScriptThread *thread, const ValueWriter *key, const ValueWriter *value);
/* Copies the value to thread->value; null, and false, if there is none. */
bool script_store_get(ScriptThread *thread, const ValueWriter *key, bool remove);
/* Adds to an integer, in one step. What is absent or no integer counts as 0. False if the store is full. */
bool script_store_add(ScriptThread *thread, const ValueWriter *key, int64_t amount, int64_t *total);

/* Calls `visit` with the rest of the key and the value of each entry whose key starts with `prefix`. If
 * other threads change the map meanwhile, their changes may be missed, and an entry may be seen twice. */
typedef void StoreVisitor(void *context, const uint64_t *key, const uint64_t *value);
void script_store_each(ScriptThread *thread, const ValueWriter *prefix, StoreVisitor *visit, void *context);

void script_store_open(void);
/* The threads must be freed with it. */
void script_store_close(void);

#endif
