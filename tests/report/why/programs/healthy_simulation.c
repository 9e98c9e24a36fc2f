/* Threads that each step a world of their own. The arguments never change, but the work is new each time. */
#include "planted.h"

typedef struct {
    const char *name;
    int cell_count;
    uint32_t *cells;
} World;

static volatile LONG sum;

SEPARATE int step_world(World *world, float seconds) {
    for (int i = 0; i < world->cell_count; i++) {
        world->cells[i] = churn(world->cells[i] + (uint32_t)seconds, 100);
    }
    return world->cell_count;
}

static DWORD WINAPI work(void *index) {
    uint32_t cells[2000] = {(uint32_t)(uintptr_t)index};
    World world = {"meadow", 2000, cells};
    for (int step = 0; step < 3000; step++) {
        InterlockedAdd(&sum, step_world(&world, 0.25f));
    }
    return (DWORD)InterlockedAdd(&sum, (LONG)(cells[0] & 0xFF));
}

int main(void) {
    run_threads(work, work, 2);
    printf("%ld\n", sum);
    return 0;
}
