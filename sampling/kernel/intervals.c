#include "sampling/kernel/intervals.h"

#include "sampling/kernel/advice.h"

enum { RESTORE_ATTEMPTS = 3 };

bool etw_interval_get(const EtwApi *api, EtwInterval *interval, Error *error) {
    ULONG size = 0;
    return etw_check(error, "use the kernel's sampler",
                     api->query(0, ETW_INTERVAL, interval, sizeof *interval, &size));
}

bool etw_may_sample(const EtwApi *api, Error *error) {
    return etw_check(error, "use the kernel's sampler", api->enable_profile_privilege()) &&
           etw_interval_get(api, &(EtwInterval){ETW_TIMER_SOURCE, 0}, error);
}

bool etw_interval_change(const EtwApi *api, EtwIntervals *changed, EtwInterval *interval, Error *error) {
    EtwInterval before = {.source = interval->source};
    if (!etw_interval_get(api, &before, error)) {
        return false;
    }
    /* Noted before the change and forgotten after its undoing, for a guard that reads them at any moment. */
    changed->saved[changed->count] = before;
    changed->count++;
    if (!etw_check(error, "set the sampling interval",
                   api->set(0, ETW_INTERVAL, interval, sizeof *interval))) {
        changed->count--;
        return false;
    }
    return etw_interval_get(api, interval, error);
}

bool etw_intervals_restore(const EtwApi *api, EtwIntervals *changed, Error *error) {
    bool restored = true;
    for (; changed->count > 0; changed->count--) {
        EtwInterval *saved = &changed->saved[changed->count - 1];
        ULONG result = ERROR_GEN_FAILURE;
        for (int attempt = 0; attempt < RESTORE_ATTEMPTS && result != ERROR_SUCCESS; attempt++) {
            result = api->set(0, ETW_INTERVAL, saved, sizeof *saved);
        }
        restored = etw_check(error, "restore the machine's sampling interval", result) && restored;
    }
    return restored;
}
