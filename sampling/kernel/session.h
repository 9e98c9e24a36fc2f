/* session.h: one recording's kernel session, from nothing to an .etl and back to the machine as it was.
 * What it asks of Windows, in order: the profile privilege, a trial of the timer, the intervals, the session,
 * stacks, counters, and only then the events, so that none comes before its stack hook. */
#ifndef SAMPLING_KERNEL_SESSION_H
#define SAMPLING_KERNEL_SESSION_H

#include "sampling/kernel/counters.h"
#include "sampling/kernel/events.h"
#include "trace/spool/spool.h"

typedef struct {
    uint64_t rate_hz; /* 0: no timer samples */
    EtwEvents events;
    EtwCounters counters;
    bool whole_machine;
    int64_t last_ns;
    const char *folder;    /* absolute; made private, and replaced if it exists */
    const char *kept_path; /* where a copy of the .etl goes, or NULL */
} EtwRequest;

typedef struct EtwSession EtwSession;

/* On failure the machine is as it was; error->usage says that --pmc is at fault. Counters that the machine
 * lacks are no failure: a note says so. The request's strings must outlive the session. */
EtwSession *etw_session_open(const EtwApi *api, const EtwRequest *request, Spool *spool, Error *error);
/* Until now it has logged only processes, threads, images and the names of files. */
void etw_session_begin(EtwSession *session);
/* Accepts NULL. */
bool etw_session_close(EtwSession *session, Error *error);

#endif
