/* open_call.h: the calls that are under way on a lane.
 *
 * They mirror the thunk frames on its stack. Frames can vanish unannounced (a long jump that does not unwind,
 * a deleted fiber, a terminated thread), so every entry and exit checks the top call against the stack
 * pointer, and no decision of a thunk's depends on the lane being right. A call that is timed at its exits
 * has no frame of ours. It is known by its caller's stack pointer and its own return address, which are
 * checked in the same way. */
#ifndef AGENT_CALL_OPEN_CALL_H
#define AGENT_CALL_OPEN_CALL_H

#include "agent/call/actions.h"

enum { ENDS_AT_EXIT = UINT8_MAX }; /* as a `tail_depth` */

static ALWAYS_INLINE bool is_span(const OpenCall *call) {
    return call->tail_depth == ENDS_AT_LINE;
}

/* So does a span (span.c), if it is still open by then. */
static ALWAYS_INLINE bool ends_at_exit(const OpenCall *call) {
    return call->tail_depth == ENDS_AT_EXIT || is_span(call);
}

static ALWAYS_INLINE bool frame_is_there(const OpenCall *call) {
    return !call->depth || ((const uint64_t *)call->sp)[-1] == call->thunk_return;
}

/* Fills in all of `call` but its frame, and makes it the top one. */
static ALWAYS_INLINE void open_call(Lane *lane, OpenCall *call, ProbeTally *tally, const Site *site,
                                    Registers *registers) {
    call->tally = tally;
    call->site = site;
    call->arrival = registers->ticks;
    call->tid = lane->tid;
    call->total_before = tally->total;
    call->overhead_before = tally->overhead;
    call->children = call->children_overhead = call->nested_overhead = 0;
    call->is_wanted = true;
    call->payload_size = 0;
    if (site->action_count) {
        actions_enter(lane, call, registers, site);
    }
    call->is_recursive = tally->is_open;
    tally->is_open = true;
    tally->calls++;
    call->start = clock_ticks();
    lane_set_top(lane, call);
}

/* Books the time since then as overhead of the top call (see calibrate.c). */
static ALWAYS_INLINE void charge_caller(const Lane *lane, uint64_t since) {
    OpenCall *caller = lane_top(lane);
    uint64_t now = caller->depth ? clock_ticks() : 0;
    if (now > since) {
        caller->children_overhead += now - since;
        caller->nested_overhead += now - since;
    }
}

#endif
