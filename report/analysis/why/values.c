/* Finds the few values of a field, or the range of a number, whose calls take most of a function's time. */
#include "report/analysis/why/suspects.h"

#include <math.h>

#define LEAST_SLOWDOWN 5.0   /* of a guilty call against the others, on average */
#define SLOW_CALL 3.0        /* times the median */
#define LEAST_SLOW_SHARE 0.4 /* of a value's calls */
#define MOST_CALL_SHARE 0.35 /* past this the value is usual */
#define LEAST_TIME_SHARE 0.25
#define LEAST_VALUE_SHARE 0.03
#define LONE_SLOWDOWN 20.0 /* for a value with too few calls to test */
/* More items take longer, which is no fault. So a size is a finding only where it is far out of the ordinary.
 */
#define MOST_OUTSIZED_SHARE 0.05
#define LEAST_OUTSIZED_SLOWDOWN 20.0
#define CONTAINED_CALLS 0.7
#define SAME_CALLS 0.98
enum { FEWEST_CALLS = 8, FEW_CALLS = 3, LONG_TEXT = 80 };

typedef struct {
    double ns, weight, log_ns; /* the last is a sum over rows */
    size_t rows, slow_rows;
    double slow_weight;
} Sums;

/* A number that a field had. */
typedef struct {
    double number;
    uint32_t value;
    Sums sums;
} Level;

typedef VECTOR(Level) Levels;

typedef struct {
    const CallTable *table;
    Sums all;
    double median_ns, tries;
} Baseline;

typedef struct {
    const CallField *field;
    uint32_t values[MOST_VALUES];
    size_t count;
    int direction;  /* 1 or -1: all numbers from the one value up, or down */
    bool is_amount; /* the time rose no more than the number did */
    bool is_size;   /* the time is in proportion to the number */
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
        sums->log_ns += log((double)MAX(call->duration_ns, 1));
        sums->rows++;
        bool is_slow = (double)call->duration_ns > SLOW_CALL * median;
        sums->slow_rows += is_slow;
        sums->slow_weight += is_slow ? call->weight : 0;
    }
}

static void add_sums(Sums *sums, const Sums *more) {
    *sums = (Sums){
        sums->ns + more->ns,     sums->weight + more->weight,       sums->log_ns + more->log_ns,
        sums->rows + more->rows, sums->slow_rows + more->slow_rows, sums->slow_weight + more->slow_weight};
}

/* Minus the logarithm of Chernoff's bound on the chance that so many of a value's calls are slow, if the
 * value has no bearing. Counting slow calls, rather than adding times, keeps one interrupted call from making
 * a case. */
static double surprise_of(const Sums *value, const Sums *all) {
    double p = (double)all->slow_rows / (double)all->rows, q = (double)value->slow_rows / (double)value->rows;
    if (q <= p) {
        return 0;
    }
    double divergence = q * log(q / p) + (q < 1 ? (1 - q) * log((1 - q) / (1 - p)) : 0);
    return (double)value->rows * divergence;
}

static double chance_of(const Baseline *baseline, const Sums *value) {
    return MAX(exp(-surprise_of(value, &baseline->all)), 1e-300) * baseline->tries;
}

static double usual_ns(const Sums *all, const Sums *guilty) {
    return (all->ns - guilty->ns) / MAX(all->weight - guilty->weight, 1);
}

/* The chance, or 1 for a value that stands out but has too few calls to test; 0 if it is innocent. */
static double judge_value(const Baseline *baseline, const CallField *field, const Sums *value) {
    if (!value->rows || value->ns < LEAST_VALUE_SHARE * baseline->all.ns ||
        value->ns < LEAST_SLOWDOWN * baseline->median_ns * value->weight ||
        value->slow_weight < LEAST_SLOW_SHARE * value->weight) {
        return 0;
    }
    double chance = chance_of(baseline, value);
    bool is_lone = field->has_text && !field->comparison && value->weight <= (double)FEW_CALLS &&
                   value->slow_rows == value->rows &&
                   value->ns > LONE_SLOWDOWN * usual_ns(&baseline->all, value) * value->weight;
    return chance < MOST_CHANCE ? chance : is_lone;
}

static void score(const Baseline *baseline, Verdict *verdict) {
    const CallField *field = verdict->field;
    double expected_ns = usual_ns(&baseline->all, &verdict->sums) * verdict->sums.weight;
    if (verdict->count &&
        verdict->sums.ns >= MAX(LEAST_TIME_SHARE * baseline->all.ns, LEAST_SLOWDOWN * expected_ns)) {
        verdict->saving_ns = verdict->sums.ns - expected_ns;
        /* Of fields that tell the same, a name means most to a reader, and an address least. */
        verdict->score = verdict->saving_ns *
                         (field->has_text      ? 1.1
                          : field->has_address ? 0.7
                                               : 1) *
                         (verdict->chance < 1 ? 1 : 0.8) * (field->comparison ? 0.95 : 1) *
                         (1 - 0.02 * (verdict->direction ? 3.5 : (double)verdict->count)) *
                         (strlen(field->values.items[verdict->values[0]]) > LONG_TEXT ? 0.95 : 1);
    }
}

