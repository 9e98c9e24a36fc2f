/* One walk serves every question. Each path carries the places that still hold a value of interest, and an
 * instruction is visited again only for a place that has not come by before. Calls are not entered. */
#include "symbols/flow/flow.h"

#include "base/map.h"
#include "symbols/flow/step.h"

enum { MOST_STEPS = 1 << 15, MOST_RESULT_WRITES = 32, HOMES = 4 };

#define ALL_HOMES (flow_stack_slot(HOMES) - flow_stack_slot(0))
#define ALL_STACK_SLOTS (~(flow_stack_slot(0) - 1))

typedef struct {
    uint32_t rva;
    Places live;
    StackAddresses stack;
} Path;

typedef struct {
    const PeImage *image;
    PeRange function;    /* empty if the walk starts in the middle of one */
    bool follows_copies; /* a copy of a value is of interest too */
    Places result;       /* the instructions that compute this are listed in `writes` */

    FlowUse use;
    bool reads_flags;
    VECTOR(FlowStep) writes;

    VECTOR(Path) paths;
    IntMap seen; /* from an address to the places that have come by */
    size_t steps;
    Path at_switch; /* as it was at the last one; nothing is live if there was none */
} FlowWalk;

Places flow_argument(uint32_t slot, bool in_xmm) {
    static const int numbers[HOMES] = {1, 2, 8, 9};
    return in_xmm ? flow_vector(slot) : slot < HOMES ? (Places)1 << numbers[slot] : flow_stack_slot(slot);
}

static bool stores_in_home(const FlowStep *step) {
    for (uint32_t slot = 0; slot < HOMES; slot++) {
        if (step->copy_to == flow_stack_slot(slot)) {
            return step->copy_from & (flow_argument(slot, false) | flow_argument(slot, true));
        }
    }
    return false;
}

/* MSVC stores an unused argument in its home if it wants that place for something else later. */
static void apply(FlowWalk *walk, const FlowStep *step, Path *path) {
    bool is_carried = (path->live & step->copy_from) && (walk->follows_copies || stores_in_home(step));
    walk->use.read |= is_carried ? 0 : path->live & step->read;
    path->live = (path->live & ~(step->written & ~FLOW_RSP)) | (is_carried ? step->copy_to : 0);
    walk->reads_flags |= step->reads_flags;
    if ((step->computed & walk->result) && walk->writes.count < MOST_RESULT_WRITES) {
        vector_push(&walk->writes, *step);
    }
}

/* __chkstk, which is called before a large frame is made, keeps every register. */
static bool is_stack_probe(const FlowWalk *walk, const FlowStep *call) {
    ByteSpan next = pe_bytes(walk->image, call->next, 3);
    return next.data && (!memcmp(next.data, "\x48\x29\xC4", 3) || !memcmp(next.data, "\x48\x2B\xE0", 3));
}

static bool is_frameless(const StackAddresses *stack) {
    return (stack->known & FLOW_RSP) && stack->offsets[__builtin_ctzll(FLOW_RSP)] == 0;
}

/* A jump that leaves the function with its frame still there leads to a fragment of it. */
static void follow_jump(FlowWalk *walk, const Path *path, uint32_t target) {
    if (is_frameless(&path->stack) && target - walk->function.rva >= walk->function.size) {
        walk->use.handed_on |= path->live & ~ALL_HOMES;
    } else {
        vector_push(&walk->paths, *path);
        vector_last(&walk->paths)->rva = target;
    }
}

/* False if the path ends with this instruction. */
static bool follow(FlowWalk *walk, const FlowStep *step, Path *path) {
    if (step->kind == STEP_CALLS && !is_stack_probe(walk, step)) {
        walk->use.handed_on |= path->live & FLOW_VOLATILE & ~FLOW_RAX;
        path->live &= ~FLOW_VOLATILE;
    } else if (step->kind == STEP_BRANCHES || step->kind == STEP_JUMPS) {
        follow_jump(walk, path, step->target);
    } else if (step->kind == STEP_JUMPS_INDIRECTLY) {
        walk->use.handed_on |= path->live;
    } else if (step->kind == STEP_RETURNS) {
        walk->use.returned |= path->live;
    }
    path->rva = step->next;
    bool goes_on = step->kind == STEP_GOES_ON || step->kind == STEP_BRANCHES || step->kind == STEP_CALLS;
    return goes_on && !(step->kind == STEP_CALLS && step->next == walk->function.rva + walk->function.size);
}

