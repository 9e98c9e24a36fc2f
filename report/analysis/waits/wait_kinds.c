#include "report/analysis/waits/wait_kinds.h"

#include "base/memory.h"

static const char *const names[] = {[WAIT_CRITICAL_SECTION] = "critical section",
                                    [WAIT_SRW_LOCK] = "SRW lock",
                                    [WAIT_MUTEX] = "mutex",
                                    [WAIT_CONDITION_VARIABLE] = "condition variable",
                                    [WAIT_ADDRESS] = "address",
                                    [WAIT_EVENT] = "event",
                                    [WAIT_SEMAPHORE] = "semaphore",
                                    [WAIT_THREAD] = "thread",
                                    [WAIT_HANDLE] = "handle",
                                    [WAIT_SLEEP] = "sleep",
                                    [WAIT_IO] = "I/O",
                                    [WAIT_OTHER] = "other"};

const char *wait_kind_name(WaitKind kind) {
    return names[kind];
}

/* Windows builds one wait on another, so the earlier entry wins wherever it is in the stack. */
static const struct {
    const char *pattern;
    WaitKind kind;
} signs[] = {
    {"*EnterCriticalSection*", WAIT_CRITICAL_SECTION},
    {"*AcquireSRWLock*", WAIT_SRW_LOCK},
    {"*SleepConditionVariable*", WAIT_CONDITION_VARIABLE},
    {"*WaitOnAddress", WAIT_ADDRESS},
    {"*ReadFile*", WAIT_IO},
    {"*WriteFile*", WAIT_IO},
    {"*CreateFile*", WAIT_IO},
    {"*FlushBuffersFile*", WAIT_IO},
    {"*IoControl*", WAIT_IO},
    {"*FsControlFile", WAIT_IO},
    {"*QueryDirectoryFile*", WAIT_IO},
    {"GetOverlappedResult*", WAIT_IO},
    {"WSARecv*", WAIT_IO},
    {"WSASend*", WAIT_IO},
    {"recv*", WAIT_IO},
    {"send", WAIT_IO},
    {"connect", WAIT_IO},
    {"??DelayExecution", WAIT_SLEEP},
    {"Sleep", WAIT_SLEEP},
    {"SleepEx", WAIT_SLEEP},
    {"WaitForSingleObject*", WAIT_HANDLE},
    {"WaitForMultipleObjects*", WAIT_HANDLE},
    {"??WaitForSingleObject", WAIT_HANDLE},
    {"??WaitForMultipleObjects", WAIT_HANDLE},
};

/* MinGW's std::mutex and Python's global lock are built on signals, by code that is not Windows'. */
static bool is_in_home_made_lock(const CatalogStack *stack) {
    static const char *const functions[] = {"pthread_mutex_lock*", "take_gil"};
    enum { FRAMES_EXAMINED = 10 };
    bool found = false;
    for (uint32_t depth = 0; depth < MIN(stack->depth, FRAMES_EXAMINED); depth++) {
        found |= wildcard_match_any(stack->frames[depth]->function->name, functions, COUNT_OF(functions));
    }
    return found;
}

WaitKind wait_kind_of_stack(const CatalogStack *stack) {
    size_t best = COUNT_OF(signs);
    for (uint32_t depth = 0; depth < stack->unfolded->depth; depth++) {
        const CatalogFunction *function = stack->unfolded->frames[depth]->function;
        if (function->module && !function->module->is_system) {
            break;
        }
        for (size_t i = 0; function->name && i < best; i++) {
            best = wildcard_match_any(function->name, &signs[i].pattern, 1) ? i : best;
        }
    }
    WaitKind kind = best < COUNT_OF(signs) ? signs[best].kind : WAIT_OTHER;
    return !wait_is_for_lock(kind) && wait_is_for_object(kind) && is_in_home_made_lock(stack->unfolded)
               ? WAIT_MUTEX
               : kind;
}

WaitKind wait_kind_of(WaitKind by_stack, const char *object_kind, const char *reason) {
    static const char *const paging[] = {"PageIn", "WrPageIn"};
    if (by_stack != WAIT_HANDLE && by_stack != WAIT_OTHER) {
        /* A condition variable's second wait is for its lock. */
        bool is_its_lock = by_stack == WAIT_CONDITION_VARIABLE && object_kind &&
                           strcmp(object_kind, names[WAIT_CONDITION_VARIABLE]) != 0;
        return !is_its_lock                                             ? by_stack
               : strcmp(object_kind, names[WAIT_CRITICAL_SECTION]) == 0 ? WAIT_CRITICAL_SECTION
                                                                        : WAIT_SRW_LOCK;
    }
    for (WaitKind kind = WAIT_CRITICAL_SECTION; object_kind && wait_is_for_object(kind); kind++) {
        if (strcmp(object_kind, names[kind]) == 0) {
            return kind;
        }
    }
    return str_equal(str_from(reason), STR("DelayExecution"))      ? WAIT_SLEEP
           : str_equal(str_from(reason), STR("WrAlertByThreadId")) ? WAIT_ADDRESS
           : wildcard_match_any(reason, paging, COUNT_OF(paging))  ? WAIT_IO
                                                                   : by_stack;
}
