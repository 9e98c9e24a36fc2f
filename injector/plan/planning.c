/* A Planning and its sites, apart from how they are chosen. */
#include "injector/plan/planner.h"
#include "probes/shared/locks.h"

uint32_t site_payload_capacity(const PlannedSite *site) {
    size_t capacity = 0;
    bool wants_stack = false;
    for (const PlannedAction *action = site->actions.items;
         action < site->actions.items + site->actions.count; action++) {
        const ProbeProgram *program = action_program(action);
        capacity += action->kind >= ACTION_LOCK ? sizeof(RingPart) + LOCK_LARGEST_EVENT : 0;
        if (program) {
            capacity += 2 * sizeof(RingPart) + ALIGN_UP(program->enter_bytes, 8u) +
                        ALIGN_UP(program->leave_bytes, 8u);
            wants_stack |= program->wants_stack;
        }
    }
    return (uint32_t)(capacity +
                      (wants_stack ? sizeof(RingPart) + RING_DEEPEST_STACK * sizeof(uint64_t) : 0));
}

void planning_warn(Planning *planning, const char *warning) {
    enum { MOST_WARNINGS = 8 };
    if (planning->warnings.count < MOST_WARNINGS) {
        vector_push(&planning->warnings, arena_cstr(&planning->arena, warning));
    }
}

void site_free(PlannedSite *site) {
    vector_free(&site->actions);
    vector_free(&site->requesters);
}

void planning_free(Planning *planning) {
    for (size_t i = 0; i < planning->sites.count; i++) {
        site_free(planning->sites.items[i]);
    }
    vector_free(&planning->sites);
    vector_free(&planning->warnings);
    vector_free(&planning->notices);
    int_map_free(&planning->by_address);
    int_map_free(&planning->hits_by_place);
    arena_free(&planning->arena);
}
