/* The program that the self-test records. Its functions are exported, so they have names without a PDB.
 * self_test.c holds the answers. */
#include "base/memory.h"
#include "base/system.h"
#include "cli/commands/doctor/doctor.h"

#define PROBED __declspec(dllexport) __attribute__((noinline, disable_tail_calls))

enum { ITEM_COUNT = 1000, NAP_COUNT = 3, NAP_MS = 150, SPIN_TURNS = 200000000, FAR_MEMORY_SIZE = 256 << 20 };

static volatile uint64_t sink;

PROBED int self_test_item(int number, const char *parity);
PROBED void self_test_spin(void);
PROBED void self_test_nap(void);
PROBED void self_test_miss(volatile uint8_t *memory);
PROBED void self_test_work(void);

int self_test_item(int number, const char *parity) {
    sink += (uint64_t)parity[0];
    return 2 * number;
}

/* Work rather than time, so that a busy machine takes as many samples. */
void self_test_spin(void) {
    uint64_t state = sink;
    for (int i = 0; i < SPIN_TURNS; i++) {
        state = state * 1664525 + (state >> 7);
    }
    sink = state;
}

void self_test_nap(void) {
    system_sleep_ms(NAP_MS);
}

/* Wanders over more memory than a cache holds. */
void self_test_miss(volatile uint8_t *memory) {
    for (uint64_t i = 0, state = 1; i < 4000000; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        memory[(state >> 32) % FAR_MEMORY_SIZE]++;
    }
}

void self_test_work(void) {
    /* Through a pointer, so that the compiler keeps the arguments and the result. */
    int (*volatile item)(int, const char *) = self_test_item;
    for (int i = 0; i < ITEM_COUNT; i++) {
        item(i, i % 2 ? "odd" : "even");
    }
    self_test_spin();
    for (int i = 0; i < NAP_COUNT; i++) {
        self_test_nap();
    }
}

int run_workload(const char *kind) {
    if (strcmp(kind, "memory") == 0) {
        uint8_t *memory = NEW_ARRAY(uint8_t, FAR_MEMORY_SIZE);
        self_test_miss(memory);
        free(memory);
    } else {
        self_test_work();
    }
    return 0;
}
