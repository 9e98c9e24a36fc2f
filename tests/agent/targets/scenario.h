/* scenario.h: what the target programs share. Each runs the scenario that its argument names. */
#ifndef TESTS_AGENT_TARGETS_SCENARIO_H
#define TESTS_AGENT_TARGETS_SCENARIO_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* A function that stays one, and that the optimiser cannot drop a call to. */
#define PROBED __attribute__((noinline, disable_tail_calls))
#define SIDE_EFFECT() __asm__ volatile("" ::: "memory")

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

#define RUN_SCENARIO(scenarios, count, arguments)                                                            \
    run_scenario(scenarios, sizeof(scenarios) / sizeof(Scenario), (count) > 1 ? (arguments)[1] : "")

/* Not 0, so that a recorder that loses the exit code is found out. */
#define SCENARIO_DONE 7

static inline int run_scenario(const Scenario *scenarios, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            scenarios[i].run();
            return SCENARIO_DONE;
        }
    }
    return 2;
}

static inline HANDLE start_thread(LPTHREAD_START_ROUTINE routine, void *argument) {
    HANDLE thread = CreateThread(NULL, 0, routine, argument, 0, NULL);
    if (!thread) {
        abort();
    }
    return thread;
}

static inline DWORD join_thread(HANDLE thread) {
    DWORD code = 0;
    WaitForSingleObject(thread, INFINITE);
    GetExitCodeThread(thread, &code);
    CloseHandle(thread);
    return code;
}

static inline void say(const char *line) {
    puts(line);
    fflush(stdout);
}

/* The test and its target signal to each other by events named after the target's process id. */
static inline HANDLE named_event(const char *purpose, DWORD process_id) {
    char name[64];
    snprintf(name, sizeof name, "Local\\sonde-harm-%s-%lu", purpose, process_id);
    return CreateEventA(NULL, TRUE, FALSE, name);
}

/* A target that its test has forgotten ends by itself. */
static inline void await_event(const char *purpose) {
    enum { PATIENCE_MS = 30 * 60 * 1000 };
    if (WaitForSingleObject(named_event(purpose, GetCurrentProcessId()), PATIENCE_MS) != WAIT_OBJECT_0) {
        ExitProcess(3);
    }
}

#endif
