#include "sampling/process/module_path.h"

#include "sampling/process/calls.h"
#include "trace/etl/import/dos_paths.h"

const char *module_path_from_wide(Arena *arena, ByteSpan wide) {
    DosPaths paths = {0};
    if (wide.size > 0 && wide.data[0] == '\\') {
        dos_paths_add_local_volumes(&paths);
    }
    const char *path = dos_path(&paths, wide);
    path = path ? arena_cstr(arena, path) : NULL;
    dos_paths_free(&paths);
    return path;
}

const char *module_path_at(HANDLE process, uint64_t base, Arena *arena) {
    wchar_t *wide = process_mapped_name(process, base);
    const char *path = module_path_from_wide(arena, span_of(wide, wcslen(wide) * sizeof *wide));
    free(wide);
    return path;
}
