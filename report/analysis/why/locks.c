/* Finds locks that threads wait for, with who holds them and what the holder does meanwhile. */
#include "report/analysis/waits/critical_path.h"
#include "report/analysis/why/occupancy.h"
#include "report/analysis/why/suspects.h"

#include <math.h>

/* Any lock is waited for now and then, when its holder loses the CPU. So more is asked if that is all. */
#define LEAST_LOCK_SHARE 0.05
#define LEAST_BRIEF_LOCK_SHARE 0.15
#define LEAST_MEANWHILE_SHARE 0.1
/* While others wait, a function that takes locks itself is a likelier holder, and an idle thread less. */
#define LOCKER_ODDS 4.0
#define IDLE_ODDS 0.2

static bool is_at_lock(const Moment *moment) {
    return moment->doing == DOING_LOCK;
}

/* Where the time went in the end, by way of each thread that ended one of the waits. */
static void follow_waits(Moments *moments, const Claims *waits, Finding *finding) {
    CriticalPath path = {0};
    for (size_t i = 0; i < waits->count; i++) {
        const ThreadWait *wait = moments->list.items[waits->items[i].moment].wait;
        if (wait && wait->waker) {
            critical_path_follow(&path, moments->histories,
                                 (Span){wait->thread->thread->id, wait->start_ns, wait->woken_ns, 0});
        }
    }
    critical_path_finish(&path);
    int64_t placed_ns = 0;
    const PathStep *longest = NULL;
    for (size_t i = 0; i < path.steps.count; i++) {
        const PathStep *step = &path.steps.items[i];
        const Whereabouts *at = step->stack ? locate(&moments->locator, step->stack) : NULL;
        if (at && at->place.frame && at->doing != DOING_LOCK) {
            longest = longest ? longest : step;
            amount_add(&placed_ns, step->time_ns);
        }
    }
    if (longest && (double)placed_ns >= LEAST_MEANWHILE_SHARE * (double)path.total_ns) {
        const Whereabouts *at = locate(&moments->locator, longest->stack);
        finding->lock.meanwhile = at->place;
        finding->lock.meanwhile_stack = at->stack;
        finding->lock.holder_does = longest->kind == STEP_SLEEP                           ? HOLDER_SLEEPS
                                    : longest->kind == STEP_IO || at->doing == DOING_FILE ? HOLDER_DOES_IO
                                    : longest->kind == STEP_WAIT                          ? HOLDER_WAITS
                                                                                          : HOLDER_RUNS;
    }
    critical_path_free(&path);
}

/* In a queue, most waiters are woken by the waiter before them. So a release by a function that was on the
 * stack where the time went counts first. */
static Place known_holder(Moments *moments, const Claims *waits, const CatalogStack *meanwhile) {
    Ballot ballots[2] = {0};
    for (size_t i = 0; i < waits->count; i++) {
        const Moment *moment = &moments->list.items[waits->items[i].moment];
        if (moment->wait && moment->wait->waker_stack) {
            const Whereabouts *at = locate(&moments->locator, moment->wait->waker_stack);
            ballot_add(&ballots[meanwhile && stack_has_function(meanwhile, at->host)], at,
                       (double)moment->weight_ns);
        }
    }
    const Whereabouts *at = ballots[ballots[1].most > ballots[0].most / 8].leader;
    int_map_free(&ballots[0].weights);
    int_map_free(&ballots[1].weights);
    return at ? at->place : (Place){0};
}

static bool is_under(const CatalogStack *stack, const IntMap *functions) {
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        if (int_map_find(functions, stack->frames[depth]->function->index)) {
            return true;
        }
    }
    return false;
}

/* Where the other threads were during the waits. */
static Place likely_holder(const Moments *moments, const Claims *waits, const IntMap *lockers) {
    Occupancy *waiting = occupancy_new(moments->end_ns);
    for (size_t i = 0; i < waits->count; i++) {
        const Moment *moment = &moments->list.items[waits->items[i].moment];
        occupancy_add(waiting, moment->start_ns, moment->duration_ns);
    }
    occupancy_finish(waiting, INFINITY);
    Claims meanwhile = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (!is_at_lock(moment)) {
            double odds = is_under(moment->at->stack, lockers) ? LOCKER_ODDS : moment->wait ? IDLE_ODDS : 1;
            vector_push(&meanwhile, (Claim){i, (float)(odds * occupancy_during(waiting, moment->start_ns,
                                                                               moment->duration_ns))});
        }
    }
    Place holder = heaviest_place(moments, &meanwhile, NULL);
    vector_free(&meanwhile);
    free(waiting);
    return holder;
}

typedef struct {
    Finding finding;
    Claims waits;
} Contested;

