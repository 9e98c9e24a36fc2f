#include "trace/spool/passes/clip.h"

#include "base/map.h"
#include "base/vector.h"
#include "trace/store/reader.h"

#include <sqlite3.h>

/* The statements for one table. ?1 is a row, ?2 an amount, ?3 a time and ?4 a call. */
typedef struct {
    const char *table;
    const char *amounts; /* the part of a row that may be cut, and the part that may not */
    const char *cut;     /* for each row of a call that is too full */
    const char *add_rest;
} Clipped;

static const Clipped clipped[] = {
    {"t_sample", "weight_ns, 0",
     "INSERT INTO t_sample_part SELECT time_ns, thread_id, weight_ns - ?2, stack_id, call_id, cpu, weight_ns "
     "FROM t_sample WHERE rowid = ?1",
     "INSERT INTO t_sample_part SELECT ?3, thread_id, ?2, stack_id, nullif(?4, 0), cpu, NULL FROM t_sample "
     "WHERE rowid = ?1"},
    {"t_wait",
     "iif(estimated, ready_ns, 0), coalesce(duration_ns, 0) + iif(estimated, 0, coalesce(ready_ns, 0))",
     "UPDATE t_wait SET ready_ns = ready_ns - ?2 WHERE rowid = ?1",
     "INSERT INTO t_wait(thread_id, start_ns, duration_ns, ready_ns, reason, stack_id, estimated, "
     "stack_base, call_id, waker_thread_id, waker_stack_id, object_id, holder_thread_id, unfinished) "
     "SELECT thread_id, ?3, 0, ?2, reason, stack_id, 1, stack_base, nullif(?4, 0), NULL, NULL, NULL, NULL, "
     "NULL "
     "FROM t_wait WHERE rowid = ?1"},
};

/* A row, or the rest that was cut off one. */
typedef struct {
    int64_t row, call, time_ns, amount_ns, cut_ns;
    bool is_rest, is_in_full_call;
    size_t next; /* in its call, counted from 1 */
} Part;

typedef struct {
    sqlite3 *database;
    VECTOR(Part) parts;
    IntMap first_part, used_ns; /* by call */
} Clipper;

/* The part that is added last is cut first. */
static void add_part(Clipper *clipper, Part part) {
    uint64_t *first = int_map_slot(&clipper->first_part, (uint64_t)part.call);
    part.next = *first;
    vector_push(&clipper->parts, part);
    *first = clipper->parts.count;
}

static void use(Clipper *clipper, int64_t call, int64_t amount_ns) {
    amount_add((int64_t *)int_map_slot(&clipper->used_ns, (uint64_t)call), amount_within_bounds(amount_ns));
}

/* NULL on failure. Frees `sql`. */
static sqlite3_stmt *prepare(const Clipper *clipper, char *sql) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(clipper->database, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

static bool load_parts(Clipper *clipper, const Clipped *what) {
    sqlite3_stmt *rows = prepare(
        clipper, sqlite3_mprintf("SELECT rowid, call_id, %s FROM %s WHERE call_id ORDER BY rowid DESC",
                                 what->amounts, what->table));
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        Part part = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                     .amount_ns = amount_within_bounds(sqlite3_column_int64(rows, 2))};
        add_part(clipper, part);
        use(clipper, part.call, part.amount_ns);
        use(clipper, part.call, sqlite3_column_int64(rows, 3));
    }
    return rows && sqlite3_finalize(rows) == SQLITE_OK;
}

static void clip_call(Clipper *clipper, int64_t call, int64_t parent, int64_t start_ns, int64_t duration_ns) {
    int64_t used_ns = (int64_t)int_map_get(&clipper->used_ns, (uint64_t)call),
            excess_ns = used_ns - duration_ns;
    for (size_t at = excess_ns > 0 ? int_map_get(&clipper->first_part, (uint64_t)call) : 0; at;) {
        Part *part = &clipper->parts.items[at - 1];
        part->is_in_full_call = true;
        part->cut_ns = MIN(part->amount_ns, excess_ns);
        excess_ns -= part->cut_ns;
        at = part->next;
        if (part->cut_ns > 0) {
            add_part(clipper, (Part){part->row, parent, start_ns - 1, part->cut_ns, .is_rest = true});
        }
    }
    use(clipper, parent, used_ns);
}

/* Calls are numbered in order of start, so each comes here after all the calls inside it. */
static bool clip_calls(Clipper *clipper, const Clipped *what) {
    sqlite3_stmt *calls = prepare(
        clipper, sqlite3_mprintf(
                     "WITH RECURSIVE met(id) AS (SELECT call_id FROM %s WHERE call_id UNION SELECT parent_id "
                     "FROM met CROSS JOIN t_call USING (id)) SELECT id, parent_id, start_ns, "
                     "coalesce(duration_ns, %lld) FROM met CROSS JOIN t_call USING (id) ORDER BY id DESC",
                     what->table, (long long)INT64_MAX));
    while (calls && sqlite3_step(calls) == SQLITE_ROW) {
        clip_call(clipper, sqlite3_column_int64(calls, 0), sqlite3_column_int64(calls, 1),
                  sqlite3_column_int64(calls, 2), sqlite3_column_int64(calls, 3));
    }
    return calls && sqlite3_finalize(calls) == SQLITE_OK;
}

static bool store_parts(const Clipper *clipper, const char *sql, bool are_rests) {
    sqlite3_stmt *statement = prepare(clipper, sqlite3_mprintf("%s", sql));
    bool is_stored = statement != NULL;
    for (size_t i = 0; is_stored && i < clipper->parts.count; i++) {
        const Part *part = &clipper->parts.items[i];
        const int64_t values[] = {part->row, are_rests ? part->amount_ns - part->cut_ns : part->cut_ns,
                                  part->time_ns, part->call};
        if (part->is_rest != are_rests || (are_rests ? values[1] == 0 : !part->is_in_full_call)) {
            continue;
        }
        for (int column = 0; column < sqlite3_bind_parameter_count(statement); column++) {
            sqlite3_bind_int64(statement, column + 1, values[column]);
        }
        is_stored = sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
    }
    sqlite3_finalize(statement);
    return is_stored;
}

bool clip_to_calls(TraceWriter *writer, Error *error) {
    sqlite3 *database = trace_writer_database(writer);
    bool is_done = sqlite3_exec(database, "BEGIN", NULL, NULL, NULL) == SQLITE_OK;
    for (const Clipped *what = clipped; is_done && what < clipped + COUNT_OF(clipped); what++) {
        Clipper clipper = {.database = database};
        is_done = load_parts(&clipper, what) && clip_calls(&clipper, what) &&
                  store_parts(&clipper, what->cut, false) && store_parts(&clipper, what->add_rest, true);
        vector_free(&clipper.parts);
        int_map_free(&clipper.first_part);
        int_map_free(&clipper.used_ns);
    }
    return (is_done && sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK) ||
           error_set(error, "cannot write the trace: %s.", sqlite3_errmsg(database));
}
