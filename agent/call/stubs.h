/* stubs.h: the assembly between a thunk and the agent's C, in the .S files. */
#ifndef AGENT_CALL_STUBS_H
#define AGENT_CALL_STUBS_H

#include "probes/shared/call_state.h"
#include "probes/shared/site.h"

typedef struct Registers Registers;

/* Every CallState that the agent hands out is the start of one of these. */
typedef struct {
    CallState state;
    const Site *site;
    const Registers *registers; /* NULL if the call did not come back through its thunk */
    uint64_t stack_base;
    OpenCall *call;
} ActiveCall;

/* The program's registers, on the stack just below the thunk's frame. Those before `rbx` are restored. */
struct Registers {
    ActiveCall active; /* the stubs fill in the state's `registers` and `vectors`, so an entry copies none */
    uint64_t r10, r11;
    uint64_t rbx, rbp, rsi, rdi, r12, r13, r14, r15; /* for stack walks */
    uint64_t spare[2];                               /* the stubs' own */
    uint64_t *start; /* where a transparent probe is to store the TSC as it leaves for the function */
    uint64_t ticks;  /* the TSC on arrival at the stub; at entry, 0 if it was not read */
    uint64_t thunk_return;
    uint64_t rax; /* the thunk's first home slot */
};

static inline uint64_t registers_thunk_sp(const Registers *registers) {
    return (uint64_t)&registers->rax;
}

/* Called by thunks, with the Site in rax. */
void stub_enter(void);
void stub_leave(void);
void stub_count(void);
/* Called by transparent probes, the first with the Site in rax. They keep the flags too. */
void stub_watch_entry(void);
void stub_watch_exit(void);
/* Called from the copy of an instruction that has a probe. It keeps every register and flag. */
void stub_hit(void);
/* All of forwarders.S: the only code of the agent's that calls the program's. */
extern const uint8_t forwarders_begin[], forwarders_end[];

/* A function that calls `body` unless that is NULL, and the same behind each kind of thunk for
 * `calibration_site`. */
void calibration_work(void (*body)(void *context), void *context);
void calibration_work_probed(void (*body)(void *context), void *context);
void calibration_work_counted(void (*body)(void *context), void *context);
extern const uint8_t calibration_thunk_return[];
extern Site calibration_site;

#endif
