/* Finds the few values of a field whose calls take most of a function's time. */
#include "report/analysis/why/suspects.h"

#include <math.h>

#define LEAST_SLOWDOWN 5.0   /* of a guilty call against the others, on average */
#define SLOW_CALL 3.0        /* times the median */
#define MOST_CALL_SHARE 0.35 /* past this the value is usual */
#define LEAST_TIME_SHARE 0.25
#define LEAST_VALUE_SHARE 0.08
#define LONE_SLOWDOWN 20.0 /* for a value with too few calls to test */
enum { FEWEST_CALLS = 8, FEW_CALLS = 3, LONG_TEXT = 80 };

typedef struct {
    double ns, weight;
    size_t rows, slow_rows;
} Sums;

typedef struct {
    const CallTable *table;
    Sums all;
    double median_ns, tries;
} Baseline;

typedef struct {
    const CallField *field;
    uint32_t values[MOST_VALUES];
    size_t count;
    Sums sums;
    double chance, saving_ns, score;
} Verdict;

static int by_duration(const void *left, const void *right) {
    return COMPARE(((const CallRow *)left)->duration_ns, ((const CallRow *)right)->duration_ns);
}

static double median_ns(const CallTable *table) {
    VECTOR(CallRow) sorted = {0};
    double half = 0, median = 0;
    for (size_t i = 0; i < table->calls.count; i++) {
        if (!table->calls.items[i].is_recursive) {
            vector_push(&sorted, table->calls.items[i]);
            half += table->calls.items[i].weight / 2;
        }
    }
    vector_sort(&sorted, by_duration);
    for (size_t i = 0; i < sorted.count && half > 0; half -= sorted.items[i++].weight) {
        median = (double)sorted.items[i].duration_ns;
    }
    vector_free(&sorted);
    return MAX(median, 1);
}

static void add_call(Sums *sums, const CallRow *call, double median) {
    if (!call->is_recursive) {
        sums->ns += call_row_ns(call);
        sums->weight += call->weight;
        sums->rows++;
        sums->slow_rows += (double)call->duration_ns > SLOW_CALL * median;
    }
}

/* Chernoff's bound on the chance that so many of a value's calls are slow, if the value has no bearing.
 * Counting slow calls, rather than adding times, keeps one interrupted call from making a case. */
static double chance_of(const Sums *value, const Sums *all) {
    double p = (double)all->slow_rows / (double)all->rows, q = (double)value->slow_rows / (double)value->rows;
    if (q <= p) {
        return 1;
    }
    double divergence = q * log(q / p) + (q < 1 ? (1 - q) * log((1 - q) / (1 - p)) : 0);
    return MAX(exp(-(double)value->rows * divergence), 1e-300);
}

static double usual_ns(const Sums *all, const Sums *guilty) {
    return (all->ns - guilty->ns) / MAX(all->weight - guilty->weight, 1);
}

/* The chance, or 1 for a value that stands out but has too few calls to test; 0 if it is innocent. */
static double judge_value(const Baseline *baseline, const CallField *field, const Sums *value) {
    if (!value->rows || value->ns < LEAST_VALUE_SHARE * baseline->all.ns ||
        value->ns < LEAST_SLOWDOWN * baseline->median_ns * value->weight ||
        value->slow_rows * 3 < value->rows) {
        return 0;
    }
    double chance = chance_of(value, &baseline->all) * baseline->tries;
    bool is_lone = field->has_text && value->weight <= (double)FEW_CALLS && value->slow_rows == value->rows &&
                   value->ns > LONE_SLOWDOWN * usual_ns(&baseline->all, value) * value->weight;
    return chance < MOST_CHANCE ? chance : is_lone;
}

static Verdict judge_field(const Baseline *baseline, const CallField *field) {
    const CallTable *table = baseline->table;
    Sums *sums = NEW_ARRAY(Sums, field->values.count);
    for (size_t i = 0; i < table->calls.count; i++) {
        add_call(&sums[field->cells[i]], &table->calls.items[i], baseline->median_ns);
    }
    Verdict verdict = {.field = field};
    while (verdict.count < MOST_VALUES) {
        uint32_t best = 0;
        for (uint32_t value = 1; value < field->values.count; value++) {
            if ((!best || sums[value].ns > sums[best].ns) && judge_value(baseline, field, &sums[value]) > 0) {
                best = value;
            }
        }
        if (!best || verdict.sums.weight + sums[best].weight > MOST_CALL_SHARE * baseline->all.weight) {
            break;
        }
        verdict.chance = MAX(verdict.chance, judge_value(baseline, field, &sums[best]));
        verdict.values[verdict.count++] = best;
        verdict.sums.ns += sums[best].ns;
        verdict.sums.weight += sums[best].weight;
        sums[best] = (Sums){0};
    }
    free(sums);
    double expected_ns = usual_ns(&baseline->all, &verdict.sums) * verdict.sums.weight;
    if (verdict.count &&
        verdict.sums.ns >= MAX(LEAST_TIME_SHARE * baseline->all.ns, LEAST_SLOWDOWN * expected_ns)) {
        verdict.saving_ns = verdict.sums.ns - expected_ns;
        /* Of fields that tell the same, a name means most to a reader, and an address least. */
        verdict.score = verdict.saving_ns *
                        (field->has_text      ? 1.1
                         : field->has_address ? 0.7
                                              : 1) *
                        (verdict.chance < 1 ? 1 : 0.8) * (1 - 0.02 * (double)verdict.count) *
                        (strlen(field->values.items[verdict.values[0]]) > LONG_TEXT ? 0.95 : 1);
    }
    return verdict;
}

