#include "tests/trace/store/dump.h"

#include "base/arena.h"
#include "base/file.h"
#include "trace/store/format.h"

#include <sqlite3.h>

const char *const dump_names[DUMP_COUNT] = {"fixed_input", "recorded", "past_max_calls", "imported"};

bool dump_restore(const char *name, const char *path, int page_size) {
    Arena arena = {0};
    Text dump = {0};
    sqlite3 *database = NULL;
    /* A dump leaves out what is in the file's header. */
    const char *header = arena_printf(&arena,
                                      "PRAGMA page_size = %d; PRAGMA synchronous = OFF;"
                                      "PRAGMA application_id = %d; PRAGMA user_version = 1",
                                      page_size, TRACE_APPLICATION_ID);
    file_remove(path);
    bool restored = file_read_text(arena_printf(&arena, "%s/%s.sql", DUMP_FOLDER, name), &dump, NULL) &&
                    sqlite3_open(path, &database) == SQLITE_OK &&
                    sqlite3_exec(database, header, NULL, NULL, NULL) == SQLITE_OK &&
                    sqlite3_exec(database, dump.data, NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_close(database);
    text_free(&dump);
    arena_free(&arena);
    return restored;
}
