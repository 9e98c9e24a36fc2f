/* Runs the detectors, and keeps one finding for each cause. A cause shows in a function, in its callers and
 * in its callees; suspects are the same cause if they claim the same moments. */
#include "report/analysis/why/suspects.h"

#include <math.h>

#define SAME_CAUSE 0.5 /* of a suspect's time is claimed already */
#define CONTAINED 0.7
#define LEAST_SYMPTOM 0.15
#define CLEARLY_MORE 1.25
#define MUCH_MORE 3.0
enum { MOST_PROBES = 64 };

typedef VECTOR(Suspect *) SuspectList;

/* Which of two accounts of the same time says more: the lower. */
static int rank_of(const Finding *finding) {
    switch (finding->kind) {
    case FINDING_REPEAT:
        return 6;
    case FINDING_VALUE:
        return finding->is_text && finding->chance < 1 ? 3
               : finding->is_text                      ? 5
               : finding->is_helper                    ? 7
               : finding->is_amount                    ? 5
                                                       : 4;
    case FINDING_GROWTH:
        return 2;
    case FINDING_LOCK:
        return -1;
    case FINDING_SMALL_IO:
        return 1;
    default:
        return 0;
    }
}

/* A value or a size is best told where it is used, but repeated work where the smallest cache would
 * do, and then where most of it could be spared. */
static int by_rank(const void *left, const void *right) {
    const Suspect *a = left, *b = right;
    int ranks = COMPARE(rank_of(a->finding), rank_of(b->finding));
    if (!ranks && a->finding->kind == FINDING_REPEAT) {
        /* Probes that were on at different times do not see quite the same number. */
        ranks = COMPARE(ilogb((double)a->finding->distinct) / 2, ilogb((double)b->finding->distinct) / 2);
    }
    int depths = COMPARE(a->distance, b->distance) * (a->finding->kind == FINDING_REPEAT ? -1 : 1);
    return ranks ? ranks : depths ? depths : COMPARE(a->order, b->order);
}

static double shared_ns(const Moments *moments, const Claims *a, const Claims *b) {
    double ns = 0;
    for (size_t i = 0, k = 0; i < a->count && k < b->count;) {
        Claim first = a->items[i], second = b->items[k];
        if (first.moment == second.moment) {
            ns += (double)moments->list.items[first.moment].weight_ns * MIN(first.share, second.share);
        }
        i += first.moment <= second.moment;
        k += second.moment <= first.moment;
    }
    return ns;
}

static double explained_ns(const Moments *moments, const Claims *claims) {
    double ns = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const Moment *moment = &moments->list.items[claims->items[i].moment];
        ns += (double)moment->weight_ns * MIN(claims->items[i].share, moment->claimed);
    }
    return ns;
}

static void claim(Moments *moments, const Claims *claims) {
    for (size_t i = 0; i < claims->count; i++) {
        Moment *moment = &moments->list.items[claims->items[i].moment];
        moment->claimed = MAX(moment->claimed, claims->items[i].share);
    }
}

static bool adds_to(const Finding *told, const Finding *finding) {
    switch (finding->kind) {
    case FINDING_REPEAT: /* only to work that a cache would spare */
        return told->kind == FINDING_VALUE
                   ? finding->results > 1 && strcmp(told->function, finding->function) == 0
                   : finding->results && told->kind >= FINDING_WAIT;
    case FINDING_SMALL_IO:
        return told->kind != FINDING_REOPENING && told->kind != FINDING_SMALL_IO;
    case FINDING_VALUE: /* to another value or to growth, only a name that is new */
        return told->kind == FINDING_VALUE
                   ? finding->is_text && strcmp(told->function, finding->function) != 0 &&
                         strcmp(told->values[0], finding->values[0]) != 0
                   : told->kind != FINDING_GROWTH || finding->is_text;
    default:
        return told->kind != finding->kind;
    }
}

static bool is_of_calls(const Finding *finding) {
    return finding->kind <= FINDING_GROWTH;
}

