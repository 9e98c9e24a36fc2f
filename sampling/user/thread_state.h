/* thread_state.h: is a thread running or waiting, and for what? Windows says so without disturbing the
 * thread. Where it does not (Wine), the system call that a stopped thread is in tells. */
#ifndef SAMPLING_USER_THREAD_STATE_H
#define SAMPLING_USER_THREAD_STATE_H

#include "sampling/user/code_map.h"

typedef enum { THREAD_IS_RUNNING, THREAD_IS_READY, THREAD_IS_WAITING, THREAD_HAS_ENDED } ThreadActivity;

typedef struct {
    ThreadActivity activity;
    uint32_t context_switches;
    const char *reason; /* of a wait, in the kernel's terms */
} ThreadState;

/* False where the system does not tell. */
bool thread_state_query(HANDLE thread, ThreadState *state);

/* The CPU time that a thread has been charged lies between the first two. Windows counts its cycles, which is
 * exact; Wine's clock moves in steps. */
typedef struct {
    int64_t least_ns, most_ns, step_ns;
    int64_t own_ns; /* of a clock that is also charged for holds: this much of it was not */
} ThreadCpu;

/* False if the system does not tell, as Wine does not once the thread has ended. */
bool thread_cpu_query(HANDLE thread, ThreadCpu *cpu);

typedef struct {
    const char *reason; /* NULL if the call does not wait */
    bool may_work;      /* it may as well be copying data: only the thread's CPU time can tell */
    bool yields;        /* it uses hardly any CPU, but gives up its core, so late looks gather there */
} WaitingCall;

WaitingCall thread_waiting_call(CodeMap *code, uint64_t rip, int64_t time_ns);

#endif
