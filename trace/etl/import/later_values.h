/* later_values.h: what a trace says only after it is needed, such as the stack behind a key. The first
 * pass adds every definition; the second meets them in the same order, and between two of them a key
 * means the next. Values go to a temporary file once they are many. A zeroed store is empty. */
#ifndef TRACE_ETL_IMPORT_LATER_VALUES_H
#define TRACE_ETL_IMPORT_LATER_VALUES_H

#include "base/file.h"
#include "base/map.h"

typedef struct {
    uint32_t place; /* of the value, in units of 8 bytes */
    uint32_t next;  /* the key's next definition, from 1 */
} LaterEntry;

typedef struct {
    IntMap keys; /* to the first entry not yet passed (high half) and the last, from 1 */
    VECTOR(LaterEntry) entries;
    Text pending;
    Arena arena;
    const char *spill_path;
    File *spill;
    uint64_t spilled;
    ByteSpan values;
    bool failed;
    Error error;
} LaterValues;

void later_add(LaterValues *later, uint64_t key, ByteSpan value);
/* Ends the first pass. */
bool later_seal(LaterValues *later, Error *error);
/* The key's next value; its data is NULL if there is none. It lasts until later_free(). */
ByteSpan later_peek(const LaterValues *later, uint64_t key);
void later_pass(LaterValues *later, uint64_t key);
void later_free(LaterValues *later);

/* A path in the temporary folder that no other run uses. */
const char *etl_temporary_path(Arena *arena);

#endif
