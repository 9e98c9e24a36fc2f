/* The thread's code is followed from where it waits, out through its callers, with its real stack and
 * registers. Short functions are entered, since they may be a lock's wrappers or a guard's destructor. Longer
 * ones are taken to leave the locks as they found them. */
#include "sampling/hangs/holders.h"

enum { LONGEST_WRAPPER = 320, DEEPEST_CALL = 6, MOST_STEPS = 4000, MOST_OPEN_PATHS = 128 };

uint32_t holder_of_std_mutex(StillProcess *process, uint64_t srw_lock) {
    enum { KINDS = 0x7, RECURSIVE = 0x100 };
    struct {
        uint32_t type;
        uint64_t unused, srw_lock, padding[6];
        uint32_t tid, count;
    } mutex;
    bool is_one = still_read(process, srw_lock - 2 * sizeof(uint64_t), &mutex, sizeof mutex) && mutex.type &&
                  !(mutex.type & ~(uint32_t)(KINDS | RECURSIVE)) &&
                  (mutex.count == 1 || (mutex.count && (mutex.type & RECURSIVE)));
    return is_one ? mutex.tid : 0;
}

typedef struct Path {
    Machine machine;
    int taken; /* how often it may have taken the lock on the way, and not yet released it */
    size_t depth;
    /* Of the innermost call that it has entered. */
    uint64_t callers; /* a hash of where that and those around it were made */
    const struct Path *at_entry;
} Path;

typedef enum { PATH_GOES_ON, PATH_RELEASES, PATH_SAYS_NOTHING, PATH_MAY_NOT_RELEASE } Outcome;

typedef struct {
    StillProcess *process;
    const LockObject *lock;
    VECTOR(Path) open;
    IntMap seen;
    Arena arena;
} Search;

static Outcome note_api(const Search *search, Path *path, Api api) {
    MachineValue object = path->machine.registers[REGISTER_RCX];
    bool is_mutex = search->lock->kind == OBJECT_MUTEX;
    bool is_it = object.is_known && object.value == search->lock->value,
         may_be_it = is_it || !object.is_known;
    if (api == (is_mutex ? API_RELEASE_MUTEX : API_RELEASE_SRW) && may_be_it) {
        if (is_it && !path->taken) {
            return PATH_RELEASES;
        }
        path->taken -= path->taken > 0;
    } else if (is_mutex) {
        path->taken += api == API_WAIT_FOR_HANDLES ||
                       (may_be_it && (api == API_WAIT_FOR_HANDLE || api == API_NT_WAIT_FOR_HANDLE));
    } else {
        path->taken += may_be_it && api == API_ACQUIRE_SRW;
    }
    return api == API_EXIT_THREAD ? PATH_MAY_NOT_RELEASE : PATH_GOES_ON;
}

static bool is_worth_entering(const Search *search, const Path *path) {
    uint64_t rip = path->machine.rip, begin = 0;
    size_t size = 0;
    return path->depth < DEEPEST_CALL && rip && still_is_in_module(search->process, rip) &&
           !still_is_in_ntdll(search->process, rip) &&
           (!still_function_at(search->process, rip, &begin, &size) || size <= LONGEST_WRAPPER);
}

static void enter_call(Search *search, Path *path, uint64_t from) {
    path->at_entry = arena_copy(&search->arena, path, sizeof *path);
    path->callers = hash_mix(path->callers, from);
    path->depth++;
}

static void leave_call(Path *path) {
    if (path->at_entry) {
        path->callers = path->at_entry->callers;
        path->depth = path->at_entry->depth;
        path->at_entry = path->at_entry->at_entry;
    }
}

/* After a call, or a jump that may be a tail call. */
static Outcome arrive(const Search *search, Path *path, MachineStep *step) {
    Api api = api_at(path->machine.rip);
    bool has_no_frame = path->at_entry && path->at_entry->machine.registers[REGISTER_RSP].value ==
                                              path->machine.registers[REGISTER_RSP].value;
    Outcome outcome = api ? note_api(search, path, api) : PATH_GOES_ON;
    if (api || (has_no_frame && !is_worth_entering(search, path))) {
        *step = machine_skip_function(&path->machine);
    }
    return outcome;
}

static Outcome take_step(Search *search, Path *path) {
    Machine *machine = &path->machine;
    uint64_t from = machine->rip, other_rip = 0;
    uint64_t state = hash_mix(hash_mix(from, path->callers),
                              machine->registers[REGISTER_RSP].value + (uint64_t)MIN(path->taken, 2));
    if ((*int_map_slot(&search->seen, state))++) {
        return PATH_SAYS_NOTHING; /* another path has gone on from here */
    }
    MachineStep step = machine_step(machine, &other_rip);
    if (step == MACHINE_CALLED) {
        enter_call(search, path, from);
    }
    Outcome outcome =
        step == MACHINE_CALLED || step == MACHINE_JUMPED ? arrive(search, path, &step) : PATH_GOES_ON;
    if (step == MACHINE_RETURNED) {
        leave_call(path);
    } else if (step == MACHINE_MAY_BRANCH) {
        vector_push(&search->open, *path);
        vector_last(&search->open)->machine.rip = other_rip;
    } else if (step == MACHINE_IS_LOST && path->at_entry) { /* so it counts as one of the longer functions */
        *path = *path->at_entry;
        step = machine_skip_function(machine);
    }
    bool is_lost = step == MACHINE_IS_LOST || search->open.count > MOST_OPEN_PATHS;
    return outcome != PATH_GOES_ON   ? outcome
           : is_lost                 ? PATH_MAY_NOT_RELEASE
           : step == MACHINE_TRAPPED ? PATH_SAYS_NOTHING
                                     : PATH_GOES_ON;
}

bool is_bound_to_release(StillProcess *process, const Awaited *thread, const LockObject *lock, int *budget) {
    Search search = {.process = process, .lock = lock};
    Path path = {.taken = thread->object.value == lock->value};
    machine_start(&path.machine, &process->memory, thread->caller.rip, thread->caller.registers);
    vector_push(&search.open, path);
    bool releases = false, is_in_doubt = thread->may_take_a_lock;
    for (int steps = 0; search.open.count && !is_in_doubt;) {
        path = search.open.items[--search.open.count];
        Outcome outcome = PATH_GOES_ON;
        while (outcome == PATH_GOES_ON) {
            outcome =
                steps++ < MOST_STEPS && (*budget)-- > 0 ? take_step(&search, &path) : PATH_MAY_NOT_RELEASE;
        }
        releases |= outcome == PATH_RELEASES;
        is_in_doubt = outcome == PATH_MAY_NOT_RELEASE;
    }
    vector_free(&search.open);
    int_map_free(&search.seen);
    arena_free(&search.arena);
    return releases && !is_in_doubt;
}
