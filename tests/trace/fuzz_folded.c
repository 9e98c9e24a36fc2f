/* Any bytes as folded stacks, on their whole way into a trace. */
#include "base/file.h"
#include "base/system.h"
#include "tests/support/fuzz.h"
#include "trace/folded.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    const char *path =
        arena_printf(&arena, "%s/sonde-fuzz-%u.folded", system_temporary_folder(&arena), system_process_id());
    TraceWriter *writer = trace_writer_open(arena_printf(&arena, "%s.sonde", path), NULL);
    if (!writer || !file_write_all(path, data, size, NULL)) {
        abort();
    }
    if (folded_recognise(path, NULL)) {
        folded_import(path, writer, NULL);
    }
    trace_writer_abandon(writer);
    file_remove(path);
    arena_free(&arena);
    return 0;
}
