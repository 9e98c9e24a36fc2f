/* A lane's open calls mirror the thunk frames on its stack. Frames can vanish unannounced (a long jump
 * that does not unwind, a deleted fiber, a terminated thread), so every entry and exit checks the top
 * call against the stack pointer, and no decision of a thunk's depends on the lane being right.
 * A call that is timed at its exits has no frame of ours. It is known by its caller's stack pointer and its
 * own return address, which are checked in the same way.
 *
 * stubs.S repeats the usual case of call_enter() and call_leave(): change them together. */
#include "agent/call/call.h"

#include "agent/call/actions.h"
#include "agent/call/forward.h"
#include "agent/call/keep.h"
#include "agent/call/services.h"
#include "agent/runtime/shield.h"

#include <string.h>

enum {
    LONGEST_TAIL_CHAIN = 8,
    ENDS_AT_EXIT = UINT8_MAX, /* as a `tail_depth` */
    FIRST_STACK_ARGUMENT = 0x28,
    HOME_SIZE = 0x20,
};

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

/* `registers` is NULL when the call has no result to show. */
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

static ALWAYS_INLINE void finish_top(Lane *lane, RecordKind kind, uint64_t now, const Registers *registers) {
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

/* Books the time since then as overhead of the top call (see calibrate.c). */
static ALWAYS_INLINE void charge_caller(const Lane *lane, uint64_t since) {
    OpenCall *caller = lane_top(lane);
    uint64_t now = caller->depth ? clock_ticks() : 0;
    if (now > since) {
        caller->children_overhead += now - since;
        caller->nested_overhead += now - since;
    }
}

static COLD void finish_top_now(Lane *lane, RecordKind kind) {
    finish_top(lane, kind, clock_ticks(), NULL);
}

static ALWAYS_INLINE bool ends_at_exit(const OpenCall *call) {
    return call->tail_depth == ENDS_AT_EXIT;
}

static void finish_untimed(Lane *lane) {
    OpenCall *call = lane_top(lane);
    call->tally->untimed++;
    call->tally->is_open = call->is_recursive;
    call->outer->children += call->children;
    call->outer->children_overhead += call->children_overhead;
    call->outer->nested_overhead += call->nested_overhead;
    finish_with_actions(lane, call, RECORD_ENTERED, 0, NULL);
}

static COLD void finish_vanished(Lane *lane) {
    if (ends_at_exit(lane_top(lane))) { /* no handler saw an exception pass, so its end is not known */
        finish_untimed(lane);
        return;
    }
    /* A fiber's calls vanish when it is deleted and another gets its stack; a thread's, by a long jump. */
    finish_top_now(lane, lane->is_fiber ? RECORD_UNFINISHED : RECORD_UNWOUND);
}

static void finish_all(Lane *lane) {
    while (lane_top(lane)->depth) {
        finish_top_now(lane, RECORD_UNFINISHED);
    }
}

/* The stack is new, or its fiber has moved to this thread, or this thread has inherited it. */
static COLD Lane *adopt_lane(Lane *lane) {
    if (!lane) {
        return lane_create();
    }
    lane->is_fiber = running_on_fiber();
    lane->tid = TEB_FIELD(uint32_t, TEB_THREAD_ID);
    if (!lane->is_fiber && !lane->is_own) {
        lane_set_busy(lane, true);
        finish_all(lane);
        lane_set_busy(lane, false);
    }
    return lane;
}

static ALWAYS_INLINE Lane *own_lane(void) {
    Lane *lane = lane_find();
    return LIKELY(lane && lane->tid == TEB_FIELD(uint32_t, TEB_THREAD_ID)) ? lane : adopt_lane(lane);
}

static ALWAYS_INLINE Lane *claim(Lane *lane) {
    if (UNLIKELY(!lane || lane->is_busy)) {
        return NULL;
    }
    lane_set_busy(lane, true);
    return lane;
}

Lane *calls_suspend(void) {
    return claim(own_lane());
}

void agent_run_as_handler(void (*function)(void *context), void *context) {
    Lane *lane = recording.id && recording.ring->state == RING_RECORDING ? calls_suspend() : NULL;
    if (lane) {
        shield_call(function, context);
        lane_set_busy(lane, false);
    }
}

static ALWAYS_INLINE bool is_recording(const Site *site) {
    return LIKELY(site->recording == atomic_load_explicit(&recording.id, memory_order_acquire)) &&
           (*recording.state == RING_RECORDING || site->is_hook);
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
        actions_enter(lane, call, registers);
    }
    call->is_recursive = tally->is_open;
    tally->is_open = true;
    tally->calls++;
    call->start = clock_ticks();
    lane_set_top(lane, call);
}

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

static ALWAYS_INLINE bool frame_is_there(const OpenCall *call) {
    return !call->depth || ((const uint64_t *)call->sp)[-1] == call->thunk_return;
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

static ALWAYS_INLINE void leave_top(Lane *lane, RecordKind kind, uint64_t now, const Registers *registers) {
    const OpenCall *call = lane_top(lane);
    finish_top(lane, kind, now, registers);
    call->tally->action_cost += call->outer->depth ? recording.cost.nesting : 0;
    charge_caller(lane, now - (call->start - call->arrival));
}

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
        if (top->sp < sp || !frame_is_there(top)) {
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
            if (ends_at_exit(call)) {
                return true;
            }
        }
    }
    return false;
}

static bool anything_is_recorded(void) {
    return recording.id && recording.ring->state == RING_RECORDING;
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
    Lane *lane = anything_is_recorded() ? claim(lane_find()) : NULL;
    if (lane) {
        finish_all(lane);
        lane_set_busy(lane, false);
    }
}
