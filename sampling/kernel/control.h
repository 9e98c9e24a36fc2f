/* control.h: starts, finds and stops the one kernel session that Sonde ever touches, by its fixed name.
 * A named mutex exists for as long as a recorder uses the session; a session without it is an orphan. */
#ifndef SAMPLING_KERNEL_CONTROL_H
#define SAMPLING_KERNEL_CONTROL_H

#include "base/error.h"
#include "sampling/kernel/api.h"

typedef struct {
    const char *path; /* absolute, in a folder that exists */
    uint32_t most_megabytes;
    bool circular;
} EtwLogFile;

/* Starts it with no events. True only if Windows then proves that it runs; otherwise none is left running. */
bool etw_start(const EtwApi *api, const EtwLogFile *file, TRACEHANDLE *session, Error *error);

typedef struct {
    bool was_running;
    uint64_t lost_events, lost_buffers;
} EtwEnding;

bool etw_stop(const EtwApi *api, EtwEnding *ending, Error *error);
bool etw_is_running(const EtwApi *api);

/* Fails while another recorder has it. Close the handle to give it up. */
bool etw_claim(const EtwApi *api, HANDLE *claim, Error *error);

#endif
