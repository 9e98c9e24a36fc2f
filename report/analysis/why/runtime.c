/* Finds what the stacks alone show: exceptions, allocation, waits and hot code. Also .NET's collections. */
#include "report/analysis/events/collections.h"
#include "report/analysis/why/suspects.h"

/* Every program allocates, and has some code that is the hottest. */
#define LEAST_ALLOCATION_SHARE 0.10
#define LEAST_HOT_SHARE 0.08
#define LEAST_WAIT_SHARE 0.05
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

/* One finding for the whole program, since what one function allocates or throws, others free or unwind. */
static void add_whole(Inquiry *inquiry, FindingKind kind, Doing doing, double share) {
    enum { MINOR = 5 };
    const Moments *moments = &inquiry->moments;
    IntMap churning = find_churning_hosts(moments, doing);
    Claims claims = {0}, in_other = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        if (moment->doing == doing ||
            (moment->doing == DOING_OTHER && !moment->wait && moment->at->is_in_library &&
             int_map_get(&churning, (uintptr_t)moment->at->host))) {
            vector_push(&claims, (Claim){i, 1});
        }
    }
    Finding finding = {.kind = kind, .place = heaviest_place(moments, &claims, NULL)};
    Place other =
        finding.place.frame ? heaviest_place(moments, &claims, finding.place.frame->function) : (Place){0};
    for (size_t i = 0; other.frame && i < claims.count; i++) {
        const CatalogFrame *frame = moments->list.items[claims.items[i].moment].at->place.frame;
        if (frame && frame->function == other.frame->function) {
            vector_push(&in_other, claims.items[i]);
        }
    }
    finding.other =
        claims_ns(moments, &in_other) * (double)MINOR > claims_ns(moments, &claims) ? other : (Place){0};
    inquiry_add_if_over(inquiry, finding, claims, share);
    vector_free(&in_other);
    int_map_free(&churning);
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
    ClaimsList list = claims_by_function(&inquiry->moments, is_plain_wait);
    for (size_t i = 0; i < list.count; i++) {
        add_waits(inquiry, list.items[i]);
    }
    add_unplaced_waits(inquiry);
    add_collections(inquiry);
    vector_free(&list);
}

static bool is_any(const Moment *moment) {
    (void)moment;
    return true;
}

static void find_hottest_lines(const Moments *moments, const Claims *claims, Finding *finding) {
    const double least_share = 0.1;
    Ballot lines = {0};
    for (size_t i = 0; i < claims->count; i++) {
        const Moment *moment = &moments->list.items[claims->items[i].moment];
        ballot_add(&lines, (const void *)(uintptr_t)moment->at->place.frame->line,
                   (double)moment->weight_ns * claims->items[i].share);
    }
    double all_ns = MAX(claims_ns(moments, claims), 1);
    while (finding->line_count < MOST_LINES) {
        IntMapEntry *hottest = NULL;
        for (size_t i = 0; i < lines.weights.capacity; i++) {
            IntMapEntry *entry = &lines.weights.entries[i];
            hottest =
                entry->used && entry->key && (!hottest || entry->value > hottest->value) ? entry : hottest;
        }
        if (!hottest || !hottest->value ||
            (finding->line_count && (double)hottest->value < least_share * all_ns)) {
            break;
        }
        finding->lines[finding->line_count++] =
            (HotLine){(uint32_t)hottest->key, (double)hottest->value / all_ns};
        hottest->value = 0;
    }
    int_map_free(&lines.weights);
}

typedef struct {
    Claims claims;
    double ns;
} HotFunction;

static int by_heat(const void *left, const void *right) {
    const HotFunction *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns)
                          : COMPARE(a->claims.items[0].moment, b->claims.items[0].moment);
}

/* What a cause leaves over of its own function is no news. What that does for other callers may be. */
static void drop_leftovers(const Moments *moments, Claims *claims) {
    IntMap balances = {0}; /* by caller: the unclaimed time less the claimed */
    for (size_t i = 0; i < claims->count; i++) {
        const Moment *moment = &moments->list.items[claims->items[i].moment];
        *int_map_slot(&balances, (uintptr_t)moment->at->place.caller) +=
            (uint64_t)(int64_t)((double)moment->weight_ns * (1 - 2 * moment->claimed));
    }
    for (size_t i = 0; i < claims->count; i++) {
        const Moment *moment = &moments->list.items[claims->items[i].moment];
        if ((int64_t)int_map_get(&balances, (uintptr_t)moment->at->place.caller) < 0) {
            claims->items[i].share = 0;
        }
    }
    int_map_free(&balances);
}

void suspect_hot_code(Inquiry *inquiry, size_t causes) {
    enum { FEWEST_FINDINGS = 3 }; /* in a flat profile, lesser functions make up this number */
    const Moments *moments = &inquiry->moments;
    ClaimsList list = claims_by_function(moments, is_any);
    VECTOR(HotFunction) functions = {0};
    for (size_t i = 0; i < list.count; i++) {
        drop_leftovers(moments, &list.items[i]);
        vector_push(&functions, (HotFunction){list.items[i], claims_ns(moments, &list.items[i])});
    }
    vector_sort(&functions, by_heat);
    for (size_t i = 0; i < functions.count; i++) {
        HotFunction *hot = &functions.items[i];
        Finding finding = {.kind = FINDING_HOT};
        find_hottest_lines(moments, &hot->claims, &finding);
        inquiry_add_if_over(inquiry, finding, hot->claims,
                            !causes && i < FEWEST_FINDINGS ? LEAST_SHARE : LEAST_HOT_SHARE);
    }
    vector_free(&functions);
    vector_free(&list);
}
