/* Runs the detectors, and keeps one finding for each cause. A cause shows in a function, in its callers and
 * in its callees; suspects are the same cause if they claim the same moments. */
#include "report/analysis/why/suspects.h"

#define SAME_CAUSE 0.5 /* of a suspect's time is claimed already */
#define CLEARLY_MORE 1.25
enum { MOST_PROBES = 64 };

/* Which of two accounts of the same time says more: the lower. */
static int rank_of(const Finding *finding) {
    switch (finding->kind) {
    case FINDING_REPEAT:
        return 5;
    case FINDING_VALUE:
        return finding->is_text ? 3 : 4;
    case FINDING_GROWTH:
        return 2;
    case FINDING_SMALL_IO:
        return 1;
    default:
        return 0;
    }
}

/* A value or a size is best told where it is used, but repeated work where all of it could be spared. */
static int by_rank(const void *left, const void *right) {
    const Suspect *a = left, *b = right;
    int ranks = COMPARE(rank_of(a->finding), rank_of(b->finding));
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

static bool is_explained(const Moments *moments, const Claims *claims) {
    double all_ns = 0, claimed_ns = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const Moment *moment = &moments->list.items[claims->items[i].moment];
        all_ns += (double)moment->weight_ns * claims->items[i].share;
        claimed_ns += (double)moment->weight_ns * MIN(claims->items[i].share, moment->claimed);
    }
    return claimed_ns > SAME_CAUSE * all_ns;
}

static void claim(Moments *moments, const Claims *claims) {
    for (size_t i = 0; i < claims->count; i++) {
        Moment *moment = &moments->list.items[claims->items[i].moment];
        moment->claimed = MAX(moment->claimed, claims->items[i].share);
    }
}

/* A second value is worth telling only if it is another name. */
static bool adds_to(const Finding *told, const Finding *finding) {
    return told->kind != finding->kind || (finding->kind == FINDING_VALUE && finding->is_text &&
                                           strcmp(told->function, finding->function) != 0 &&
                                           strcmp(told->values[0], finding->values[0]) != 0);
}

/* Makes the suspect a further angle on the finding that it mostly repeats, or its lead if it saves more. */
static void merge(Moments *moments, Suspect *kept, Suspect *suspect) {
    Finding *lead = kept->finding, *finding = suspect->finding;
    bool is_new = adds_to(lead, finding);
    for (size_t i = 0; i < lead->angle_count; i++) {
        is_new &= lead->angles[i]->kind != finding->kind;
    }
    double common_ns = shared_ns(moments, &kept->claims, &suspect->claims);
    if (!is_new || lead->angle_count == MOST_ANGLES ||
        common_ns < SAME_CAUSE * (double)MAX(lead->cost_ns, finding->cost_ns)) {
        return;
    }
    if ((double)finding->cost_ns > CLEARLY_MORE * (double)lead->cost_ns) {
        memcpy((void *)finding->angles, (const void *)lead->angles, sizeof lead->angles);
        finding->angle_count = lead->angle_count;
        Suspect former = *kept;
        *kept = *suspect;
        *suspect = former;
        claim(moments, &kept->claims);
    }
    kept->finding->angles[kept->finding->angle_count++] = suspect->finding;
}

static void choose(Inquiry *inquiry, Why *why) {
    Moments *moments = &inquiry->moments;
    VECTOR(Suspect *) chosen = {0};
    vector_sort(&inquiry->suspects, by_rank);
    for (size_t i = 0; i < inquiry->suspects.count; i++) {
        Suspect *suspect = &inquiry->suspects.items[i];
        if (!is_explained(moments, &suspect->claims)) {
            claim(moments, &suspect->claims);
            vector_push(&chosen, suspect);
            continue;
        }
        Suspect *nearest = NULL;
        double most_ns = 0;
        for (size_t k = 0; k < chosen.count; k++) {
            double ns = shared_ns(moments, &chosen.items[k]->claims, &suspect->claims);
            nearest = ns > most_ns ? chosen.items[k] : nearest;
            most_ns = MAX(most_ns, ns);
        }
        if (nearest) {
            merge(moments, nearest, suspect);
        }
    }
    for (size_t i = 0; i < chosen.count; i++) {
        vector_push(&why->findings, chosen.items[i]->finding);
    }
    vector_free(&chosen);
}

static void examine_calls(Inquiry *inquiry, Why *why) {
    for (size_t i = 0; i < MIN(why->probes.probes.count, (size_t)MOST_PROBES); i++) {
        const ProbeTimes *probe = &why->probes.probes.items[i];
        if (!probe->kept || probe->keeping == KEPT_BIASED || probe_is_file_operation(probe)) {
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
            suspect_values(inquiry, &table);
            suspect_repeats(inquiry, &table);
        }
        call_table_free(&table);
    }
}

static int by_cost(const void *left, const void *right) {
    const Finding *a = *(const Finding *const *)left, *b = *(const Finding *const *)right;
    return a->cost_ns != b->cost_ns ? COMPARE(b->cost_ns, a->cost_ns)
                                    : str_compare(str_from(a->function), str_from(b->function));
}

Why why_find(Scope *scope) {
    Why why = {.probes = probe_set_load(scope)};
    Inquiry inquiry = {.moments = moments_load(scope), .probes = &why.probes, .arena = &why.arena};
    why.total_ns = inquiry.moments.total_ns;
    suspect_runtime(&inquiry);
    suspect_files(&inquiry);
    examine_calls(&inquiry, &why);
    choose(&inquiry, &why);
    for (size_t i = 0; i < inquiry.moments.list.count; i++) {
        const Moment *moment = &inquiry.moments.list.items[i];
        amount_add(&why.explained_ns, (int64_t)((double)moment->weight_ns * moment->claimed));
    }
    size_t causes = inquiry.suspects.count;
    suspect_hot_code(&inquiry);
    for (size_t i = 0; i < inquiry.suspects.count; i++) {
        if (i >= causes) {
            vector_push(&why.findings, inquiry.suspects.items[i].finding);
            amount_add(&why.hot_ns, inquiry.suspects.items[i].finding->cost_ns);
        }
        vector_free(&inquiry.suspects.items[i].claims);
    }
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