/* A switch's table is not read. Any code that nothing falls into may be one of its cases, which will do for
 * the stack slots: unlike the registers, they are not put to other uses at once. */
static void look_for_cases(FlowWalk *walk, const FlowStep *end, const Path *path) {
    if (end->kind == STEP_JUMPS_INDIRECTLY && !is_frameless(&path->stack)) {
        walk->at_switch = *path;
        walk->at_switch.live &= ALL_STACK_SLOTS;
    }
    if (walk->at_switch.live && end->next - walk->function.rva < walk->function.size) {
        walk->at_switch.rva = end->next;
        vector_push(&walk->paths, walk->at_switch);
    }
}

static void walk_path(FlowWalk *walk, Path path) {
    for (FlowStep step;;) {
        uint64_t *seen = int_map_slot(&walk->seen, path.rva);
        if (!(path.live & ~*seen)) {
            return;
        }
        *seen |= path.live;
        if (++walk->steps > MOST_STEPS || !flow_step(walk->image, path.rva, &path.stack, &step)) {
            walk->use.handed_on |= path.live;
            return;
        }
        apply(walk, &step, &path);
        if (!follow(walk, &step, &path)) {
            look_for_cases(walk, &step, &path);
            return;
        }
    }
}

static void walk_from(FlowWalk *walk, uint32_t rva, Places live) {
    vector_push(&walk->paths, (Path){rva, live, {.known = walk->function.size ? FLOW_RSP : 0}});
    while (walk->paths.count) {
        walk_path(walk, walk->paths.items[--walk->paths.count]);
    }
    vector_free(&walk->paths);
    int_map_free(&walk->seen);
}

FlowUse flow_of_arguments(const PeImage *image, PeRange function) {
    FlowWalk walk = {.image = image, .function = function};
    walk_from(&walk, function.rva, (FLOW_VOLATILE | ALL_STACK_SLOTS) & ~ALL_HOMES);
    /* What was stored in a home, and is still there at a switch, is taken to be read in one of its cases. */
    Places homes_read = walk.use.read | walk.use.handed_on;
    for (uint32_t slot = 0; slot < HOMES; slot++) {
        walk.use.read |=
            homes_read & flow_stack_slot(slot) ? flow_argument(slot, false) | flow_argument(slot, true) : 0;
    }
    return walk.use;
}

FlowUse flow_from(const PeImage *image, uint32_t rva, Places places) {
    FlowWalk walk = {.image = image};
    walk_from(&walk, rva, places);
    return walk.use;
}

/* Arithmetic may be there for its flags alone. */
static bool is_only_returned(const PeImage *image, const FlowStep *write) {
    FlowWalk walk = {.image = image};
    walk_from(&walk, write->next, write->computed);
    return walk.use.returned && !walk.use.read && !walk.use.handed_on &&
           !(write->writes_flags && walk.reads_flags);
}

bool flow_computes_result(const PeImage *image, PeRange function, Places result) {
    FlowWalk walk = {.image = image, .function = function, .result = result};
    walk_from(&walk, function.rva, FLOW_RSP); /* which is never overwritten, so every path is walked */
    bool computes = false;
    for (size_t i = 0; i < walk.writes.count && !computes; i++) {
        computes = is_only_returned(image, &walk.writes.items[i]);
    }
    vector_free(&walk.writes);
    return computes;
}

bool flow_returns_argument(const PeImage *image, PeRange function, Places argument) {
    FlowWalk walk = {.image = image, .function = function, .follows_copies = true};
    walk_from(&walk, function.rva, argument);
    return walk.use.returned & FLOW_RAX;
}
