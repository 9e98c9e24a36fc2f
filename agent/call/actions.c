/* A call's staging memory holds its record's parts, then each action's carried slots, then, if scripts
 * need them at leave, the entry registers. */
#include "agent/call/actions.h"

#include "agent/call/locks.h"
#include "agent/call/services.h"
#include "agent/runtime/held_threads.h"
#include "agent/runtime/shield.h"
#include "agent/runtime/target_memory.h"
#include "base/memory.h"
#include "probes/run/evaluate.h"

#include <string.h>

enum {
    PART_SLOT = ACTION_CARRIED_SLOTS - 1, /* where in the payload the action's entry part is */
    ENTRY_REGISTERS_SIZE = offsetof(CallState, result),
};

_Static_assert((int)PROBE_MOST_CARRIED <= (int)PART_SLOT && (int)SCRIPT_CARRIED_SLOTS <= (int)PART_SLOT,
               "the slots fit");

typedef enum { AT_ENTRY, AT_LEAVE } Moment;

static uint64_t *carried_slots(const OpenCall *call, size_t action) {
    return (uint64_t *)(call->staging + call->site->payload_capacity) + action * ACTION_CARRIED_SLOTS;
}

static COLD bool grow_staging(OpenCall *call, uint32_t needed) {
    uint32_t capacity = MAX(needed, call->staging_capacity * 2);
    /* The last eighth of the section is left for lanes and tallies, so that calls are still counted. */
    bool has_room = recording.ring->heap_used < recording.ring->size - recording.ring->size / 8;
    uint8_t *staging = has_room ? agent_shared_allocate(capacity) : NULL;
    if (staging) {
        call->staging = staging;
        call->staging_capacity = capacity;
    }
    return staging != NULL;
}

static uint8_t *part_room(const OpenCall *call) {
    return call->staging + call->payload_size + sizeof(RingPart);
}

static void add_part(OpenCall *call, PartKind kind, uint32_t layout, size_t size) {
    *(RingPart *)(call->staging + call->payload_size) = (RingPart){layout, (uint16_t)size, (uint16_t)kind};
    call->payload_size += (uint32_t)(sizeof(RingPart) + ALIGN_UP(size, 8));
}

/* Reading the clock costs as much as a capture does, so only some calls are measured. */
static bool is_measured(const ProbeTally *tally) {
    return UNLIKELY(tally->calls < MEASURED_AT_FIRST) || UNLIKELY(tally->calls % MEASURE_EVERY == 0);
}

static uint64_t start_measuring(const ProbeTally *tally) {
    return is_measured(tally) ? clock_ticks() : 0;
}

static NOINLINE uint64_t measure(ProbeTally *tally, Moment moment, uint64_t started) {
    uint64_t *typical = &tally->typical_cost[moment];
    uint64_t elapsed = clock_ticks() - started;
    uint64_t cost =
        elapsed > recording.cost.inner && elapsed < INT64_MAX ? elapsed - recording.cost.inner : 0;
    /* One slow turn (a page fault, a preemption) must not stand for the calls that follow. */
    *typical = tally->calls < 2 ? cost : (*typical * 3 + MIN(cost, *typical * 2 + 16)) / 4;
    return cost;
}

static ALWAYS_INLINE void charge(OpenCall *call, Moment moment, uint64_t started) {
    ProbeTally *tally = call->tally;
    uint64_t cost = UNLIKELY(started) ? measure(tally, moment, started) : tally->typical_cost[moment];
    tally->action_cost += cost;
}

/* MMX code marks every x87 register as full, and x87 code fills the top one first. */
static bool x87_is_in_use(void) {
    enum { CLASS_BITS = 0x4500, CLASS_EMPTY = 0x4100 };
    uint16_t status = 0;
    __asm__ volatile("fxam; fnstsw %0" : "=a"(status));
    return (status & CLASS_BITS) != CLASS_EMPTY;
}

static void run_scripts(const ActiveCall *active, ScriptUpcall *handler) {
    const Site *site = active->site;
    uint8_t x87_state[108];
    bool keeps_x87 = !site->is_compiled && x87_is_in_use(); /* the C runtime's mathematics uses the x87 */
    if (keeps_x87) {
        __asm__ volatile("fnsave %0" : "=m"(x87_state));
    }
    for (size_t i = 0; i < site->action_count; i++) {
        if (site->actions[i].kind == ACTION_SCRIPT) {
            handler(site->actions[i].code, &(ScriptCall){&active->state, carried_slots(active->call, i)});
        }
    }
    if (keeps_x87) {
        __asm__ volatile("frstor %0" : : "m"(x87_state));
    }
}

static void enter_scripts(void *active) {
    run_scripts(active, recording.upcalls.script_enter);
}

static void leave_scripts(void *active) {
    run_scripts(active, recording.upcalls.script_leave);
}

/* Runs after NtCreateUserProcess(&process, &thread, ...), whose thread always starts suspended. */
static void follow_child(void *context) {
    const CallState *state = context;
    if ((int32_t)state->result >= 0) {
        recording.upcalls.child_created(GetProcessId(*(HANDLE *)state->registers[0]),
                                        GetThreadId(*(HANDLE *)state->registers[1]));
    }
}