/* Empties the sums of the values that it takes. */
static Verdict judge_values(const Baseline *baseline, const CallField *field, Sums *sums) {
    Verdict verdict = {.field = field};
    while (verdict.count < MOST_VALUES) {
        uint32_t best = 0;
        double chance = 0;
        for (uint32_t value = 1; value < field->values.count; value++) {
            double its =
                !best || sums[value].ns > sums[best].ns ? judge_value(baseline, field, &sums[value]) : 0;
            if (its > 0) {
                best = value;
                chance = its;
            }
        }
        if (!best || verdict.sums.weight + sums[best].weight > MOST_CALL_SHARE * baseline->all.weight) {
            break;
        }
        verdict.chance = MAX(verdict.chance, chance);
        verdict.values[verdict.count++] = best;
        add_sums(&verdict.sums, &sums[best]);
        sums[best] = (Sums){0};
    }
    score(baseline, &verdict);
    return verdict;
}

static int by_number(const void *left, const void *right) {
    return COMPARE(((const Level *)left)->number, ((const Level *)right)->number);
}

static Levels levels_of(const CallField *field, const Sums *sums) {
    Levels levels = {0};
    for (uint32_t value = 1; value < field->values.count && !field->has_text && !field->has_address;
         value++) {
        char *end;
        double number = strtod(field->values.items[value], &end);
        if (!*end && isfinite(number) && sums[value].rows) {
            vector_push(&levels, (Level){number, value, sums[value]});
        }
    }
    vector_sort(&levels, by_number);
    return levels;
}

/* The logarithm of a typical call's time, at the few levels from one on. */
static double log_ns_near(const Levels *levels, ptrdiff_t from, int direction) {
    Sums near = {0};
    for (ptrdiff_t i = from; i >= 0 && i < (ptrdiff_t)levels->count && near.rows < FEWEST_CALLS;
         i += direction) {
        add_sums(&near, &levels->items[i].sums);
    }
    return near.log_ns / (double)MAX(near.rows, 1);
}

/* The bound beyond which the calls are slow, if their time takes a step there rather than a slope. */
static Verdict judge_range(const Baseline *baseline, const CallField *field, const Levels *levels,
                           int direction) {
    Verdict verdict = {.field = field, .direction = direction};
    Sums beyond = {0};
    double most = 0;
    ptrdiff_t bound = -1;
    for (size_t taken = 0; taken + 1 < levels->count; taken++) {
        size_t i = direction > 0 ? levels->count - 1 - taken : taken;
        add_sums(&beyond, &levels->items[i].sums);
        if (beyond.weight > MOST_CALL_SHARE * baseline->all.weight) {
            break;
        }
        if (surprise_of(&beyond, &baseline->all) > most) {
            most = surprise_of(&beyond, &baseline->all);
            bound = (ptrdiff_t)i;
            verdict.sums = beyond;
        }
    }
    verdict.chance = bound < 0 ? 1 : 2 * chance_of(baseline, &verdict.sums);
    if (verdict.chance < MOST_CHANCE && verdict.sums.slow_weight >= LEAST_SLOW_SHARE * verdict.sums.weight &&
        log_ns_near(levels, bound, direction) - log_ns_near(levels, bound - direction, -direction) >
            log(SLOW_CALL)) {
        verdict.values[verdict.count++] = levels->items[bound].value;
        score(baseline, &verdict);
    }
    return verdict;
}

/* Whether the calls below the largest numbers already take longer in step with theirs. */
static bool is_in_proportion(const Levels *levels, const Verdict *verdict) {
    double n = 0, x = 0, y = 0, xx = 0, xy = 0, least_guilty = INFINITY;
    for (size_t k = 0; k < verdict->count; k++) {
        least_guilty = MIN(least_guilty, strtod(verdict->field->values.items[verdict->values[k]], NULL));
    }
    size_t count = 0;
    while (count < levels->count && levels->items[count].number < least_guilty) {
        count++;
    }
    /* With one ordinary size, the slow ones have to show the slope. With one of each, nothing does. */
    bool has_all = count + verdict->count == levels->count || verdict->direction > 0;
    count = count == 1 && levels->count > 2 ? levels->count : count;
    for (const Level *level = levels->items; has_all && level < levels->items + count; level++) {
        double size = log(MAX(level->number, 1)), rows = (double)level->sums.rows;
        n += rows;
        x += rows * size;
        y += level->sums.log_ns;
        xx += rows * size * size;
        xy += size * level->sums.log_ns;
    }
    double spread = xx - x * x / MAX(n, 1), slope = (xy - x * y / MAX(n, 1)) / MAX(spread, 1e-9);
    return spread > 0.01 * n && slope > 0.5 && slope < 1.5;
}

