/* ring.h: the section that the agent shares with the recorder, and the arithmetic of a finished call.
 *
 * All that is known about calls lives here, so a crash of the target loses none of it. Each stack (a
 * thread's or a fiber's) has a Lane, which only the code running on that stack writes:
 *
 *     Lane -> OpenCall -> OpenCall ...    the calls still open, with what they captured at entry
 *          -> ProbeTally -> ...           counts, times and a histogram for each probe it has met
 *          -> CallCounts -> ...           the calls of probes that only count
 *          -> Chunk -> Chunk ...          finished calls; the recorder reads them and frees the chunks
 *
 * Pointers are the target's addresses, and the target may have scribbled on anything: the recorder goes
 * through trace/spool/ring_reader.h. Times are ticks of the probes' clock. */
#ifndef PROBES_SHARED_RING_H
#define PROBES_SHARED_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_MOST_PROBES = 1 << 18,
    RING_DEEPEST_CALL = 65535,
    RING_CHUNK_BYTES = 16384 - 64,
    RING_LARGEST_PAYLOAD = 15000,
    RING_DEEPEST_STACK = 256,
    RING_MOST_SLOWEST = 100,
    RING_MOST_VALUES = 65536,
    RING_MOST_FIELDS = 256, /* of a call, in which rare values are looked for */
    RING_ALIGNMENT = 64,
};

typedef enum {
    RECORD_RETURNED,
    RECORD_UNWOUND,
    RECORD_UNFINISHED,
    RECORD_ENTERED, /* seen only at entry: it has no duration */
    RECORD_EMITTED  /* by a script: `duration` is the size of its payload */
} RecordKind;

/* Written when a call ends, so a lane's records have children before their parent. Parts follow it. */
typedef struct {
    uint16_t size; /* with the parts: a multiple of 8 */
    uint16_t depth;
    uint32_t probe : 18;
    uint32_t is_recursive : 1; /* it was made inside another call of the same probe */
    uint32_t level : 5;        /* it stands for 2^level calls */
    uint32_t kind : 7;
    uint32_t is_trigger : 1; /* a trigger ended the recording, and is always kept */
    uint32_t tid;
    uint32_t overhead; /* packed: the part of the duration that probes took */
    uint64_t start, duration;
    int64_t callees; /* the time of the probed calls directly inside it, without their overhead */
} RingRecord;

typedef enum { PART_ENTER, PART_LEAVE, PART_DROPPED, PART_STACK, PART_CUT_STACK, PART_LOCK } PartKind;

/* Followed by `size` bytes and padding to 8. */
typedef struct {
    uint32_t layout;
    uint16_t size;
    uint16_t kind;
} RingPart;

typedef struct Chunk {
    struct Chunk *_Atomic next; /* once set, `used` is final */
    _Atomic uint32_t used;
    _Atomic uint32_t next_free; /* an offset in the section */
    _Alignas(RING_ALIGNMENT) uint8_t bytes[RING_CHUNK_BYTES];
} Chunk;

/* Eight buckets to each power of two; exact below 16 ticks, and the last holds all from 2^41 on. */
enum { HISTOGRAM_STEPS = 8, HISTOGRAM_BUCKETS = 39 * HISTOGRAM_STEPS };

typedef struct ProbeTally {
    uint64_t calls, total, self, shortest, longest;
    uint64_t overhead, self_overhead; /* the parts of `total` and `self` that probes took */
    uint32_t quota;                   /* calls that may be kept before asking the probe's shared count */
    uint32_t probe;
    uint64_t threshold; /* once the probe's limit is reached, calls this long are kept as slow */
    uint64_t skipped, lost, untimed;
    uint64_t action_cost,
        typical_cost[2]; /* of captures, scripts and nesting: in all; at entry and at leave */
    uint64_t *slowest;   /* a min-heap of the durations kept past the limit */
    struct ProbeTally *older;
    uint64_t unmatched; /* those of `skipped` that a condition turned down */
    /* These are explained in agent/call/keep.c. */
    uint32_t gap, rest_of_stride, level, batch, draws_left;
    bool is_open; /* one of its calls is */
    uint64_t random;
    uint64_t sum; /* of all durations without their overhead, recursive calls too; it may wrap below 0 */
    uint64_t histogram[HISTOGRAM_BUCKETS];
    uint64_t unsearched; /* calls past the limit in which a rare value could have been missed */
} ProbeTally;