static void describe(Moments *moments, Contested *lock, const IntMap *lockers) {
    Finding *finding = &lock->finding;
    *finding = (Finding){.kind = FINDING_LOCK};
    Ballot objects = {0};
    for (size_t i = 0; i < lock->waits.count; i++) {
        const Moment *moment = &moments->list.items[lock->waits.items[i].moment];
        const ThreadWait *wait = moment->wait;
        finding->of_calls += wait && !wait->is_estimated;
        if (wait && wait->object) {
            ballot_add(&objects, wait->object, (double)moment->weight_ns);
            finding->lock.kind =
                objects.leader == wait->object ? wait_kind_name(wait->kind) : finding->lock.kind;
        }
    }
    finding->lock.object = objects.leader;
    int_map_free(&objects.weights);
    follow_waits(moments, &lock->waits, finding);
    finding->other = known_holder(moments, &lock->waits, finding->lock.meanwhile_stack);
    finding->other = finding->other.frame ? finding->other : finding->lock.meanwhile;
    finding->lock.holder_is_known = finding->other.frame != NULL;
    finding->other = finding->other.frame ? finding->other : likely_holder(moments, &lock->waits, lockers);
}

static bool is_same_lock(const Finding *a, const Finding *b) {
    const CatalogFrame *first = a->other.frame, *second = b->other.frame;
    return (a->lock.object && a->lock.object == b->lock.object) ||
           (first && second ? first->function == second->function : first == second);
}

/* The holder's own sleep, wait or I/O is the same cause, and no finding of its own unless it costs more. */
static void claim_what_the_holder_does(const Moments *moments, Contested *lock) {
    const Finding *finding = &lock->finding;
    const CatalogFrame *holder =
        finding->lock.holder_is_known ? finding->lock.meanwhile.frame : finding->other.frame;
    Claims io = {0};
    for (size_t i = 0; holder && i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        const CatalogFrame *frame = moment->at->place.frame;
        if (moment->wait && moment->doing < DOING_LOCK && frame == holder) {
            vector_push(&lock->waits, (Claim){i, 1});
        } else if (moment->doing == DOING_FILE && frame && frame->function == holder->function) {
            vector_push(&io, (Claim){i, 1});
        }
    }
    bool is_less = claims_ns(moments, &io) < (double)finding->cost_ns;
    for (size_t i = 0; is_less && i < io.count; i++) {
        vector_push(&lock->waits, io.items[i]);
    }
    vector_free(&io);
}

static int by_moment(const void *left, const void *right) {
    return COMPARE(((const Claim *)left)->moment, ((const Claim *)right)->moment);
}

static void add_lock(Inquiry *inquiry, Contested *lock) {
    Moments *moments = &inquiry->moments;
    Finding *finding = &lock->finding;
    bool is_brief = finding->lock.holder_is_known && !finding->lock.meanwhile.frame;
    double ns = claims_ns(moments, &lock->waits);
    if (ns < (is_brief ? LEAST_BRIEF_LOCK_SHARE : LEAST_LOCK_SHARE) * (double)moments->total_ns) {
        vector_free(&lock->waits);
        return;
    }
    finding->cost_ns = (int64_t)ns;
    finding->place = heaviest_place(moments, &lock->waits, NULL);
    finding->lock.object = finding->lock.object ? arena_cstr(inquiry->arena, finding->lock.object) : NULL;
    claim_what_the_holder_does(moments, lock);
    vector_sort(&lock->waits, by_moment);
    inquiry_add(inquiry, *finding, lock->waits);
}

/* Functions that wait for the same object or the same holder are one finding. */
void suspect_locks(Inquiry *inquiry) {
    enum { SMALLER_PARTS = 8 };
    Moments *moments = &inquiry->moments;
    ClaimsList list = claims_by_function(moments, is_at_lock);
    IntMap lockers = {0};
    for (size_t i = 0; i < list.count; i++) {
        int_map_slot(&lockers,
                     moments->list.items[list.items[i].items[0].moment].at->place.frame->function->index);
    }
    VECTOR(Contested) locks = {0};
    for (size_t i = 0; i < list.count; i++) {
        Contested part = {.waits = list.items[i]};
        if (inquiry_is_worth(inquiry, claims_ns(moments, &part.waits) * (double)SMALLER_PARTS)) {
            describe(moments, &part, &lockers);
            size_t same = 0;
            while (same < locks.count && !is_same_lock(&locks.items[same].finding, &part.finding)) {
                same++;
            }
            if (same == locks.count) {
                vector_push(&locks, (Contested){.finding = part.finding});
            }
            for (size_t k = 0; k < part.waits.count; k++) {
                vector_push(&locks.items[same].waits, part.waits.items[k]);
            }
        }
        vector_free(&part.waits);
    }
    for (size_t i = 0; i < locks.count; i++) {
        describe(moments, &locks.items[i], &lockers);
        add_lock(inquiry, &locks.items[i]);
    }
    vector_free(&locks);
    vector_free(&list);
    int_map_free(&lockers);
}
