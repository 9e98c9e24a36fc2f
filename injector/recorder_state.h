/* recorder_state.h: what the recorder's files share. All of it belongs to the main thread. */
#ifndef INJECTOR_RECORDER_STATE_H
#define INJECTOR_RECORDER_STATE_H

#include "injector/drain/drain.h"
#include "injector/plan/patched_sites.h"
#include "injector/plan/upload.h"
#include "injector/process/agent_link.h"
#include "injector/process/children.h"
#include "injector/process/processes.h"
#include "injector/process/protections.h"
#include "injector/recorder.h"

typedef enum { AGENT_NONE, AGENT_STARTING, AGENT_SERVING, AGENT_DETACHED } AgentState;

/* Where a module's thunks were placed. The agent frees the memory once the module is unloaded, but leaves
 * the addresses reserved. */
typedef struct {
    uint64_t layout; /* a hash of all that decides where each thunk lies */
    uint64_t address;
} CodeBlock;

/* One process of the recording. */
typedef struct {
    HANDLE process;
    ProcessFacts facts;
    bool is_root;
    bool was_running; /* when it was given its agent */
    bool walks_stacks, has_interpreter;

    AgentState agent_state;
    const char *no_probes; /* why it can have none, once that is known */
    uint64_t sent_change,
        known_change;          /* the latest change of probes that it was sent, and that it has made */
    int64_t pause_ns;          /* that its latest patches took */
    int64_t agent_deadline_ns; /* for its first request */
    AgentLink link;
    Mailbox published;
    ModuleSet modules;
    /* Sent to the agent, and waiting for its outcome. */
    Planning planning;
    VECTOR(Upload) uploads;
    VECTOR(CodeBlock) code_blocks;
    StrMap bindings; /* see upload_sites() */
} Target;

typedef struct {
    const RecordOptions *options;
    const RecorderEvents *events;
    Arena arena;
    RequestedProbes requested_probes;
    SymbolCache symbols;
    ProbeClock clock;
    ProtectionQueries protections;
    const char *program; /* the path of the one to start */

    Spool *spool;
    bool has_outputs; /* the next ones are set up, so the recording has to be finished */
    Observer *observer;
    ProbeTable probes;
    Drain drain;
    HANDLE requested;
    VECTOR(Target *) targets; /* those still running */
    ChildWatch children;
    bool has_looked_for_children;
    uint64_t opened_at; /* the first process, as a FILETIME */
    Steering *steering;

    RingState state;
    bool has_root;
    /* Each is 0 until it has come. Ready: the first process has its probes, or cannot have any. */
    int64_t ready_ns, begin_ns;
    uint64_t end_ticks;
    int64_t checking_ns, planning_since_ns; /* for the time that installing took */
    StrMap warnings;
    Text recent_warnings; /* a line each, since the latest change of probes began */
    const char *probe_refusal;
    bool has_failed;
    Error *error;
    RecordResult result;
} Recorder;

/* recorder_state.c */

/* Sets it in every target's ring too. */
void recorder_set_state(Recorder *recorder, RingState state);
/* Starts the trace's clock, the samplers and the probes. */
void recorder_begin(Recorder *recorder);
/* The first process's probes are in place, or will not be. */
void recorder_ready(Recorder *recorder);
/* Prints a warning, once, and stores it for every report that uses the data of `source`. */
void recorder_warn(Recorder *recorder, const char *source, const char *format, ...) PRINTF_LIKE(3, 4);

/* Notes in the spool that the recording has probes. */
void recorder_note_probes(Recorder *recorder);

/* target.c */

/* Takes over `process`. `main_thread` is given for one that has not run yet. NULL, with the error set, if
 * the process cannot be recorded. */
Target *target_add(Recorder *recorder, HANDLE process, HANDLE main_thread, const char *no_probes,
                   Error *error);
/* The same for a child that is running already. */
Target *target_add_running(Recorder *recorder, HANDLE process, const char *no_probes, Error *error);
bool target_exists(const Recorder *recorder, uint32_t pid);
/* For one that has needed none so far. */
void target_load_agent(Recorder *recorder, Target *target);
/* Gives up on its probes; it is still sampled. */
void target_forgo_probes(Recorder *recorder, Target *target, const char *reason);
/* Learns which of the patches last sent were applied, and enters them in the table of probes. */
void target_settle_uploads(Recorder *recorder, Target *target);
/* Reads its ring to the end and frees it; calls still open end at `ticks`. */
void target_remove(Recorder *recorder, size_t index, uint64_t ticks);

/* adopt.c */

/* With --children, adds those of the processes in which no agent reports them. */
void adopt_children(Recorder *recorder);

/* serve.c */

/* Answers the agent's request, if it has one. */
void serve_agent(Recorder *recorder, Target *target);

/* interpreter.c */

/* Tells the agent how to read the frames of an interpreter among the target's modules, once a script or one
 * of the probes being planned may want stacks. */
void target_describe_interpreter(Recorder *recorder, Target *target);

/* steering.c */

Steering *steering_open(Recorder *recorder);
/* Takes the job that another thread has given one step further. */
void steering_tend(Steering *steering);
/* Fails every job from now on. */
void steering_end(Steering *steering);
void steering_free(Steering *steering);
/* From another thread: has the main thread call `step` again and again, until that returns true. */
bool steering_run(Steering *steering, bool (*step)(Recorder *recorder, void *job), void *job, Error *error);

/* machine.c */

void write_machine_facts(Spool *spool);

#endif
