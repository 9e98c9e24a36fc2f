/* Any bytes as a zip, or as an .etl file on its whole way into a trace. */
#include "tests/support/fuzz.h"
#include "trace/etl/import/import.h"
#include "trace/etl/import/later_values.h"
#include "trace/etl/read/archive.h"

#include <sqlite3.h>

static int fail_on_row(void *context, int count, char **values, char **names) {
    (void)context, (void)count, (void)values, (void)names;
    abort();
}

static void import(ByteSpan bytes, const char *trace) {
    EtlFile file;
    if (!etl_file_read(bytes, "fuzz.etl", &file, NULL)) {
        return;
    }
    /* The size chooses the options, so that the filters are fuzzed too. */
    const uint32_t pid = 100;
    EtlImportOptions live = {.zero_ns = 1, .pids = &pid, .pid_count = 1, .to_ns = 700000};
    TraceWriter *writer = trace_writer_open(trace, NULL);
    if (writer && etl_import_files(writer, &file, 1, bytes.size % 4 == 1 ? &live : &(EtlImportOptions){0},
                                   NULL, NULL)) {
        sqlite3_exec(trace_writer_database(writer),
                     "SELECT 1 FROM events WHERE NOT json_valid(fields) UNION ALL SELECT 1 FROM t_wait WHERE "
                     "duration_ns < 0 OR ready_ns < 0",
                     fail_on_row, NULL, NULL);
    }
    trace_writer_abandon(writer);
    etl_file_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    const char *scratch = etl_temporary_path(&arena);
    if (archive_starts_like_zip(span_of(data, size))) {
        Unpacked unpacked = {0};
        archive_unpack(span_of(data, size), "fuzz.zip", scratch, &arena, &unpacked, &(Error){0});
        unpacked_free(&unpacked);
        folder_remove(scratch);
    } else {
        import(span_of(data, size), scratch);
    }
    arena_free(&arena);
    return 0;
}
