/* lookup.h: the rows of one of the trace's tables, each made into something when its id is first asked for.
 */
#ifndef REPORT_ANALYSIS_LOOKUP_H
#define REPORT_ANALYSIS_LOOKUP_H

#include "base/map.h"
#include "base/vector.h"
#include "report/analysis/catalog.h"

/* Zeroed, it has made nothing. */
typedef struct {
    Cursor row;
    bool has_row;
    int id_column;
    int64_t row_id;
    VECTOR(const void *) small; /* by id, which is quicker than `made` and covers all but vast traces */
    IntMap made;
} Lookup;

/* `row` is NULL if the trace has no such id. */
typedef const void *Maker(Catalog *catalog, int64_t id, const Cursor *row);

/* Quick, but NULL both for what is not yet made and for a very large id. */
static inline const void *lookup_known(const Lookup *lookup, int64_t id) {
    return (uint64_t)id < lookup->small.count ? lookup->small.items[id] : NULL;
}

/* `query` is "SELECT columns FROM tables", and the same every time. */
const void *lookup_make(Lookup *lookup, Trace *trace, const char *query, Maker *make, Catalog *catalog,
                        int64_t id);
void lookup_free(Lookup *lookup);

#endif
