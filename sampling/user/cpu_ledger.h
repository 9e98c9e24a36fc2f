/* cpu_ledger.h: makes one thread's samples add up to the CPU time that the system charged it.
 *
 * A look shows where a thread is, but only guesses how long it ran: it may have spent most of the time since
 * the last look waiting for a core. So samples wait here for a quarter of a second, and are then scaled to
 * the thread's CPU clock. The rest of the time in which it could have run is its ready time. */
#ifndef SAMPLING_USER_CPU_LEDGER_H
#define SAMPLING_USER_CPU_LEDGER_H

#include "sampling/user/thread_state.h"

typedef struct {
    SpoolSample row;     /* its duration is the guess */
    int64_t runnable_ns; /* running, ready or paused */
    size_t first_address;
} PendingSample;

/* Zeroed, it is that of a thread whose clock started at 0. */
typedef struct {
    VECTOR(PendingSample) samples;
    VECTOR(uint64_t) addresses;
    size_t samples_taken;
    size_t covered;        /* how many of the samples were taken before `clock` was read */
    ThreadCpu clock;       /* as last read */
    int64_t read_ns;       /* when that was */
    int64_t started_ns;    /* the reading when sampling began */
    int64_t accounted_ns;  /* the reading up to which time has been given out */
    int64_t own_given_ns;  /* `clock.own_ns` when sampling began, and all that has been given out since */
    int64_t unsampled_ns;  /* runnable time that waits for a sample to go with */
    double last_shortfall; /* the part of the guesses that the clock last took away */
} CpuLedger;

/* What the thread had been charged by this reading is no part of the recording. */
void ledger_start(CpuLedger *ledger, ThreadCpu clock, int64_t now_ns);
void ledger_read_clock(CpuLedger *ledger, ThreadCpu clock, int64_t now_ns);
/* The last reading is as good as one made after the last sample. */
void ledger_cover_all(CpuLedger *ledger);
void ledger_add_sample(CpuLedger *ledger, PendingSample sample, const uint64_t *addresses);
void ledger_lengthen_last(CpuLedger *ledger, int64_t more_ns);
/* For a thread that could run, but is still where its last sample found it. */
void ledger_add_standstill(CpuLedger *ledger, int64_t runnable_ns, int64_t paused_ns);

/* The thread ran on after its last sample, and ended before its clock could be read again. */
void ledger_guess_end(CpuLedger *ledger);

bool ledger_is_due(const CpuLedger *ledger, int64_t now_ns);
/* Writes the samples that the clock covers. Up to `doubt_ns` of what was charged may be the cost of holding
 * the thread while it waited, which is no reason to raise its samples. */
void ledger_settle(CpuLedger *ledger, Spool *spool, int64_t doubt_ns);
/* Writes all that is left, and frees it. If that is more than `stackless.duration_ns` of a thread that no
 * look found running, it goes into `stackless`. */
void ledger_close(CpuLedger *ledger, Spool *spool, int64_t doubt_ns, SpoolSample stackless);
/* Writes nothing. */
void ledger_free(CpuLedger *ledger);

#endif
