/* stack_rows.h: the rows of t_stack. Most stacks differ from an earlier one only near their leaf, so a row
 * may name such a base in place of the frames that it shares with it. schema.sql has the format. */
#ifndef TRACE_STORE_STACK_ROWS_H
#define TRACE_STORE_STACK_ROWS_H

#include "base/map.h"
#include "base/vector.h"
#include "trace/store/row_stream.h"

typedef struct KnownRoot KnownRoot;

/* Set the first field and zero the rest. */
typedef struct {
    RowStream *table;
    IntMap ids; /* by a hash of the frames */
    TraceId count;
    KnownRoot *roots;
    VECTOR(uint64_t) root_hashes;
    Text json;
    VECTOR(char *) commas; /* in `json` */
} StackRows;

/* The id of the stack of these frames, leaf first, which is written if it is new; 0 if it is empty. */
TraceId stack_rows_id(StackRows *stacks, const TraceId *frames, size_t count, bool truncated);
void stack_rows_free(StackRows *stacks);

#endif
