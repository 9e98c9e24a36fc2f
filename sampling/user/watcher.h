/* watcher.h: the thread that keeps up with a recording's processes and drives the user-mode sampler. */
#ifndef SAMPLING_USER_WATCHER_H
#define SAMPLING_USER_WATCHER_H

#include "sampling/user/code_map.h"
#include "symbols/search/symbol_search.h"

typedef struct Watcher Watcher;

/* With a `rate_hz` of 0 it follows threads and modules, and `keeps_waits` means that the kernel logs the
 * waits. */
Watcher *watcher_start(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error);
/* As ObserverOptions.most_held_share. */
void watcher_limit_holds(Watcher *watcher, double share);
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
