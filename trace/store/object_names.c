#include "trace/store/object_names.h"

#include "base/map.h"
#include "trace/store/packed_sql.h"

/* Which stacks waited for each object. Kinds are those of LockFieldKind, and -1 is for a global. */
static const char list_sites[] =
    "CREATE TEMP TABLE IF NOT EXISTS lock_site AS SELECT DISTINCT stack_id, object_id, "
    "CASE WHEN module_id THEN -1 WHEN kind IN ('critical section', 'address') THEN 0 "
    "WHEN kind = 'condition variable' THEN 1 ELSE 2 END AS kind "
    "FROM t_wait CROSS JOIN t_object o ON o.id = object_id WHERE o.kind != 'thread' "
    "LIMIT iif(EXISTS(SELECT 1 FROM t_object), -1, 0);"
    "CREATE INDEX IF NOT EXISTS temp.lock_site_by_stack ON lock_site(stack_id, kind)";

static int read_globals(ObjectNames *objects, sqlite3 *database, int64_t module_id) {
    sqlite3_stmt *row = NULL;
    int status =
        sqlite3_prepare_v2(database, "SELECT id, rva FROM t_object WHERE module_id = ?", -1, &row, NULL);
    sqlite3_bind_int64(row, 1, module_id);
    while (sqlite3_step(row) == SQLITE_ROW) {
        vector_push(objects, (ObjectName){.id = sqlite3_column_int64(row, 0),
                                          .rva = (uint32_t)sqlite3_column_int64(row, 1)});
    }
    return row ? sqlite3_finalize(row) : status;
}

static int read_sites(ObjectNames *objects, sqlite3 *database, int64_t module_id) {
    sqlite3_stmt *row = NULL;
    int status = sqlite3_prepare_v2(
        database,
        "SELECT stack_id, kind, f.rva FROM (SELECT DISTINCT stack_id, kind FROM lock_site) "
        "CROSS JOIN t_stack s ON s.id = stack_id CROSS JOIN json_each(" SQL_STACK_FRAMES ") j "
        "CROSS JOIN t_frame f ON f.id = j.value "
        "WHERE f.module_id = ? AND NOT f.inlined ORDER BY stack_id, kind, j.key",
        -1, &row, NULL);
    sqlite3_bind_int64(row, 1, module_id);
    for (ObjectName *site = NULL; sqlite3_step(row) == SQLITE_ROW;) {
        ObjectName next = {.id = sqlite3_column_int64(row, 0), .kind = sqlite3_column_int(row, 1)};
        if (!site || site->id != next.id || site->kind != next.kind) {
            vector_push(objects, next);
            site = vector_last(objects);
        }
        if (site->return_count < OBJECT_MOST_FRAMES) {
            site->returns[site->return_count++] = (uint32_t)sqlite3_column_int64(row, 2);
        }
    }
    return row ? sqlite3_finalize(row) : status;
}

int object_names_read(ObjectNames *objects, sqlite3 *database, int64_t module_id) {
    int status = sqlite3_exec(database, list_sites, NULL, NULL, NULL);
    status = status == SQLITE_OK ? read_globals(objects, database, module_id) : status;
    return status == SQLITE_OK ? read_sites(objects, database, module_id) : status;
}

/* A function's statics are not among the globals, so those of the functions that waited are added. */
static SymbolGlobalList list_globals(const ObjectNames *objects, SymbolModule *module, TypeTable *types) {
    SymbolGlobalList globals = {0};
    IntMap seen = {0};
    symbol_typed_globals(module, types, &globals);
    for (size_t i = 0; i < objects->count; i++) {
        const ObjectName *site = &objects->items[i];
        for (size_t j = 0; site->kind < 0 && j < site->return_count; j++) {
            if (!(*int_map_slot(&seen, site->returns[j]))++) {
                symbol_statics_at(module, types, site->returns[j] - 1, &globals);
            }
        }
    }
    int_map_free(&seen);
    return globals;
}

void object_names_look_up(ObjectNames *objects, SymbolModule *module, TypeTable *types) {
    if (!objects->count) {
        return;
    }
    SymbolGlobalList globals = list_globals(objects, module, types);
    IntMap answers = {0}; /* many stacks begin with the same calls */
    for (ObjectName *object = objects->items; object < objects->items + objects->count; object++) {
        uint64_t *same = int_map_slot(
            &answers, hash_mix(hash_bytes(object->returns, sizeof object->returns), (uint64_t)object->kind));
        if (!object->return_count) {
            symbol_data_name(types, &globals, object->rva, &object->name);
        } else if (*same) {
            text_add(&object->name, ((const ObjectName *)*same)->name.data);
        } else if (object->kind >= 0) {
            symbol_lock_field(
                module, types, &globals,
                (LockWaitSite){(LockFieldKind)object->kind, object->returns, object->return_count},
                &object->name);
            *same = (uint64_t)object;
        }
    }
    int_map_free(&answers);
    vector_free(&globals);
}

/* An address that was one field's and later another's keeps its label. */
int object_names_write(const ObjectNames *objects, sqlite3 *database) {
    int status = SQLITE_OK;
    for (size_t i = 0; i < objects->count && status == SQLITE_OK; i++) {
        const ObjectName *object = &objects->items[i];
        const char *name = object->name.data;
        if (!object->name.size) {
            continue;
        }
        char *sql =
            object->return_count
                ? sqlite3_mprintf(
                      "UPDATE t_object SET name = iif(coalesce(name, %Q) = %Q, %Q, label) WHERE id IN "
                      "(SELECT object_id FROM lock_site WHERE stack_id = %lld AND kind = %d)",
                      name, name, name, (long long)object->id, object->kind)
                : sqlite3_mprintf("UPDATE t_object SET name = %Q WHERE id = %lld", name,
                                  (long long)object->id);
        status = sqlite3_exec(database, sql, NULL, NULL, NULL);
        sqlite3_free(sql);
    }
    return status;
}

void object_names_free(ObjectNames *objects) {
    for (size_t i = 0; i < objects->count; i++) {
        text_free(&objects->items[i].name);
    }
    vector_free(objects);
}
