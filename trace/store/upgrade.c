/* Today's schema is built in an empty database in memory, and compared with the trace. All the SQL that runs
 * on the trace is made from that schema: no name or definition comes from the untrusted file. */
#include "trace/store/upgrade.h"

#include "base/text.h"

#include <sqlite3.h>

typedef struct {
    sqlite3 *trace, *model;
    bool read_only;
    Text sql;
} Upgrade;

/* With a NULL `column`, whether it has the table. */
static bool trace_has(const Upgrade *upgrade, const char *table, const char *column) {
    return sqlite3_table_column_metadata(upgrade->trace, "main", table, column, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static const char *text_at(sqlite3_stmt *row, int column) {
    return (const char *)sqlite3_column_text(row, column);
}

static bool add_missing_columns(Upgrade *upgrade, const char *table) {
    sqlite3_stmt *column = NULL;
    sqlite3_prepare_v2(upgrade->model,
                       "SELECT name, type, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)", -1,
                       &column, NULL);
    sqlite3_bind_text(column, 1, table, -1, SQLITE_STATIC);
    Text missing = {0};
    while (sqlite3_step(column) == SQLITE_ROW) {
        const char *name = text_at(column, 0), *type = text_at(column, 1), *value = text_at(column, 2);
        if (trace_has(upgrade, table, name)) {
            continue;
        }
        if (upgrade->read_only) {
            text_printf(&missing, ", %s AS \"%s\"", value, name);
        } else {
            text_printf(&upgrade->sql, "ALTER TABLE %s ADD \"%s\" %s DEFAULT %s;", table, name, type, value);
        }
    }
    if (missing.size) {
        /* A view has no rowid of its own, and some queries order by it. */
        text_printf(&upgrade->sql, "CREATE TEMP VIEW %s AS SELECT *%s, rowid AS rowid FROM main.%s;", table,
                    missing.data, table);
    }
    text_free(&missing);
    return sqlite3_finalize(column) == SQLITE_OK;
}

static bool plan(Upgrade *upgrade) {
    sqlite3_stmt *object = NULL;
    bool planned = sqlite3_prepare_v2(upgrade->model,
                                      "SELECT type = 'view', name, substr(sql, length('CREATE ') + 1) "
                                      "FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1",
                                      -1, &object, NULL) == SQLITE_OK;
    while (planned && sqlite3_step(object) == SQLITE_ROW) {
        bool is_view = sqlite3_column_int(object, 0);
        const char *name = text_at(object, 1), *definition = text_at(object, 2);
        if (!is_view && trace_has(upgrade, name, NULL)) {
            planned = add_missing_columns(upgrade, name);
            continue;
        }
        if (is_view && !upgrade->read_only) {
            text_printf(&upgrade->sql, "DROP VIEW IF EXISTS %s;", name);
        }
        text_printf(&upgrade->sql, "CREATE %s%s;", upgrade->read_only ? "TEMP " : "", definition);
    }
    return sqlite3_finalize(object) == SQLITE_OK && planned;
}

bool trace_upgrade(sqlite3 *database, const char *schema, int version) {
    Upgrade upgrade = {.trace = database, .read_only = sqlite3_db_readonly(database, "main")};
    if (!upgrade.read_only) {
        text_printf(&upgrade.sql,
                    "PRAGMA user_version = %d; UPDATE t_meta SET value = %d WHERE key = 'format_version';",
                    version, version);
    }
    bool upgraded = sqlite3_open(":memory:", &upgrade.model) == SQLITE_OK &&
                    sqlite3_exec(upgrade.model, schema, NULL, NULL, NULL) == SQLITE_OK && plan(&upgrade) &&
                    sqlite3_exec(database, text_cstr(&upgrade.sql), NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_close(upgrade.model);
    text_free(&upgrade.sql);
    return upgraded;
}