/* Whether a later account of the same time should be told first. */
static bool takes_the_lead(const Finding *finding, const Finding *lead) {
    if (lead->kind == FINDING_REOPENING || lead->kind == FINDING_RECOMPILING) {
        return (double)finding->cost_ns > MUCH_MORE * (double)lead->cost_ns;
    }
    /* A cache spares a slow value's calls and the rest, so it always saves somewhat more. */
    if (lead->kind == FINDING_VALUE && finding->kind == FINDING_REPEAT) {
        return finding->cost_ns / 2 > lead->cost_ns;
    }
    /* These say why there is so much waiting or allocating. */
    bool explains = finding->kind == FINDING_GROWTH
                        ? lead->kind == FINDING_WAIT || lead->kind == FINDING_ALLOCATION
                    : finding->kind == FINDING_VALUE ? lead->kind == FINDING_WAIT && !finding->is_amount
                                                     : lead->kind == FINDING_WAIT && finding->results > 1;
    return (double)finding->cost_ns * (explains ? CLEARLY_MORE : 1 / CLEARLY_MORE) > (double)lead->cost_ns;
}

/* Makes the suspect a further angle on a finding about the same time, or its lead. */
static void merge(Moments *moments, Suspect *kept, Suspect *suspect) {
    Finding *lead = kept->finding, *finding = suspect->finding;
    /* That the large sizes are slow is the growth again. But the curve leaves out the briefest calls, and so
     * may price linear work too high. */
    if (lead->kind == FINDING_GROWTH && finding->kind == FINDING_VALUE &&
        finding->comparison == VALUES_AT_LEAST &&
        str_equal(str_from(lead->field), str_from(finding->field))) {
        lead->cost_ns = MAX(lead->cost_ns, finding->cost_ns);
        claim(moments, &suspect->claims);
        return;
    }
    bool is_new = adds_to(lead, finding);
    for (size_t i = 0; i < lead->angle_count; i++) {
        is_new &= lead->angles[i]->kind != finding->kind;
    }
    bool leads = finding->kind != lead->kind && takes_the_lead(finding, lead);
    if (!is_new && !leads) {
        return;
    }
    claim(moments, &suspect->claims);
    if (leads) {
        memcpy((void *)finding->angles, (const void *)lead->angles, sizeof lead->angles);
        finding->angle_count = MIN(lead->angle_count, MOST_ANGLES - 1);
        Suspect former = *kept;
        *kept = *suspect;
        *suspect = former;
    } else if (lead->kind == FINDING_REOPENING && finding->kind == FINDING_REPEAT) {
        /* With the opening, a fix would spare the reading and parsing too. */
        lead->cost_ns = MAX(lead->cost_ns, finding->cost_ns);
    }
    if (kept->finding->angle_count < MOST_ANGLES) {
        kept->finding->angles[kept->finding->angle_count++] = suspect->finding;
    }
}

static bool is_at_one_place(const Finding *a, const Finding *b) {
    return a->place.frame && b->place.frame && a->place.frame->function == b->place.frame->function &&
           a->place.frame->line == b->place.frame->line;
}

/* Allocation is one finding for the whole program, and a cause in some calls can be a part of it. But a
 * function that only frees, or makes like objects to order, is the churn itself. */
static bool stands_apart_from_allocation(const Finding *finding) {
    return is_of_calls(finding) && !finding->is_helper && !name_is_like(finding->inside, "*free* *delete*") &&
           (finding->kind != FINDING_REPEAT || finding->is_text || finding->results > 1);
}

/* Takes in the suspect if it is about the same time as a finding so far. False if it is a cause of its own.
 */
