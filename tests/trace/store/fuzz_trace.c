/* A damaged trace through all that reads one. An input that starts like a database is the trace itself.
 * SQLite catches most such damage before Sonde sees it, so any other input is a list of edits to a released
 * trace. */
#include "base/file.h"
#include "tests/report/odd_trace.h"
#include "tests/support/fuzz.h"
#include "tests/trace/store/dump.h"
#include "trace/etl/import/later_values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t choice = 0;
    for (size_t i = 0; i < size; i++) {
        choice += data[i];
    }
    Arena arena = {0};
    const char *path = etl_temporary_path(&arena);
    if (str_starts_with((Str){(const char *)data, size}, STR("SQLite"))) {
        odd_trace_require(file_write_all(path, data, size, NULL), "to be written", path);
    } else {
        odd_trace_require(dump_restore(dump_names[choice % DUMP_COUNT], path, 0), "to be restored", path);
        odd_trace_edit(path, span_of(data, size));
    }
    odd_trace_try(path, choice / DUMP_COUNT, &(OddAnswers){0});
    file_remove(path);
    arena_free(&arena);
    return 0;
}
