/* control_pipe.h: how another sonde.exe reaches a running recorder: one question and one answer over a named
 * pipe. Only the recorder's own user can open it, from this machine, and at no lower an integrity level.
 * A recorder is found by its ticket in the temporary folder, PID being its process id:
 *
 *     sonde-running\PID.trace    the path of its trace */
#ifndef INJECTOR_PROCESS_CONTROL_PIPE_H
#define INJECTOR_PROCESS_CONTROL_PIPE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

#define CONTROL_PIPE_FORMAT "\\\\.\\pipe\\sonde-control-%u"

typedef struct ControlPipe ControlPipe;
typedef void ControlHandler(void *context, Str question, Text *answer);

/* Answers on a thread of its own. */
ControlPipe *control_pipe_open(const char *trace_path, ControlHandler *handler, void *context, Error *error);
/* Accepts NULL. */
void control_pipe_close(ControlPipe *pipe);

typedef struct {
    uint32_t pid;
    const char *trace_path;
} RunningRecording;

typedef VECTOR(RunningRecording) RunningRecordings;

void control_pipe_list(Arena *arena, RunningRecordings *recordings);
/* Gives up after `timeout_ms` at any one step. */
bool control_pipe_ask(uint32_t pid, Str question, unsigned timeout_ms, Text *answer, Error *error);

#endif