static bool absorb(Inquiry *inquiry, const SuspectList *chosen, Suspect *suspect) {
    Moments *moments = &inquiry->moments;
    Suspect *nearest = NULL;
    double nearest_ns = 0, own_ns = claims_ns(moments, &suspect->claims);
    for (size_t i = 0; i < chosen->count; i++) {
        double ns = shared_ns(moments, &chosen->items[i]->claims, &suspect->claims);
        nearest = ns > nearest_ns ? chosen->items[i] : nearest;
        nearest_ns = MAX(nearest_ns, ns);
    }
    if (!nearest) {
        return own_ns > 0 && explained_ns(moments, &suspect->claims) > SAME_CAUSE * own_ns;
    }
    double its_ns = claims_ns(moments, &nearest->claims), known_ns = explained_ns(moments, &suspect->claims);
    /* Allocating, throwing or opening is how a slow value or repeated work shows, if nothing else does. */
    bool has_symptom =
        is_of_calls(suspect->finding) && !is_of_calls(nearest->finding) &&
        nearest->finding->kind != FINDING_LOCK && nearest_ns > CONTAINED * its_ns &&
        nearest_ns > CONTAINED * known_ns &&
        (nearest_ns > LEAST_SYMPTOM * own_ns || is_at_one_place(nearest->finding, suspect->finding));
    bool is_holders = nearest->finding->kind == FINDING_LOCK && !is_of_calls(suspect->finding) &&
                      nearest_ns > CONTAINED * own_ns;
    if (has_symptom || is_holders || nearest_ns > SAME_CAUSE * MAX(own_ns, its_ns)) {
        merge(moments, nearest, suspect);
        return true;
    }
    if (nearest->finding->kind == FINDING_ALLOCATION && stands_apart_from_allocation(suspect->finding) &&
        known_ns - nearest_ns <= SAME_CAUSE * own_ns) {
        allocation_give_way(inquiry, nearest, &suspect->claims);
        return false;
    }
    return known_ns > SAME_CAUSE * own_ns;
}

/* Work under a lock is there to change what the lock guards, so it needs results to count as a repeat. */
static bool is_holders_work(const SuspectList *chosen, const Finding *finding) {
    for (size_t i = 0;
         finding->kind == FINDING_REPEAT && !finding->results && finding->place.frame && i < chosen->count;
         i++) {
        const CatalogFrame *meanwhile = chosen->items[i]->finding->lock.meanwhile.frame;
        if (meanwhile && meanwhile->function == finding->place.frame->function && !finding->field) {
            return true;
        }
    }
    return false;
}

static void choose(Inquiry *inquiry, Why *why) {
    Moments *moments = &inquiry->moments;
    SuspectList chosen = {0};
    vector_sort(&inquiry->suspects, by_rank);
    for (size_t i = 0; i < inquiry->suspects.count; i++) {
        Suspect *suspect = &inquiry->suspects.items[i];
        if (!suspect->finding->is_hint && !is_holders_work(&chosen, suspect->finding) &&
            !absorb(inquiry, &chosen, suspect)) {
            claim(moments, &suspect->claims);
            vector_push(&chosen, suspect);
        }
    }
    /* Time that two findings share counts once. A cost from calls is more exact than the samples in them. */
    double explained = 0, costs = 0;
    for (size_t i = 0; i < moments->list.count; i++) {
        explained += (double)moments->list.items[i].weight_ns * moments->list.items[i].claimed;
    }
    for (size_t i = 0; i < chosen.count; i++) {
        const Finding *finding = chosen.items[i]->finding;
        if (!finding->cost_ns) { /* it has given way */
            continue;
        }
        vector_push(&why->findings, finding);
        costs += (double)finding->cost_ns;
        explained += is_of_calls(finding) || !chosen.items[i]->claims.count
                         ? (double)finding->cost_ns - claims_ns(moments, &chosen.items[i]->claims)
                         : 0;
    }
    why->explained_ns = (int64_t)MIN(MIN(MAX(explained, 0), costs), (double)moments->total_ns);
    vector_free(&chosen);
}

