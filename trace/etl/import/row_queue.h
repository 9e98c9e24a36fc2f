/* row_queue.h: finished rows that wait for their stacks, in bounded memory. */
#ifndef TRACE_ETL_IMPORT_ROW_QUEUE_H
#define TRACE_ETL_IMPORT_ROW_QUEUE_H

#include "trace/etl/import/stack_joiner.h"

typedef enum {
    ROW_SAMPLE,
    ROW_WAIT,
    ROW_FILE_IO,
    ROW_DISK_IO,
    ROW_COUNTER,
    ROW_MEMORY,
    ROW_EXCEPTION,
    ROW_EVENT,
    ROW_KIND_COUNT
} RowKind;

typedef struct {
    RowKind kind;
    Ticket stack, waker_stack;
    bool set_back;    /* it has gone to the end of the queue */
    char *owned_text; /* freed once the row is written */
    size_t owned_size;
    int64_t queued_ns;
    union {
        TraceSample sample;
        TraceWait wait;
        TraceFileIo file_io;
        TraceDiskIo disk_io;
        TraceCounter counter;
        TraceMemory memory;
        TraceException exception;
        TraceEvent event;
    };
} Row;

/* Set the first field and zero the rest. */
typedef struct {
    StackJoiner *joiner;
    Row *ring;
    size_t first, count, set_back_count, text_size;
    uint64_t written[ROW_KIND_COUNT];
} RowQueue;

void row_queue_add(RowQueue *queue, const Row *row, int64_t now_ns);
/* Writes what is left and frees the queue. */
void row_queue_finish(RowQueue *queue);

#endif
