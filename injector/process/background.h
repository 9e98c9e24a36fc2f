/* background.h: --background and `sonde stop`. The recording is a second sonde.exe with the same command
 * line and no console window. It keeps a ticket in the temporary folder, NAME being its process id:
 *
 *     sonde-background\NAME.trace    the path of its trace
 *     sonde-background\NAME.log      what it says while it runs
 *
 * and listens to the event "Local\sonde-stop-NAME". */
#ifndef INJECTOR_PROCESS_BACKGROUND_H
#define INJECTOR_PROCESS_BACKGROUND_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#include <windows.h>

/* In the first process: starts the second and waits until it is recording, or has failed. Passes on what
 * it said, and gives the exit status. */
bool background_start(const char *trace_path, bool starts_program, int *status, Error *error);

/* The trace's path if this is the second process, else NULL. Call it before anything is started. */
const char *background_adopt(Arena *arena);
/* In the second process. */
HANDLE background_stop_event(void);
void background_report_started(void);

typedef struct {
    uint32_t pid;
    const char *trace_path;
    bool is_running;
} BackgroundRecording;

typedef VECTOR(BackgroundRecording) BackgroundRecordings;

void background_list(Arena *arena, BackgroundRecordings *recordings);
/* Ends it if it is running, waits for its trace, passes on what it said and takes its ticket away. */
void background_finish(const BackgroundRecording *recording);

#endif
