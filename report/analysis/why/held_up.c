/* Most waits cost nothing: the thread has no work, or waits for another's, which is then the cause. This
 * takes the weight off those, and finds how much of each function's time is on the critical path. */
#include "report/analysis/stacks/blame.h"
#include "report/analysis/waits/critical_path.h"
#include "report/analysis/waits/idle.h"
#include "report/analysis/why/moments.h"
#include "report/analysis/why/occupancy.h"

/* A thread with less of the CPU time than this is taken to wait because it has nothing to do. */
#define WORKER_SHARE 0.05
/* Samples come at random, so even steady work leaves gaps. */
#define BUSY_THREADS 0.5
#define LEAST_CRITICAL 0.05
/* A semaphore or an event is a lock if so many of its wake-ups come from code that also waits for it. */
#define LOCK_LIKE_SHARE 0.9

static bool is_signal_like(const ThreadWait *wait) {
    return wait && wait->object_id && (wait->kind == WAIT_SEMAPHORE || wait->kind == WAIT_EVENT);
}

static bool releases_what_it_took(Moments *moments, const Moment *moment, const IntMap *waiters) {
    const ThreadWait *wait = moment->wait;
    if (!wait->waker || !wait->waker_stack ||
        !int_map_find(waiters, hash_mix((uint64_t)wait->object_id, (uintptr_t)wait->waker))) {
        return false;
    }
    const Whereabouts *taken = moment->at, *released = locate(&moments->locator, wait->waker_stack);
    return stack_has_function(taken->stack, released->host) || taken->place.caller == released->place.caller;
}

/* The ids of the semaphores and events that serve as locks have a value that is not 0. */
static IntMap find_lock_like_objects(Moments *moments) {
    IntMap waiters = {0}, waits = {0}, releases = {0}, objects = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const ThreadWait *wait = moments->list.items[i].wait;
        if (is_signal_like(wait)) {
            int_map_slot(&waiters, hash_mix((uint64_t)wait->object_id, (uintptr_t)wait->thread));
        }
    }
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (is_signal_like(moment->wait)) {
            uint64_t object = (uint64_t)moment->wait->object_id, count = ++*int_map_slot(&waits, object);
            uint64_t released = *int_map_slot(&releases, object) +=
                releases_what_it_took(moments, moment, &waiters);
            *int_map_slot(&objects, object) = (double)released >= LOCK_LIKE_SHARE * (double)count;
        }
    }
    int_map_free(&waiters);
    int_map_free(&waits);
    int_map_free(&releases);
    return objects;
}

/* A stack does not show that a handle is a lock's. Once one wait has, so are the estimated ones at its place.
 */
static void find_locks(Moments *moments) {
    IntMap objects = find_lock_like_objects(moments), places = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < moments->list.count; i++) {
            Moment *moment = &moments->list.items[i];
            const ThreadWait *wait = moment->wait;
            if (wait && (wait_is_for_lock(wait->kind) || int_map_get(&objects, (uint64_t)wait->object_id) ||
                         (!wait->object_id && wait->kind == WAIT_HANDLE &&
                          int_map_find(&places, (uintptr_t)moment->at->place.frame)))) {
                moment->doing = MAX(moment->doing, DOING_LOCK);
                int_map_slot(&places, (uintptr_t)moment->at->place.frame);
            }
        }
    }
    int_map_free(&objects);
    int_map_free(&places);
}

static bool is_sleep(const Moment *moment) {
    return moment->wait && (moment->wait->kind == WAIT_SLEEP || moment->doing == DOING_SLEEP);
}

static bool is_io(const Moment *moment) {
    return moment->wait && (moment->wait->kind == WAIT_IO || moment->doing == DOING_FILE);
}

/* The critical path's steps, and the moments, are summed for each function and kind. */
static uint64_t key_of(const CatalogStack *stack, StepKind kind) {
    return (uint64_t)blamed_function(stack)->index << 8 | kind;
}

static uint64_t key_of_moment(const Moment *moment) {
    const ThreadWait *wait = moment->wait;
    return key_of(moment->at->stack, !wait                      ? STEP_CPU
                                     : wait->kind == WAIT_SLEEP ? STEP_SLEEP
                                     : wait->kind == WAIT_IO    ? STEP_IO
                                                                : STEP_WAIT);
}

