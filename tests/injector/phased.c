/* Calls whose counts and times are known, in two phases and with a period. The first quarter of the requests
 * are "warmup", and the others take three times as long. One in four has `slot` 0, and three have a rare
 * `status`. The first argument is the number of threads, and the second multiplies the later phase's work. */
#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

#define PROBED __attribute__((noinline))

enum { REQUESTS = 120000, STEPS = 500, MOST_THREADS = 64 };

static volatile uint64_t sink;
static int threads, later_steps;

static inline uint64_t spin(int steps, uint64_t salt) {
    uint64_t value = sink;
    for (int i = 0; i < steps; i++) {
        value = value * value + salt;
    }
    return value;
}

PROBED void early(void) {
    sink = spin(STEPS, 3);
}

PROBED void late(void) {
    sink = spin(later_steps, 5);
}

PROBED int request(int id, const char *kind, int slot, int status) {
    (id < REQUESTS / 4 ? early : late)();
    sink += (uint64_t)(kind[0] + slot + status);
    return id == REQUESTS - 7 ? -1 : 0;
}

PROBED void descend(int depth) {
    if (depth) {
        descend(depth - 1);
    } else {
        early();
    }
    sink++;
}

static DWORD WINAPI serve(void *first) {
    for (int id = (int)(intptr_t)first; id < REQUESTS; id += threads) {
        sink += (uint64_t)request(id,
                                  id < REQUESTS / 4 ? "warmup"
                                  : id == 99999     ? "once"
                                                    : "steady",
                                  id % 4, id % 35000 == 34999 ? 503 : 200);
    }
    return 0;
}

int main(int count, char **arguments) {
    threads = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 1;
    later_steps = 3 * STEPS * (count > 2 ? (int)strtol(arguments[2], NULL, 10) : 1);
    HANDLE handles[MOST_THREADS];
    for (int i = 0; i < threads; i++) {
        handles[i] = CreateThread(NULL, 0, serve, (void *)(intptr_t)i, 0, NULL);
    }
    WaitForMultipleObjects((DWORD)threads, handles, TRUE, INFINITE);
    for (int i = 0; i < 2000; i++) {
        descend(9);
    }
    return 0;
}
