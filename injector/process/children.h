/* children.h: the names of the processes that the target starts, for a summary that must not leave the
 * user wondering where the work went. */
#ifndef INJECTOR_PROCESS_CHILDREN_H
#define INJECTOR_PROCESS_CHILDREN_H

#include "base/map.h"
#include "base/text.h"
#include "base/thread.h"

#include <windows.h>

typedef struct {
    uint32_t root_pid;
    HANDLE job, port; /* for a program that Sonde started; any other is polled */
    Thread *listener;
    Lock lock;
    IntMap pids;
    StrMap counts; /* by name */
} ChildWatch;

/* A process that Sonde started, and has not resumed, is put in a job that limits nothing. */
void children_watch(ChildWatch *watch, HANDLE process, bool was_started);
/* Call it just before resuming that process. Until then, it ends if the recorder does. */
void children_let_run(const ChildWatch *watch);
void children_poll(ChildWatch *watch);
/* Ends the watch, and appends "cl.exe (12), link.exe"; nothing if there were none. */
void children_finish(ChildWatch *watch, Text *names);

#endif