/* By probe. When a lane needs more it starts a larger one, so its counts are the sums over all of them. */
typedef struct CallCounts {
    struct CallCounts *older;
    uint64_t capacity;
    uint64_t calls[];
} CallCounts;

typedef struct Site Site;

typedef struct OpenCall {
    uint64_t sp;           /* of the thunk's frame */
    uint64_t thunk_return; /* lies just below `sp` for as long as that frame lives */
    uint64_t start;
    /* The tally as it stood at entry. Adding to this, not to the tally, counts recursion once. */
    uint64_t total_before, overhead_before;
    uint64_t children;          /* the time of the probed calls directly inside it */
    uint64_t children_overhead; /* what their probes took outside that time */
    uint64_t nested_overhead;   /* all that probes took inside it */
    ProbeTally *tally;
    const Site *site;
    struct OpenCall *outer, *inner; /* kept for reuse when the call ends */
    uint32_t thunk_bytes;           /* the stack that thunks use, down to this one */
    uint32_t payload_size;
    uint32_t tid;
    uint16_t depth;
    uint8_t tail_depth;
    bool is_wanted; /* no condition has turned it down */

    uint8_t *staging; /* the record's parts, then what actions carry from entry to leave */
    uint32_t staging_capacity;
    uint32_t live_actions; /* a bit for each whose condition still holds */
    uint64_t arrival;      /* when its probe was reached; only if it has a probed caller */
    bool is_recursive;
} OpenCall;

typedef struct Lane {
    uint64_t stack_base;
    uint32_t tid;
    uint32_t is_busy;      /* Sonde's own code is running on this stack */
    OpenCall *_Atomic top; /* &root when no call is open */
    ProbeTally **tallies;  /* by probe */
    uint32_t tally_capacity;
    bool is_own; /* the stack is the agent's, and always busy */
    bool is_fiber;
    Chunk *chunk;
    struct Lane *next_in_bucket;
    CallCounts *_Atomic counts; /* the newest */
    uint32_t count_capacity;

    struct Lane *older;
    Chunk *_Atomic first_chunk;
    ProbeTally *_Atomic newest_tally;
    uint64_t terminated; /* when its thread was; it counts only while `tid` is 0 */
    OpenCall root;
} Lane;

/* What a probe costs, as the agent measured it at the start (agent/call/calibrate.c). */
typedef struct {
    uint32_t inner;    /* inside the duration that it reports */
    uint32_t outer;    /* in a probed caller, beyond what each call measures for itself */
    uint32_t alone;    /* in all, without a probed caller */
    uint32_t nesting;  /* how much more with one */
    uint32_t counting; /* of a probe that only counts */
} ProbeCost;

typedef struct {
    _Atomic uint64_t seen;          /* calls that met its conditions: lanes add to it in batches */
    void *_Atomic values;           /* of agent/call/rare_values.c */
    _Atomic uint64_t uncounted;     /* calls that found no room for a lane or a tally */
    _Atomic uint64_t counted_apart; /* the same, of a probe that only counts, and so loses nothing */
} RingProbe;

typedef enum { RING_DELAYED, RING_RECORDING, RING_STOPPED } RingState;

