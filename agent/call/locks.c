#include "agent/call/locks.h"

#include "agent/call/lock_objects.h"
#include "base/memory.h"

#include <string.h>

enum { WAIT_FOR_ALL = 0, FIRST_ABANDONED = 0x80, ALERTED = 0x101, FIFTH_ARGUMENT = 0x28 };
/* No thread is put to sleep and woken again faster than this. */
enum { SHORTEST_WAIT_NS = 3000 };

/* How many threads wait for a handle, or for another with the same place here. A signal that nobody waits for
 * is not recorded. */
typedef struct {
    _Atomic uint32_t waiters;
    _Atomic uint64_t signalled; /* the last time that one was recorded */
} Interest;

static Interest interests[1024];

static Interest *interest_in(uint64_t handle) {
    return &interests[handle / 4 % COUNT_OF(interests)];
}

static LockObject *objects_of(LockEvent *event) {
    return (LockObject *)(event + 1);
}

static uint64_t *stack_of(LockEvent *event) {
    return (uint64_t *)(objects_of(event) + event->object_count);
}

static size_t size_of(LockEvent *event) {
    return (size_t)((uint8_t *)(stack_of(event) + event->depth) - (uint8_t *)event);
}

static bool waits_for_handles(const LockEvent *event) {
    return event->call > LOCK_WAIT_FOR_ALERT && event->call < LOCK_SLEEP;
}

/* NULL if the call has none. */
static LockEvent *event_of(const OpenCall *call) {
    for (uint32_t at = 0; call->depth && at < call->payload_size;) {
        RingPart *part = (RingPart *)(call->staging + at);
        if (part->kind == PART_LOCK) {
            return (LockEvent *)(part + 1);
        }
        at += (uint32_t)(sizeof *part + ALIGN_UP(part->size, 8u));
    }
    return NULL;
}

static void add_stack(const ActiveCall *active, LockEvent *event) {
    bool is_cut = false;
    event->depth = (uint16_t)target_stack(&active->state, stack_of(event), RING_DEEPEST_STACK, &is_cut);
    event->is_cut = is_cut;
}

static void emit(Lane *lane, LockEvent *event, uint32_t tid, uint64_t start) {
    if (*recording.state != RING_RECORDING) {
        return;
    }
    size_t size = sizeof(RingRecord) + size_of(event);
    RingRecord *record = lane_reserve(lane, size);
    if (!record) {
        recording.ring->lost_events++;
        return;
    }
    *record = (RingRecord){.size = (uint16_t)size,
                           .probe = EMITTED_BY_LOCKS,
                           .kind = RECORD_EMITTED,
                           .tid = tid,
                           .start = start,
                           .duration = size_of(event)};
    memcpy(record + 1, event, size_of(event));
    lane_commit(lane, record, size);
}

/* `targets` are handles or the ids of threads. The time is read last, as close to the wake-up as it can be.
 */
static void emit_wake(Lane *lane, const ActiveCall *active, LockCall which, const uint64_t *targets,
                      size_t count, LockEvent *event) {
    *event = (LockEvent){.call = (uint8_t)which, .object_count = (uint8_t)count};
    for (size_t i = 0; i < count; i++) {
        objects_of(event)[i] = (LockObject){.value = targets[i]};
    }
    add_stack(active, event);
    emit(lane, event, lane->tid, clock_ticks());
}

static void note_signal(Lane *lane, const ActiveCall *active, LockEvent *event) {
    const uint64_t *handle = &active->state.registers[0];
    lock_mutex_owned(*handle, 0);
    if (interest_in(*handle)->waiters) {
        emit_wake(lane, active, LOCK_SIGNAL, handle, 1, event);
        interest_in(*handle)->signalled = clock_ticks();
    }
}

static void note_alerts(Lane *lane, const ActiveCall *active, LockEvent *event) {
    uint64_t tids[LOCK_MOST_OBJECTS];
    size_t total = (uint32_t)active->state.registers[1];
    for (size_t done = 0; done < total; done += COUNT_OF(tids)) {
        size_t count = MIN(total - done, COUNT_OF(tids));
        if (!target_read(tids, active->state.registers[0] + done * sizeof *tids, count * sizeof *tids)) {
            return;
        }
        emit_wake(lane, active, LOCK_ALERT, tids, count, event);
    }
}

/* Windows passes the lock's address as a hint. A hooked caller knows better: on a condition variable, the
 * hint is the lock that goes with it. */
static LockObject object_of_alert(const ActiveCall *active) {
    uint64_t address = active->state.registers[0];
    const OpenCall *outer = active->call->outer;
    LockEvent *around = event_of(outer);
    if (around && around->call == LOCK_AT_ADDRESS) {
        address = objects_of(around)->value;
        around = event_of(outer->outer);
    }
    if (around && around->call == LOCK_ON_CONDITION && !around->has_waited) {
        around->has_waited = true;
        return *objects_of(around);
    }
    return lock_object_at(address);
}

static void add_handles(const ActiveCall *active, LockEvent *event) {
    const uint64_t *arguments = active->state.registers;
    uint64_t handles[LOCK_MOST_OBJECTS];
    size_t count = 1;
    handles[0] = arguments[event->call == LOCK_SIGNAL_AND_WAIT];
    if (event->call == LOCK_WAIT_FOR_MANY) {
        count = (uint32_t)arguments[0];
        count = count <= COUNT_OF(handles) && target_read(handles, arguments[1], count * sizeof *handles)
                    ? count
                    : 0;
    }
    event->object_count = (uint8_t)count;
    for (size_t i = 0; i < count; i++) {
        interest_in(handles[i])->waiters++;
        objects_of(event)[i] = lock_object_of_handle(handles[i]);
    }
}

