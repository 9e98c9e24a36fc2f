#include "trace/store/sample_totals.h"

#include "trace/store/reader.h"

enum { MOST_TOTALS_HELD = 1 << 17, LEAST_GAIN = 4, DIRECT_PLACES = 1 << 18 };

struct SampleTotal {
    TraceId stack, thread_word;
    uint64_t thread_bits;
    int64_t samples, weight_ns, first_ns, last_ns;
    double squares;
};

static int compare_totals(const void *left, const void *right) {
    const SampleTotal *a = left, *b = right;
    return a->stack != b->stack ? COMPARE(a->stack, b->stack) : COMPARE(a->thread_word, b->thread_word);
}

/* In the order of t_stack, which a reader can then walk rather than search. */
static void store(SampleTotals *totals, RowStream *table) {
    vector_sort(&totals->totals, compare_totals);
    for (size_t i = 0; i < totals->totals.count; i++) {
        const SampleTotal *total = &totals->totals.items[i];
        row_id(table, total->stack);
        row_number(table, total->thread_word);
        row_id(table, total->thread_bits);
        row_number(table, total->samples);
        row_number(table, total->weight_ns);
        row_real(table, total->squares);
        row_number(table, total->first_ns);
        row_number(table, total->last_ns);
        row_end(table);
    }
    sample_totals_free(totals);
    totals->has_stored = true;
}

/* Stacks are numbered as they come, so most are found by their number, and near the one before. */
static SampleTotal *find_total(SampleTotals *totals, const SampleTotal *blank) {
    totals->direct = totals->direct ? totals->direct : NEW_ARRAY(uint32_t, DIRECT_PLACES);
    uint32_t *direct = &totals->direct[blank->stack % DIRECT_PLACES];
    size_t next = totals->totals.count + 1, place = *direct = *direct ? *direct : (uint32_t)next;
    if (place != next && compare_totals(&totals->totals.items[place - 1], blank) != 0) {
        uint64_t *slot = int_map_slot(&totals->places, (uint64_t)blank->thread_word << 32 | blank->stack);
        place = *slot = *slot ? *slot : next;
    }
    if (place == next) {
        vector_push(&totals->totals, *blank);
    }
    return &totals->totals.items[place - 1];
}

void sample_totals_add(SampleTotals *totals, const TraceSample *sample, RowStream *table) {
    if (totals->totals.count == MOST_TOTALS_HELD) {
        store(totals, table);
    }
    int64_t time_ns = amount_within_bounds(sample->time_ns);
    int64_t weight_ns = amount_within_bounds(sample->weight_ns);
    SampleTotal *total =
        find_total(totals, &(SampleTotal){sample->stack, sample->thread / 64, .first_ns = time_ns});
    total->thread_bits |= UINT64_C(1) << sample->thread % 64;
    total->samples++;
    totals->samples++;
    amount_add(&total->weight_ns, weight_ns);
    total->squares += (double)weight_ns * (double)weight_ns;
    total->first_ns = MIN(total->first_ns, time_ns);
    total->last_ns = MAX(total->last_ns, time_ns);
}

void sample_totals_finish(SampleTotals *totals, RowStream *table) {
    if (totals->has_stored || totals->samples >= LEAST_GAIN * totals->totals.count) {
        store(totals, table);
    }
}

void sample_totals_free(SampleTotals *totals) {
    vector_free(&totals->totals);
    int_map_free(&totals->places);
    free(totals->direct);
    totals->direct = NULL;
}