typedef struct {
    _Atomic uint32_t state;
    bool is_lossless, uses_tsc;
    uint64_t size;
    uint64_t start_ticks;
    _Atomic uint64_t ns_per_tick; /* in units of 2^-32 */
    uint64_t address;             /* of this header in the target */
    ProbeCost cost;
    _Atomic uint64_t stop_ticks; /* when a trigger ended the recording */

    _Alignas(RING_ALIGNMENT) _Atomic uint64_t heap_used;
    _Atomic uint64_t free_chunks; /* a change count in the upper half, an offset in the lower */
    _Atomic int64_t unmade_chunks;
    Lane *_Atomic newest_lane;
    _Atomic uint64_t script_root;
    _Atomic uint64_t lost_events; /* that scripts emitted */

    _Alignas(RING_ALIGNMENT) uint8_t mailbox[256];     /* probes/shared/protocol.h */
    _Alignas(RING_ALIGNMENT) uint8_t interpreter[512]; /* probes/shared/interpreted.h */
    RingProbe probes[RING_MOST_PROBES];
} RingHeader;

static inline uint32_t histogram_bucket(uint64_t ticks) {
    uint32_t shift = 60 - (uint32_t)__builtin_clzll(ticks | HISTOGRAM_STEPS);
    uint32_t bucket = shift * HISTOGRAM_STEPS + (uint32_t)(ticks >> shift);
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

static inline uint64_t histogram_floor(uint32_t bucket) {
    uint32_t octave = bucket / HISTOGRAM_STEPS;
    return octave ? (uint64_t)(HISTOGRAM_STEPS + bucket % HISTOGRAM_STEPS) << (octave - 1) : bucket;
}

/* Exact below 2^31; above that, in steps of 4096. */
static inline uint32_t overhead_pack(uint64_t ticks) {
    return ticks < 0x80000000u ? (uint32_t)ticks : (uint32_t)(ticks >> 12) | 0x80000000u;
}

static inline uint64_t overhead_unpack(uint32_t packed) {
    return packed < 0x80000000u ? packed : (uint64_t)(packed & 0x7FFFFFFFu) << 12;
}

/* How many of the slowest calls are kept past a probe's limit. */
static inline uint32_t slowest_kept(uint64_t max_calls) {
    return max_calls < 10 ? 10 : max_calls < RING_MOST_SLOWEST ? (uint32_t)max_calls : RING_MOST_SLOWEST;
}

/* How many different values a captured field may have, for each of them to be kept past a probe's limit. */
static inline uint32_t most_values(uint64_t max_calls) {
    return max_calls < 20                     ? 10
           : max_calls / 2 < RING_MOST_VALUES ? (uint32_t)max_calls / 2
                                              : RING_MOST_VALUES;
}

static inline uint64_t record_weight(const RingRecord *record) {
    return UINT64_C(1) << record->level;
}

static inline int64_t open_call_callees(const OpenCall *call) {
    return (int64_t)(call->children + call->children_overhead - call->nested_overhead);
}

/* Adds a call that has ended to its tally. */
static inline void probe_tally_add(ProbeTally *tally, const OpenCall *call, uint64_t duration,
                                   ProbeCost cost) {
    tally->is_open = call->is_recursive;
    tally->sum += duration - cost.inner - call->nested_overhead;
    tally->total = call->total_before + duration;
    tally->self += duration > call->children ? duration - call->children : 0;
    tally->overhead = call->overhead_before + cost.inner + call->nested_overhead;
    tally->self_overhead += cost.inner + call->children_overhead;
    tally->shortest = duration < tally->shortest ? duration : tally->shortest;
    tally->longest = duration > tally->longest ? duration : tally->longest;
    tally->histogram[histogram_bucket(duration)]++;
}

/* Adds it to the call that it was made in. */
static inline void open_call_add_child(OpenCall *outer, const OpenCall *call, uint64_t duration,
                                       ProbeCost cost) {
    outer->children += duration;
    outer->children_overhead += cost.outer;
    outer->nested_overhead += call->nested_overhead + cost.inner + cost.outer;
}

#endif
