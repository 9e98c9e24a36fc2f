/* Writes the starting points of fuzz_trace.c into a folder: a whole trace, and an empty list of edits. */
#include "base/file.h"
#include "base/path.h"
#include "tests/trace/store/dump.h"

int main(int count, char **arguments) {
    if (count != 2 || !folder_create(arguments[1], NULL)) {
        return 1;
    }
    static const char no_edits[64];
    Arena arena = {0};
    Str folder = str_from(arguments[1]);
    /* With the smallest pages, few mutations land in unused space. */
    bool written = dump_restore("fixed_input", path_join(&arena, folder, STR("trace.sonde")), 512) &&
                   file_write_all(path_join(&arena, folder, STR("edits")), no_edits, sizeof no_edits, NULL);
    arena_free(&arena);
    return !written;
}
