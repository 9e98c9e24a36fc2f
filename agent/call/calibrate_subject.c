/* The function that calibrate.c times, and the Site of the probe that calibrate_thunk.S puts on it. */
#include "agent/call/stubs.h"
#include "agent/runtime/hints.h"

Site calibration_site;

/* A chain of dependent multiplications. The probe's integer instructions need none of their results, so
 * out-of-order execution lets it run ahead of them. */
NOINLINE double calibration_work(double value, uint32_t steps) {
    for (; UNLIKELY(steps); steps--) {
        __asm__ volatile("mulsd %0, %0" : "+x"(value));
    }
    return value;
}
