/* The end of a call: which open calls a return, an exit or an unwind ends. */
#include "agent/call/call.h"
#include "agent/call/claim.h"
#include "agent/call/finish.h"

static ALWAYS_INLINE void leave_frame(uint64_t thunk_sp, RecordKind kind, const Registers *registers) {
    Lane *lane = claim(own_lane());
    if (UNLIKELY(!lane)) {
        return;
    }
    while (UNLIKELY(lane_top(lane)->sp < thunk_sp ||
                    (lane_top(lane)->sp == thunk_sp && ends_at_exit(lane_top(lane))))) {
        finish_vanished(lane);
    }
    if (LIKELY(lane_top(lane)->sp == thunk_sp)) {
        leave_top(lane, kind, registers && recording.uses_tsc ? registers->ticks : clock_ticks(), registers);
    }
    lane_set_busy(lane, false);
}

bool call_leave(const Site *site, const Registers *registers) {
    if (is_recording(site)) {
        leave_frame(registers_thunk_sp(registers), RECORD_RETURNED, registers);
    }
    return true;
}

bool call_exit(const Site *unused, const Registers *registers) {
    (void)unused;
    uint64_t sp = registers_thunk_sp(registers) + WATCH_FRAME_SIZE + 8;
    bool on_own_stack = sp > TEB_FIELD(uint64_t, TEB_STACK_END) && sp <= TEB_FIELD(uint64_t, TEB_STACK_BASE);
    Lane *lane = recording.id && on_own_stack && lane_find() ? claim(own_lane()) : NULL;
    if (!lane) {
        return false;
    }
    /* A chain of tail calls ends here all together. */
    uint64_t now = registers->ticks;
    for (const OpenCall *top = lane_top(lane);
         (top->sp < sp || (top->sp == sp && ends_at_exit(top))) && is_recording(top->site);
         top = lane_top(lane)) {
        if (top->sp < sp || !frame_is_there(top) || is_span(top)) {
            finish_vanished(lane);
        } else {
            leave_top(lane, RECORD_RETURNED, now ? now : clock_ticks(), registers);
            now = 0;
        }
    }
    lane_set_busy(lane, false);
    return true;
}

bool calls_await_exit(void) {
    for (const Lane *lane = recording.ring->newest_lane; lane; lane = lane->older) {
        for (const OpenCall *call = lane_top(lane); call->depth; call = call->outer) {
            if (ends_at_exit(call) && !is_span(call)) {
                return true;
            }
        }
    }
    return false;
}

EXCEPTION_DISPOSITION call_unwind(EXCEPTION_RECORD *exception, void *frame, CONTEXT *context,
                                  void *dispatcher) {
    (void)exception;
    (void)context;
    (void)dispatcher;
    if (anything_is_recorded()) {
        leave_frame((uint64_t)frame, RECORD_UNWOUND, NULL);
    }
    return ExceptionContinueSearch;
}

void calls_abandon(void) {
    Lane *lane = anything_is_recorded() && lane_find() ? claim(own_lane()) : NULL;
    if (lane) {
        finish_all(lane, clock_ticks());
        lane_set_busy(lane, false);
    }
}
