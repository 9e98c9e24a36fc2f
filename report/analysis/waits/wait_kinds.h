/* wait_kinds.h: what a thread waited for, from its stack and from what `--locks` saw. */
#ifndef REPORT_ANALYSIS_WAITS_WAIT_KINDS_H
#define REPORT_ANALYSIS_WAITS_WAIT_KINDS_H

#include "report/analysis/catalog.h"

typedef enum {
    WAIT_CRITICAL_SECTION,
    WAIT_SRW_LOCK,
    WAIT_MUTEX, /* the last that a thread can hold */
    WAIT_CONDITION_VARIABLE,
    WAIT_ADDRESS,
    WAIT_EVENT,
    WAIT_SEMAPHORE,
    WAIT_THREAD,
    WAIT_HANDLE, /* of another kind, or of one that is not known; the last that is for an object */
    WAIT_SLEEP,
    WAIT_IO,
    WAIT_OTHER
} WaitKind;

static inline bool wait_is_for_lock(WaitKind kind) {
    return kind <= WAIT_MUTEX;
}

static inline bool wait_is_for_object(WaitKind kind) {
    return kind <= WAIT_HANDLE;
}

WaitKind wait_kind_of_stack(const CatalogStack *stack);
/* Refines that by t_object's `kind` and t_wait's `reason`, of which either may be NULL. */
WaitKind wait_kind_of(WaitKind by_stack, const char *object_kind, const char *reason);
/* As in t_object: "critical section", "event" and so on. */
const char *wait_kind_name(WaitKind kind);

#endif
