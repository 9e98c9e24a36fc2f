/* A symbol store on disk. It keeps each file as NAME/KEY/NAME, or compressed with the name's last
 * character replaced by `_`, or elsewhere, with a file.ptr that says where. Other tools read and write the
 * same stores, so a file gets its name only once it is whole and known to be the right one. */
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "symbols/search/search.h"
#include "symbols/search/unpack.h"

#include <stdatomic.h>

/* A store with an index2.txt has one more level: the first two characters of the name. */
const char *store_folder(Lookup *lookup, const char *store) {
    Arena *arena = lookup->arena;
    bool two_tier = local_path_find(arena, path_join(arena, str_from(store), STR("index2.txt"))) != NULL;
    const char *parent =
        two_tier ? path_join(arena, str_from(store), str_slice(str_from(lookup->name), 0, 2)) : store;
    parent = path_join(arena, str_from(parent), str_from(lookup->name));
    return path_join(arena, str_from(parent), str_from(lookup->key));
}

const char *store_packed_name(Lookup *lookup) {
    return arena_printf(lookup->arena, "%.*s_", (int)strlen(lookup->name) - 1, lookup->name);
}

File *store_begin_file(Lookup *lookup, const char *store, const char **temporary, Error *error) {
    static atomic_uint serial;
    const char *name =
        arena_printf(lookup->arena, "%s.%u-%u.part", lookup->name, system_process_id(), serial++);
    *temporary = path_join(lookup->arena, str_from(store), str_from(name));
    return folder_create(store, error) ? file_open(*temporary, FILE_TO_WRITE, error) : NULL;
}

/* Another process may have won the race and have its copy open, which serves as well. */
const char *store_commit_file(Lookup *lookup, const char *store, const char *temporary, Error *error) {
    const char *folder = store_folder(lookup, store);
    const char *path = path_join(lookup->arena, str_from(folder), str_from(lookup->name));
    bool is_right =
        lookup_file(lookup, temporary) || error_set(error, "it is not the file that was asked for");
    bool kept = is_right && folder_create(folder, error) &&
                (file_rename(temporary, path, error) || lookup_file(lookup, path));
    file_remove(temporary);
    return kept ? path : NULL;
}

static bool write_to_file(void *file, const void *bytes, size_t size, Error *error) {
    return file_write(file, bytes, size, error);
}

const char *store_add(Lookup *lookup, const char *store, const char *source, Error *error) {
    ByteSpan bytes = {0};
    const char *temporary = NULL;
    File *file = file_map(source, &bytes, error) ? store_begin_file(lookup, store, &temporary, error) : NULL;
    bool written =
        file && (unpack_applies(bytes) ? unpack(bytes, STORE_LARGEST_FILE, write_to_file, file, error)
                                       : file_write(file, bytes.data, bytes.size, error));
    file_unmap(&bytes);
    if (file) {
        file_close(file);
    }
    if (file && !written) {
        file_remove(temporary);
    }
    return written ? store_commit_file(lookup, store, temporary, error) : NULL;
}

void store_keep_copies(Lookup *lookup, const char *path, const StringList *caches, size_t first) {
    for (size_t i = first; i < caches->count; i++) {
        store_add(lookup, caches->items[i], path, NULL);
    }
}

const char *store_first_cache(const SymbolSearch *search, const StringList *caches) {
    return caches->count ? caches->items[0] : search->default_cache;
}

const char *store_unpack(Lookup *lookup, SymbolSearch *search, const char *packed, const StringList *caches) {
    const char *cache = store_first_cache(search, caches);
    const char *found =
        lookup_in_folder(lookup, str_from(store_folder(lookup, cache)), str_from(lookup->name));
    Error error;
    found = found ? found : store_add(lookup, cache, packed, &error);
    if (found) {
        store_keep_copies(lookup, found, caches, 1);
    } else {
        text_printf(&lookup->notes, " Cannot unpack %s: %s.", packed, error.message);
    }
    return found;
}

/* The text is "PATH:" and a path, a bare path, or "MSG:" and why there is no file. */
const char *store_follow_pointer(Lookup *lookup, SymbolSearch *search, const char *pointer,
                                 const StringList *caches) {
    Text text = {0};
    if (file_info(pointer).size <= STORE_LARGEST_POINTER) {
        file_read_text_lossy(pointer, &text, NULL);
    }
    Str rest = text_str(&text);
    Str line = str_trim(str_next(&rest, '\n'));
    const char *found = NULL;
    if (str_starts_with(line, STR("MSG:"))) {
        text_printf(&lookup->notes, " The store says: %.*s.", STR_ARG(str_trim(str_slice(line, 4, 200))));
    } else {
        const char *path =
            arena_str(lookup->arena, str_slice(line, str_starts_with(line, STR("PATH:")) ? 5 : 0, line.size));
        const char *packed =
            str_ends_with(line, STR("_")) ? local_path_from_windows(lookup->arena, path) : NULL;
        found = packed ? store_unpack(lookup, search, packed, caches) : lookup_recorded(lookup, path);
        if (found && !packed) {
            store_keep_copies(lookup, found, caches, 0);
        }
    }
    text_free(&text);
    return found;
}

static const char *entry_named(Lookup *lookup, const char *folder, const char *name) {
    return local_path_find(lookup->arena, path_join(lookup->arena, str_from(folder), str_from(name)));
}

const char *store_find(Lookup *lookup, SymbolSearch *search, const char *store, const StringList *caches) {
    const char *folder = local_path_find(lookup->arena, store_folder(lookup, store));
    if (!folder) {
        return NULL;
    }
    const char *found = lookup_file(lookup, entry_named(lookup, folder, lookup->name));
    if (found) {
        store_keep_copies(lookup, found, caches, 0);
    }
    const char *packed = found ? NULL : entry_named(lookup, folder, store_packed_name(lookup));
    found = packed ? store_unpack(lookup, search, packed, caches) : found;
    const char *pointer = found ? NULL : entry_named(lookup, folder, "file.ptr");
    return pointer ? store_follow_pointer(lookup, search, pointer, caches) : found;
}
