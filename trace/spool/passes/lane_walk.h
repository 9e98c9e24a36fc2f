/* lane_walk.h: reads one lane's calls from the spool in order of start. lane_walk.c explains how. */
#ifndef TRACE_SPOOL_LANE_WALK_H
#define TRACE_SPOOL_LANE_WALK_H

#include "trace/spool/passes/contents.h"

typedef struct {
    Record record;
    uint64_t offset; /* in the spool */
} PlacedRecord;

typedef struct {
    uint32_t position;     /* in its extent */
    uint32_t family_begin; /* the index of the first call made inside it, or its own */
} LocalCall;

/* Its members are private, but for `current`. */
typedef struct {
    const PlacedRecord *current; /* NULL at the end */

    const Contents *contents;
    const LaneState *lane;
    PlacedRecord local, parent;
    bool has_local, has_parent;
    const char **parents;
    size_t next_parent, next_extent;
    Text extent;
    VECTOR(LocalCall) by_end;
    VECTOR(uint32_t) by_start, open_families;
    size_t next_local;
    RingRecord previous;
} LaneWalk;

/* The walk must not move afterwards. */
void lane_walk_start(LaneWalk *walk, const Contents *contents, const LaneState *lane);
void lane_walk_next(LaneWalk *walk);
void lane_walk_free(LaneWalk *walk);

#endif
