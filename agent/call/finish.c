/* stubs.S repeats the usual case of leave_top(): change them together. */
#include "agent/call/finish.h"

#include "agent/call/keep.h"

#include <string.h>

static ALWAYS_INLINE void write_record(Lane *lane, const OpenCall *call, RecordKind kind, uint64_t duration,
                                       bool is_trigger) {
    ProbeTally *tally = call->tally;
    const Site *site = call->site;
    int level = is_trigger ? 0 : call->is_wanted ? keep_call(call, kind, duration) : NOT_KEPT;
    if (level == NOT_KEPT) {
        tally->skipped++;
        tally->unmatched += !call->is_wanted;
        return;
    }
    size_t size = sizeof(RingRecord) + call->payload_size;
    RingRecord *record = lane_reserve(lane, size);
    if (UNLIKELY(!record)) {
        tally->lost++;
        return;
    }
    *record = (RingRecord){
        (uint16_t)size,     call->depth,     site->probe,
        call->is_recursive, (uint32_t)level, kind,
        is_trigger,         call->tid,       overhead_pack(recording.cost.inner + call->nested_overhead),
        call->start,        duration,        open_call_callees(call)};
    if (call->payload_size) {
        memcpy(record + 1, call->staging, call->payload_size);
    }
    lane_commit(lane, record, size);
}

static COLD void stop_recording(uint64_t now) {
    uint64_t unset = 0;
    atomic_compare_exchange_strong(&recording.ring->stop_ticks, &unset, now);
    recording.ring->state = RING_STOPPED;
}

static NOINLINE void finish_with_actions(Lane *lane, OpenCall *call, RecordKind kind, uint64_t duration,
                                         const Registers *registers) {
    bool is_trigger = actions_leave(lane, call, kind, duration, registers);
    lane_set_top(lane, call->outer);
    if (!call->site->is_hook) {
        write_record(lane, call, kind, duration, is_trigger);
    }
    if (is_trigger) {
        stop_recording(call->start + duration);
    }
}

void finish_top(Lane *lane, RecordKind kind, uint64_t now, const Registers *registers) {
    OpenCall *call = lane_top(lane);
    /* Two cores' counters can differ by a little. */
    uint64_t duration = now > call->start ? now - call->start : 0;
    probe_tally_add(call->tally, call, duration, recording.cost);
    open_call_add_child(call->outer, call, UNLIKELY(call->site->is_hook) ? call->children : duration,
                        recording.cost);
    if (call->site->action_count) {
        finish_with_actions(lane, call, kind, duration, registers);
        return;
    }
    lane_set_top(lane, call->outer);
    write_record(lane, call, kind, duration, false);
}

void leave_top(Lane *lane, RecordKind kind, uint64_t now, const Registers *registers) {
    const OpenCall *call = lane_top(lane);
    finish_top(lane, kind, now, registers);
    call->tally->action_cost += call->outer->depth ? recording.cost.nesting : 0;
    charge_caller(lane, now - (call->start - call->arrival));
}

void finish_untimed(Lane *lane) {
    OpenCall *call = lane_top(lane);
    call->tally->untimed++;
    call->tally->is_open = call->is_recursive;
    call->outer->children += call->children;
    call->outer->children_overhead += call->children_overhead;
    call->outer->nested_overhead += call->nested_overhead;
    finish_with_actions(lane, call, RECORD_ENTERED, 0, NULL);
}

COLD void finish_vanished(Lane *lane) {
    if (ends_at_exit(lane_top(lane))) { /* no handler saw an exception pass, so its end is not known */
        finish_untimed(lane);
        return;
    }
    /* A fiber's calls vanish when it is deleted and another gets its stack; a thread's, by a long jump. */
    finish_top(lane, lane->is_fiber ? RECORD_UNFINISHED : RECORD_UNWOUND, clock_ticks(), NULL);
}

void finish_all(Lane *lane, uint64_t ended) {
    while (lane_top(lane)->depth) {
        if (!ended || is_span(lane_top(lane))) {
            finish_untimed(lane);
        } else {
            finish_top(lane, RECORD_UNFINISHED, ended, NULL);
        }
    }
}