static void examine_calls(Inquiry *inquiry, Why *why) {
    for (size_t i = 0; i < MIN(why->probes.probes.count, (size_t)MOST_PROBES); i++) {
        const ProbeTimes *probe = &why->probes.probes.items[i];
        if (!probe->kept || probe->keeping == KEPT_BIASED || probe_is_operation(probe)) {
            continue;
        }
        CallTable table = call_table_load(&inquiry->moments, probe);
        /* The calls that a condition let through say nothing of the others. */
        bool is_filtered =
            trace_select_integer(inquiry->moments.scope->trace,
                                 "SELECT unmatched FROM t_probe WHERE id = %lld", (long long)probe->id) > 0;
        if (!is_filtered && inquiry_is_worth(inquiry, (double)table.whole_ns)) {
            call_table_read_fields(&table);
            why->has_values |= table.fields.count > 0;
            suspect_growth(inquiry, &table);
            suspect_repeats(inquiry, &table);
            call_table_add_text_parts(&table);
            suspect_values(inquiry, &table);
        }
        call_table_free(&table);
    }
}

static int by_cost(const void *left, const void *right) {
    const Finding *a = *(const Finding *const *)left, *b = *(const Finding *const *)right;
    return a->cost_ns != b->cost_ns ? COMPARE(b->cost_ns, a->cost_ns)
                                    : str_compare(str_from(a->function), str_from(b->function));
}

static void add_hint(const Inquiry *inquiry, size_t causes, Finding *hot) {
    for (size_t i = 0; i < causes && !hot->angle_count; i++) {
        const Finding *hint = inquiry->suspects.items[i].finding;
        if (hint->is_hint && hint->place.frame && hint->place.frame->function == hot->place.frame->function) {
            hot->angles[hot->angle_count++] = hint;
        }
    }
}

static void add_own_costs(Trace *trace, Why *why) {
    why->budget = (double)trace_meta_number(trace, META_BUDGET, 0) / 1e6;
    why->sampling_ns = amount_within_bounds(
        trace_meta_number(trace, "sampler.paused_ns", trace_meta_number(trace, "sampler.held_ns", 0)));
    amount_add(&why->sampling_ns, amount_within_bounds(trace_meta_number(trace, "sampler.displaced_ns", 0)));
    why->probing_ns = amount_within_bounds(trace_meta_number(trace, META_OTHER_COSTS, 0));
    for (size_t i = 0; i < why->probes.probes.count; i++) {
        const ProbeTimes *probe = &why->probes.probes.items[i];
        amount_add(&why->probing_ns, weighted(MAX(probe->cost_ns, 0), probe->calls));
    }
}

Why why_find(Scope *scope) {
    Why why = {.probes = probe_set_load(scope)};
    Inquiry inquiry = {
        .moments = moments_load(scope, &why.probes), .probes = &why.probes, .arena = &why.arena};
    add_own_costs(scope->trace, &why);
    why.total_ns = inquiry.moments.total_ns;
    suspect_locks(&inquiry);
    suspect_runtime(&inquiry);
    suspect_operations(&inquiry);
    examine_calls(&inquiry, &why);
    choose(&inquiry, &why);
    size_t causes = inquiry.suspects.count;
    suspect_hot_code(&inquiry, why.findings.count);
    for (size_t i = 0; i < inquiry.suspects.count; i++) {
        if (i >= causes) {
            add_hint(&inquiry, causes, inquiry.suspects.items[i].finding);
            vector_push(&why.findings, inquiry.suspects.items[i].finding);
            amount_add(&why.hot_ns, inquiry.suspects.items[i].finding->cost_ns);
        }
        vector_free(&inquiry.suspects.items[i].claims);
    }
    why.hot_ns = MIN(why.hot_ns, why.total_ns - why.explained_ns);
    vector_sort(&why.findings, by_cost);
    vector_free(&inquiry.suspects);
    moments_free(&inquiry.moments);
    return why;
}

void why_free(Why *why) {
    vector_free(&why->findings);
    probe_set_free(&why->probes);
    arena_free(&why->arena);
}
