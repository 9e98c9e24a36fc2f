#include "report/analysis/why/suspects.h"

#include "report/analysis/stacks/blame.h"

#include <math.h>

/* Far above the time, a value only tells which way a dispatcher went. A name still says something then. */
#define FARTHEST_NUMBER 3.5
#define FARTHEST_TEXT 8.5
/* A few samples say little, however short the recording is. */
#define LEAST_COST_NS 5e6
/* A pattern that was seen to be compiled so often is waste for certain, however few samples met it. */
enum { PROVING_COMPILATIONS = 100 };
/* A finding is off the critical path if its share of that is this much smaller than its share of all the
 * time. */
#define OFF_PATH 0.1

void ballot_add(Ballot *ballot, const void *key, double weight) {
    uint64_t *sum = int_map_slot(&ballot->weights, (uintptr_t)key);
    *sum += (uint64_t)MIN(MAX(weight, 0), (double)TRACE_LARGEST_AMOUNT);
    if (*sum > ballot->most) {
        ballot->most = *sum;
        ballot->leader = key;
    }
}

/* Among many threads, a small share of all the time can be much of the critical path. */
bool inquiry_is_worth(const Inquiry *inquiry, double cost_ns) {
    const Moments *moments = &inquiry->moments;
    int64_t whole_ns = moments->path_ns ? MIN(moments->path_ns, moments->total_ns) : moments->total_ns;
    return cost_ns >= MAX(LEAST_SHARE * (double)whole_ns, LEAST_COST_NS);
}

static double claimed_ns(const Moments *moments, const Claim *claim) {
    return (double)moments->list.items[claim->moment].weight_ns * claim->share;
}

double claims_ns(const Moments *moments, const Claims *claims) {
    double ns = 0;
    for (size_t i = 0; i < claims->count; i++) {
        ns += claimed_ns(moments, &claims->items[i]);
    }
    return ns;
}

static double critical_ns(const Moments *moments, const Claims *claims) {
    double ns = 0;
    for (size_t i = 0; i < claims->count; i++) {
        ns += claimed_ns(moments, &claims->items[i]) * moments->list.items[claims->items[i].moment].critical;
    }
    return ns;
}

Finding *inquiry_add_if_over(Inquiry *inquiry, Finding finding, Claims claims, double share) {
    const Moments *moments = &inquiry->moments;
    if (claims_ns(moments, &claims) >= share * (double)moments->total_ns ||
        (moments->path_ns && critical_ns(moments, &claims) >= share * (double)moments->path_ns)) {
        return inquiry_add(inquiry, finding, claims);
    }
    vector_free(&claims);
    return NULL;
}

