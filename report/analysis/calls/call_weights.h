/* call_weights.h: what a probe's rows in `calls` stand for. */
#ifndef REPORT_ANALYSIS_CALLS_CALL_WEIGHTS_H
#define REPORT_ANALYSIS_CALLS_CALL_WEIGHTS_H

#include "trace/store/reader.h"

typedef enum {
    KEPT_ALL,    /* every call that met the probe's conditions, and lay in the window of --last */
    KEPT_SAMPLE, /* a sample of those calls, with weights */
    KEPT_BIASED  /* in format 1: perhaps only the first and the slowest, from which no sum can be estimated */
} Keeping;

/* A row of t_probe as a Keeping. The `calls` view in schema.sql has the same rule for format 1, and why. */
#define SQL_KEEPING                                                                                          \
    "CASE WHEN 'window_start_ns' IN (SELECT key FROM t_meta) THEN 0 "                                        \
    "WHEN unmatched IS NULL THEN iif(skipped = 0 OR kept <= 10, 0, 2) ELSE iif(skipped > unmatched + "       \
    "only_counted, 1, 0) "                                                                                   \
    "END"

/* Whether a row of t_probe was added or removed while recording. */
#define SQL_IS_PARTIAL                                                                                       \
    "status != 'refused' AND active_ns < (SELECT value + 0 FROM t_meta WHERE key = 'duration_ns')"

/* From a row's `weight`. One that is not known counts as 1. */
static inline int64_t cursor_weight(const Cursor *call, int column) {
    int64_t weight = cursor_amount(call, column);
    return weight ? weight : 1;
}

/* The product of two amounts, which stops at the largest. */
static inline int64_t weighted(int64_t amount, int64_t weight) {
    int64_t product;
    return __builtin_mul_overflow(amount, weight, &product) ? TRACE_LARGEST_AMOUNT
                                                            : amount_within_bounds(product);
}

#endif
