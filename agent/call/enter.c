/* The start of a call: whether its thunk can time it, and with how much of the stack.
 *
 * stubs.S repeats the usual case of call_enter(): change them together. */
#include "agent/call/call.h"
#include "agent/call/claim.h"
#include "agent/call/finish.h"
#include "agent/call/forward.h"

#include <string.h>

enum { LONGEST_TAIL_CHAIN = 8, FIRST_STACK_ARGUMENT = 0x28, HOME_SIZE = 0x20 };

static ALWAYS_INLINE void open_frame(OpenCall *call, const Site *site, uint64_t thunk_sp, uint64_t stack_base,
                                     uint8_t tail_depth) {
    call->sp = thunk_sp;
    call->thunk_return = site->thunk_return;
    call->thunk_bytes = call->outer->thunk_bytes + site->frame_size + 8u;
    call->tail_depth = tail_depth;
    if (site->stack_slots) {
        uint64_t from = thunk_sp + site->frame_size + FIRST_STACK_ARGUMENT;
        uint64_t above = from < stack_base ? stack_base - from : 0;
        uint64_t size = site->stack_slots * sizeof(uint64_t);
        memcpy((void *)(thunk_sp + HOME_SIZE), (const void *)from, size < above ? size : above);
    }
}

static uint64_t stack_budget(const Lane *lane) {
    return (lane->stack_base - TEB_FIELD(uint64_t, TEB_STACK_END)) >> STACK_BUDGET_SHIFT;
}

/* The second half of the budget is for functions that have no open call in it. So the inner calls of a
 * recursion go untimed first, which leaves its total exact, and what it calls at the bottom is still timed.
 */
static bool has_room_for_frame(const Lane *lane, const OpenCall *top, const Site *site) {
    uint64_t budget = stack_budget(lane);
    for (const OpenCall *call = top; call->thunk_bytes > budget / 2; call = call->outer) {
        if (call->site == site) {
            return false;
        }
    }
    return top->thunk_bytes <= budget / 2 || top->thunk_bytes + site->frame_size < budget;
}

static void note_entry(Lane *lane, OpenCall *call, ProbeTally *tally, const Site *site,
                       Registers *registers) {
    call->sp = call->outer->sp;
    open_call(lane, call, tally, site, registers);
    finish_untimed(lane);
    charge_caller(lane, call->arrival - recording.cost.outer);
}

/* A function that is open at this very place, with no frame of ours, was left by an exception and is being
 * called again, or has jumped back to itself. The two look alike, so the earlier call goes untimed. */
static void drop_repeated_call(Lane *lane, const Site *site, uint64_t sp) {
    bool is_repeated = false;
    for (const OpenCall *call = lane_top(lane); call->sp == sp && ends_at_exit(call); call = call->outer) {
        is_repeated |= call->site == site;
    }
    while (is_repeated && lane_top(lane)->sp == sp && ends_at_exit(lane_top(lane))) {
        finish_untimed(lane);
    }
}

static void open_until_exit(Lane *lane, OpenCall *call, ProbeTally *tally, const Site *site,
                            Registers *registers) {
    const uint64_t *entry_sp = (const uint64_t *)(registers_thunk_sp(registers) + site->frame_size);
    call->sp = (uint64_t)(entry_sp + 1);
    call->thunk_return = *entry_sp;
    call->thunk_bytes = call->outer->thunk_bytes;
    call->tail_depth = ENDS_AT_EXIT;
    open_call(lane, call, tally, site, registers);
    registers->start = recording.uses_tsc ? &call->start : NULL;
}

/* Returns the stack that the call needs beyond its thunk's frame, or -1 if it cannot have it. */
static int64_t prepare_arguments(const Lane *lane, OpenCall *call, const Site *site, Registers *registers) {
    if (!site->forwards) {
        return 0;
    }
    uint64_t budget = stack_budget(lane), used = call->outer->thunk_bytes + site->frame_size;
    uint32_t taken = used < budget ? forward_prepare(site, registers, call, budget - used) : 0;
    return taken ? (int64_t)taken : -1;
}

