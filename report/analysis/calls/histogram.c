#include "report/analysis/calls/histogram.h"

#include "base/json_reader.h"
#include "base/memory.h"
#include "base/units.h"
#include "trace/store/reader.h"

static bool next_amount(Str *rest, int64_t *amount) {
    Str digits;
    uint64_t value = 0;
    bool found = json_next_item(rest, &digits) && parse_u64(digits, &value);
    *amount = (int64_t)MIN(value, (uint64_t)TRACE_LARGEST_AMOUNT);
    return found;
}

bool histogram_next(Str *rest, HistogramBucket *bucket) {
    Str item;
    return json_next_item(rest, &item) && next_amount(&item, &bucket->from) &&
           next_amount(&item, &bucket->below) && next_amount(&item, &bucket->count);
}

int64_t histogram_count(Str histogram) {
    int64_t count = 0;
    for (HistogramBucket bucket; histogram_next(&histogram, &bucket);) {
        amount_add(&count, bucket.count);
    }
    return count;
}
