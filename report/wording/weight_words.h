/* weight_words.h: a profile's weights as people read them. */
#ifndef REPORT_WORDING_WEIGHT_WORDS_H
#define REPORT_WORDING_WEIGHT_WORDS_H

#include "base/units.h"
#include "report/analysis/stacks/profile.h"
#include "report/table/table.h"

static inline Formatted format_weight(WeightUnit unit, int64_t weight) {
    return unit == WEIGHT_NS      ? format_duration(weight)
           : unit == WEIGHT_BYTES ? format_size((uint64_t)weight)
                                  : format_count((uint64_t)weight);
}

/* Adds a column of weights, whose name gets "_ns" or "_bytes" if they are times or sizes. */
static inline void table_unit_column(Table *table, WeightUnit unit, const char *name, const char *heading) {
    Text key = {0};
    text_printf(&key, "%s%s", name, unit == WEIGHT_NS ? "_ns" : unit == WEIGHT_BYTES ? "_bytes" : "");
    table_column(table, key.data, heading,
                 unit == WEIGHT_NS      ? COLUMN_NS
                 : unit == WEIGHT_BYTES ? COLUMN_BYTES
                                        : COLUMN_COUNT);
    text_free(&key);
}

#endif
