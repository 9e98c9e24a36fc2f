/* From the paths that Windows programs record to files on this machine. */
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/utf.h"
#include "symbols/search/search.h"

static bool is_slash(char c) {
    return c == '\\' || c == '/';
}

static bool has_drive(Str path) {
    return path.size > 2 && path.data[1] == ':' && is_slash(path.data[2]);
}

static Str without_namespace(Str path) {
    Str rest = str_slice(path, 4, path.size);
    bool prefixed = str_starts_with(path, STR("\\\\?\\")) || str_starts_with(path, STR("\\??\\"));
    return prefixed && has_drive(rest) ? rest : path;
}

bool path_is_remote(Str path) {
    path = without_namespace(path);
    return path.size > 2 && is_slash(path.data[0]) && (is_slash(path.data[1]) || path.data[1] == '?');
}

#ifdef _WIN32

const char *local_path_find(Arena *arena, const char *path) {
    (void)arena;
    return file_exists(path) ? path : NULL;
}

static const char *on_this_machine(Arena *arena, Str path) {
    const char *windows = system_variable(arena, "SystemRoot");
    const char *drive = system_variable(arena, "SystemDrive");
    if (windows && str_starts_with_nocase(path, STR("\\SystemRoot\\"))) {
        return path_join(arena, str_from(windows), str_slice(path, STR("\\SystemRoot\\").size, path.size));
    }
    /* A volume's number means nothing here, but a wrong guess fails the check of identity. */
    if (drive && str_starts_with_nocase(path, STR("\\Device\\HarddiskVolume"))) {
        for (int skipped = 0; skipped < 3; skipped++) {
            str_next(&path, '\\');
        }
        return arena_printf(arena, "%s\\%.*s", drive, STR_ARG(path));
    }
    if (drive && str_starts_with(path, STR("\\"))) {
        return arena_printf(arena, "%s%.*s", drive, STR_ARG(path));
    }
    return arena_str(arena, path);
}

#else

/* Hundreds of modules are sought in the same few folders, so each is listed once while it is unchanged. */
static struct {
    Lock lock;
    StrMap entries; /* a folder's path and time, then nothing or a lower-case name, to that entry's path */
} listed;

static const char *entry_in_any_case(Arena *arena, const char *folder, Str name) {
    const char *found = path_join(arena, str_from(folder), name);
    if (file_exists(found)) {
        return found;
    }
    Text key = {0};
    text_printf(&key, "%s/%lld/", folder, (long long)file_info(folder).modified_ns);
    size_t prefix_size = key.size;
    StringList paths = {0};
    lock_acquire(&listed.lock);
    if (!str_map_find(&listed.entries, text_str(&key))) {
        str_map_slot(&listed.entries, text_str(&key));
        folder_list(&listed.entries.keys, folder, &paths, NULL);
    }
    for (size_t i = paths.count; i-- > 0; text_truncate(&key, prefix_size)) {
        utf8_lower(&key, path_name(str_from(paths.items[i])));
        str_map_slot(&listed.entries, text_str(&key))->value = (uintptr_t)paths.items[i];
    }
    utf8_lower(&key, name);
    const StrMapEntry *entry = str_map_find(&listed.entries, text_str(&key));
    found = entry ? (const char *)(uintptr_t)entry->value : NULL;
    lock_release(&listed.lock);
    text_free(&key);
    vector_free(&paths);
    return found;
}

const char *local_path_find(Arena *arena, const char *path) {
    if (file_exists(path) || !*path) {
        return *path ? path : NULL;
    }
    const char *found = is_slash(*path) ? "/" : ".";
    while (found && *path) {
        size_t length = strcspn(path, "\\/");
        found = length ? entry_in_any_case(arena, found, (Str){path, length}) : found;
        path += length + (path[length] != 0);
    }
    return found;
}

/* Wine shows the root folder as a drive. */
static const char *on_this_machine(Arena *arena, Str path) {
    return arena_str(arena, has_drive(path) ? str_slice(path, 2, path.size) : path);
}

#endif

const char *local_path_from_windows(Arena *arena, const char *path) {
    if (!path || !*path || path_is_remote(str_from(path))) {
        return NULL;
    }
    return local_path_find(arena, on_this_machine(arena, without_namespace(str_from(path))));
}
