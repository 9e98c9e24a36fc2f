#include "cli/commands/doctor/workload.h"

#include "base/console.h"
#include "base/file.h"
#include "base/system.h"
#include "base/units.h"
#include "sampling/process/native.h"

#include <stdio.h>

/* The limit ends a workload whose self-test was killed. */
static void wait_at_gate(void) {
    int64_t deadline_ns = system_now_ns() + 120 * NS_PER_SECOND;
    console_say(WORKLOAD_GATE);
    while (file_exists(WORKLOAD_GATE) && system_now_ns() < deadline_ns) {
        system_sleep_ms(10);
    }
}

int run_workload(const char *name) {
    char function[64];
    snprintf(function, sizeof function, "self_test_%s", name);
    void (*workload)(void) = native_function(GetModuleHandleW(NULL), function);
    if (!workload) {
        console_say("there is no workload `%s`. Run: sonde doctor --self-test", name);
        return 1;
    }
    if (file_exists(WORKLOAD_GATE)) {
        wait_at_gate();
    }
    workload();
    return 0;
}
