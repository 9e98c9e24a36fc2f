/* agent_link.h: one agent, seen from the recorder: loading it, its ring and its mailbox. */
#ifndef INJECTOR_PROCESS_AGENT_LINK_H
#define INJECTOR_PROCESS_AGENT_LINK_H

#include "base/error.h"
#include "injector/process/agent_import.h"

typedef struct {
    HANDLE process;
    HANDLE main_thread; /* of a process that has not run yet; NULL to load on a new thread */
    HANDLE requested;   /* set whenever the agent has something to say; agents may share it */
    uint64_t ring_size;
    bool expects_many_probes, uses_cfg;
    /* For the ring's header. */
    RingState state;
    bool is_lossless, uses_tsc;
    uint64_t start_ticks, ns_per_tick;
} AgentSetup;

typedef struct {
    HANDLE process, answered, changed, detach;
    RingHeader *ring;
    size_t section_size;
    uint64_t start_address;  /* of the AgentStart in the target */
    uint64_t bootstrap_code; /* 0 if the agent is loaded as an import */
    ImportEdit import;
    const char *why_late; /* if set, a program's initialisers will have run before the agent does */
    uint32_t taken;       /* the number of the latest request that was taken */
} AgentLink;

/* Starts the load, which is done when the first request arrives. A link that failed needs no closing. */
bool agent_link_open(AgentLink *link, const AgentSetup *setup, Error *error);
void agent_link_close(AgentLink *link);

/* True, with the reason, if the agent could not be loaded or would not start. */
bool agent_link_has_failed(AgentLink *link, Error *error);

/* Copies out a request that has not been taken yet. */
bool agent_link_take(AgentLink *link, Mailbox *request);
/* Adds PatchSwitches, which are in the target, to the next answer. */
void agent_link_switch(AgentLink *link, uint64_t switches, size_t count);
/* Lets the asking thread go on. */
void agent_link_answer(AgentLink *link, uint64_t plans, uint64_t script_plan, uint64_t script_plan_size);

#endif