static bool is_an_amount(const Baseline *baseline, const Levels *levels, const Verdict *verdict) {
    const double least_ratio = 4, least_amount = 100, leeway = 3;
    double least = INFINITY, sum = 0, weight = 0;
    for (size_t k = 0; k < verdict->count; k++) {
        least = MIN(least, strtod(verdict->field->values.items[verdict->values[k]], NULL));
    }
    for (size_t i = 0; i < levels->count && levels->items[i].number < least; i++) {
        sum += levels->items[i].number * levels->items[i].sums.weight;
        weight += levels->items[i].sums.weight;
    }
    double ratio = least * weight / MAX(sum, 1);
    double slowdown =
        verdict->sums.ns / verdict->sums.weight / MAX(usual_ns(&baseline->all, &verdict->sums), 1);
    return least >= least_amount && ratio >= least_ratio && slowdown < leeway * ratio;
}

static Verdict judge_field(const Baseline *baseline, const CallField *field) {
    const CallTable *table = baseline->table;
    Sums *sums = NEW_ARRAY(Sums, field->values.count);
    for (size_t i = 0; i < table->calls.count; i++) {
        add_call(&sums[field->cells[i]], &table->calls.items[i], baseline->median_ns);
    }
    Levels levels = levels_of(field, sums);
    Verdict verdict = judge_values(baseline, field, sums);
    for (int direction = -1; direction <= 1 && levels.count > MOST_VALUES; direction += 2) {
        Verdict range = judge_range(baseline, field, &levels, direction);
        verdict = range.score > verdict.score ? range : verdict;
    }
    verdict.is_size = verdict.score > 0 && levels.count && is_in_proportion(&levels, &verdict) &&
                      (verdict.sums.weight > MOST_OUTSIZED_SHARE * baseline->all.weight ||
                       verdict.sums.ns < LEAST_OUTSIZED_SLOWDOWN * (verdict.sums.ns - verdict.saving_ns));
    verdict.is_amount = verdict.score > 0 && levels.count && is_an_amount(baseline, &levels, &verdict);
    vector_free(&levels);
    free(sums);
    return verdict;
}

