#include "trace/store/sample_totals.h"

#include "trace/store/reader.h"

enum { MOST_TOTALS_HELD = 1 << 17, LEAST_GAIN = 4 };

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

void sample_totals_add(SampleTotals *totals, const TraceSample *sample, RowStream *table) {
    if (totals->totals.count == MOST_TOTALS_HELD) {
        store(totals, table);
    }
    int64_t time_ns = amount_within_bounds(sample->time_ns);
    int64_t weight_ns = amount_within_bounds(sample->weight_ns);
    uint64_t *place = int_map_slot(&totals->places, (uint64_t)(sample->thread / 64) << 32 | sample->stack);
    if (!*place) {
        vector_push(&totals->totals, (SampleTotal){sample->stack, sample->thread / 64, .first_ns = time_ns});
        *place = totals->totals.count;
    }
    SampleTotal *total = &totals->totals.items[*place - 1];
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
}