static uint64_t address_of_timeout(const CallState *state, LockCall which) {
    switch (which) {
    case LOCK_WAIT_FOR_ONE:
        return state->registers[2];
    case LOCK_WAIT_FOR_MANY:
        return *(const uint64_t *)(state->entry_sp + FIFTH_ARGUMENT);
    case LOCK_SIGNAL_AND_WAIT:
        return state->registers[3];
    default:
        return state->registers[1];
    }
}

/* Adds the stack, and the variables that the handles came from. A mutex that seems free gets these only once
 * the wait has turned out to block; if it never ends, the look from outside has them. */
static void locate_wait(const ActiveCall *active, LockEvent *event) {
    add_stack(active, event);
    for (size_t i = 0; waits_for_handles(event) && i < event->object_count; i++) {
        lock_find_variable(&objects_of(event)[i], i, stack_of(event), event->depth);
    }
}

static size_t begin_wait(const ActiveCall *active, LockCall which, LockEvent *event) {
    int64_t timeout = INT64_MIN; /* which is also how Sleep() says "for ever" */
    uint64_t address = address_of_timeout(&active->state, which);
    if (address && (!target_read(&timeout, address, sizeof timeout) || timeout == 0)) {
        return 0;
    }
    *event = (LockEvent){.call = (uint8_t)which, .has_timeout = timeout != INT64_MIN};
    if (which == LOCK_WAIT_FOR_ALERT) {
        objects_of(event)[event->object_count++] = object_of_alert(active);
    } else if (waits_for_handles(event)) {
        add_handles(active, event);
    }
    const LockObject *first = objects_of(event);
    bool seems_free = which == LOCK_WAIT_FOR_ONE && first->kind == OBJECT_MUTEX && !first->tid;
    if (!seems_free) {
        locate_wait(active, event);
    }
    active->call->is_wanted |= active->site->is_hook;
    return size_of(event);
}

size_t locks_enter(Lane *lane, const ActiveCall *active, LockCall which, LockEvent *event) {
    const uint64_t *first = &active->state.registers[0];
    if (which == LOCK_SIGNAL || which == LOCK_SIGNAL_AND_WAIT) {
        note_signal(lane, active, event);
    } else if (which == LOCK_ALERT) {
        emit_wake(lane, active, which, first, 1, event);
    } else if (which == LOCK_ALERT_MANY) {
        note_alerts(lane, active, event);
    } else if (which == LOCK_CLOSE) {
        lock_handle_closed(*first);
    } else if (which == LOCK_AT_ADDRESS || which == LOCK_ON_CONDITION) {
        *event = (LockEvent){.call = (uint8_t)which, .object_count = 1};
        *objects_of(event) = (LockObject){.value = *first, .kind = OBJECT_CONDITION_VARIABLE};
        return size_of(event);
    }
    return which <= LOCK_SLEEP ? begin_wait(active, which, event) : 0;
}

static void keep_only(LockEvent *event, size_t index) {
    const uint64_t *stack = stack_of(event);
    objects_of(event)[0] = objects_of(event)[index];
    event->object_count = 1;
    memmove(stack_of(event), stack, event->depth * sizeof *stack);
}

/* Leaves in the event only the object that ended the wait, if that can be told. False if the objects were
 * free. */
static bool end_wait_for_handles(const ActiveCall *active, LockEvent *event) {
    LockObject *objects = objects_of(event);
    size_t count = event->object_count, index = (uint32_t)active->state.result & ~(uint32_t)FIRST_ABANDONED;
    bool is_for_all =
        event->call == LOCK_WAIT_FOR_MANY && (uint32_t)active->state.registers[2] == WAIT_FOR_ALL;
    bool is_woken = active->registers && index < count;
    bool has_blocked = !is_woken || active->state.duration_ns >= LOCK_SHORTEST_UNEXPLAINED_NS;
    for (size_t i = 0; i < count; i++) {
        interest_in(objects[i].value)->waiters--;
        has_blocked |= interest_in(objects[i].value)->signalled >= active->call->start;
        if (is_woken && (is_for_all || i == index)) {
            lock_mutex_owned(objects[i].value, active->call->tid);
        }
    }
    if (is_woken && has_blocked) {
        event->outcome = LOCK_WOKEN;
        index = is_for_all ? lock_last_thread_to_end(objects, count) : index;
        if (index < count) {
            keep_only(event, index);
        }
    }
    return has_blocked;
}

/* The call's own part has no room left for a stack. */
static NOINLINE void emit_located(Lane *lane, const ActiveCall *active, const LockEvent *event) {
    struct {
        LockEvent event;
        LockObject object;
        uint64_t stack[RING_DEEPEST_STACK];
    } located;
    memcpy(&located, event, sizeof located.event + sizeof located.object);
    locate_wait(active, &located.event);
    emit(lane, &located.event, active->call->tid, active->call->start);
}

void locks_leave(Lane *lane, const ActiveCall *active, uint64_t duration) {
    LockEvent *event = event_of(active->call);
    if (!event || event->call > LOCK_SLEEP) {
        return;
    }
    bool has_blocked = active->state.duration_ns >= SHORTEST_WAIT_NS;
    event->duration = duration;
    event->outcome = LOCK_NOT_WOKEN;
    if (waits_for_handles(event)) {
        has_blocked &= end_wait_for_handles(active, event);
    } else if (event->call == LOCK_WAIT_FOR_ALERT && (uint32_t)active->state.result == ALERTED) {
        event->outcome = LOCK_WOKEN;
    }
    if (has_blocked && !event->depth && event->object_count == 1 && active->registers) {
        emit_located(lane, active, event);
    } else if (has_blocked) {
        emit(lane, event, active->call->tid, active->call->start);
    }
}
