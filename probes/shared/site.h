/* site.h: one patched function, as the recorder describes it to the agent. Pointers are the target's. */
#ifndef PROBES_SHARED_SITE_H
#define PROBES_SHARED_SITE_H

#include "probes/shared/ring.h"

typedef enum {
    ACTION_CAPTURE, /* a ProbeProgram */
    ACTION_TRIGGER, /* a ProbeProgram, or none: a call that it keeps ends the recording */
    ACTION_SCRIPT,  /* a script's binding */
    ACTION_FOLLOW_CHILD,
    ACTION_STAY_FIRST_HANDLER,
    ACTION_RESUME /* at entry to NtContinue(): see agent/call/moved_faults.h */
} ActionKind;

typedef struct {
    const void *code;
    uint32_t kind;
    uint32_t layout; /* 0: it captures no value */
} Action;

enum {
    SITE_MOST_ACTIONS = 32,
    ACTION_CARRIED_SLOTS = 17, /* what a program or a script carries, and one of the agent's own */
    CALIBRATION_PROBE = 0
};

/* It lies beside its thunk and, like the thunk, is never freed; `actions` is, when its recording ends. */
struct Site {
    uint32_t recording; /* the thunk does nothing in any other */
    uint32_t probe;
    uint16_t frame_size, stack_slots;
    uint8_t action_count;
    bool is_entry_only;
    bool acts_at_leave; /* some action has work to do when the call ends */
    bool walks_stack;   /* some action captures the stack, or is a script, which may */
    uint64_t thunk_return;
    uint64_t function;
    uint64_t max_calls;
    const Action *actions;
    uint32_t payload_capacity;
    uint32_t programs; /* a bit for each action that is a ProbeProgram */
    bool has_script;
    bool is_hook;         /* the agent's own, and not shown as a call */
    bool keeps_all;       /* some probe on it has no condition */
    bool keeps_arguments; /* some action sees the entry registers again at leave */
    bool resumes_thread;  /* it has ACTION_RESUME */
};

#endif
