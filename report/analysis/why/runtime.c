/* Finds what the stacks alone show: exceptions, allocation, locks, waits and hot code. */
#include "report/analysis/why/suspects.h"

/* Every program allocates, and has some code that is the hottest. */
#define LEAST_ALLOCATION_SHARE 0.08
#define LEAST_HOT_SHARE 0.08
#define LEAST_WAIT_SHARE 0.05
/* While others wait, a function that takes locks itself is a likelier holder, and an idle thread less. */
#define LOCKER_ODDS 4.0
#define IDLE_ODDS 0.2

typedef VECTOR(Claims) ClaimsList;

static double claims_ns(const Moments *moments, const Claims *claims) {
    double ns = 0;
    for (size_t i = 0; i < claims->count; i++) {
        ns += (double)moments->list.items[claims->items[i].moment].weight_ns * claims->items[i].share;
    }
    return ns;
}

/* The unclaimed time of the moments that pass, for each function. */
static ClaimsList by_function(const Moments *moments, bool (*passes)(const Moment *)) {
    ClaimsList list = {0};
    IntMap places = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (moment->weight_ns && moment->at->place.frame && passes(moment)) {
            uint64_t *place = int_map_slot(&places, moment->at->place.frame->function->index);
            if (!*place) {
                vector_push(&list, (Claims){0});
                *place = list.count;
            }
            vector_push(&list.items[*place - 1], (Claim){i, 1 - moment->claimed});
        }
    }
    int_map_free(&places);
    return list;
}

static Finding *add_if_over(Inquiry *inquiry, Finding finding, Claims claims, double share) {
    if (claims_ns(&inquiry->moments, &claims) >= share * (double)inquiry->moments.total_ns) {
        return inquiry_add(inquiry, finding, claims);
    }
    vector_free(&claims);
    return NULL;
}

static void add_each_function(Inquiry *inquiry, FindingKind kind, bool (*passes)(const Moment *),
                              double share) {
    ClaimsList list = by_function(&inquiry->moments, passes);
    for (size_t i = 0; i < list.count; i++) {
        add_if_over(inquiry, (Finding){.kind = kind}, list.items[i], share);
    }
    vector_free(&list);
}

/* One finding for the whole program, since what one function allocates or throws, others free or unwind. */
static void add_whole(Inquiry *inquiry, FindingKind kind, Doing doing, double share) {
    const Moments *moments = &inquiry->moments;
    Claims claims = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        if (moments->list.items[i].at->doing == doing) {
            vector_push(&claims, (Claim){i, 1});
        }
    }
    Finding finding = {.kind = kind, .place = heaviest_place(moments, &claims, NULL)};
    if (finding.place.frame) {
        finding.other = heaviest_place(moments, &claims, finding.place.frame->function);
    }
    add_if_over(inquiry, finding, claims, share);
}

static bool is_at_lock(const Moment *moment) {
    return moment->at->doing == DOING_LOCK;
}

static bool is_plain_wait(const Moment *moment) {
    return moment->is_wait && moment->at->doing <= DOING_SLEEP;
}

static bool is_any(const Moment *moment) {
    (void)moment;
    return true;
}

static Place known_holder(Moments *moments, const Claims *waits) {
    Ballot wakers = {0};
    for (size_t i = 0; i < waits->count; i++) {
        const Moment *wait = &moments->list.items[waits->items[i].moment];
        if (wait->waker_stack_id) {
            ballot_add(&wakers, moments_locate(moments, wait->waker_stack_id), (double)wait->weight_ns);
        }
    }
    int_map_free(&wakers.weights);
    return wakers.leader ? ((const Whereabouts *)wakers.leader)->place : (Place){0};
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
    enum { MOST_WAITERS = 64 };
    Occupancy *waiting = occupancy_new(moments);
    for (size_t i = 0; i < waits->count; i++) {
        occupancy_add(waiting, &moments->list.items[waits->items[i].moment]);
    }
    Claims meanwhile = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (!is_at_lock(moment) && moment->at->doing != DOING_SIGNAL_WAIT) {
            double odds = is_under(moment->at->stack, lockers) ? LOCKER_ODDS
                          : moment->is_wait                    ? IDLE_ODDS
                                                               : 1;
            vector_push(&meanwhile,
                        (Claim){i, (float)(odds * occupancy_during(waiting, moment, MOST_WAITERS))});
        }
    }
    Place holder = heaviest_place(moments, &meanwhile, NULL);
    vector_free(&meanwhile);
    free(waiting);
    return holder;
}

static int by_moment(const void *left, const void *right) {
    return COMPARE(((const Claim *)left)->moment, ((const Claim *)right)->moment);
}

typedef struct {
    Finding finding;
    Claims waits;
} Contention;

/* Functions that wait for the same holder are one finding. */
static void add_locks(Inquiry *inquiry) {
    enum { SMALLER_PARTS = 8 };
    Moments *moments = &inquiry->moments;
    ClaimsList list = by_function(moments, is_at_lock);
    IntMap lockers = {0}, places = {0};
    for (size_t i = 0; i < list.count; i++) {
        int_map_slot(&lockers,
                     moments->list.items[list.items[i].items[0].moment].at->place.frame->function->index);
    }
    VECTOR(Contention) locks = {0};
    for (Claims *waits = list.items; waits && waits < list.items + list.count; waits++) {
        if (inquiry_is_worth(inquiry, claims_ns(moments, waits) * (double)SMALLER_PARTS)) {
            Finding finding = {.kind = FINDING_LOCK, .other = known_holder(moments, waits)};
            finding.holder_is_known = finding.other.frame != NULL;
            finding.other = finding.holder_is_known ? finding.other : likely_holder(moments, waits, &lockers);
            uint64_t *place =
                int_map_slot(&places, finding.other.frame ? (uintptr_t)finding.other.frame->function : 0);
            if (!*place) {
                vector_push(&locks, (Contention){.finding = finding});
                *place = locks.count;
            }
            for (size_t i = 0; i < waits->count; i++) {
                vector_push(&locks.items[*place - 1].waits, waits->items[i]);
            }
        }
        vector_free(waits);
    }
    for (size_t i = 0; i < locks.count; i++) {
        vector_sort(&locks.items[i].waits, by_moment);
        add_if_over(inquiry, locks.items[i].finding, locks.items[i].waits, LEAST_WAIT_SHARE);
    }
    vector_free(&locks);
    vector_free(&list);
    int_map_free(&lockers);
    int_map_free(&places);
}

void suspect_runtime(Inquiry *inquiry) {
    add_whole(inquiry, FINDING_EXCEPTIONS, DOING_EXCEPTION, LEAST_SHARE);
    add_whole(inquiry, FINDING_ALLOCATION, DOING_ALLOCATION, LEAST_ALLOCATION_SHARE);
    add_locks(inquiry);
    add_each_function(inquiry, FINDING_WAIT, is_plain_wait, LEAST_WAIT_SHARE);
}

void suspect_hot_code(Inquiry *inquiry) {
    add_each_function(inquiry, FINDING_HOT, is_any, LEAST_HOT_SHARE);
}
