/* An open span is one of its lane's open calls, so the calls and samples in it are its own. Like a call that
 * is timed at its exits, it is known by its function's return address and the stack pointer above that. Only
 * its end mark gives it a time. Whatever else ends it, and whenever that is noticed, it goes untimed. */
#include "agent/call/span.h"

#include "agent/call/call.h"
#include "agent/call/claim.h"
#include "agent/call/finish.h"
#include "agent/patch/patcher.h"
#include "probes/shared/hit_state.h"

static uint64_t register_at_hit(const Registers *registers, unsigned number) {
    return ((const uint64_t *)((const uint8_t *)&registers->active.state + HIT_INTEGERS))[number];
}

/* The site's span, if this call of the function has one open. */
static OpenCall *find_open(const Lane *lane, const Site *site, uint64_t frame) {
    for (OpenCall *call = lane_top(lane); call->sp == frame && is_span(call); call = call->outer) {
        if (call->site->probe == site->probe) {
            return call;
        }
    }
    return NULL;
}

static bool lies_inside(const SpanMark *inner, const SpanMark *outer) {
    return inner->copy == outer->copy && inner->first_line >= outer->first_line &&
           inner->first_line < inner->last_line && inner->last_line <= outer->last_line;
}

/* The captures are those of the start, but a script's on_leave is bound to the variables at the end. */
static void leave_at(Lane *lane, const Site *end, const Registers *registers) {
    OpenCall *span = lane_top(lane);
    const Site *start = span->site;
    Site joined;
    Action actions[SITE_MOST_ACTIONS];
    if (start->has_script) {
        joined = *start;
        joined.actions = actions;
        joined.function = end->function;
        for (size_t i = 0, next = 0; i < start->action_count; i++) {
            while (next < end->action_count && end->actions[next].kind != ACTION_SCRIPT) {
                next++;
            }
            bool is_script = start->actions[i].kind == ACTION_SCRIPT && next < end->action_count;
            actions[i] = is_script ? end->actions[next++] : start->actions[i];
        }
        span->site = &joined;
    }
    leave_top(lane, RECORD_RETURNED, registers->ticks, registers);
    span->site = start;
}

/* Moves the call into the place of the one outside it, which has ended. */
static void move_outward(OpenCall *call) {
    OpenCall *outer = call->outer;
    OpenCall ended = *outer, moved = *call;
    moved.outer = ended.outer;
    moved.depth = ended.depth;
    ended.inner = moved.inner;
    moved.inner = call;
    ended.outer = outer;
    ended.depth = call->depth;
    *outer = moved;
    *call = ended;
}

/* Ends a span, with a time if `end` is not NULL. Spans that began later and overlap it stay open. */
static void close_span(Lane *lane, OpenCall *span, const Site *end, const Registers *registers) {
    while (lane_top(lane) != span && lies_inside(&lane_top(lane)->site->span, &span->site->span)) {
        finish_untimed(lane);
    }
    OpenCall *top = lane_top(lane);
    uint64_t shared_overhead = 0;
    for (const OpenCall *later = top; end && later != span; later = later->outer) {
        span->children += later->children;
        span->children_overhead += later->children_overhead;
        span->nested_overhead += later->nested_overhead;
        shared_overhead += later->nested_overhead;
    }
    lane_set_top(lane, span);
    if (end) {
        leave_at(lane, end, registers);
    } else {
        finish_untimed(lane);
    }
    if (end && top != span &&
        registers->ticks > span->inner->start) { /* the caller must have the overlap once */
        span->outer->children -= registers->ticks - span->inner->start;
        span->outer->nested_overhead -= shared_overhead;
    }
    for (OpenCall *call = span; call != top; call = call->inner) {
        move_outward(call->inner);
    }
    lane_set_top(lane, top->outer);
}

static void start_span(Lane *lane, const Site *site, uint64_t frame, Registers *registers) {
    OpenCall *top = lane_top(lane);
    ProbeTally *tally = lane_tally(lane, site->probe);
    OpenCall *span = top->inner ? top->inner : lane_add_depth(top);
    if (!tally) {
        recording.ring->probes[site->probe].uncounted++;
    } else if (!frame || !span || stack_is_nearly_full(registers_thunk_sp(registers))) {
        tally->calls++;
        tally->untimed++;
        tally->skipped++;
    } else {
        span->sp = frame;
        span->thunk_return = ((const uint64_t *)frame)[-1];
        span->thunk_bytes = top->thunk_bytes;
        span->tail_depth = ENDS_AT_LINE;
        open_call(lane, span, tally, site, registers);
        registers->start = recording.uses_tsc ? &span->start : NULL;
    }
}

/* 0 on a stack that the TEB does not describe, as a coroutine's may be. */
static uint64_t frame_of(const Lane *lane, const SpanMark *mark, const Registers *registers) {
    uint64_t sp = registers_thunk_sp(registers);
    uint64_t frame = register_at_hit(registers, mark->frame_register) + (uint64_t)mark->frame_offset;
    return sp > TEB_FIELD(uint64_t, TEB_STACK_END) && sp < frame && frame <= lane->stack_base ? frame : 0;
}

static void act(Lane *lane, const Site *site, Registers *registers) {
    uint64_t frame = frame_of(lane, &site->span, registers);
    while (frame && (lane_top(lane)->sp < frame || !frame_is_there(lane_top(lane)))) {
        finish_vanished(lane);
    }
    OpenCall *open = frame ? find_open(lane, site, frame) : NULL;
    /* While its marks were out, a span may have ended and another have begun. */
    bool is_own = open && open->site->span.copy == site->span.copy && open->start > patcher_hits_removed_at;
    if (is_own && site->span.role == SPAN_GO_ON) {
        charge_caller(lane, registers->ticks - recording.cost.outer);
        return;
    }
    if (open && (is_own || site->span.role != SPAN_END)) {
        close_span(lane, open, site->span.role == SPAN_END ? site : NULL, registers);
    }
    if (span_role_starts(site->span.role)) {
        start_span(lane, site, frame, registers);
    }
}

void span_reach_mark(const Site *site, Registers *registers) {
    if (!site->span.role) {
        (void)call_enter(site, registers);
        return;
    }
    Lane *lane = is_recording(site) ? claim(own_lane()) : NULL;
    if (lane) {
        registers->ticks = recording.uses_tsc ? registers->ticks : clock_ticks();
        act(lane, site, registers);
        lane_set_busy(lane, false);
    }
}
