#include "base/cache.h"

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"

#include <time.h>

#define TRACE_CACHE "sonde-imports"
enum { KEPT_SECONDS = 7 * 24 * 3600 };

const char *cache_folder(Arena *arena, const char *name) {
    const char *caches = system_temporary_folder(arena);
#ifndef _WIN32
    const char *chosen = system_variable(arena, "XDG_CACHE_HOME");
    const char *home = system_variable(arena, "HOME");
    if (chosen && *chosen) {
        caches = chosen;
    } else if (home && file_info(home).is_folder) {
        caches = path_join(arena, str_from(home), STR(".cache"));
    }
#endif
    return path_join(arena, str_from(caches), str_from(name));
}

const char *cache_trace_folder(Arena *arena, Str key) {
    const char *name = arena_printf(arena, "%016llx", (unsigned long long)hash_bytes(key.data, key.size));
    return path_join(arena, str_from(cache_folder(arena, TRACE_CACHE)), str_from(name));
}

void cache_expire_traces(void) {
    Arena arena = {0};
    StringList entries = {0};
    folder_list(&arena, cache_folder(&arena, TRACE_CACHE), &entries, NULL);
    for (size_t i = 0; i < entries.count; i++) {
        FileInfo info = file_info(entries.items[i]);
        if (info.exists && time(NULL) - info.modified_ns / NS_PER_SECOND > KEPT_SECONDS) {
            folder_remove(entries.items[i]);
        }
    }
    vector_free(&entries);
    arena_free(&arena);
}
