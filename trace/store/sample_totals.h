/* sample_totals.h: the rows of t_sample_total, summed while the samples are written, so that a report on the
 * whole trace reads one row for each stack and not one for each sample. */
#ifndef TRACE_STORE_SAMPLE_TOTALS_H
#define TRACE_STORE_SAMPLE_TOTALS_H

#include "base/map.h"
#include "base/vector.h"
#include "trace/store/row_stream.h"

typedef struct SampleTotal SampleTotal;

/* Zeroed, it is empty. */
typedef struct {
    VECTOR(SampleTotal) totals;
    /* Places in `totals`, counted from 1: by a stack's low bits, and then for those that found theirs taken.
     */
    uint32_t *direct;
    IntMap places;
    size_t samples;
    bool has_stored;
} SampleTotals;

/* Stores the totals so far whenever they would take too much memory. */
void sample_totals_add(SampleTotals *totals, const TraceSample *sample, RowStream *table);
/* Stores the rest. A trace whose samples seldom share a stack would gain nothing, and gets no totals. */
void sample_totals_finish(SampleTotals *totals, RowStream *table);
void sample_totals_free(SampleTotals *totals);

#endif
