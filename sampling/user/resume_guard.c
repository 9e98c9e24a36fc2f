#include "sampling/user/resume_guard.h"

#include "base/memory.h"
#include "sampling/process/guard.h"
#include "sampling/process/native.h"

#include <stdatomic.h>

/* A thread's id, and above it the suspensions that are not ours. */
typedef _Atomic uint64_t Hold;

struct ResumeGuard {
    Guard *process;
    Hold *holds;
};

ResumeGuard *resume_guard_start(Error *error) {
    Guard *process = guard_start(RESUME_GUARD_FLAG, RESUME_GUARD_SLOTS * sizeof(Hold), NULL);
    if (!process) {
        error_system(error, "cannot start the process that guards sampled threads");
        return NULL;
    }
    ResumeGuard *guard = NEW(ResumeGuard);
    *guard = (ResumeGuard){process, guard_notes(process)};
    return guard;
}

void resume_guard_note(ResumeGuard *guard, size_t slot, uint32_t tid, uint32_t other_suspensions) {
    if (guard) {
        guard->holds[slot] = (uint64_t)other_suspensions << 32 | tid;
    }
}

void resume_guard_stop(ResumeGuard *guard) {
    if (guard) {
        guard_stop(guard->process);
        free(guard);
    }
}

/* The recorder may have died just before suspending or just after resuming, so the count decides. */
static void release(uint32_t tid, uint32_t other_suspensions) {
    HANDLE thread = OpenThread(THREAD_SUSPEND_RESUME, FALSE, tid);
    DWORD suspensions = thread ? SuspendThread(thread) : (DWORD)-1;
    if (suspensions != (DWORD)-1) {
        ResumeThread(thread);
        if (suspensions > other_suspensions) {
            ResumeThread(thread);
        }
    }
    native_close(thread);
}

int resume_guard_serve(const char *name) {
    const uint64_t *holds = guard_await_recorder(name);
    for (size_t slot = 0; holds && slot < RESUME_GUARD_SLOTS; slot++) {
        if (holds[slot] != 0) {
            release((uint32_t)holds[slot], (uint32_t)(holds[slot] >> 32));
        }
    }
    return holds ? 0 : 1;
}
