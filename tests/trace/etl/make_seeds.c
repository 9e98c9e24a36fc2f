/* Writes the fuzzers' starting points into two folders: recordings, and schemas. */
#include "base/file.h"
#include "base/path.h"
#include "tests/trace/etl/sample_recording.h"
#include "tests/trace/etl/sample_schemas.h"
#include "trace/etl/read/schema/formats.h"

int main(int count, char **arguments) {
    if (count != 3 || !folder_create(arguments[1], NULL) || !folder_create(arguments[2], NULL)) {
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
    Text saved = {0};
    ByteReader map = br_at(sample_map_info(), sizeof(EtlGuid));
    schema_save_event_info(&saved, sample_event_info());
    schema_save_map_info(&saved, &(EtlGuid){.a = 1}, br_rest(&map));
    const ByteSpan schemas[] = {sample_event_info(), sample_map_info(), sample_compiled_manifest(),
                                sample_message_table(), span_of(saved.data, saved.size)};
    bool written = true;
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        written &= file_write_all(arena_printf(&arena, "%s/%zu", arguments[2], i), schemas[i].data,
                                  schemas[i].size, NULL);
    }
    text_free(&saved);
    arena_free(&arena);
    return !written;
}
