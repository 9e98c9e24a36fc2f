#include "trace/store/object_names.h"

#include "symbols/data_names.h"

int object_names_read(ObjectNames *objects, sqlite3 *database, int64_t module_id) {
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

void object_names_look_up(ObjectNames *objects, SymbolModule *module, TypeTable *types) {
    SymbolGlobalList globals = {0};
    if (objects->count) {
        symbol_typed_globals(module, types, &globals);
    }
    for (size_t i = 0; i < objects->count; i++) {
        symbol_data_name(types, &globals, objects->items[i].rva, &objects->items[i].name);
    }
    vector_free(&globals);
}

int object_names_write(const ObjectNames *objects, sqlite3 *database) {
    int status = SQLITE_OK;
    for (size_t i = 0; i < objects->count && status == SQLITE_OK; i++) {
        char *sql = sqlite3_mprintf("UPDATE t_object SET name = coalesce(%Q, name) WHERE id = %lld",
                                    objects->items[i].name.data, (long long)objects->items[i].id);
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
