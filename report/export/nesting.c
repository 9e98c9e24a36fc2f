#include "report/export/nesting.h"

uint8_t *nesting_lanes(const Marks *marks) {
    VECTOR(int64_t) open_until[NESTING_MOST_LANES] = {0};
    uint8_t *lanes = NEW_ARRAY(uint8_t, marks->count);
    for (size_t i = 0; i < marks->count; i++) {
        const Mark *mark = &marks->items[i];
        int lane = mark->kind == MARK_CALL ? 0 : NESTING_MOST_LANES;
        for (; lane < NESTING_MOST_LANES; lane++) {
            while (open_until[lane].count && *vector_last(&open_until[lane]) <= mark->start_ns) {
                open_until[lane].count--;
            }
            if (!open_until[lane].count || mark_end(mark) <= *vector_last(&open_until[lane])) {
                vector_push(&open_until[lane], mark_end(mark));
                break;
            }
        }
        lanes[i] = (uint8_t)lane;
    }
    for (size_t lane = 0; lane < NESTING_MOST_LANES; lane++) {
        vector_free(&open_until[lane]);
    }
    return lanes;
}
