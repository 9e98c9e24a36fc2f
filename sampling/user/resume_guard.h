/* resume_guard.h: a second process that resumes the threads which the sampler was holding when the recorder
 * was killed. It is this same program, started with RESUME_GUARD_FLAG, and ends with the recorder. */
#ifndef SAMPLING_USER_RESUME_GUARD_H
#define SAMPLING_USER_RESUME_GUARD_H

#include "base/error.h"

#define RESUME_GUARD_FLAG "--resume-guard"

enum { RESUME_GUARD_SLOTS = 256 };

typedef struct ResumeGuard ResumeGuard;

/* The guard covers every hold from here on, even one that comes before it has finished starting. */
ResumeGuard *resume_guard_start(Error *error);
/* The guard is to resume that thread once if it finds it suspended more than `other_suspensions` times; tid 0
 * empties the slot. This and the next accept NULL. */
void resume_guard_note(ResumeGuard *guard, size_t slot, uint32_t tid, uint32_t other_suspensions);
void resume_guard_stop(ResumeGuard *guard);

/* The guard's main(): `name` is the word after the flag. Returns the exit status. */
int resume_guard_serve(const char *name);

#endif
