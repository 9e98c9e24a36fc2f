/* steering.h: changing and reading a recording while it runs, from any thread but the recorder's own.
 * Each call blocks until the recorder has done it, and fails once the recording has ended. */
#ifndef INJECTOR_STEERING_H
#define INJECTOR_STEERING_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

typedef struct Steering Steering;

/* Sleeps. False, at once, when the recording has ended: the caller should then return. */
bool steering_wait(Steering *steering, unsigned milliseconds);

/* All of it takes one pause of each process. Removals come first, so a probe can be replaced. */
typedef struct {
    /* Each is a probe's whole text, or [MODULE!]FUNCTION with wildcards, or a place such as FILE:LINE.
     * The last two take every probe off what they name, also where a wildcard put it there. */
    StringList remove;
    StringList add;   /* each the text of one or more probes */
    bool only_counts; /* those that are added, as with --count */
    bool stops_locks; /* takes the hooks of --locks out for good; the sampler's estimates go on */

    /* The outcome, in the caller's arena. An item that is wrong is left out, and the rest are done. */
    const char **remove_errors, **add_errors; /* for each item: NULL, or why it was left out */
    const char *warnings;                     /* a line each; may be empty */
    bool has_usage_error;
    int64_t pause_ns;
} ProbeChange;

bool steering_change(Steering *steering, ProbeChange *change, Arena *arena, Error *error);

/* A function that has or had a probe, with its figures so far; or a probe whose module is not loaded. */
typedef struct {
    const char *module, *function;
    const char *status; /* "active", "entry-only", "refused", "removed" or "waiting" */
    const char *reason; /* may be NULL */
    StringList probes;  /* the texts of the probes that are on it now */
    uint64_t calls;
    int64_t total_ns, self_ns; /* without the probes' overhead; calls under way count up to now */
    int64_t cost_ns;           /* what all its calls together have cost the program */
    int64_t active_ns;
} LiveProbe;

typedef VECTOR(LiveProbe) LiveProbes;

/* The list is in the arena, and is not to be freed. It is cheap: the program is not paused. */
bool steering_probes(Steering *steering, Arena *arena, LiveProbes *probes, Error *error);

typedef struct {
    int64_t ns;
    uint64_t calls;
} LocksCost;

/* What the hooks of --locks have cost the program so far, on all its threads together. */
bool steering_locks_cost(Steering *steering, LocksCost *cost, Error *error);

/* What all probes and hooks have. It does not wake the recorder, so it can be asked often. */
int64_t steering_cost_so_far(Steering *steering);

/* Brings the spool up to date, for a reader in another process. */
bool steering_catch_up(Steering *steering, Error *error);
/* Sets a key of the trace's `meta`, unless the recording has ended. */
void steering_note_figure(Steering *steering, const char *key, int64_t value);

#endif