/* Runs after RtlAddVectoredExceptionHandler(first, handler), which may have put the program's handler ahead
 * of the agent's. */
static void stay_first_handler(void *context) {
    const CallState *state = context;
    if ((uint32_t)state->registers[0]) {
        fault_handler_put_first();
    }
}

/* These run after NtSuspendThread(thread, ...) and NtResumeThread(thread, ...). */
static void note_suspended(void *context) {
    const CallState *state = context;
    if ((int32_t)state->result >= 0) {
        held_threads_add((HANDLE)state->registers[0]);
    }
}

static void note_resumed(void *context) {
    const CallState *state = context;
    if ((int32_t)state->result >= 0) {
        held_threads_remove((HANDLE)state->registers[0]);
    }
}

/* After NtTerminateThread(thread, ...). */
static void note_terminated(void *context) {
    const CallState *state = context;
    DWORD tid = (int32_t)state->result >= 0 ? GetThreadId((HANDLE)state->registers[0]) : 0;
    if (tid) {
        lanes_note_terminated(tid);
    }
}

static void (*const hooks_at_leave[])(void *state) = {[ACTION_FOLLOW_CHILD] = follow_child,
                                                      [ACTION_STAY_FIRST_HANDLER] = stay_first_handler,
                                                      [ACTION_NOTE_SUSPENDED] = note_suspended,
                                                      [ACTION_NOTE_RESUMED] = note_resumed,
                                                      [ACTION_NOTE_TERMINATED] = note_terminated};

static ALWAYS_INLINE bool enter_program(const CallState *state, OpenCall *call, const Action *action,
                                        uint64_t *carried) {
    int32_t size = LIKELY(action->native && !threads_held) ? action->native(state, carried, part_room(call))
                                                           : NATIVE_GAVE_UP;
    ProbeOutcome outcome = LIKELY(size != NATIVE_GAVE_UP)
                               ? (ProbeOutcome){(uint32_t)size, size != NATIVE_DROPPED}
                               : probe_enter(action->code, state, carried, part_room(call));
    if (outcome.keep && action->layout) {
        carried[PART_SLOT] = call->payload_size;
        add_part(call, PART_ENTER, action->layout, outcome.size);
    }
    return outcome.keep;
}

static bool leave_program(ActiveCall *active, size_t index) {
    const Action *action = &active->site->actions[index];
    OpenCall *call = active->call;
    uint64_t *carried = carried_slots(call, index);
    ProbeOutcome outcome = probe_leave(action->code, &active->state, carried, part_room(call));
    if (action->layout && !outcome.keep) {
        ((RingPart *)(call->staging + carried[PART_SLOT]))->kind = PART_DROPPED;
    } else if (action->layout && outcome.size) {
        add_part(call, PART_LEAVE, action->layout, outcome.size);
    }
    return outcome.keep;
}

static void begin_state(CallState *state, const Lane *lane) {
    state->tid = lane->tid;
    state->last_error = TEB_FIELD(uint32_t, TEB_LAST_ERROR);
}

static void begin_active(ActiveCall *active, const Lane *lane, OpenCall *call, const Registers *registers) {
    active->site = call->site;
    active->registers = registers;
    active->stack_base = lane->stack_base;
    active->call = call;
}

static bool wants_stack(const OpenCall *call) {
    for (uint32_t live = call->live_actions & call->site->programs; live; live &= live - 1) {
        if (((const ProbeProgram *)call->site->actions[__builtin_ctz(live)].code)->wants_stack) {
            return true;
        }
    }
    return false;
}

/* The work at entry that only some probes need: walking the stack, saving the arguments for leave, and
 * running scripts and the hooks of --locks. It is out of line so that a probe with plain captures does not
 * pay for its frame. */
static NOINLINE void enter_beyond_programs(Lane *lane, OpenCall *call, Registers *registers) {
    const Site *site = call->site;
    ActiveCall *active = &registers->active;
    if (wants_stack(call)) {
        bool is_cut = false;
        size_t depth = target_stack(&active->state, (uint64_t *)part_room(call), RING_DEEPEST_STACK, &is_cut);
        add_part(call, is_cut ? PART_CUT_STACK : PART_STACK, 0, depth * sizeof(uint64_t));
    }
    if (site->keeps_arguments) {
        memcpy(carried_slots(call, site->action_count), &active->state, ENTRY_REGISTERS_SIZE);
    }
    if (site->has_script) {
        shield_call(enter_scripts, active);
    }
    for (size_t i = 0; i < site->action_count; i++) {
        uint32_t kind = site->actions[i].kind;
        /* A thread that ends itself, by the handle 0 or -2, never gets to note_terminated(). */
        if (kind == ACTION_NOTE_TERMINATED &&
            (active->state.registers[0] == 0 || (int64_t)active->state.registers[0] == -2)) {
            lanes_note_terminated(lane->tid);
        }
        size_t size = kind >= ACTION_LOCK ? locks_enter(lane, active, (LockCall)(kind - ACTION_LOCK),
                                                        (LockEvent *)part_room(call))
                                          : 0;
        if (size) {
            add_part(call, PART_LOCK, 0, size);
        }
    }
}

