/* snapshot_stack.h: the call stack in a snapshot of a thread that has since run on. */
#ifndef SAMPLING_USER_SNAPSHOT_STACK_H
#define SAMPLING_USER_SNAPSHOT_STACK_H

#include "sampling/user/code_map.h"
#include "sampling/user/thread_hold.h"

enum { SNAPSHOT_MOST_FRAMES = 1024 };

/* Fills `addresses` as a FrameList does, and the sample's time, stack base, depth and truncation. */
void snapshot_stack(const Snapshot *snapshot, CodeMap *code, SpoolSample *sample, uint64_t *addresses);

/* One native call: where it is, and the part of the stack that is its own. */
typedef struct {
    uint64_t rip, bottom, top;
} SnapshotFrame;

/* Unwinds no further than the innermost frame that is wanted. False if unwind data leads to none. */
bool snapshot_find_frame(const Snapshot *snapshot, CodeMap *code,
                         bool (*is_wanted)(const void *user, uint64_t rip), const void *user,
                         SnapshotFrame *found);

#endif
