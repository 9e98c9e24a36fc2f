/* Finds a function whose time rises faster than some size: a power law is fitted to the median times of
 * calls of like size, which interrupted calls do not move. */
#include "report/analysis/why/suspects.h"

#include <math.h>

#define LEAST_EXPONENT 1.5
#define MOST_EXPONENT 6.0
#define LEAST_ACCUMULATING_EXPONENT 0.7
#define LEAST_FIT 0.9 /* the share of the medians' variance that the line explains */
#define LEAST_RANGE 2.0
#define USUAL_RANGE 64.0
#define LEAST_COVERAGE 0.7
#define RISING_SHARE 0.9
enum { BINS = 12, FEWEST_BINS = 3, FEWEST_CALLS = 5, LEAST_LARGEST = 16, FEWEST_ACCUMULATING_CALLS = 100 };

typedef struct {
    double size, ns;
    CallRow *call;
} Point;

typedef VECTOR(Point) Points;

typedef struct {
    const CallField *field;
    double exponent, fit, chance, score;
    Point smallest, largest; /* the first is a bin's median */
    bool accumulates;
} Curve;

/* 0 if the value is no size. A text that was cut has no known length. */
static double size_of(const CallField *field, size_t row) {
    const char *json = field->values.items[field->cells[row]];
    if (field->has_text) {
        return json[0] == '"' && !str_ends_with(str_from(json), STR("…\"")) ? (double)strlen(json) - 2 : 0;
    }
    double size = strtod(json, NULL);
    return size >= 1 && size < 1e15 ? size : 0;
}

/* Each call from outside the function, in order. Without a field, its size is the number of calls so far. */
static Points points_of(CallTable *table, const CallField *field) {
    Points points = {0};
    double calls = 0;
    for (size_t i = 0; i < table->calls.count; i++) {
        CallRow *call = &table->calls.items[i];
        calls += call->is_recursive ? 0 : call->weight;
        Point point = {field ? size_of(field, i) : calls, (double)MAX(call->duration_ns, 1), call};
        if (point.size > 0 && !call->is_recursive) {
            vector_push(&points, point);
        }
    }
    return points;
}

static double time_from_outside(const CallTable *table) {
    double ns = 0;
    for (size_t i = 0; i < table->calls.count; i++) {
        ns += table->calls.items[i].is_recursive ? 0 : call_row_ns(&table->calls.items[i]);
    }
    return ns;
}

static int by_size(const void *left, const void *right) {
    const Point *a = left, *b = right;
    return a->size != b->size ? COMPARE(a->size, b->size) : COMPARE(a->call, b->call);
}

static int by_time(const void *left, const void *right) {
    return COMPARE(((const Point *)left)->ns, ((const Point *)right)->ns);
}

static bool keeps_rising(const Points *in_order) {
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < in_order->count; i++) {
        rises += in_order->items[i].size > in_order->items[i - 1].size;
        falls += in_order->items[i].size < in_order->items[i - 1].size;
    }
    return rises >= FEWEST_ACCUMULATING_CALLS && (double)rises > RISING_SHARE * (double)(rises + falls);
}

/* Pairs each of the smaller half with one of the larger half. If size had no bearing, each pair would be
 * a coin toss: this is Hoeffding's bound for the larger one being slower so often. */
static double chance_of_order(const Points *sorted) {
    size_t pairs = sorted->count / 2, slower = 0;
    for (size_t i = 0; i < pairs; i++) {
        slower += sorted->items[sorted->count - pairs + i].ns > sorted->items[i].ns;
    }
    double lead = MAX((double)slower / (double)pairs - 0.5, 0);
    return MAX(exp(-2 * (double)pairs * lead * lead), 1e-300);
}

/* The bins cover the top of the range. Reorders the points. */
static size_t bin_medians(Points *sorted, double widest_range, Point medians[BINS + 1]) {
    double largest = vector_last(sorted)->size, least = MAX(sorted->items[0].size, largest / widest_range);
    double step = log(largest / least) / (double)BINS;
    size_t count = 0, begin = 0;
    while (sorted->items[begin].size < least) {
        begin++;
    }
    for (size_t end = begin; begin < sorted->count && count <= BINS; begin = end) {
        while (end < sorted->count && log(sorted->items[end].size / sorted->items[begin].size) <= step) {
            end++;
        }
        double size = sorted->items[begin + (end - begin - 1) / 2].size;
        qsort(&sorted->items[begin], end - begin, sizeof(Point), by_time);
        medians[count] = sorted->items[begin + (end - begin - 1) / 2];
        medians[count++].size = size;
    }
    return count;
}

