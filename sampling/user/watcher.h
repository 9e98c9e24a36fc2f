/* watcher.h: the thread that keeps up with a recording's processes and drives the user-mode sampler. */
#ifndef SAMPLING_USER_WATCHER_H
#define SAMPLING_USER_WATCHER_H

#include "sampling/user/watched_process.h"
#include "symbols/search/symbol_search.h"

typedef struct Watcher Watcher;
struct Sightings;

/* With a `rate_hz` of 0 it follows threads and modules, and `keeps_waits` means that the kernel logs the
 * waits. */
Watcher *watcher_start(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error);
/* As in ObserverOptions. */
void watcher_guide_sampler(Watcher *watcher, double most_held_share, struct Sightings *sightings);

/* Other work that needs to hold threads. It is done on the watcher's thread when due, and once at the end. */
typedef struct {
    void *context;
    bool (*is_due)(const void *context);
    void (*inspect)(void *context, Holder *holder, WatchedProcess *const *processes, size_t count);
} Inspection;

/* There can be one. It reaches the processes that are added after it. */
void watcher_add_inspection(Watcher *watcher, Inspection inspection);
void watcher_begin_sampling(Watcher *watcher);
int64_t watcher_held_ns(Watcher *watcher);
/* Accepts NULL. */
void watcher_stop(Watcher *watcher);

/* `search` finds the PDB of an interpreter in it. With NULL, its samples have only native frames. */
void watcher_add_process(Watcher *watcher, HANDLE handle, SymbolSearch *search);
void watcher_ignore_thread(Watcher *watcher, uint32_t tid);
/* The code of a process, for the caller alone until it unlocks. NULL, and not locked, if it is not watched.
 */
CodeMap *watcher_lock_code(Watcher *watcher, uint32_t pid);
void watcher_unlock(Watcher *watcher);

#endif
