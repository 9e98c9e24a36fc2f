/* contents.h: what a first pass over a spool learns, for the passes that write the trace. */
#ifndef TRACE_SPOOL_CONTENTS_H
#define TRACE_SPOOL_CONTENTS_H

#include "trace/spool/blocks.h"
#include "trace/spool/passes/clock_map.h"
#include "trace/spool/passes/held_stacks.h"
#include "trace/spool/records.h"
#include "trace/store/writer.h"

/* What the sampler found in a probe's calls, as a part of its total time, its self time, and the sum of all
 * its durations. */
typedef struct {
    int64_t total_ns, self_ns, sum_ns;
    uint64_t last_sample; /* that added to the total, which counts recursion once */
} CallTimes;

/* See sampled_times.c. */
typedef struct {
    CallTimes own;       /* in the program's code, running or waiting */
    int64_t overhead_ns; /* in Sonde's code */
    uint64_t own_samples, overhead_samples;
    int64_t error_ns;                     /* 0 if samples are no measure of this probe */
    double overhead_scale, callees_scale; /* the first is 0 if they leave its times as they are */
} SampledTime;

typedef struct {
    bool is_known;
    bool is_watched; /* timed at its exits */
    SpoolProbe facts;
    const char *module, *function, *reason, *folded_with;

    uint64_t records; /* in the spool */
    uint64_t kept, passed_over;
    SpoolTotals totals;
    CallTimes paused;
    SampledTime sampled;
    uint64_t *histogram;         /* NULL while it is empty */
    VECTOR(int64_t) switched_ns; /* when it became active, when it ceased to be, and so on */
    /* The ids that join a function and its inlined copies in one row; or 0. */
    uint32_t shown_as, inlined_copies;
} ProbeState;

typedef struct {
    uint64_t offset;
    uint32_t size;
} Extent;

typedef struct {
    SpoolLane facts;
    VECTOR(Extent) extents; /* its records in the spool */
    /* Copies of the records that hold calls of an earlier extent, each after its offset in the spool. They
     * were written after those, and go into the trace before them. */
    Text parents;
    size_t parent_count;
    RingRecord previous;
    Text open_calls;         /* as of the ring's last totals */
    size_t open_calls_begin; /* those before this have been seen to end since */
    Text pending_open_calls;
} LaneState;

typedef struct {
    SpoolRing facts;
    Text totals, script_state;
    VECTOR(LaneState *) lanes_with_open_calls;
} RingContents;

typedef struct {
    BlockReader blocks;
    Arena arena;
    ClockMap clock;
    int64_t begin_ns, window_ns, end_ns;
    bool has_end, has_window, has_events;
    bool is_running;            /* the recorder is still adding to the spool */
    uint32_t failed_start_code; /* 0 if the program started */
    uint64_t damaged_blocks;
    OwnCode own_code;
    HeldStacks held_stacks;
    uint64_t samples_seen;
    int64_t truncated_ns; /* of the program's own time, in samples whose stacks were cut */
    /* Captured fields with too many values for each to be kept: the first few, and how many there are. */
    const char *crowded_fields;
    uint64_t crowded_field_count;
    Layouts layouts;
    VECTOR(ProbeState) probes; /* by id */
    VECTOR(LaneState *) lanes;
    IntMap lanes_by_number;
    IntMap rings; /* number to RingContents */
} Contents;

bool contents_read(Contents *contents, const char *spool_path, Error *error);
/* Its bytes, in `buffer`; empty if they cannot be read. */
ByteSpan contents_read_extent(const Contents *contents, Extent extent, Text *buffer);
void contents_free(Contents *contents);

/* NULL for an id that no block described. */
static inline ProbeState *contents_probe(const Contents *contents, uint32_t id) {
    return id < contents->probes.count && contents->probes.items[id].is_known ? &contents->probes.items[id]
                                                                              : NULL;
}

static inline int64_t clamp_time(int64_t time_ns) {
    return time_ns < 0 ? 0 : time_ns > CLOCK_LIMIT_NS ? CLOCK_LIMIT_NS : time_ns;
}

static inline void call_time_add(CallTimes *times, int64_t ns, bool is_outermost, bool is_innermost) {
    times->total_ns = clamp_time(times->total_ns + (is_outermost ? ns : 0));
    times->self_ns = clamp_time(times->self_ns + (is_innermost ? ns : 0));
    times->sum_ns = clamp_time(times->sum_ns + ns);
}

/* The trace's time for a time in the spool. */
static inline int64_t contents_time(const Contents *contents, int64_t time_ns) {
    return time_ns == INT64_MIN ? TRACE_UNKNOWN : clamp_time(time_ns) - contents->begin_ns;
}

/* Whether `earlier`, which comes before `record` in its lane, was a call made inside it. */
static inline bool record_holds(const RingRecord *record, const RingRecord *earlier) {
    return earlier->depth > record->depth && earlier->start >= record->start;
}

#endif
