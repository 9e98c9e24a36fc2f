#include "report/analysis/lookup.h"

#include <sqlite3.h>

enum { MOST_SMALL_IDS = 1 << 22 };

/* Ids are often asked for in order, and stepping to a near row is much quicker than searching for it. */
static bool find_row(Lookup *lookup, int64_t id) {
    enum { NEAR = 4 };
    Cursor *row = &lookup->row;
    bool is_near = lookup->has_row && lookup->row_id < id && id > 0 && id - NEAR <= lookup->row_id;
    while (is_near && lookup->row_id < id) {
        is_near = sqlite3_step(row->statement) == SQLITE_ROW;
        lookup->row_id = is_near ? cursor_integer(row, lookup->id_column) : 0;
    }
    if (!is_near) {
        lookup->has_row = cursor_find(row, id);
        lookup->row_id = lookup->has_row ? cursor_integer(row, lookup->id_column) : 0;
    }
    return lookup->has_row && lookup->row_id == id;
}

const void *lookup_make(Lookup *lookup, Trace *trace, const char *query, Maker *make, Catalog *catalog,
                        int64_t id) {
    const uint64_t *known = int_map_find(&lookup->made, (uint64_t)id);
    if (known) {
        return (const void *)*known;
    }
    if (!lookup->row.trace) {
        const char *tables = strstr(query, " FROM ");
        lookup->row =
            trace_select(trace, "%.*s, id%s WHERE id >= ? ORDER BY id", (int)(tables - query), query, tables);
        lookup->id_column = sqlite3_column_count(lookup->row.statement) - 1;
    }
    const void *made = make(catalog, id, find_row(lookup, id) ? &lookup->row : NULL);
    if (made && (uint64_t)id < MOST_SMALL_IDS) {
        while (lookup->small.count <= (size_t)id) {
            vector_push(&lookup->small, NULL);
        }
        lookup->small.items[id] = made;
    } else {
        *int_map_slot(&lookup->made, (uint64_t)id) = (uintptr_t)made;
    }
    return made;
}

void lookup_free(Lookup *lookup) {
    cursor_close(&lookup->row);
    vector_free(&lookup->small);
    int_map_free(&lookup->made);
}
