/* thread_hold.h: stops a thread of another process just long enough to copy its registers and stack.
 * If the recorder dies meanwhile the thread runs on: Windows 11 undoes a thread state change when its handle
 * closes, and elsewhere a resume guard stands by. */
#ifndef SAMPLING_USER_THREAD_HOLD_H
#define SAMPLING_USER_THREAD_HOLD_H

#include "sampling/user/resume_guard.h"
#include "symbols/unwind/unwind.h"

#include <windows.h>

enum { HOLD_MOST_STACK_BYTES = 16 << 20, HOLD_MOST_THREADS = RESUME_GUARD_SLOTS };

/* What holding needs to remember about one thread. */
typedef struct {
    HANDLE handle, state_change;
    uint32_t tid, other_suspensions;
    uint64_t block, stack_base, stack_limit; /* its TEB, and the stack last seen there */
    bool is_wow64;
    unsigned hangs;
    int64_t spared_until_ns;
} HeldThread;

typedef struct {
    int64_t time_ns;   /* while the thread was stopped */
    int64_t paused_ns; /* as holder_release() returns it */
    UnwindFrame frame;
    bool is_x86; /* the registers and the stack are the 32-bit ones */
    bool suspended_by_others;
    uint64_t stack_base;
    const uint8_t *stack; /* from rsp up; lasts until the next copy */
    size_t stack_size;
    uint64_t second_address; /* of a goroutine's stack, whose bytes follow those of `stack` */
    size_t second_size;
} Snapshot;

typedef struct {
    ResumeGuard *guard; /* NULL where state changes serve */
    uint8_t *stack;
    HeldThread *stopped[HOLD_MOST_THREADS];
    size_t stopped_count;
    int64_t stopped_ns;         /* since when all of those are */
    int64_t usual_answer_ns;    /* the median time that a thread takes to answer */
    int64_t paused_ns, held_ns; /* of the last hold, and of all */
    HeldThread *asked;
    _Atomic int64_t *asked_ns; /* since when it waits for an answer about that thread; else 0 */
} Holder;

/* The rights that a HeldThread's handle needs. */
ACCESS_MASK holder_thread_access(void);
bool holder_open(Holder *holder, Error *error);
void holder_close(Holder *holder);

/* False if the thread has ended or cannot be stopped. */
bool holder_snapshot(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot);
/* Its three steps, with which up to HOLD_MOST_THREADS threads can be held at once. The last lets them all go,
 * and returns an estimate of the time that the hold took from each. */
bool holder_stop(Holder *holder, HeldThread *thread);
bool holder_copy(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot);
int64_t holder_release(Holder *holder);
/* Closes its handles. */
void held_thread_close(HeldThread *thread);

typedef struct {
    void (*loop)(void *context);
    void (*recover)(void *context); /* releases what `loop` holds while it takes a snapshot */
    void *context;
} HoldingLoop;

/* A snapshot can hang: on a thread deep in a driver, or under Wine on a process that is ending. So this runs
 * the loop on a thread of its own until it returns, and if a snapshot hangs, lets the held threads go and
 * starts the loop anew. False if no thread can be started. */
bool holder_supervise(Holder *holder, HoldingLoop loop);

#endif
