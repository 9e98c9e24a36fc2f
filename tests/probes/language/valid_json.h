/* valid_json.h: the fuzzers' judge of what the formatter writes. */
#ifndef TESTS_PROBES_LANGUAGE_VALID_JSON_H
#define TESTS_PROBES_LANGUAGE_VALID_JSON_H

#include "base/text.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require_valid_json(const Text *json) {
    static sqlite3 *database;
    static sqlite3_stmt *judge;
    if (!database) {
        sqlite3_open(":memory:", &database);
        sqlite3_prepare_v2(database, "SELECT json_valid(?)", -1, &judge, NULL);
    }
    sqlite3_bind_text(judge, 1, json->data, (int)json->size, SQLITE_STATIC);
    if (sqlite3_step(judge) != SQLITE_ROW || !sqlite3_column_int(judge, 0)) {
        fprintf(stderr, "not JSON: %s\n", text_cstr(json));
        abort();
    }
    sqlite3_reset(judge);
}

#endif