static uint32_t staging_needed(const Site *site) {
    return site->payload_capacity + site->action_count * ACTION_CARRIED_SLOTS * 8u + ENTRY_REGISTERS_SIZE;
}

static ALWAYS_INLINE void begin_entry(const Lane *lane, OpenCall *call, Registers *registers) {
    const Site *site = call->site;
    CallState *state = &registers->active.state;
    begin_state(state, lane);
    state->entry_sp = registers_thunk_sp(registers) + site->frame_size;
    state->unwound = false;
    call->is_wanted = site->keeps_all;
}

static NOINLINE void enter_any_actions(Lane *lane, OpenCall *call, Registers *registers) {
    const Site *site = call->site;
    uint64_t started = start_measuring(call->tally);
    uint32_t needed = staging_needed(site);
    if (UNLIKELY(call->staging_capacity < needed) && !grow_staging(call, needed)) {
        recording.ring->lost_events++;
        call->live_actions = 0;
        call->is_wanted = false;
        return;
    }
    const CallState *state = &registers->active.state;
    begin_entry(lane, call, registers);
    if (site->walks_stack || site->keeps_arguments) {
        begin_active(&registers->active, lane, call, registers);
    }

    call->live_actions = UINT32_MAX >> (SITE_MOST_ACTIONS - site->action_count);
    for (uint32_t programs = site->programs; programs; programs &= programs - 1) {
        size_t i = (size_t)__builtin_ctz(programs);
        if (enter_program(state, call, &site->actions[i], carried_slots(call, i))) {
            call->is_wanted = true;
        } else {
            call->live_actions ^= 1u << i;
        }
    }
    if (site->walks_stack || site->keeps_arguments) {
        enter_beyond_programs(lane, call, registers);
    }
    charge(call, AT_ENTRY, started);
}

/* The usual call of a function that has one script and no other action takes a short way. */
NO_TAIL_CALLS void actions_enter(Lane *lane, OpenCall *call, Registers *registers, const Site *site) {
    if (!site->has_script || site->action_count != 1 || site->keeps_arguments || !site->is_compiled ||
        is_measured(call->tally) || call->staging_capacity < staging_needed(site)) {
        enter_any_actions(lane, call, registers);
        return;
    }
    begin_entry(lane, call, registers);
    begin_active(&registers->active, lane, call, registers);
    call->live_actions = 1;
    charge(call, AT_ENTRY, 0);
    shield_call_script(recording.upcalls.script_enter, site->actions->code,
                       &(ScriptCall){&registers->active.state, carried_slots(call, 0)});
}

bool actions_leave(Lane *lane, OpenCall *call, RecordKind kind, uint64_t duration,
                   const Registers *registers) {
    const Site *site = call->site;
    if (!call->live_actions) {
        return false;
    }
    uint64_t started = start_measuring(call->tally);
    /* The end of a span reads the variables there, whose registers lie around the state in the stub's frame.
     */
    bool is_at_span_end = site->span.role && registers;
    ActiveCall own;
    ActiveCall *active = is_at_span_end ? (ActiveCall *)&registers->active : &own;
    begin_active(active, lane, call, registers);
    begin_state(&active->state, lane);
    if (is_at_span_end) {
        active->state.entry_sp = registers_thunk_sp(registers) + site->frame_size;
    } else if (site->keeps_arguments) {
        memcpy(&active->state, carried_slots(call, site->action_count), ENTRY_REGISTERS_SIZE);
    }
    active->state.duration_ns = clock_ns(duration);
    active->state.unwound = !registers;
    active->state.result = registers ? registers->rax : 0;
    if (registers) {
        memcpy(active->state.result_vectors, registers->active.state.vectors,
               sizeof active->state.result_vectors);
    }

    bool is_wanted = site->keeps_all;
    bool is_trigger = false;
    bool has_script = false;
    for (uint32_t live = call->live_actions; live; live &= live - 1) {
        size_t i = (size_t)__builtin_ctz(live);
        const Action *action = &site->actions[i];
        const ProbeProgram *program = action->code;
        if (action->kind <= ACTION_TRIGGER) {
            bool holds = !program || !program->has_leave || leave_program(active, i);
            is_wanted |= holds;
            is_trigger |= holds && action->kind == ACTION_TRIGGER && kind != RECORD_UNFINISHED &&
                          (is_at_span_end || !site->span.role);
        } else if (action->kind == ACTION_SCRIPT) {
            has_script = kind == RECORD_RETURNED || kind == RECORD_UNWOUND;
        } else if (action->kind >= ACTION_LOCK) {
            locks_leave(lane, active, duration);
        } else if (registers && action->kind != ACTION_RESUME) {
            shield_call(hooks_at_leave[action->kind], &active->state);
        }
    }
    /* A call that never finished cannot fail a test of its result. */
    call->is_wanted = kind == RECORD_UNFINISHED ? call->is_wanted : is_wanted;
    if (has_script) {
        shield_call(leave_scripts, active);
    }
    charge(call, AT_LEAVE, started);
    return is_trigger;
}
