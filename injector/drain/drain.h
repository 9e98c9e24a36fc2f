/* drain.h: the thread that empties every ring into the spool, so that nothing else the recorder does,
 * such as reading a large PDB, makes a ring overflow. */
#ifndef INJECTOR_DRAIN_DRAIN_H
#define INJECTOR_DRAIN_DRAIN_H

#include "injector/drain/clock.h"
#include "injector/drain/live.h"
#include "trace/spool/ring_reader.h"

typedef struct {
    RingHeader *ring;
    RingReader *reader;
    size_t size;
    uint64_t spooled_names; /* of interpreted frames */
} DrainedRing;

typedef struct {
    Spool *spool;
    const ProbeClock *clock;
    ProbeTable *probes;
    HANDLE stop_recording; /* set here when a trigger fires or the disk fills */
    bool is_live, has_trigger, keeps_only_window;
    LivePrinter live;

    Lock lock;
    VECTOR(DrainedRing) rings;
    uint32_t ring_count;
    VECTOR(SpoolTotals) finished; /* by probe: the totals of the rings that have been read to their end */
    _Atomic uint64_t trigger_ticks;
    HANDLE quit;
    Thread *thread;
} Drain;

/* The members before `lock` are the caller's to set first. */
bool drain_start(Drain *drain, Error *error);
void drain_stop(Drain *drain);

/* Fixes the time zero of --live. */
void drain_begin(Drain *drain, uint64_t ticks);
void drain_add(Drain *drain, RingHeader *ring, size_t size, uint32_t pid);
/* Brings the spool's file up to date. */
void drain_catch_up(Drain *drain);
/* Adds every probe's totals so far, in ticks, to an array of `probe_count`. */
void drain_add_totals(Drain *drain, SpoolTotals *by_probe, uint32_t probe_count);
/* Reads a ring to its end, once nothing writes to it; calls still open end at `ticks`. */
void drain_finish(Drain *drain, const RingHeader *ring, uint64_t ticks);

#endif
