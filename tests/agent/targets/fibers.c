/* Three fibers park inside probed calls. One resumes on its own thread, one on another, and one is deleted.
 */
#include "scenario.h"

static void *volatile scheduler;
static void *fibers[3];

#define SPIN(milliseconds)                                                                                   \
    for (ULONGLONG until = GetTickCount64() + (milliseconds); GetTickCount64() < until;) {                   \
        for (volatile int turn = 0; turn < 100000; turn++) {                                                 \
        }                                                                                                    \
    }

PROBED void spin_outside(void){SPIN(200)}

PROBED void spin_inside(int fiber){SPIN(fiber == 1 ? 200 : 0)}

PROBED void child(int fiber) {
    printf("child of %d\n", fiber);
}

PROBED int parked(int fiber) {
    child(fiber);
    SwitchToFiber(scheduler);
    spin_inside(fiber);
    child(fiber);
    return 100 + fiber;
}

static void WINAPI run_fiber(void *number) {
    printf("returned %d\n", parked((int)(intptr_t)number));
    SwitchToFiber(scheduler);
}

static DWORD WINAPI resume_elsewhere(void *fiber) {
    scheduler = ConvertThreadToFiber(NULL);
    child(-1);
    SwitchToFiber(fiber);
    child(-1);
    return ConvertFiberToThread();
}

int main(void) {
    scheduler = ConvertThreadToFiber(NULL);
    for (intptr_t i = 0; i < 3; i++) {
        fibers[i] = CreateFiber(0, run_fiber, (void *)i);
        SwitchToFiber(fibers[i]);
    }
    child(-1);
    spin_outside();
    SwitchToFiber(fibers[0]);
    DeleteFiber(fibers[2]);
    join_thread(start_thread(resume_elsewhere, fibers[1]));
    child(-1);
    return SCENARIO_DONE;
}