ClaimsList claims_by_function(const Moments *moments, bool (*passes)(const Moment *)) {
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

Place heaviest_place(const Moments *moments, const Claims *claims, const CatalogFunction *except) {
    Ballot functions = {0}, lines = {0}, callers = {0};
    for (size_t i = 0; i < claims->count; i++) {
        const CatalogFrame *frame = moments->list.items[claims->items[i].moment].at->place.frame;
        if (frame && frame->function != except) {
            ballot_add(&functions, frame->function, claimed_ns(moments, &claims->items[i]));
        }
    }
    Place heaviest = {0};
    for (size_t i = 0; i < claims->count; i++) {
        Place place = moments->list.items[claims->items[i].moment].at->place;
        if (place.frame && place.frame->function == functions.leader) {
            const void *line = (const void *)(uintptr_t)place.frame->line;
            ballot_add(&lines, line, claimed_ns(moments, &claims->items[i]));
            ballot_add(&callers, place.caller, claimed_ns(moments, &claims->items[i]));
            heaviest.frame = lines.leader == line ? place.frame : heaviest.frame;
        }
    }
    heaviest.caller = callers.leader;
    int_map_free(&functions.weights);
    int_map_free(&lines.weights);
    int_map_free(&callers.weights);
    return heaviest;
}

Finding *inquiry_add(Inquiry *inquiry, Finding finding, Claims claims) {
    const Moments *moments = &inquiry->moments;
    Ballot inside = {0};
    double all_ns = 0, waiting_ns = 0;
    for (size_t i = 0; i < claims.count; i++) {
        const Moment *moment = &moments->list.items[claims.items[i].moment];
        double ns = claimed_ns(moments, &claims.items[i]);
        all_ns += ns;
        waiting_ns += moment->wait ? ns : 0;
        ballot_add(&inside, moment->at->inside, ns);
    }
    int_map_free(&inside.weights);
    finding.cost_ns = finding.cost_ns ? finding.cost_ns : (int64_t)MIN(all_ns, (double)moments->total_ns);
    /* The path goes round a lock's waits, through the holder. */
    bool has_path = moments->path_ns && all_ns > 0 && finding.kind != FINDING_LOCK;
    double on_path_ns = has_path ? critical_ns(moments, &claims) * (double)finding.cost_ns / all_ns : 0;
    double share = (double)finding.cost_ns / (double)MAX(moments->total_ns, 1);
    double path_share = on_path_ns / (double)MAX(moments->path_ns, 1);
    bool is_proven = finding.kind == FINDING_RECOMPILING && finding.calls >= PROVING_COMPILATIONS;
    if (!is_proven && ((double)finding.cost_ns < LEAST_COST_NS || MAX(share, path_share) < LEAST_SHARE)) {
        vector_free(&claims);
        return NULL;
    }
    finding.critical_ns = has_path ? (int64_t)on_path_ns : -1;
    finding.is_off_path = has_path && !moments->may_poll && path_share < OFF_PATH * share;
    const CatalogFunction *callee = inside.leader;
    finding.inside = callee && (double)inside.most > all_ns / 2 ? callee->name : NULL;
    finding.is_waiting = waiting_ns > all_ns / 2;
    finding.chance = finding.chance > 0 ? finding.chance : 1;
    finding.place = finding.place.frame ? finding.place : heaviest_place(moments, &claims, NULL);
    if (!finding.function && finding.place.frame) {
        finding.function = finding.place.frame->function->label;
    }
    Suspect suspect = {.finding = arena_copy(inquiry->arena, &finding, sizeof finding),
                       .claims = claims,
                       .order = inquiry->suspects.count};
    vector_push(&inquiry->suspects, suspect);
    return suspect.finding;
}

bool has_several_callers(const Moments *moments, const CallTable *table) {
    Ballot callers = {0};
    for (size_t i = 0; i < table->moments.count; i++) {
        const Moment *moment = &moments->list.items[table->moments.items[i].moment];
        const CatalogFrame *site = stack_call_site(moment->at->stack, table->probe->function);
        ballot_add(&callers, site ? site->function : NULL, (double)moment->weight_ns);
    }
    int_map_free(&callers.weights);
    return (double)callers.most < 0.9 * (double)table->whole_ns;
}

/* A moment in a kept call is guilty if the call is. One in a call that was not kept, or came while the probe
 * was off, is as guilty as the known moments in the same code are. */
static Claims claims_of_calls(const Moments *moments, const CallTable *table, double saving) {
    IntMap all = {0}, guilty = {0};
    for (size_t i = 0; i < table->moments.count; i++) {
        const CallMoment *inside = &table->moments.items[i];
        const Moment *moment = &moments->list.items[inside->moment];
        if (inside->call) {
            uint64_t ns = (uint64_t)weighted(moment->weight_ns, (int64_t)inside->call->weight);
            *int_map_slot(&all, (uintptr_t)moment->at->host) += ns;
            *int_map_slot(&guilty, (uintptr_t)moment->at->host) += inside->call->is_guilty ? ns : 0;
        }
    }
    Claims claims = {0};
    for (size_t i = 0; i < table->moments.count; i++) {
        const CallMoment *inside = &table->moments.items[i];
        uintptr_t host = (uintptr_t)moments->list.items[inside->moment].at->host;
        double known_ns = (double)int_map_get(&all, host);
        double share = inside->call   ? inside->call->is_guilty
                       : known_ns > 0 ? (double)int_map_get(&guilty, host) / known_ns
                                      : saving;
        if (share > 0) {
            vector_push(&claims, (Claim){inside->moment, (float)MIN(share, 1)});
        }
    }
    int_map_free(&all);
    int_map_free(&guilty);
    return claims;
}

/* Below the outermost call of a function; 0 if it is not on the stack. */
static unsigned own_frames_below(const CatalogStack *stack, const char *probed) {
    unsigned count = 0, below = 0;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        const CatalogFrame *frame = stack->frames[depth];
        if (!frame->inlined) {
            below = catalog_function_is(frame->function, probed) ? count : below;
            count += frame_is_own(frame);
        }
    }
    return below;
}

Finding *inquiry_add_calls(Inquiry *inquiry, const CallTable *table, Finding finding, double saving) {
    const Moments *moments = &inquiry->moments;
    Claims claims = claims_of_calls(moments, table, saving);
    double all_ns = 0, squares = 0, distance = 0;
    for (size_t i = 0; i < claims.count; i++) {
        double ns = claimed_ns(moments, &claims.items[i]);
        all_ns += ns;
        squares += ns * ns;
        distance += ns * own_frames_below(moments->list.items[claims.items[i].moment].at->stack,
                                          table->probe->function);
    }
    distance /= MAX(all_ns, 1);
    if (finding.kind == FINDING_VALUE && distance > (finding.is_text ? FARTHEST_TEXT : FARTHEST_NUMBER)) {
        vector_free(&claims);
        return NULL;
    }
    /* Samples cover the whole recording, so this also scales up from the time that the probe was on. A call
     * that was long only because its thread was idle has no moments, which then bound the cost. */
    double cost_ns = saving * (moments->is_sampled ? calibrated_time(moments, inquiry->probes, table)
                                                   : (double)table->whole_ns);
    finding.cost_ns =
        MAX((int64_t)(moments->is_sampled ? MIN(cost_ns, all_ns + 3 * sqrt(squares)) : cost_ns), 1);
    finding.function = table->probe->function;
    finding.coverage = MIN((double)table->probe->total_ns / (double)MAX(table->whole_ns, 1), 1);
    Finding *added = inquiry_add(inquiry, finding, claims);
    if (added) {
        vector_last(&inquiry->suspects)->distance = distance;
    }
    return added;
}
