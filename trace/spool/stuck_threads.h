/* stuck_threads.h: a SPOOL_STUCK block: the threads of one process that a look from outside found waiting for
 * a lock or a join. A process's last one counts. */
#ifndef TRACE_SPOOL_STUCK_THREADS_H
#define TRACE_SPOOL_STUCK_THREADS_H

#include "base/arena.h"
#include "base/byte_reader.h"
#include "base/vector.h"
#include "probes/shared/locks.h"
#include "trace/spool/spool.h"

typedef struct {
    struct {
        int64_t since_ns; /* the first look that found it in this wait */
        uint64_t stack_base;
        uint32_t tid, depth, truncated, unused;
        LockObject object; /* its `tid` is the holder's now */
    } head;
    const uint64_t *addresses;
} StuckThread;

typedef VECTOR(StuckThread) StuckThreads;

/* `time_ns` is when the look began. */
void spool_stuck_threads(Spool *spool, uint32_t pid, int64_t time_ns, const StuckThreads *threads);

typedef struct {
    uint32_t pid;
    int64_t time_ns;
    StuckThreads threads;
    Arena arena;
} StuckList;

StuckList stuck_list_read(ByteReader *body);
/* Whether the thread at this place waits for itself by way of others, each of which two looks have seen so.
 */
bool stuck_list_has_cycle_at(const StuckList *list, size_t place);
void stuck_list_free(StuckList *list);

#endif
