/* histories.h: each thread's waits and samples in order of time, over the whole trace. */
#ifndef REPORT_ANALYSIS_WAITS_HISTORIES_H
#define REPORT_ANALYSIS_WAITS_HISTORIES_H

#include "base/map.h"
#include "report/analysis/scope.h"
#include "report/analysis/waits/wait_kinds.h"

typedef struct ThreadHistory ThreadHistory;

typedef struct {
    int64_t start_ns, woken_ns, end_ns; /* from `woken_ns` on, it waited for a CPU */
    ThreadHistory *thread;
    ThreadHistory *waker; /* or, if the wait never ended, the thread that it was for; NULL if not known */
    const CatalogStack *stack;
    const CatalogStack *waker_stack; /* or NULL */
    const char *object;              /* its name, else its address; or NULL */
    const char *address;             /* or handle; set with `object` */
    bool is_one_of_many; /* of the objects that have its name, as a field may have in every instance */
    int64_t object_id;
    WaitKind kind;
    bool is_estimated, is_unfinished;
} ThreadWait;

typedef struct {
    int64_t time_ns, weight_ns;
    const CatalogStack *stack; /* NULL for time that the sampler found it to have waited for a CPU */
} ThreadSample;

struct ThreadHistory {
    const CatalogThread *thread;
    int64_t start_ns, end_ns; /* within the trace */
    VECTOR(ThreadWait) waits; /* no two overlap */
    VECTOR(ThreadSample) samples;
    int64_t cpu_ns;
    uint64_t mark; /* for whoever walks from thread to thread */
};

struct Histories {
    VECTOR(ThreadHistory *) threads;
    ThreadHistory **by_owner; /* the same by program, process and thread, once a group has asked */
    int64_t cpu_ns;
    IntMap by_id;
    Arena arena;
    uint64_t last_mark;
    bool has_wakers;
    size_t users;
};

/* Ignores the scope's filters, since the thread that ends a wait may lie outside them.
 * So they are read once, and the scope keeps them for its next user. */
Histories *histories_load(Scope *scope);
/* Accepts NULL. */
void histories_free(Histories *histories);

typedef struct {
    ThreadHistory *const *items;
    size_t count;
} HistoryRange;

/* The threads of the scope's group, or all if it has none. Its other filters are the caller's to apply. */
HistoryRange histories_of_group(const Scope *scope, Histories *histories);

/* How many of its waits start before that time. */
size_t history_waits_before(const ThreadHistory *history, int64_t time_ns);
size_t history_samples_before(const ThreadHistory *history, int64_t time_ns);

#endif
