/* observer.h: everything a recording learns from outside the target: its threads and modules, and
 * samples from the kernel's ETW session or from the user-mode sampler. It all goes to the spool. */
#ifndef SAMPLING_OBSERVER_H
#define SAMPLING_OBSERVER_H

#include "symbols/search/symbol_search.h"
#include "trace/spool/spool.h"

#include <windows.h>

typedef struct {
    const char *sample, *events, *pmc; /* as typed after those flags; NULL if absent */
    uint64_t rate_hz;                  /* 0: the default */
    bool system, keep_etl;
    bool force;             /* a kept .etl may replace a file */
    bool no_target;         /* no process will be added: only the kernel can record anything */
    int64_t last_ns;        /* not 0: only this much of the end will be kept */
    double most_held_share; /* not 0: the user-mode sampler slows down to stop a thread for no more of its
                               time */
    struct Sightings *sightings; /* not NULL: it gets that sampler's stacks too */
    const char *trace_path;      /* an .etl goes beside it */
} ObserverOptions;

typedef struct Observer Observer;

/* Checks the options and chooses the sampler, before any program starts; says so if it falls back. */
Observer *observer_open(const ObserverOptions *options, Spool *spool, Error *error);
bool observer_uses_kernel(const Observer *observer);
/* Samples are taken from here on. */
void observer_begin(Observer *observer);
/* Ends sampling, restores the machine, writes the sampler's figures and frees it. Accepts NULL.
 * False if the recording must count as failed, such as a kernel session that gave no samples. */
bool observer_close(Observer *observer, Error *error);

/* The rest may be called before or after observer_begin(), from one thread. */

/* Gives user-mode samples of the processes added from now on their interpreted frames. */
void observer_read_interpreters(Observer *observer, SymbolSearch *search);
/* Has it look for threads that are stuck on locks, in the processes added from now on. */
void observer_watch_for_hangs(Observer *observer);
/* Watches a process, perhaps still suspended, until it ends. The handle is duplicated. */
void observer_add_process(Observer *observer, HANDLE process);
/* The observer finds modules by itself; these give the exact time when the agent reports one. */
void observer_module_loaded(Observer *observer, uint32_t pid, uint64_t base);
void observer_module_unloaded(Observer *observer, uint32_t pid, uint64_t base);
/* Generated code in [base, base + size), with `count` sorted RUNTIME_FUNCTIONs at `table`. */
void observer_add_code(Observer *observer, uint32_t pid, uint64_t base, uint32_t size, uint64_t table,
                       uint32_t count);
/* How long the user-mode sampler has stopped threads so far. */
int64_t observer_held_ns(Observer *observer);
/* One of the agent's own threads. */
void observer_ignore_thread(Observer *observer, uint32_t tid);

#endif
