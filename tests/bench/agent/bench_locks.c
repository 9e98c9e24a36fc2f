/* What --locks adds to taking and releasing a free lock. The program records itself. */
#include "base/memory.h"
#include "base/system.h"
#include "tests/bench/bench.h"

#include <stdio.h>
#include <windows.h>

enum { ROUNDS = 3, BATCHES = 100 };

static CRITICAL_SECTION section;
static SRWLOCK lock;
static HANDLE mutex;

static void use_section(void) {
    EnterCriticalSection(&section);
    LeaveCriticalSection(&section);
}

static void use_srw_lock(void) {
    AcquireSRWLockExclusive(&lock);
    ReleaseSRWLockExclusive(&lock);
}

static void use_mutex(void) {
    WaitForSingleObject(mutex, INFINITE);
    ReleaseMutex(mutex);
}

static const struct {
    const char *work;
    void (*use)(void);
    int turns;
} kinds[] = {{"a free critical section", use_section, 50000},
             {"a free SRW lock", use_srw_lock, 50000},
             {"a free mutex", use_mutex, 100}};

/* The best batch is one that was not interrupted. */
static void print_costs(void) {
    InitializeCriticalSection(&section);
    mutex = CreateMutexW(NULL, FALSE, NULL);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int64_t best = INT64_MAX;
        for (int batch = 0; batch < BATCHES; batch++) {
            int64_t start = system_now_ns();
            for (int i = 0; i < kinds[kind].turns; i++) {
                kinds[kind].use();
            }
            int64_t elapsed = system_now_ns() - start;
            best = MIN(best, elapsed);
        }
        printf("%f\n", (double)best / kinds[kind].turns);
    }
}

static void add_costs(Rounds *rounds, const char *printed) {
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        char *rest = NULL;
        rounds_add(&rounds[kind], strtod(printed, &rest));
        printed = rest;
    }
}

int main(int count, char **arguments) {
    if (count == 2 && strcmp(arguments[1], "lock") == 0) {
        print_costs();
        return 0;
    }
    support_start(count, arguments);
    Arena arena = {0};
    const char *program = system_program_path(&arena);
    Rounds alone[COUNT_OF(kinds)] = {0}, recorded[COUNT_OF(kinds)] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        add_costs(alone, expect_status(run(WORDS(program, "lock")), 0).out);
        add_costs(recorded, SONDE_OK("record", "--locks", "--sample", "off", "--force", "-o", "bench.sonde",
                                     "--", program, "lock")
                                .out);
    }
    bench_section("Locks");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        bench_row(kinds[kind].work, &recorded[kind], "without Sonde", &alone[kind], "ns", "within 2%");
    }
    arena_free(&arena);
    return support_finish(0);
}
