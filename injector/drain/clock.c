#include "injector/drain/clock.h"

#include "base/system.h"
#include "base/units.h"

#include <cpuid.h>
#include <windows.h>

enum { READINGS = 9, INVARIANT_TSC = 1 << 8 };

static bool has_invariant_tsc(void) {
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid(0x80000007, &unused, &unused, &unused, &features) && (features & INVARIANT_TSC);
}

bool probe_clock_start(ProbeClock *clock, Arena *arena, Error *error) {
    const char *setting = system_variable(arena, "SONDE_PROBE_CLOCK");
    bool is_set = setting && *setting;
    if (is_set && _stricmp(setting, "qpc") != 0) {
        return error_set(error,
                         "SONDE_PROBE_CLOCK is `%s`. Set it to qpc for the performance counter, or unset it.",
                         setting);
    }
    clock->uses_tsc = !is_set && has_invariant_tsc();
    clock->first = probe_clock_read(clock);
    return true;
}

static uint64_t fenced_ticks(const ProbeClock *clock) {
    LARGE_INTEGER counter;
    if (!clock->uses_tsc) {
        QueryPerformanceCounter(&counter);
        return (uint64_t)counter.QuadPart;
    }
    __builtin_ia32_lfence();
    uint64_t ticks = __builtin_ia32_rdtsc();
    __builtin_ia32_lfence();
    return ticks;
}

SpoolClock probe_clock_read(const ProbeClock *clock) {
    SpoolClock best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = fenced_ticks(clock);
        int64_t time_ns = system_now_ns();
        uint64_t width = fenced_ticks(clock) - before;
        if (width < tightest) {
            tightest = width;
            best = (SpoolClock){before + width / 2, time_ns};
        }
    }
    return best;
}

uint64_t probe_clock_ns_per_tick(const ProbeClock *clock) {
    SpoolClock now = probe_clock_read(clock);
    while (now.time_ns - clock->first.time_ns < NS_PER_MS) {
        now = probe_clock_read(clock);
    }
    return (uint64_t)((double)(now.time_ns - clock->first.time_ns) /
                      (double)(now.ticks - clock->first.ticks) * 0x1p32);
}

int64_t probe_clock_to_ns(const ProbeClock *clock, uint64_t ticks) {
    return (int64_t)((__uint128_t)ticks * probe_clock_ns_per_tick(clock) >> 32) & INT64_MAX;
}