static bool enter_frame(Lane *lane, ProbeTally *tally, const Site *site, Registers *registers) {
    uint64_t thunk_sp = registers_thunk_sp(registers);
    uint64_t entry_sp = thunk_sp + site->frame_size;
    uint64_t stack_end = TEB_FIELD(uint64_t, TEB_STACK_END);
    /* Coroutines may run on stacks that the TEB does not describe. */
    bool on_own_stack = thunk_sp > stack_end && thunk_sp < lane->stack_base;
    while (on_own_stack && (lane_top(lane)->sp <= entry_sp || !frame_is_there(lane_top(lane)))) {
        finish_vanished(lane);
    }
    while (!site->is_hit && is_span(lane_top(lane)) && lane_top(lane)->sp == entry_sp + 8) {
        finish_untimed(lane); /* its function has returned, or has jumped here */
    }
    drop_repeated_call(lane, site, entry_sp + 8);
    OpenCall *top = lane_top(lane);
    bool is_tail_call = top->sp == entry_sp + 8;
    /* The exits of a function include those of all that it jumps to, and a thunk would bypass them. */
    bool is_watched = site->is_transparent || (is_tail_call && ends_at_exit(top));
    if (is_tail_call && top->tail_depth >= LONGEST_TAIL_CHAIN && !is_watched) {
        /* The caller is as good as done, so this call takes over its frame rather than add one. */
        finish_top(lane, RECORD_RETURNED, registers->ticks, NULL);
        charge_caller(lane, clock_ticks() - (top->start - top->arrival));
        open_call(lane, top, tally, site, registers);
        return false;
    }
    OpenCall *call = top->inner ? top->inner : lane_add_depth(top);
    if (!call || stack_is_nearly_full(thunk_sp)) {
        tally->calls++;
        tally->untimed++;
        tally->skipped++;
        return false;
    }
    if (is_watched && on_own_stack && !site->is_entry_only) {
        open_until_exit(lane, call, tally, site, registers);
        return false;
    }
    bool has_room = !is_watched && on_own_stack && has_room_for_frame(lane, top, site);
    int64_t forwarded = has_room ? prepare_arguments(lane, call, site, registers) : -1;
    if (forwarded < 0) {
        note_entry(lane, call, tally, site, registers);
        return false;
    }
    open_frame(call, site, thunk_sp, lane->stack_base, is_tail_call ? top->tail_depth + 1 : 0);
    call->thunk_bytes += (uint32_t)forwarded;
    open_call(lane, call, tally, site, registers);
    return true;
}

bool call_enter(const Site *site, Registers *registers) {
    /* This comes before all else, since it is needed whether or not the call can be recorded. */
    if (UNLIKELY(site->resumes_thread) && site->recording == recording.id) {
        recording.upcalls.resuming((CONTEXT *)registers->active.state.registers[0]);
        if (site->is_hook) {
            return false;
        }
    }
    if (!is_recording(site)) {
        return false;
    }
    Lane *lane = own_lane();
    if (UNLIKELY(lane && lane->is_busy)) {
        return false;
    }
    /* The lane is claimed before the clock is read, since the performance counter may have a probe too. */
    if (claim(lane) && !registers->ticks && lane_top(lane)->depth) {
        registers->ticks = clock_ticks();
        recording.has_nesting = true;
    }
    ProbeTally *tally = lane ? lane_tally(lane, site->probe) : NULL;
    bool is_timed = tally && enter_frame(lane, tally, site, registers);
    if (UNLIKELY(!tally)) {
        recording.ring->probes[site->probe].uncounted++;
    }
    if (LIKELY(lane)) {
        lane_set_busy(lane, false);
    }
    return is_timed;
}

bool call_count(const Site *site, const Registers *registers) {
    (void)registers;
    if (!is_recording(site)) {
        return false;
    }
    Lane *lane = own_lane();
    if (lane && !claim(lane)) {
        return false;
    }
    uint64_t *count = lane ? lane_count(lane, site->probe) : NULL;
    if (count) {
        ++*count;
    } else {
        recording.ring->probes[site->probe].counted_apart++;
    }
    if (lane) {
        lane_set_busy(lane, false);
    }
    return false;
}
