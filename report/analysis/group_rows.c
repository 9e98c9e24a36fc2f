#include "report/analysis/group_rows.h"

#include "base/map.h"

#include <sqlite3.h>
#include <stdio.h>

static int64_t owner_of(GroupExtent extent, const CatalogThread *thread) {
    const char *program = thread->process->name;
    return extent == GROUP_THREAD    ? thread->id
           : extent == GROUP_PROCESS ? thread->process->id
           : extent == GROUP_PROGRAM ? (int64_t)(hash_bytes(program, strlen(program)) >> 1)
                                     : 0;
}

/* Takes a thread_id and a process_id, of which one is 0. */
static void sql_owner_of(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    Scope *scope = sqlite3_user_data(call);
    int64_t thread_id = sqlite3_value_int64(arguments[0]);
    CatalogThread nobody = {.process = catalog_process(scope->catalog, sqlite3_value_int64(arguments[1]))};
    sqlite3_result_int64(call, owner_of(scope->group->extent,
                                        thread_id ? catalog_thread(scope->catalog, thread_id) : &nobody));
}

static void copy_with_index(Scope *scope, const char *table) {
    Trace *trace = scope->trace;
    if (trace_select_integer(trace, "SELECT 1 FROM sqlite_temp_master WHERE name = 'owned_%q'", table)) {
        return;
    }
    /* SQLite cannot replace a function while the catalog has queries open, so each table gets its own. */
    char function[32];
    snprintf(function, sizeof function, "owner_in_%s", table);
    sqlite3_create_function(trace_database(trace), function, 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, scope,
                            sql_owner_of, NULL, NULL);
    trace_select_integer(trace, "CREATE TEMP TABLE owned_%s AS SELECT %s(%s) AS owner, * FROM %s", table,
                         function, strcmp(table, "t_load") == 0 ? "0, process_id" : "thread_id, 0", table);
    trace_select_integer(trace, "CREATE INDEX temp.owners_of_%s ON owned_%s(owner%s)", table, table,
                         scope->group->has_cpu && strcmp(table, "t_sample") == 0 ? ", cpu" : "");
}

static GroupRows select_rows(Scope *scope, const char *table, const char *condition) {
    const ScopeGroup *group = scope->group;
    GroupRows rows;
    if (group) {
        copy_with_index(scope, table);
        snprintf(rows.sql, sizeof rows.sql, "(SELECT * FROM owned_%s WHERE owner = %lld%s)", table,
                 (long long)owner_of(group->extent, group->member), condition);
    } else {
        snprintf(rows.sql, sizeof rows.sql, "%s", table);
    }
    return rows;
}

GroupRows group_rows(Scope *scope, const char *table) {
    return select_rows(scope, table, "");
}

GroupRows group_samples(Scope *scope) {
    char condition[32] = "";
    if (scope_is_one_cpu(scope)) {
        snprintf(condition, sizeof condition, " AND cpu IS nullif(%d, -1)", (int)scope->group->cpu);
    }
    return select_rows(scope, "t_sample", condition);
}
