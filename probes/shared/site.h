/* site.h: one patched function, as the recorder describes it to the agent. Pointers are the target's. */
#ifndef PROBES_SHARED_SITE_H
#define PROBES_SHARED_SITE_H

#include "probes/shared/call_state.h"
#include "probes/shared/ring.h"
#include "probes/shared/span.h"

typedef enum {
    ACTION_CAPTURE, /* a ProbeProgram */
    ACTION_TRIGGER, /* a ProbeProgram, or none: a call that it keeps ends the recording */
    ACTION_SCRIPT,  /* a script's binding */
    ACTION_FOLLOW_CHILD,
    ACTION_STAY_FIRST_HANDLER,
    ACTION_NOTE_SUSPENDED, /* these two: see agent/runtime/held_threads.h */
    ACTION_NOTE_RESUMED,
    ACTION_NOTE_TERMINATED,
    ACTION_RESUME, /* at entry to NtContinue(): see agent/call/moved_faults.h */
    ACTION_LOCK    /* plus a LockCall (locks.h), so this one stays last */
} ActionKind;

typedef struct {
    const void *code;
    NativeEnter *native; /* of a ProbeProgram, or NULL */
    uint32_t kind;
    uint32_t layout; /* 0: it captures no value */
} Action;

enum {
    SITE_MOST_ACTIONS = 32,
    ACTION_CARRIED_SLOTS = 17, /* what a program or a script carries, and one of the agent's own */
    CALIBRATION_PROBE = 0
};

/* What the agent leaves at the bottom of the frame of a thunk that forwards (agent/call/forward.h). */
typedef struct {
    uint64_t rax;
    uint64_t forwarder; /* which the thunk calls in place of `body` */
    uint64_t body;
    uint64_t arguments; /* the caller's first home slot */
    uint64_t *start;    /* the call's, to be read again from the TSC once they are copied; or NULL */
    uint32_t recording, size;
    bool writes_back;
} Forwarding;

/* A transparent probe works below this much of the stack under rsp, where hand-written code may keep data. */
enum { WATCH_SKIPPED_BYTES = 512, WATCH_FRAME_SIZE = WATCH_SKIPPED_BYTES + 8 };

/* It lies beside its thunk and, like the thunk, is never freed; `actions` is, when its recording ends. */
struct Site {
    uint32_t recording; /* the thunk does nothing in any other */
    uint32_t probe;
    uint16_t frame_size, stack_slots;
    uint8_t action_count;
    bool forwards;      /* the thunk has the agent copy the arguments */
    bool acts_at_leave; /* some action has work to do when the call ends */
    bool walks_stack;   /* some action captures the stack, or is a script, which may */
    uint64_t thunk_return;
    uint64_t function;
    uint64_t max_calls;
    const Action *actions;
    uint32_t payload_capacity;
    uint32_t programs;        /* a bit for each action that is a ProbeProgram */
    uint64_t body;            /* the relocated instructions */
    uint32_t forwarded_slots; /* the least that must be copied, with the home slots */
    bool writes_back;         /* the slots that the function changes */
    bool is_transparent;      /* no thunk calls the function */
    bool is_entry_only;       /* nor are its exits watched */
    bool is_compiled;         /* else its caller may be keeping values in the x87 or MMX registers */
    bool has_script;
    bool is_hook;         /* the agent's own, and not shown as a call */
    bool keeps_all;       /* some probe on it has no condition */
    bool keeps_arguments; /* some action sees the entry registers again at leave */
    bool is_hit;          /* `function` is an instruction inside one (hit_state.h) */
    bool resumes_thread;  /* it has ACTION_RESUME */
    bool ignores_vectors; /* its one action is `sole_native`, which reads no vector register */
    /* The stub itself runs a lone program that has machine code, and nothing to do at leave. */
    NativeEnter *sole_native;
    uint32_t sole_layout;
    SpanMark span;
    bool is_on_small_stack; /* a goroutine's, so it is counted without a lane */
};

#endif