static void fit_line(Curve *curve, const Point *medians, size_t count) {
    double n = (double)count, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        double size = log(medians[i].size), time = log(medians[i].ns);
        x += size;
        y += time;
        xx += size * size;
        xy += size * time;
        yy += time * time;
    }
    double covariance = xy - x * y / n, x_spread = MAX(xx - x * x / n, 1e-9),
           y_spread = MAX(yy - y * y / n, 1e-9);
    curve->exponent = covariance / x_spread;
    curve->fit = covariance * covariance / (x_spread * y_spread);
    /* Student's t for the slope, whose tail is below this. It decides where the calls are few. */
    curve->chance = MIN(curve->chance, MAX(pow(MAX(1 - curve->fit, 0), (n - 2) / 2), 1e-300));
}

static Curve fit_curve(CallTable *table, const CallField *field, double tries) {
    static const char *const size_names[] = {"*size*", "*count*", "*len*", "*num*", "n", "* - *"};
    Curve curve = {.field = field};
    Points points = points_of(table, field);
    double all_ns = time_from_outside(table), sized_ns = 0;
    for (size_t i = 0; i < points.count; i++) {
        sized_ns += call_row_ns(points.items[i].call);
    }
    bool rises = keeps_rising(&points);
    vector_sort(&points, by_size);
    if (points.count >= FEWEST_CALLS && sized_ns > all_ns / 2 &&
        vector_last(&points)->size >= MAX(LEAST_RANGE * points.items[0].size, (double)LEAST_LARGEST)) {
        curve.largest = *vector_last(&points);
        curve.chance = chance_of_order(&points);
        Point medians[BINS + 1];
        /* Small calls are mostly fixed cost, so they are left out unless the sizes are few. */
        size_t count = bin_medians(&points, USUAL_RANGE, medians);
        if (count < FEWEST_BINS) {
            vector_sort(&points, by_size);
            count = bin_medians(&points, INFINITY, medians);
        }
        fit_line(&curve, medians, count);
        curve.smallest = medians[0];
        curve.chance *= tries;
        curve.accumulates = rises && curve.exponent >= LEAST_ACCUMULATING_EXPONENT;
        if (count >= FEWEST_BINS && curve.fit >= LEAST_FIT && curve.chance < MOST_CHANCE &&
            curve.exponent < MOST_EXPONENT &&
            (curve.accumulates || (field && curve.exponent >= LEAST_EXPONENT))) {
            /* An id often rises along with a size. */
            curve.score =
                curve.fit +
                (field && wildcard_match_any(field->name, size_names, COUNT_OF(size_names)) ? 0.05 : 0);
        }
    }
    vector_free(&points);
    return curve;
}

static bool may_be_size(const CallField *field) {
    return !field->is_result && !field->has_address && field->values.count > FEWEST_BINS;
}

void suspect_growth(Inquiry *inquiry, CallTable *table) {
    Curve best = {0};
    double tries = 0;
    for (size_t i = 0; i < table->fields.count; i++) {
        tries += may_be_size(&table->fields.items[i]);
    }
    for (size_t i = 0; i < table->fields.count; i++) {
        const CallField *field = &table->fields.items[i];
        if (may_be_size(field)) {
            Curve curve = fit_curve(table, field, tries);
            best = curve.score > best.score ? curve : best;
        }
    }
    /* The size may be out of every capture's reach, as a global list's is. A probe that was off miscounts. */
    if (!(best.score > 0) && (double)table->probe->total_ns > LEAST_COVERAGE * (double)table->whole_ns) {
        best = fit_curve(table, NULL, 1);
    }
    if (!(best.score > 0)) {
        return;
    }
    /* After a fix, a call would cost what a small one does: for each item, or in all if the items add up. */
    double all_ns = time_from_outside(table), saved_ns = 0, weight = 0;
    for (size_t i = 0; i < table->calls.count; i++) {
        table->calls.items[i].is_guilty = false;
        weight += table->calls.items[i].is_recursive ? 0 : table->calls.items[i].weight;
    }
    Points points = points_of(table, best.field);
    for (const Point *point = points.items; point < points.items + points.count; point++) {
        double fixed_ns = best.smallest.ns / best.smallest.size * (best.accumulates ? 1 : point->size);
        /* Below the sizes that the curve covers, a call's time has other reasons. */
        point->call->is_guilty =
            point->ns > fixed_ns && (best.accumulates || point->size >= best.smallest.size);
        saved_ns += point->call->is_guilty ? point->call->weight * (point->ns - fixed_ns) : 0;
    }
    vector_free(&points);
    Finding finding = {.kind = FINDING_GROWTH,
                       .of_calls = (int64_t)MIN(weight, (double)TRACE_LARGEST_AMOUNT),
                       .share = saved_ns / MAX(all_ns, 1),
                       .field = best.field ? arena_cstr(inquiry->arena, best.field->name) : NULL,
                       .slow_ns = best.largest.call->duration_ns,
                       .usual_ns = (int64_t)best.smallest.ns,
                       .call_id = best.largest.call->id,
                       .chance = best.chance,
                       .exponent = best.exponent,
                       .smallest = best.smallest.size,
                       .largest = best.largest.size,
                       .is_text = best.field && best.field->has_text,
                       .accumulates = best.accumulates};
    inquiry_add_calls(inquiry, table, finding, finding.share);
}
