/* A short run has few samples, so a function's share of them is rough. But a probe knows its function's own
 * time exactly. So the samples that fell in that time are scaled to add up to it, and only have to say how it
 * divides. Surveys call this post-stratification. */
#include "report/analysis/why/call_table.h"

#include <math.h>

/* Beyond this the two do not measure the same thing: a call began before its probe, or a frame is missing. */
#define MOST_DEVIATIONS 4.0
#define MOST_BIAS 0.25
#define MOST_EXACT_WAITING 0.05
enum { LEAST_TIMES_COST = 5 }; /* a call that is not so much longer than its probe is timed too roughly */

typedef struct {
    const ProbeTimes *probe;
    VECTOR(Span) active;
    bool has_long_calls, is_doubtful;
    double ns, squares, exact_ns; /* of its estimated moments, and of its exact waits */
} Stratum;

typedef struct {
    const ProbeSet *probes;
    VECTOR(Stratum) list;
    IntMap places; /* by a function's index: its stratum's from 2, or 1 for none */
} Strata;

/* A compiler may copy a function for constant arguments. Each copy has a probe, but stacks have one name for
 * all. */
static double share_among_clones(const ProbeSet *probes, const ProbeTimes *probe) {
    double others_ns = 0;
    for (const ProbeTimes *other = probes->probes.items; other < probes->probes.items + probes->probes.count;
         other++) {
        bool is_clone = other != probe && str_equal(str_from(other->function), str_from(probe->function)) &&
                        str_equal(str_from(other->module), str_from(probe->module));
        others_ns += is_clone ? (double)other->total_ns : 0;
    }
    return others_ns > 0 ? (double)probe->total_ns / ((double)probe->total_ns + others_ns) : 1;
}

static bool is_active_at(const Stratum *stratum, int64_t time_ns) {
    for (size_t i = 0; i < stratum->active.count; i++) {
        if (time_ns >= stratum->active.items[i].start_ns && time_ns < stratum->active.items[i].end_ns) {
            return true;
        }
    }
    return false;
}

static void strata_free(Strata *strata) {
    for (size_t i = 0; i < strata->list.count; i++) {
        vector_free(&strata->list.items[i].active);
    }
    vector_free(&strata->list);
    int_map_free(&strata->places);
}

/* Of all the probes, unless `only` is one of them. */
static Strata load_strata(Trace *trace, const ProbeSet *probes, const ProbeTimes *only) {
    Strata strata = {.probes = probes};
    for (Cursor row = trace_select(trace,
                                   "SELECT p.id, j.value ->> 0, j.value ->> 1 FROM t_probe p, "
                                   "json_each(iif(json_valid(active), active, '[]')) j "
                                   "WHERE j.type = 'array' AND (%d OR p.id = %lld) ORDER BY p.id, j.key",
                                   !only, only ? (long long)only->id : 0);
         cursor_next(&row);) {
        const ProbeTimes *probe = probe_set_find(probes, cursor_integer(&row, 0));
        if (!probe || !probe->timed_calls) {
            continue;
        }
        if (!strata.list.count || vector_last(&strata.list)->probe != probe) {
            vector_push(&strata.list, (Stratum){.probe = probe,
                                                .has_long_calls = probe->is_partial &&
                                                                  probe->max_ns > probe->active_ns / 10});
        }
        vector_push(&vector_last(&strata.list)->active,
                    (Span){.start_ns = cursor_amount(&row, 1), .end_ns = cursor_amount(&row, 2)});
    }
    return strata;
}

static Stratum *stratum_of_function(Strata *strata, const CatalogFunction *function) {
    uint64_t *place = int_map_slot(&strata->places, function->index);
    for (size_t i = 0; !*place && function->module && i < strata->list.count; i++) {
        const ProbeTimes *probe = strata->list.items[i].probe;
        bool is_it = catalog_function_is(function, probe->function) &&
                     str_equal(str_from(function->module->label), str_from(probe->module));
        *place = is_it ? i + 2 : 0;
        strata->list.items[i].is_doubtful |= is_it && share_among_clones(strata->probes, probe) < 1;
    }
    *place = MAX(*place, 1);
    return *place > 1 ? &strata->list.items[*place - 2] : NULL;
}

