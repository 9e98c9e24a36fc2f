#include "report/analysis/waits/idle.h"

#include "base/memory.h"

/* How a thread waits shows in the few frames between its own code and the kernel, and under them. */
enum { FRAMES_EXAMINED = 24 };
enum { FOR_WORK = 1, HELD_UP = 2, FOR_SIGNAL = 4 };

static const char *const waits_for_work[] = {"WaitForWorkViaWorkerFactory",
                                             "RemoveIoCompletion",
                                             "GetQueuedCompletionStatus",
                                             "GetMessage",
                                             "WaitMessage",
                                             "MsgWaitForMultipleObjects",
                                             "ExpWorkerThread"};
static const char *const held_up[] = {"CriticalSection", "AcquireSRWLock", "ReadFile", "WriteFile",
                                      "mutex",           "Mutex",          "_Mtx_",    "take_gil"};
static const char *const waits_for_signal[] = {"SleepConditionVariable", "WaitForSingleObject",
                                               "WaitForMultipleObjects", "WaitOnAddress",
                                               "DelayExecution",         "Sleep"};

static bool mentions(const char *name, const char *const *parts, size_t count) {
    for (size_t i = 0; name && i < count; i++) {
        if (strstr(name, parts[i])) {
            return true;
        }
    }
    return false;
}

uint8_t wait_hints_of(const char *function) {
    return (uint8_t)((mentions(function, waits_for_work, COUNT_OF(waits_for_work)) ? FOR_WORK : 0) |
                     (mentions(function, held_up, COUNT_OF(held_up)) ? HELD_UP : 0) |
                     (mentions(function, waits_for_signal, COUNT_OF(waits_for_signal)) ? FOR_SIGNAL : 0));
}

bool function_only_waits(const char *module, const char *function) {
    static const char *const modules[] = {"ntdll.dll", "kernelbase.dll", "kernel32.dll", "user32.dll",
                                          "win32u.dll"};
    bool is_windows = false;
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        is_windows |= str_equal(str_from(module), str_from(modules[i]));
    }
    return is_windows && (wait_hints_of(function) & (FOR_WORK | FOR_SIGNAL) ||
                          str_contains(str_from(function), STR("WaitForAlert")));
}

bool wait_is_idle(const CatalogThread *thread, const CatalogStack *stack, const char *reason, bool in_call) {
    static const char *const signal_reasons[] = {"UserRequest", "DelayExecution", "WrLpcReceive"};
    if (in_call) {
        return false;
    }
    unsigned hints = 0;
    for (uint32_t i = 0; i < stack->unfolded->depth && i < FRAMES_EXAMINED; i++) {
        hints |= stack->unfolded->frames[i]->function->wait_hints;
    }
    if (hints & FOR_WORK || str_equal(str_from(reason), STR("WrQueue"))) {
        return true;
    }
    return !thread->is_first && !(hints & HELD_UP) &&
           (hints & FOR_SIGNAL || mentions(reason, signal_reasons, COUNT_OF(signal_reasons)));
}
