/* Finds the code that has most of the time which no cause explains. */
#include "report/analysis/why/suspects.h"

/* Every program has some code that is the hottest. */
#define LEAST_HOT_SHARE 0.08
#define LEAST_PART 0.1 /* of a function's time, for a further line or caller */

static bool is_any(const Moment *moment) {
    (void)moment;
    return true;
}

/* Takes out the key with the most time, other than 0, and gives that time; 0 if none is left. */
static double take_heaviest(IntMap *times, uint64_t *key) {
    IntMapEntry *heaviest = NULL;
    for (IntMapEntry *entry = times->entries; entry && entry < times->entries + times->capacity; entry++) {
        heaviest =
            entry->used && entry->key && (!heaviest || entry->value > heaviest->value) ? entry : heaviest;
    }
    if (!heaviest) {
        return 0;
    }
    double ns = (double)heaviest->value;
    heaviest->value = 0;
    *key = heaviest->key;
    return ns;
}

static void find_lines_and_callers(const Moments *moments, const Claims *claims, Finding *finding) {
    IntMap lines = {0}, callers = {0}, functions = {0}; /* the last two by a function's index, from 1 */
    for (size_t i = 0; i < claims->count; i++) {
        const Moment *moment = &moments->list.items[claims->items[i].moment];
        const CatalogFunction *caller = moment->at->place.caller;
        uint64_t key = caller ? (uint64_t)caller->index + 1 : 0;
        int64_t ns = (int64_t)((double)moment->weight_ns * claims->items[i].share);
        amount_add((int64_t *)int_map_slot(&lines, moment->at->place.frame->line), ns);
        amount_add((int64_t *)int_map_slot(&callers, key), ns);
        *int_map_slot(&functions, key) = (uintptr_t)caller;
    }
    double all_ns = MAX(claims_ns(moments, claims), 1);
    uint64_t key = 0;
    while (finding->line_count < MOST_LINES) {
        double share = take_heaviest(&lines, &key) / all_ns;
        if (share <= (finding->line_count ? LEAST_PART : 0)) {
            break;
        }
        finding->lines[finding->line_count++] = (HotLine){(uint32_t)key, share};
    }
    while (finding->caller_count < MOST_HOT_CALLERS) {
        double share = take_heaviest(&callers, &key) / all_ns;
        if (share <= LEAST_PART) {
            break;
        }
        finding->callers[finding->caller_count++] =
            (HotCaller){(const CatalogFunction *)(uintptr_t)int_map_get(&functions, key), share};
    }
    int_map_free(&lines);
    int_map_free(&callers);
    int_map_free(&functions);
}

typedef struct {
    Claims claims;
    double ns;
    bool is_authors;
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
        vector_push(&functions,
                    (HotFunction){list.items[i], claims_ns(moments, &list.items[i]),
                                  moments->list.items[list.items[i].items[0].moment].at->is_authors});
    }
    vector_sort(&functions, by_heat);
    for (size_t i = 0; i < functions.count; i++) {
        HotFunction *hot = &functions.items[i];
        Finding finding = {.kind = FINDING_HOT};
        find_lines_and_callers(moments, &hot->claims, &finding);
        /* A little time outside the program's own code is only its start or end. */
        bool fills_up = !causes && i < FEWEST_FINDINGS && (hot->is_authors || !functions.items[0].is_authors);
        inquiry_add_if_over(inquiry, finding, hot->claims, fills_up ? LEAST_SHARE : LEAST_HOT_SHARE);
    }
    vector_free(&functions);
    vector_free(&list);
}
