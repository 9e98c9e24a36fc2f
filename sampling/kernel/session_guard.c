#include "sampling/kernel/session_guard.h"

#include "base/memory.h"
#include "sampling/kernel/control.h"

Guard *session_guard_start(HANDLE claim, Error *error) {
    Guard *guard = guard_start(SESSION_GUARD_FLAG, sizeof(EtwIntervals), claim);
    if (!guard) {
        error_system(error, "cannot start the process that guards the kernel session");
    }
    return guard;
}

int session_guard_serve(const char *name) {
    const EtwIntervals *notes = guard_await_recorder(name);
    if (!notes) {
        return 1;
    }
    const EtwApi *api = etw_api();
    EtwIntervals changed = *notes;
    changed.count = MIN(changed.count, COUNT_OF(changed.saved));
    api->enable_profile_privilege();
    bool restored = etw_intervals_restore(api, &changed, NULL);
    return etw_stop(api, &(EtwEnding){0}, NULL) && restored ? 0 : 1;
}
