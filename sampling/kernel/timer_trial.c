#include "sampling/kernel/timer_trial.h"

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "sampling/kernel/advice.h"
#include "sampling/kernel/kernel_events.h"
#include "sampling/kernel/log.h"

#define TRIAL_NS (20 * NS_PER_MS)
enum { TRIAL_MEGABYTES = 64 };

static bool sample_briefly(const EtwApi *api, TRACEHANDLE session, Error *error) {
    EtwKernelEvents kernel = etw_kernel_events(&(EtwEvents){0}, (EtwKernelSampling){.timer_samples = true});
    /* Listing every image on the machine would take longer than the trial. */
    kernel.all.words[0] &= ~(uint32_t)EVENT_TRACE_FLAG_IMAGE_LOAD;
    if (!etw_check(error, "ask the kernel for stacks",
                   api->set(session, ETW_STACK_EVENTS, kernel.stacks, sizeof *kernel.stacks)) ||
        !etw_check(error, "start the profiling timer",
                   api->set(session, ETW_GROUP_MASK, &kernel.all, sizeof kernel.all))) {
        return false;
    }
    /* A sleeping CPU may take no samples, so this one is kept busy. */
    for (int64_t end_ns = system_now_ns() + TRIAL_NS; system_now_ns() < end_ns;) {
        YieldProcessor();
    }
    return true;
}

bool etw_try_timer(const EtwApi *api, const char *folder, EtwIntervals *changed, Error *error) {
    Arena arena = {0};
    EtwLogFile file = {path_join(&arena, str_from(folder), STR("trial.etl")), TRIAL_MEGABYTES, false};
    EtwInterval timer = {ETW_TIMER_SOURCE, ETW_USUAL_TIMER_INTERVAL};
    TRACEHANDLE session;
    bool started = etw_interval_change(api, changed, &timer, error) && etw_start(api, &file, &session, error);
    bool works = started && sample_briefly(api, session, error);
    works = (!started || etw_stop(api, &(EtwEnding){0}, error)) && works;
    works = etw_intervals_restore(api, changed, error) && works && etw_log_has_samples(&file, error);
    file_remove(file.path);
    arena_free(&arena);
    return works;
}
