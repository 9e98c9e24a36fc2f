/* locks.h: what `record --locks` hooks, and what the agent writes about each wait and wake-up.
 *
 * Windows' user-mode locks enter the kernel only when they are contended: a waiter calls
 * NtWaitForAlertByThreadId, and the thread that lets it go calls NtAlertThreadByThreadId. So those are
 * hooked, and no function that takes or releases such a lock. */
#ifndef PROBES_SHARED_LOCKS_H
#define PROBES_SHARED_LOCKS_H

#include "probes/shared/ring.h"

typedef enum {
    LOCK_WAIT_FOR_ALERT,
    LOCK_WAIT_FOR_ONE,
    LOCK_WAIT_FOR_MANY,
    LOCK_SIGNAL_AND_WAIT,
    LOCK_SLEEP, /* the last that waits */
    /* These two only name the object of the waits inside them. */
    LOCK_AT_ADDRESS,
    LOCK_ON_CONDITION,
    LOCK_ALERT,
    LOCK_ALERT_MANY,
    LOCK_SIGNAL,
    LOCK_CLOSE
} LockCall;

/* All are in ntdll. Only recent versions of Windows have the last two. */
static const struct {
    const char *function;
    LockCall call;
} lock_hooks[] = {
    {"NtWaitForAlertByThreadId", LOCK_WAIT_FOR_ALERT},
    {"NtWaitForSingleObject", LOCK_WAIT_FOR_ONE},
    {"NtWaitForMultipleObjects", LOCK_WAIT_FOR_MANY},
    {"NtSignalAndWaitForSingleObject", LOCK_SIGNAL_AND_WAIT},
    {"NtDelayExecution", LOCK_SLEEP},
    {"RtlWaitOnAddress", LOCK_AT_ADDRESS},
    {"RtlSleepConditionVariableCS", LOCK_ON_CONDITION},
    {"RtlSleepConditionVariableSRW", LOCK_ON_CONDITION},
    {"NtSetEvent", LOCK_SIGNAL},
    {"NtPulseEvent", LOCK_SIGNAL},
    {"NtReleaseMutant", LOCK_SIGNAL},
    {"NtReleaseSemaphore", LOCK_SIGNAL},
    {"NtClose", LOCK_CLOSE},
    {"NtAlertThreadByThreadId", LOCK_ALERT},
    {"NtAlertThreadByThreadIdEx", LOCK_ALERT},
    {"NtAlertMultipleThreadByThreadId", LOCK_ALERT_MANY},
};

typedef enum {
    OBJECT_ADDRESS, /* an SRW lock, or what a program gave to WaitOnAddress: only the stack tells which */
    OBJECT_CRITICAL_SECTION,
    OBJECT_CONDITION_VARIABLE,
    OBJECT_HANDLE, /* of another kind; from here on, `value` is a handle */
    OBJECT_EVENT,
    OBJECT_MUTEX,
    OBJECT_SEMAPHORE,
    OBJECT_THREAD
} LockObjectKind;

typedef struct {
    uint64_t value;    /* an address, a handle, or the id of a thread that is alerted */
    uint64_t variable; /* the address from which the program loaded the handle, or 0 */
    uint32_t kind;
    uint32_t tid; /* its owner as the wait began, or the thread that it is; 0 if not known */
} LockObject;

typedef enum { LOCK_UNFINISHED, LOCK_WOKEN, LOCK_NOT_WOKEN } LockOutcome;

/* Followed by its objects and its stack. While a wait lasts, this is a PART_LOCK of its open call, so a
 * program that hangs still shows it. Then it is a RECORD_EMITTED whose `probe` is EMITTED_BY_LOCKS. */
typedef struct {
    uint64_t duration;
    uint16_t depth;
    uint8_t object_count, call, outcome;
    uint8_t is_cut, has_timeout;
    uint8_t has_waited; /* LOCK_ON_CONDITION: later waits inside it are for its lock */
} LockEvent;

enum {
    EMITTED_BY_LOCKS = 1,
    /* A wait that succeeds sooner, with no wake-up to show for it, is taken to have found its object free. */
    LOCK_SHORTEST_UNEXPLAINED_NS = 500000,
    LOCK_MOST_OBJECTS = 64,
    LOCK_LARGEST_EVENT =
        sizeof(LockEvent) + LOCK_MOST_OBJECTS * sizeof(LockObject) + RING_DEEPEST_STACK * sizeof(uint64_t)
};

#endif