static CriticalPath mark_critical_path(Moments *moments) {
    CriticalPath path = {0};
    Span span;
    if (critical_path_span(moments->scope, moments->histories, &span)) {
        critical_path_follow(&path, moments->histories, span);
    }
    critical_path_finish(&path);
    IntMap on_path = {0}, in_all = {0};
    for (size_t i = 0; i < path.steps.count; i++) {
        const PathStep *step = &path.steps.items[i];
        if (step->stack) {
            *int_map_slot(&on_path, key_of(step->stack, step->kind)) = (uint64_t)step->time_ns;
        }
    }
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        amount_add((int64_t *)int_map_slot(&in_all, key_of_moment(moment)),
                   (int64_t)((double)moment->duration_ns * (1 - moment->ready)));
    }
    for (size_t i = 0; i < moments->list.count; i++) {
        uint64_t key = key_of_moment(&moments->list.items[i]);
        moments->list.items[i].critical =
            (float)MIN((double)int_map_get(&on_path, key) / (double)MAX(int_map_get(&in_all, key), 1), 1);
    }
    int_map_free(&on_path);
    int_map_free(&in_all);
    return path;
}

typedef enum { COUNTS, COUNTS_IF_NONE_WORK, IS_IDLE } Standing;

static Standing standing_of(const Moment *moment, double worker_ns) {
    const ThreadWait *wait = moment->wait;
    if (!wait || (moment->doing >= DOING_LOCK && !is_io(moment))) {
        return COUNTS;
    }
    bool works = (double)wait->thread->cpu_ns >= worker_ns;
    /* A sleep in a thread's outermost function only paces it. */
    if (works && (is_io(moment) || (is_sleep(moment) && moment->at->place.caller))) {
        return COUNTS;
    }
    if (moment->critical >= LEAST_CRITICAL) {
        return wait->waker && !is_io(moment) ? IS_IDLE : COUNTS_IF_NONE_WORK;
    }
    bool is_idle = !works || !moment->at->is_authors || wait->waker ||
                   (!is_sleep(moment) && wait_is_idle(wait->thread->thread, wait->stack, NULL, false));
    return is_idle ? IS_IDLE : COUNTS_IF_NONE_WORK;
}

static void discount_waits_for_work(Moments *moments) {
    enum { MOST_THREADS = 4 };
    double worker_ns = WORKER_SHARE * (double)moments->histories->cpu_ns;
    Occupancy *busy = occupancy_new(moments->end_ns);
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (standing_of(moment, worker_ns) == COUNTS) {
            /* A sample stands for the time around it, which must not pass for work during its thread's waits.
             */
            occupancy_add(busy, moment->start_ns - (moment->wait ? 0 : moment->duration_ns / 2),
                          moment->duration_ns);
        }
    }
    occupancy_finish(busy, MOST_THREADS);
    /* The waits of one function are judged together, since a short one is too short for the samples. */
    IntMap waited = {0}, worked = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (standing_of(moment, worker_ns) == COUNTS_IF_NONE_WORK) {
            double threads = occupancy_during(busy, moment->start_ns, moment->duration_ns);
            amount_add((int64_t *)int_map_slot(&waited, key_of_moment(moment)), moment->duration_ns);
            amount_add((int64_t *)int_map_slot(&worked, key_of_moment(moment)),
                       (int64_t)(threads * (double)moment->duration_ns));
        }
    }
    for (size_t i = 0; i < moments->list.count; i++) {
        Moment *moment = &moments->list.items[i];
        Standing standing = standing_of(moment, worker_ns);
        uint64_t key = key_of_moment(moment);
        if (standing == IS_IDLE ||
            (standing == COUNTS_IF_NONE_WORK &&
             (double)int_map_get(&worked, key) > BUSY_THREADS * (double)int_map_get(&waited, key))) {
            moment->weight_ns = 0;
        }
    }
    int_map_free(&waited);
    int_map_free(&worked);
    free(busy);
}

/* The path stops short at a wait whose waker is not known, such as that of a main thread which polls. */
static bool passes_through_work(const Moments *moments, const CriticalPath *path) {
    double ns = 0;
    for (size_t i = 0; i < moments->list.count; i++) {
        ns += (double)moments->list.items[i].weight_ns * moments->list.items[i].critical;
    }
    return ns > (double)path->total_ns / 2;
}

void moments_judge_waits(Moments *moments) {
    find_locks(moments);
    CriticalPath path = mark_critical_path(moments);
    discount_waits_for_work(moments);
    moments->path_ns = passes_through_work(moments, &path) ? path.total_ns : 0;
    for (size_t i = 0; i < moments->list.count && moments->path_ns; i++) {
        Moment *moment = &moments->list.items[i];
        if (moment->wait && moment->doing < DOING_LOCK && moment->critical < LEAST_CRITICAL) {
            moment->weight_ns = 0;
        }
    }
    for (size_t i = 0; i < path.steps.count; i++) {
        moments->may_poll |= path.steps.items[i].kind == STEP_SLEEP && path.steps.items[i].stack &&
                             !locate(&moments->locator, path.steps.items[i].stack)->place.caller;
    }
    critical_path_free(&path);
}
