/* options.h: what `sonde record` was asked to do. */
#ifndef INJECTOR_PLAN_OPTIONS_H
#define INJECTOR_PLAN_OPTIONS_H

#include "base/vector.h"
#include "sampling/observer.h"

#define MAX_CALLS_NOT_GIVEN UINT64_MAX

typedef struct {
    /* The target: a program with its arguments, or a running process, or neither for the whole machine. */
    StringList program;
    uint64_t pid;
    const char *name;
    bool wait, children, elevated;

    StringList probes, counted; /* each the text of one or more probes */
    StringList tentative;       /* probes of Sonde's own choice, each left out without a word if it fails */
    StringList scripts, settings;
    const char *stop_on;
    uint64_t max_calls, ring_size;
    bool inlined, locks, lossless, live, json;

    int64_t delay_ns, duration_ns;
    bool kill;
    StringList labels;
    ObserverOptions observer; /* with the trace's path and --last */
    double budget;            /* of `sonde why`, for the trace to state; else 0 */
} RecordOptions;

#endif