static const CatalogFrame *call_site(const CatalogStack *stack, const char *probed) {
    for (uint32_t depth = stack->depth - 1; depth-- > 0;) {
        if (catalog_function_is(stack->frames[depth]->function, probed)) {
            return stack->frames[depth + 1];
        }
    }
    return NULL;
}

/* A helper that each caller gives a number of its own is not slow for a value: it has a costly caller. */
static bool only_tells_the_caller(const Moments *moments, const CallTable *table) {
    enum { FEWEST_SAMPLES = 10, RARE = 20 };
    IntMap guilty_sites = {0};
    size_t innocent = 0, shared = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < table->moments.count; i++) {
            const CallMoment *inside = &table->moments.items[i];
            const CatalogFrame *site =
                call_site(moments->list.items[inside->moment].at->stack, table->probe->function);
            if (site && inside->call && pass == 0 && inside->call->is_guilty) {
                int_map_slot(&guilty_sites, (uintptr_t)site);
            } else if (site && inside->call && pass == 1 && !inside->call->is_guilty) {
                innocent++;
                shared += int_map_find(&guilty_sites, (uintptr_t)site) != NULL;
            }
        }
    }
    int_map_free(&guilty_sites);
    return innocent >= FEWEST_SAMPLES && shared * RARE < innocent;
}

static void add_verdict(Inquiry *inquiry, CallTable *table, const Baseline *baseline,
                        const Verdict *verdict) {
    Finding finding = {.kind = FINDING_VALUE,
                       .calls = (int64_t)MIN(verdict->sums.weight, (double)TRACE_LARGEST_AMOUNT),
                       .of_calls = (int64_t)MIN(baseline->all.weight, (double)TRACE_LARGEST_AMOUNT),
                       .share = verdict->sums.ns / baseline->all.ns,
                       .field = arena_cstr(inquiry->arena, verdict->field->name),
                       .value_count = verdict->count,
                       .is_text = verdict->field->has_text,
                       .slow_ns = (int64_t)(verdict->sums.ns / verdict->sums.weight),
                       .usual_ns = (int64_t)usual_ns(&baseline->all, &verdict->sums),
                       .chance = verdict->chance};
    for (size_t k = 0; k < verdict->count; k++) {
        finding.values[k] = arena_cstr(inquiry->arena, verdict->field->values.items[verdict->values[k]]);
    }
    int64_t longest_ns = -1;
    for (size_t i = 0; i < table->calls.count; i++) {
        CallRow *call = &table->calls.items[i];
        call->is_guilty = false;
        for (size_t k = 0; k < verdict->count; k++) {
            call->is_guilty |= verdict->field->cells[i] == verdict->values[k];
        }
        if (call->is_guilty && call->duration_ns > longest_ns) {
            longest_ns = call->duration_ns;
            finding.call_id = call->id;
        }
    }
    if (finding.is_text || !only_tells_the_caller(&inquiry->moments, table)) {
        inquiry_add_calls(inquiry, table, finding, verdict->saving_ns / baseline->all.ns);
    }
}

static int by_score(const void *left, const void *right) {
    const Verdict *a = left, *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->field, b->field);
}

void suspect_values(Inquiry *inquiry, CallTable *table) {
    enum { MOST_VERDICTS = 4 };
    Baseline baseline = {.table = table, .median_ns = median_ns(table)};
    for (size_t i = 0; i < table->calls.count; i++) {
        add_call(&baseline.all, &table->calls.items[i], baseline.median_ns);
    }
    if (baseline.all.rows < FEWEST_CALLS || baseline.all.ns <= 0) {
        return;
    }
    for (size_t i = 0; i < table->fields.count; i++) {
        baseline.tries += (double)table->fields.items[i].values.count * (double)inquiry->probes->probes.count;
    }
    VECTOR(Verdict) verdicts = {0};
    for (size_t i = 0; i < table->fields.count; i++) {
        Verdict verdict =
            table->fields.items[i].is_result ? (Verdict){0} : judge_field(&baseline, &table->fields.items[i]);
        if (verdict.score > 0) {
            vector_push(&verdicts, verdict);
        }
    }
    vector_sort(&verdicts, by_score);
    for (size_t i = 0; i < MIN(verdicts.count, (size_t)MOST_VERDICTS); i++) {
        add_verdict(inquiry, table, &baseline, &verdicts.items[i]);
    }
    vector_free(&verdicts);
}
