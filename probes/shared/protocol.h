/* protocol.h: how the recorder and the agent talk. The agent asks and the recorder answers, one request
 * at a time, through the ring's mailbox and two events. Handles and pointers are the target's. */
#ifndef PROBES_SHARED_PROTOCOL_H
#define PROBES_SHARED_PROTOCOL_H

#include "probes/shared/site.h"

#include <windows.h>

#define AGENT_FILE_NAME "sonde-agent.dll"
#define AGENT_START_NAME "sonde_agent_start"

/* Errors of the agent's own, in the range that Windows leaves to applications. */
enum {
    AGENT_ERROR_IN_USE = 0x20000001,
    AGENT_ERROR_UNSUPPORTED,
    AGENT_ERROR_OTHER_VERSION,
    AGENT_ERROR_NO_THREAD
};

/* The argument of the agent's start routine. */
typedef struct {
    DWORD error; /* why the agent did not load or start; `requested` is set after it */
    DWORD size;  /* of this struct and the ring's header together, as a check on versions */
    HANDLE requested, answered, detach, section, recorder;
    HANDLE changed;      /* set to make the agent ask REQUEST_CHANGE */
    bool has_own_thread; /* else it is called on the program's main thread, and must return */
    bool uses_cfg;
} AgentStart;

/* How an agent that the loader loads as an import finds its argument: just before its own entry in the
 * program's import address table. See injector/process/agent_import.h. */
typedef struct {
    AgentStart start;
    uint64_t imported[2]; /* the start routine's address, and 0 */
} AgentImport;

typedef enum {
    REQUEST_SCRIPTS = 1,
    REQUEST_START,     /* probes for the modules loaded so far */
    REQUEST_MODULE,    /* probes for a DLL whose code has not run yet */
    REQUEST_CHANGE,    /* the probes that have been added and removed since */
    REQUEST_INSTALLED, /* the last answer's patches now hold their outcome */
    REQUEST_UNLOADED,
    REQUEST_CHILD,       /* a process that has been created and has not run yet */
    REQUEST_THREAD_NAME, /* a thread has been named by an exception */
    REQUEST_DETACHED
} RequestKind;

/* Programs tell debuggers a thread's name by raising this exception, whose second parameter is the name's
 * address. Returns the thread that it names, or 0 for any other exception. */
static inline uint32_t exception_named_thread(const EXCEPTION_RECORD *record, uint32_t raising_tid) {
    enum { SET_THREAD_NAME = 0x406D1388, NAME_TYPE = 0x1000, FEWEST_PARAMETERS = 3 };
    uint32_t tid = (uint32_t)record->ExceptionInformation[2];
    bool names = record->ExceptionCode == SET_THREAD_NAME && record->NumberParameters >= FEWEST_PARAMETERS &&
                 (uint32_t)record->ExceptionInformation[0] == NAME_TYPE;
    return !names ? 0 : tid == UINT32_MAX ? raising_tid : tid;
}

typedef enum {
    PATCH_PENDING,
    PATCH_APPLIED,
    PATCH_CODE_CHANGED,
    PATCH_THREAD_INSIDE,
    PATCH_DENIED,
    PATCH_NO_ROOM
} PatchState;

typedef enum {
    WISH_IN,
    WISH_OUT,
    WISH_OUT_WHEN_IDLE /* for an exit's patch, which a call that is under way still needs */
} PatchWish;

enum { PATCH_MOST_BYTES = 12 };

typedef struct {
    uint8_t *address;
    uint8_t size;
    uint8_t bytes[PATCH_MOST_BYTES], original[PATCH_MOST_BYTES];
} PatchPiece;

typedef struct {
    PatchPiece entry, padding; /* the second is empty unless the prologue is too short for a full jump */
    uint32_t relocated_size;
    uint16_t state, wish;
    /* Not 0: it goes in and comes out only together with the plan's other patches of this number. */
    uint32_t group;
    bool is_held; /* for now, by another of its group */
} Patch;

/* Takes a patch of an earlier plan out, or puts it back, with the rest of its group. */
typedef struct {
    Patch *patch;
    uint64_t wish;
} PatchSwitch;

/* An instruction and its relocated copy: one is an RVA, and the other an offset in the plan's code. */
typedef struct {
    uint32_t from, to;
} MovedInstruction;

/* One module's new probes. The agent frees it when the recording ends; the code stays for good, since
 * a thread may be inside a probed call. */
typedef struct Plan {
    struct Plan *next;
    uint64_t module_base, module_size;
    uint8_t *code;
    uint32_t code_size, function_count;
    uint32_t natives_begin, natives_end; /* in `code`: the programs' machine code, whose reads may fault */
    RUNTIME_FUNCTION *functions;
    Patch *patches; /* in order of address */
    uint32_t patch_count;
    uint32_t moved_count, action_count;
    const MovedInstruction *to_original, *to_copy; /* each in order of `from` */
    const Action *actions;                         /* of all its sites */
    /* Scripts keep pointers into their bindings, and later plans share them, so it outlives its module. */
    bool holds_bindings;
} Plan;

typedef struct {
    _Atomic uint32_t asked, answered; /* the number of the latest request, and of the latest answer */

    uint32_t kind;
    uint32_t pid, tid; /* the child's, or the named thread's */
    uint64_t name_address;
    uint64_t module_base;
    uint64_t pause_ns;

    /* Published before the first request. */
    uint32_t service_tid, recording, image_size;
    uint64_t forwarders_begin, forwarders_end;
    uint64_t image_base, enter_routine, leave_routine, watch_entry_routine, watch_exit_routine,
        unwind_handler, hit_routine, count_routine, read_routine, read_text_routine;

    Plan *plans;
    PatchSwitch *switches; /* made in the same pause as the plans; the agent frees them */
    uint64_t switch_count;
    void *script_plan; /* with the answer to REQUEST_SCRIPTS; freed like a Plan */
    uint64_t script_plan_size;
} Mailbox;

_Static_assert(sizeof(Mailbox) <= sizeof(((RingHeader *)0)->mailbox), "the mailbox fits its place");

#define AGENT_START_SIZE ((DWORD)(sizeof(AgentStart) + sizeof(RingHeader)))

#endif
