/* children.h: the names of the processes that the target starts, for a summary that must not leave the
 * user wondering where the work went. */
#ifndef INJECTOR_PROCESS_CHILDREN_H
#define INJECTOR_PROCESS_CHILDREN_H

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "base/thread.h"

#include <windows.h>

typedef struct {
    uint32_t root_pid;
    HANDLE job, port; /* for a program that Sonde started; any other is polled */
    HANDLE arrival;   /* borrowed */
    Thread *listener;
    Lock lock;
    Arena arena;
    IntMap pids; /* to a name, or to 0 for one that is left out */
} ChildWatch;

/* A process that Sonde started, and has not resumed, is put in a job that limits nothing. The event
 * `arrival` is then set for each new child. */
void children_watch(ChildWatch *watch, HANDLE process, bool was_started, HANDLE arrival);
/* Call it just before resuming that process. Until then, it ends if the recorder does. */
void children_let_run(const ChildWatch *watch);
void children_poll(ChildWatch *watch);
/* Leaves out one that is recorded. */
void children_forget(ChildWatch *watch, uint32_t pid);
/* Windows starts one of these for any console program that has no console yet. */
bool children_is_console_host(const char *name);
/* Ends the watch, and appends "cl.exe (12), link.exe"; nothing if there were none. */
void children_finish(ChildWatch *watch, Text *names);

#endif
