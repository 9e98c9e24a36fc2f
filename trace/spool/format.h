/* format.h: the blocks of a spool. Each body is the struct named here, then any strings (each with
 * its NUL) or arrays, padded to 8 bytes. "Ticks" are the probes' clock, which SPOOL_CLOCK pairs relate
 * to system_now_ns(). */
#ifndef TRACE_SPOOL_FORMAT_H
#define TRACE_SPOOL_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define SPOOL_MAGIC "Sonde spool 3\n\0"
enum { SPOOL_MAGIC_SIZE = 16, SPOOL_LARGEST_BLOCK = 256 << 20 };
/* A running recorder adds a block at least this often, which shows other machines that it is alive. */
enum { SPOOL_HEARTBEAT_MS = 250 };

typedef enum {
    SPOOL_META = 1,      /* key, value */
    SPOOL_SOURCE,        /* name */
    SPOOL_NOTE,          /* source, text */
    SPOOL_FAILED_START,  /* u32: the exit code by which the program said that it could not start */
    SPOOL_BEGIN,         /* i64: the trace's time zero */
    SPOOL_WINDOW,        /* i64: what ended before this is left out; the last one counts */
    SPOOL_END,           /* i64; the last block, and absent if anything before it was lost */
    SPOOL_CLOCK,         /* SpoolClock */
    SPOOL_PROCESS_START, /* SpoolLife (parent pid in `tid`), path, command line */
    SPOOL_PROCESS_END,   /* SpoolLife (exit code in `tid`) */
    SPOOL_THREAD_START,  /* SpoolLife */
    SPOOL_THREAD_NAME,   /* SpoolLife, name */
    SPOOL_THREAD_END,    /* SpoolLife */
    SPOOL_MODULE_LOAD,   /* SpoolModule, path, version, PDB path */
    SPOOL_MODULE_UNLOAD, /* SpoolModule */
    SPOOL_INTERPRETED,   /* InterpretedName and its characters */
    SPOOL_SAMPLE,        /* SpoolSample, addresses */
    SPOOL_WAIT,          /* SpoolSample, addresses, reason */
    SPOOL_ETL,           /* SpoolEtl, path */
    SPOOL_HOLD,          /* as SPOOL_WAIT */
    SPOOL_PROBE,         /* SpoolProbe, module, function, reason, folded names; the last one counts */
    SPOOL_ACTIVITY,      /* SpoolActivity */
    SPOOL_LAYOUT,        /* SpoolCounted (id, size), the bytes that name a program's captures */
    SPOOL_OWN_CODE,      /* SpoolCounted (pid, count), SpoolOwnCode each */
    SPOOL_RECORDS,       /* SpoolLane, ring records */
    SPOOL_OPEN_CALLS,    /* as SPOOL_RECORDS, for the calls under way; belongs to the next SPOOL_TOTALS */
    SPOOL_TOTALS,        /* SpoolRing, then each SpoolTotals with its buckets; a ring's last counts */
    SPOOL_SCRIPT_STATE,  /* SpoolRing, the scripts' aggregates; a ring's last counts */
    SPOOL_STUCK,         /* SpoolLife, then as stuck_threads.h says */
    SPOOL_OWN_THREAD,    /* SpoolLife: the agent's */
} SpoolKind;

typedef struct {
    uint32_t kind, size;
} SpoolHeader;

typedef struct {
    uint64_t ticks;
    int64_t time_ns;
} SpoolClock;

typedef struct {
    int64_t time_ns;
    uint32_t pid, tid;
} SpoolLife;

typedef struct {
    int64_t time_ns;
    uint64_t base;
    uint32_t pid, size, timestamp, checksum, pdb_age, unused;
    uint8_t pdb_guid[16];
} SpoolModule;

typedef struct {
    uint64_t whole_machine;
} SpoolEtl;

typedef struct {
    uint32_t id, count;
} SpoolCounted;

typedef enum {
    PROBE_OF_CALLS,
    PROBE_OF_SPANS,
    PROBE_OF_HITS,         /* at a line or an instruction */
    PROBE_OF_INLINED_HITS, /* at the inlined copies of a function */
    PROBE_OF_OTHER_COPIES  /* the same, to be shown as part of the probe of calls with this `rva` */
} SpoolProbeKind;

static inline bool probe_kind_has_hits(uint32_t kind) {
    return kind > PROBE_OF_SPANS;
}

typedef struct {
    uint64_t max_calls;
    uint32_t id, rva;   /* rva 0: the function was never found */
    uint32_t is_hidden; /* the agent's own hook */
    uint32_t kind;      /* SpoolProbeKind */
    uint32_t status;    /* PrologueStatus */
    uint32_t inlined_sites;
} SpoolProbe;

/* A probe was added or removed. A time of 0 means from the start. */
typedef struct {
    int64_t time_ns;
    uint32_t probe, is_active;
} SpoolActivity;

typedef enum {
    OWN_THUNK,     /* or, with a `function` of 0, the agent */
    OWN_MOVED,     /* relocated instructions of the function's, which may call out */
    OWN_FORWARDER, /* the part of the agent that stands between a thunk and its function */
    OWN_WATCHED    /* no code of Sonde's, but a function that is timed at its exits, and so has no thunk */
} OwnCodeKind;

/* Sonde's own code in a target. */
typedef struct {
    uint64_t begin, end, function;
    uint32_t kind;
    uint32_t probe;
    uint64_t function_size; /* if not 0, a thunk stands for its function where that has jumped to another */
} SpoolOwnCode;

/* Rings are numbered, since a process id can come twice in one recording. */
typedef struct {
    uint64_t start_ticks, ticks; /* when the ring was made, and when this was read from it */
    uint32_t ring, pid;
    uint64_t lost_events;
    uint64_t size;
} SpoolRing;

typedef struct {
    uint64_t stack_base;
    uint32_t ring, pid, lane, is_fiber;
    uint64_t size;
} SpoolLane;

/* One probe's figures in one ring, in ticks. */
typedef struct {
    uint32_t probe, bucket_count;
    uint64_t calls, untimed, skipped, unmatched, lost, only_counted, unsearched;
    uint64_t total, sum, self, shortest, longest;
    uint64_t overhead, self_overhead, own_overhead, cost;
} SpoolTotals;

static inline void totals_add(SpoolTotals *sum, const SpoolTotals *more) {
    sum->calls += more->calls;
    sum->untimed += more->untimed;
    sum->skipped += more->skipped;
    sum->unmatched += more->unmatched;
    sum->lost += more->lost;
    sum->only_counted += more->only_counted;
    sum->unsearched += more->unsearched;
    sum->total += more->total;
    sum->sum += more->sum;
    sum->self += more->self;
    sum->shortest = more->shortest < sum->shortest ? more->shortest : sum->shortest;
    sum->longest = more->longest > sum->longest ? more->longest : sum->longest;
    sum->overhead += more->overhead;
    sum->self_overhead += more->self_overhead;
    sum->own_overhead += more->own_overhead;
    sum->cost += more->cost;
}

typedef struct {
    uint64_t bucket, calls;
} SpoolBucket;

#endif
