/* The function that calibrate.c times, and the Site of the probe that calibrate_thunk.S puts on it. */
#include "agent/call/stubs.h"
#include "agent/runtime/hints.h"

Site calibration_site;

NOINLINE void calibration_work(void (*body)(void *context), void *context) {
    if (UNLIKELY(body)) {
        body(context);
    }
}
