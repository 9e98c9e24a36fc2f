#include "agent/call/claim.h"

#include "agent/call/call.h"
#include "agent/call/finish.h"
#include "agent/call/services.h"
#include "agent/runtime/shield.h"

COLD Lane *lane_adopt(Lane *lane) {
    if (!lane) {
        return lane_create();
    }
    uint64_t ended = lane->tid ? 0 : lane->terminated;
    lane->is_fiber = running_on_fiber();
    lane->tid = TEB_FIELD(uint32_t, TEB_THREAD_ID);
    if (!lane->is_fiber && !lane->is_own) {
        lane_set_busy(lane, true);
        finish_all(lane, ended);
        lane_set_busy(lane, false);
    }
    return lane;
}

Lane *calls_suspend(void) {
    return claim(own_lane());
}

void agent_run_as_handler(void (*function)(void *context), void *context) {
    Lane *lane = anything_is_recorded() ? calls_suspend() : NULL;
    if (lane) {
        shield_call(function, context);
        lane_set_busy(lane, false);
    }
}
