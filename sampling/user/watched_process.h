/* watched_process.h: one process of a recording, with its threads and code. Thread starts, names and ends go
 * to the spool. */
#ifndef SAMPLING_USER_WATCHED_PROCESS_H
#define SAMPLING_USER_WATCHED_PROCESS_H

#include "sampling/user/code_map.h"
#include "sampling/user/thread_hold.h"

/* A wait that has not been seen to end. */
typedef struct {
    const char *reason; /* NULL while the thread runs */
    SpoolSample row;
    uint64_t *addresses;
    uint64_t fingerprint; /* of the registers and stack, which differ in the next wait at the same place */
    int64_t lead_ns;      /* the time between the look before it and its first */
} OpenWait;

/* The user-mode sampler's notes on a thread; zeroed at first. */
typedef struct {
    int64_t seen_ns, held_ns; /* when its state was last known, and when it was last held */
    int64_t run_length_ns, cpu_moved_ns;
    uint64_t cpu_time;
    uint32_t context_switches;
    bool settling;  /* suspending it woke it, which does not count as running */
    bool has_woken; /* it has done more than start and stay in its first wait */
    OpenWait wait;
} ThreadHistory;

typedef struct {
    HeldThread held;
    bool ignored, ended;
    uint64_t name_hash;
    int64_t found_ns, name_due_ns;
    ThreadHistory history;
} WatchedThread;

typedef struct {
    HANDLE handle;
    HANDLE newest_thread; /* the system lists threads in order of birth, so the search goes on from here */
    uint32_t pid;
    ACCESS_MASK thread_access;
    bool ended;
    Spool *spool;
    CodeMap code;
    VECTOR(WatchedThread) threads;
    int64_t added_ns, listed_ns, born_ns, scan_due_ns, upkeep_due_ns;
    int64_t wait_held_ns; /* when the sampler last held one of its waiting threads */
} WatchedProcess;

/* Duplicates the handle. `thread_access` is what is wanted beyond naming threads and seeing them end. */
WatchedProcess *watched_process_open(HANDLE handle, ACCESS_MASK thread_access, Spool *spool);
/* Finds new threads, and now and then modules, names and what has ended. `ignored` has thread ids as keys. */
void watched_process_update(WatchedProcess *process, const IntMap *ignored, int64_t now_ns);
/* Writes off the threads marked as ended, whose waits must have been closed. Their ids may be reused,
 * and so leave `ignored`. */
void watched_process_drop_ended(WatchedProcess *process, IntMap *ignored, int64_t now_ns);
void watched_process_close(WatchedProcess *process, int64_t now_ns);

#endif
