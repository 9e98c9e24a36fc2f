/* hang_watch.h: for `record --locks`, looks now and then for the threads that are stuck on a lock or a join,
 * and for who holds those. The agent cannot see a wait that began before it came, nor an SRW lock's owner. */
#ifndef SAMPLING_HANGS_HANG_WATCH_H
#define SAMPLING_HANGS_HANG_WATCH_H

#include "sampling/user/watched_process.h"

typedef struct HangWatch HangWatch;

HangWatch *hang_watch_new(void);
/* Accepts NULL. */
void hang_watch_free(HangWatch *watch);
/* These two are an Inspection (sampling/user/watcher.h), whose context is the watch. */
bool hang_watch_is_due(const void *context);
void hang_watch_look(void *context, Holder *holder, WatchedProcess *const *processes, size_t count);

#endif