/* That of the innermost function which had a probe at the time, or NULL. A long call goes on being timed
 * after its probe is removed, so neither it nor its caller can be told from the times at which the probe was
 * on. */
static Stratum *stratum_of(Strata *strata, const Moment *moment) {
    const CatalogStack *stack = moment->at->stack;
    bool is_doubtful = false;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        const CatalogFrame *frame = stack->frames[depth];
        Stratum *stratum = frame->inlined ? NULL : stratum_of_function(strata, frame->function);
        is_doubtful |= stratum && stratum->has_long_calls;
        if (stratum && is_active_at(stratum, moment->start_ns)) {
            stratum->is_doubtful |= is_doubtful;
            return stratum;
        }
    }
    return NULL;
}

static bool is_exact(const Moment *moment) {
    return moment->wait && !moment->wait->is_estimated;
}

static void add_to_stratum(Stratum *stratum, const Moment *moment) {
    double ns = (double)moment->weight_ns;
    if (is_exact(moment)) {
        stratum->exact_ns += ns;
    } else {
        stratum->ns += ns;
        stratum->squares += ns * ns;
    }
}

static double scale_of(const Stratum *stratum, double measured_ns) {
    const ProbeTimes *probe = stratum->probe;
    if (stratum->ns <= 0 || stratum->is_doubtful || probe_rests_on_samples(probe) ||
        stratum->exact_ns > MOST_EXACT_WAITING * measured_ns ||
        measured_ns < (double)LEAST_TIMES_COST * (double)probe->cost_ns * (double)probe->calls) {
        return 1;
    }
    double deviation_ns = sqrt(stratum->squares * MAX(measured_ns / stratum->ns, 1));
    return fabs(measured_ns - stratum->ns) <= MOST_DEVIATIONS * deviation_ns + MOST_BIAS * stratum->ns
               ? measured_ns / stratum->ns
               : 1;
}

void moments_calibrate(Moments *moments, const ProbeSet *probes) {
    Strata strata = load_strata(moments->scope->trace, probes, NULL);
    for (size_t i = 0; strata.list.count && i < moments->list.count; i++) {
        const Moment *moment = &moments->list.items[i];
        Stratum *stratum = stratum_of(&strata, moment);
        if (stratum) {
            add_to_stratum(stratum, moment);
        }
    }
    for (size_t i = 0; strata.list.count && i < moments->list.count; i++) {
        Moment *moment = &moments->list.items[i];
        const Stratum *stratum = is_exact(moment) ? NULL : stratum_of(&strata, moment);
        if (stratum) {
            moment->weight_ns =
                (int64_t)MIN((double)moment->weight_ns * scale_of(stratum, (double)stratum->probe->self_ns),
                             (double)TRACE_LARGEST_AMOUNT);
        }
    }
    strata_free(&strata);
}

double calibrated_time(const Moments *moments, const ProbeSet *probes, const CallTable *table) {
    double share = share_among_clones(probes, table->probe);
    if (share < 1 || !scope_is_whole(moments->scope)) {
        return (double)table->whole_ns * share;
    }
    Strata strata = load_strata(moments->scope->trace, probes, table->probe);
    Stratum *stratum = strata.list.items;
    double ns = (double)table->whole_ns;
    if (stratum && !stratum->has_long_calls) {
        for (size_t i = 0; i < table->moments.count; i++) {
            const Moment *moment = &moments->list.items[table->moments.items[i].moment];
            if (is_active_at(stratum, moment->start_ns)) {
                add_to_stratum(stratum, moment);
            }
        }
        ns += stratum->ns * (scale_of(stratum, (double)stratum->probe->total_ns) - 1);
    }
    strata_free(&strata);
    return ns;
}
