/* Finds what the stacks alone show: exceptions, allocation, patterns and waits. Also .NET's collections. */
#include "report/analysis/events/collections.h"
#include "report/analysis/why/suspects.h"

/* Every program allocates. */
#define LEAST_ALLOCATION_SHARE 0.10
#define LEAST_WAIT_SHARE 0.05
#define LEAST_PATTERN_SHARE 0.05
/* A function that allocates or throws for this much of its time calls the library mostly for that. */
#define CHURNING_SHARE 0.33

/* The library's code around an allocation or a throw, which constructs, copies and destroys, would go with
 * it. */
static IntMap find_churning_hosts(const Moments *moments, Doing doing) {
    IntMap all = {0}, so_doing = {0}, churning = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        uintptr_t host = (uintptr_t)moment->at->host;
        amount_add((int64_t *)int_map_slot(&all, host), moment->weight_ns);
        amount_add((int64_t *)int_map_slot(&so_doing, host), moment->doing == doing ? moment->weight_ns : 0);
        *int_map_slot(&churning, host) =
            (double)int_map_get(&so_doing, host) > CHURNING_SHARE * (double)int_map_get(&all, host);
    }
    int_map_free(&all);
    int_map_free(&so_doing);
    return churning;
}

static void find_two_places(const Moments *moments, const Claims *claims, Finding *finding) {
    enum { MINOR = 5 };
    finding->place = heaviest_place(moments, claims, NULL);
    Place other =
        finding->place.frame ? heaviest_place(moments, claims, finding->place.frame->function) : (Place){0};
    Claims in_other = {0};
    for (size_t i = 0; other.frame && i < claims->count; i++) {
        const CatalogFrame *frame = moments->list.items[claims->items[i].moment].at->place.frame;
        if (frame && frame->function == other.frame->function) {
            vector_push(&in_other, claims->items[i]);
        }
    }
    finding->other =
        claims_ns(moments, &in_other) * (double)MINOR > claims_ns(moments, claims) ? other : (Place){0};
    vector_free(&in_other);
}

/* One finding for the whole program, since what one function allocates or throws, others free or unwind. */
static void add_whole(Inquiry *inquiry, FindingKind kind, Doing doing, double share) {
    const Moments *moments = &inquiry->moments;
    IntMap churning = find_churning_hosts(moments, doing);
    Claims claims = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (moment->doing == doing ||
            (moment->doing == DOING_OTHER && !moment->wait && moment->at->is_in_library &&
             int_map_get(&churning, (uintptr_t)moment->at->host))) {
            vector_push(&claims, (Claim){i, 1});
        }
    }
    Finding finding = {.kind = kind};
    find_two_places(moments, &claims, &finding);
    inquiry_add_if_over(inquiry, finding, claims, share);
    int_map_free(&churning);
}

void allocation_give_way(Inquiry *inquiry, Suspect *allocation, const Claims *taken) {
    const Moments *moments = &inquiry->moments;
    Claims *claims = &allocation->claims;
    Finding *finding = allocation->finding;
    for (size_t i = 0, k = 0; i < claims->count && k < taken->count;) {
        size_t first = claims->items[i].moment, second = taken->items[k].moment;
        claims->items[i].share =
            MAX(claims->items[i].share - (first == second ? taken->items[k].share : 0), 0);
        i += first <= second;
        k += second <= first;
    }
    double ns = claims_ns(moments, claims);
    finding->critical_ns = finding->critical_ns > 0 && finding->cost_ns
                               ? (int64_t)((double)finding->critical_ns * ns / (double)finding->cost_ns)
                               : finding->critical_ns;
    finding->cost_ns = ns >= LEAST_ALLOCATION_SHARE / 2 * (double)moments->total_ns ? (int64_t)ns : 0;
    find_two_places(moments, claims, finding);
    finding->function = finding->place.frame ? finding->place.frame->function->label : NULL;
    finding->inside = NULL;
}

static bool is_compiling_pattern(const Moment *moment) {
    return moment->doing == DOING_PATTERN;
}

static void add_patterns(Inquiry *inquiry) {
    ClaimsList list = claims_by_function(&inquiry->moments, is_compiling_pattern);
    for (size_t i = 0; i < list.count; i++) {
        inquiry_add_if_over(inquiry, (Finding){.kind = FINDING_RECOMPILING}, list.items[i],
                            LEAST_PATTERN_SHARE);
    }
    vector_free(&list);
}

static bool is_plain_wait(const Moment *moment) {
    return moment->wait && moment->doing <= DOING_SLEEP && moment->at->is_authors;
}

static Finding *add_waits(Inquiry *inquiry, Claims claims) {
    Finding finding = {.kind = FINDING_WAIT};
    for (size_t i = 0; i < claims.count; i++) {
        finding.of_calls += !inquiry->moments.list.items[claims.items[i].moment].wait->is_estimated;
    }
    return inquiry_add_if_over(inquiry, finding, claims, LEAST_WAIT_SHARE);
}

/* A stack that ends in Windows names no function worth telling apart. */
static void add_unplaced_waits(Inquiry *inquiry) {
    Claims claims = {0};
    for (size_t i = 0; i < inquiry->moments.list.count; i++) {
        const Moment *moment = &inquiry->moments.list.items[i];
        if (moment->wait && moment->weight_ns && moment->doing <= DOING_SLEEP && !moment->at->is_authors) {
            vector_push(&claims, (Claim){i, 1});
        }
    }
    Finding *finding = add_waits(inquiry, claims);
    if (finding) {
        finding->place = (Place){0};
        finding->function = NULL;
    }
}

static void add_collections(Inquiry *inquiry) {
    Collections collections = collections_find(inquiry->moments.scope, inquiry->arena);
    Finding finding = {.kind = FINDING_COLLECTIONS, .of_calls = (int64_t)collections.count};
    for (size_t i = 0; i < collections.count; i++) {
        amount_add(&finding.cost_ns, MAX(collections.items[i].pause_ns, 0));
    }
    vector_free(&collections);
    inquiry_add(inquiry, finding, (Claims){0});
}

void suspect_runtime(Inquiry *inquiry) {
    add_whole(inquiry, FINDING_EXCEPTIONS, DOING_EXCEPTION, LEAST_SHARE);
    add_whole(inquiry, FINDING_ALLOCATION, DOING_ALLOCATION, LEAST_ALLOCATION_SHARE);
    add_patterns(inquiry);
    ClaimsList list = claims_by_function(&inquiry->moments, is_plain_wait);
    for (size_t i = 0; i < list.count; i++) {
        add_waits(inquiry, list.items[i]);
    }
    add_unplaced_waits(inquiry);
    add_collections(inquiry);
    vector_free(&list);
}
