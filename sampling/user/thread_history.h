/* thread_history.h: turns the sampler's looks at one thread into samples and estimated waits. */
#ifndef SAMPLING_USER_THREAD_HISTORY_H
#define SAMPLING_USER_THREAD_HISTORY_H

#include "sampling/user/cpu_ledger.h"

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
    int64_t seen_luck_ns;     /* the sampler's luck (sampler.h) when it was last seen */
    int64_t ran_ns, run_length_ns, cpu_moved_ns;
    uint64_t running_looks; /* since its last wait */
    int64_t unseen_end_ns;  /* what the last sample of this run is to get more */
    int64_t last_pause_ns;  /* what came of it after the look before */
    uint64_t run_fingerprint;
    size_t wake_sample;        /* the ledger's first sample after the last wait */
    int64_t wake_excess_ns;    /* what that sample is still to give up */
    int64_t settled_holds_ns;  /* the length of all the sampler's holds when the ledger was last settled */
    uint32_t context_switches; /* as last read */
    bool has_clock, is_closed;
    bool was_misled; /* by its last running look */
    bool settling;   /* suspending it woke it, which does not count as running */
    bool has_woken;  /* it has done more than start and stay in its first wait */
    bool has_waited; /* since the ledger was last settled */
    OpenWait wait;
    CpuLedger ledger;
} ThreadHistory;

/* What one look found. */
typedef struct {
    SpoolSample row; /* the thread, the time, the pause and the stack */
    const uint64_t *addresses;
    int64_t gap_ns; /* since the look before */
    int64_t
        fair_gap_ns; /* the same, without the sampler's luck, and with its own pause for the last look's */
    int64_t late_limit_ns; /* not 0: it came late, and should stand for no more than this */
    bool is_misleading;    /* the thread is where it gave up its core, not where it used it */
    double running_share;  /* of that gap, for a thread that could run throughout */
} Look;

/* Each takes the spool for waits, which is NULL if they are not kept. */
void history_saw_running(ThreadHistory *history, Spool *waits, const Look *look);
/* It could run, but has not since the look before. Needs no stack. */
void history_saw_ready(ThreadHistory *history, Spool *waits, const Look *look);
/* It is in another wait than at the look before. */
void history_saw_new_wait(ThreadHistory *history, Spool *waits, const Look *look, const char *reason,
                          uint64_t fingerprint);
/* It has stopped running, to wait or for good. */
void history_end_run(ThreadHistory *history);
/* The open wait, if any, is over by `now_ns`; or is cut off there, if it has not `ended`. */
void history_close_wait(ThreadHistory *history, Spool *waits, int64_t now_ns, bool ended);

#endif