static bool is_guilty(const Verdict *verdict, size_t row) {
    const CallField *field = verdict->field;
    if (verdict->direction) {
        double bound = strtod(field->values.items[verdict->values[0]], NULL);
        return field->cells[row] &&
               (strtod(field->values.items[field->cells[row]], NULL) - bound) * verdict->direction >= 0;
    }
    bool has_value = false;
    for (size_t k = 0; k < verdict->count; k++) {
        has_value |= field->cells[row] == verdict->values[k];
    }
    return has_value;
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
                stack_call_site(moments->list.items[inside->moment].at->stack, table->probe->function);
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

/* The share of one verdict's time that is in calls of the other's. */
static double overlap(const CallTable *table, const Verdict *verdict, const Verdict *other) {
    double ns = 0;
    for (size_t i = 0; i < table->calls.count; i++) {
        const CallRow *call = &table->calls.items[i];
        ns += !call->is_recursive && is_guilty(verdict, i) && is_guilty(other, i) ? call_row_ns(call) : 0;
    }
    return ns / verdict->sums.ns;
}

/* Nothing tells which of two such fields is the reason, so the reader gets both. */
static const Verdict *find_twin(const CallTable *table, const Verdict *verdict, const Verdict *end) {
    for (const Verdict *twin = verdict + 1; twin < end; twin++) {
        Str name = str_from(twin->field->name);
        if (twin->count == 1 && !twin->direction && !twin->field->comparison && !twin->field->has_address &&
            !str_starts_with(name, str_from(verdict->field->name)) &&
            MIN(overlap(table, verdict, twin), overlap(table, twin, verdict)) > SAME_CALLS) {
            return twin;
        }
    }
    return NULL;
}

static Finding *add_verdict(Inquiry *inquiry, CallTable *table, const Baseline *baseline,
                            const Verdict *verdict) {
    Finding finding = {.kind = FINDING_VALUE,
                       .calls = (int64_t)MIN(verdict->sums.weight, (double)TRACE_LARGEST_AMOUNT),
                       .of_calls = (int64_t)MIN(baseline->all.weight, (double)TRACE_LARGEST_AMOUNT),
                       .share = verdict->sums.ns / baseline->all.ns,
                       .field = arena_cstr(inquiry->arena, verdict->field->name),
                       .is_amount = verdict->is_amount,
                       .is_helper = verdict->is_amount && has_several_callers(&inquiry->moments, table),
                       .is_inner_field = verdict->field->is_inner,
                       .comparison = verdict->direction > 0 ? VALUES_AT_LEAST
                                     : verdict->direction   ? VALUES_AT_MOST
                                                            : verdict->field->comparison,
                       .value_count = verdict->count,
                       .is_text = verdict->field->has_text,
                       .slow_ns = (int64_t)(verdict->sums.ns / verdict->sums.weight),
                       .usual_ns = (int64_t)usual_ns(&baseline->all, &verdict->sums),
                       .chance = verdict->chance};
    for (size_t k = 0; k < verdict->count; k++) {
        finding.values[k] = arena_cstr(inquiry->arena, verdict->field->values.items[verdict->values[k]]);
    }
    int64_t longest_ns = -1;
    size_t turns = 0;
    for (size_t i = 0; i < table->calls.count; i++) {
        CallRow *call = &table->calls.items[i];
        call->is_guilty = is_guilty(verdict, i);
        turns += i && call->is_guilty != call[-1].is_guilty;
        if (call->is_guilty && call->duration_ns > longest_ns) {
            longest_ns = call->duration_ns;
            finding.call_id = call->id;
        }
    }
    /* A range of a counter only says when the calls were slow. */
    bool only_tells_the_time = verdict->direction && turns < FEWEST_CALLS;
    return finding.is_text || !(only_tells_the_time || only_tells_the_caller(&inquiry->moments, table))
               ? inquiry_add_calls(inquiry, table, finding, verdict->saving_ns / baseline->all.ns)
               : NULL;
}

/* Of the fields that blame the same calls, only the best. But an amount leaves open whose work it was. */
static void add_verdicts(Inquiry *inquiry, CallTable *table, const Baseline *baseline, const Verdict *first,
                         const Verdict *end) {
    enum { MOST_VERDICTS = 4, MOST_TRIED = 16 };
    const Verdict *told[MOST_VERDICTS];
    size_t count = 0;
    end = first + MIN(end - first, MOST_TRIED);
    for (const Verdict *verdict = first; verdict < end && count < MOST_VERDICTS; verdict++) {
        bool is_new = true;
        for (size_t i = 0; i < count; i++) {
            is_new &= (told[i]->is_amount && !verdict->is_amount) ||
                      overlap(table, verdict, told[i]) < CONTAINED_CALLS;
        }
        Finding *finding = is_new ? add_verdict(inquiry, table, baseline, verdict) : NULL;
        const Verdict *twin = finding ? find_twin(table, verdict, end) : NULL;
        if (twin) {
            finding->twin_field = arena_cstr(inquiry->arena, twin->field->name);
            finding->twin_value = arena_cstr(inquiry->arena, twin->field->values.items[twin->values[0]]);
        }
        if (finding) {
            told[count++] = verdict;
        }
    }
}

/* What a function overwrites was left there by an earlier call, and is not given to this one. */
static bool is_overwritten(const CallTable *table, const CallField *field) {
    size_t changed = 0;
    for (const CallField *output = table->fields.items; output < table->fields.items + table->fields.count;
         output++) {
        bool is_its = call_field_is_output_of(output, field);
        for (size_t row = 0; is_its && row < table->calls.count; row++) {
            changed +=
                strcmp(output->values.items[output->cells[row]], field->values.items[field->cells[row]]) != 0;
        }
    }
    return changed > table->calls.count / 2;
}

static int by_score(const void *left, const void *right) {
    const Verdict *a = left, *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->field, b->field);
}

void suspect_values(Inquiry *inquiry, CallTable *table) {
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
    double sized_ns = 0;
    for (size_t i = 0; i < table->fields.count; i++) {
        const CallField *field = &table->fields.items[i];
        Verdict verdict =
            field->is_result || is_overwritten(table, field) ? (Verdict){0} : judge_field(&baseline, field);
        if (verdict.is_size) {
            sized_ns = MAX(sized_ns, verdict.saving_ns);
        } else if (verdict.score > 0) {
            vector_push(&verdicts, verdict);
        }
    }
    vector_sort(&verdicts, by_score);
    size_t kept = 0;
    for (size_t i = 0; i < verdicts.count; i++) {
        /* Other numbers, and the addresses of buffers, go with a size. */
        if (verdicts.items[i].field->has_text || verdicts.items[i].saving_ns > 2 * sized_ns) {
            verdicts.items[kept++] = verdicts.items[i];
        }
    }
    if (kept) {
        add_verdicts(inquiry, table, &baseline, verdicts.items, verdicts.items + kept);
    }
    vector_free(&verdicts);
}
