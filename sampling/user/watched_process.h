/* watched_process.h: one process of a recording, with its threads and code. Thread starts, names and ends go
 * to the spool. */
#ifndef SAMPLING_USER_WATCHED_PROCESS_H
#define SAMPLING_USER_WATCHED_PROCESS_H

#include "sampling/user/code_map.h"
#include "sampling/user/live_interpreter.h"
#include "sampling/user/thread_history.h"
#include "sampling/user/thread_hold.h"

typedef struct {
    HeldThread held;
    bool ignored, ended;
    bool was_there; /* before it could be sampled */
    uint64_t name_hash;
    int64_t found_ns, name_due_ns, raised_name_due_ns;
    ThreadHistory history;
} WatchedThread;

typedef struct {
    HANDLE handle;
    HANDLE newest_thread; /* the system lists threads in order of birth, so the search goes on from here */
    uint32_t pid;
    size_t cores; /* that it may run on */
    ACCESS_MASK thread_access;
    bool ended, is_wow64;
    bool is_crowded; /* its threads leave the sampler little time but while they are held */
    Spool *spool;
    CodeMap code;
    LiveInterpreter *interpreter; /* NULL unless the user-mode sampler reads interpreted frames */
    VECTOR(WatchedThread) threads;
    int64_t added_ns, listed_ns, scan_due_ns, upkeep_due_ns;
    int64_t wait_held_ns; /* when the sampler last held one of its waiting threads */
} WatchedProcess;

/* Duplicates the handle. `thread_access` is what is wanted beyond naming threads and seeing them end. */
WatchedProcess *watched_process_open(HANDLE handle, ACCESS_MASK thread_access, Spool *spool);
/* Finds new threads and names, and now and then modules and what has ended. `ignored` has thread ids as keys.
 */
void watched_process_update(WatchedProcess *process, const IntMap *ignored, int64_t now_ns);
/* True if it was time to. */
bool watched_process_read_name(WatchedProcess *process, WatchedThread *thread, int64_t now_ns);
/* Writes off the threads marked as ended, whose waits must have been closed. Their ids may be reused,
 * and so leave `ignored`. */
void watched_process_drop_ended(WatchedProcess *process, IntMap *ignored, int64_t now_ns);
void watched_process_close(WatchedProcess *process, int64_t now_ns);

#endif
