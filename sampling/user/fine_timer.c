#include "sampling/user/fine_timer.h"

#include "base/memory.h"
#include "base/system.h"
#include "sampling/process/native.h"

enum { HIGH_RESOLUTION_TIMER = 2, NS_PER_TIMER_UNIT = 100 };

/* Before Windows 10 1803 there is only the coarse kind, and the rate reached shows it. */
HANDLE fine_timer_create(void) {
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    return timer ? timer : CreateWaitableTimerW(NULL, FALSE, NULL);
}

void fine_timer_sleep_until(HANDLE timer, int64_t due_ns) {
    LARGE_INTEGER relative = {.QuadPart = -MAX((due_ns - system_now_ns()) / NS_PER_TIMER_UNIT, 1)};
    /* Wine's timers go through its server and round up to a millisecond. Its plain delay yields first, after
     * which Linux wakes the sampler late, and in step with its own ticks. This wait does neither. */
    if (!native()->wine_version && SetWaitableTimer(timer, &relative, 0, NULL, NULL, FALSE)) {
        WaitForSingleObject(timer, INFINITE);
    } else {
        native()->wait_for_alert(NULL, &relative);
    }
}
