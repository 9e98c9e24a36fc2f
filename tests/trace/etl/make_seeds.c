/* Writes the fuzzer's starting points into a folder. */
#include "base/file.h"
#include "base/path.h"
#include "tests/trace/etl/sample_recording.h"

int main(int count, char **arguments) {
    if (count != 2 || !folder_create(arguments[1], NULL)) {
        return 1;
    }
    Arena arena = {0};
    Str folder = str_from(arguments[1]);
    const char *packed = path_join(&arena, folder, STR("packed.etl"));
    sample_write(path_join(&arena, folder, STR("plain.etl")), &(EtlSettings){.buffer_size = 1024});
    sample_write(path_join(&arena, folder, STR("narrow.etl")),
                 &(EtlSettings){.buffer_size = 1024, .pointer_size = 4, .circular_buffers = 64});
    sample_write(packed, &(EtlSettings){.buffer_size = 2048, .compressed = true});
    sample_zip(path_join(&arena, folder, STR("packed.zip")),
               (const char *const[]){"a.etl", packed, "s\\a.pdb", packed, NULL});
    arena_free(&arena);
    return 0;
}
