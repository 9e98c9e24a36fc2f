/* guard.h: a second process that stands by to undo something if the recorder is killed. It is this same
 * program, started with a flag that names its duty, and it reads what to undo from shared memory. */
#ifndef SAMPLING_PROCESS_GUARD_H
#define SAMPLING_PROCESS_GUARD_H

#include "base/error.h"

#include <windows.h>

typedef struct Guard Guard;

/* It covers all from here on, even what comes before it has finished starting. It keeps `kept` open until it
 * ends, unless that is NULL. NULL on failure, with the last error set. */
Guard *guard_start(const char *flag, size_t notes_size, HANDLE kept);
/* Zeroed at first. */
void *guard_notes(const Guard *guard);
/* Ends it without its duty done. Accepts NULL. */
void guard_stop(Guard *guard);

/* In the guard: waits for the recorder to die, and returns its notes, or NULL. `name` follows the flag. */
const void *guard_await_recorder(const char *name);

#endif
