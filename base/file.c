#include "base/decode.h"
#include "base/file_draft.h"
#include "base/file_platform.h"
#include "base/path.h"

enum { LARGEST_TEXT_FILE = 256 << 20 };

bool file_exists(const char *path) {
    return file_info(path).exists;
}

static bool map_text_file(const char *path, ByteSpan *bytes, Error *error) {
    if (!file_map(path, bytes, error)) {
        return false;
    }
    if (bytes->size > LARGEST_TEXT_FILE) {
        file_unmap(bytes);
        return error_set(error, "%s is over 256 MB, the limit for a text file. Is it the right file?", path);
    }
    return true;
}

bool file_read_text(const char *path, Text *out, Error *error) {
    ByteSpan bytes;
    if (!map_text_file(path, &bytes, error)) {
        return false;
    }
    bool decoded = decode_text(path, bytes, out, error);
    file_unmap(&bytes);
    return decoded;
}

bool file_read_text_lossy(const char *path, Text *out, Error *error) {
    ByteSpan bytes;
    if (!map_text_file(path, &bytes, error)) {
        return false;
    }
    decode_text_lossy(bytes, out);
    file_unmap(&bytes);
    return true;
}

bool file_write_all(const char *path, const void *bytes, size_t size, Error *error) {
    FileDraft *draft = file_draft_open(path, FILE_TO_WRITE, error);
    if (draft) {
        file_draft_write(draft, (Str){bytes, size});
    }
    return draft && file_draft_keep(draft, &(StringList){0}, error);
}

bool folder_create(const char *path, Error *error) {
    if (file_info(path).is_folder) {
        return true;
    }
    Arena arena = {0};
    const char *parent = arena_str(&arena, path_folder(str_from(path)));
    bool created = strlen(parent) >= strlen(path) || folder_create(parent, error);
    arena_free(&arena);
    return created && (folder_create_one(path) || error_system(error, "cannot create the folder %s", path));
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool folder_list(Arena *arena, const char *path, StringList *paths, Error *error) {
    size_t first = paths->count;
    if (!folder_list_unsorted(arena, path, paths)) {
        return error_system(error, "cannot list the folder %s", path);
    }
    if (paths->count > first) {
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, by_text);
    }
    return true;
}

bool folder_remove(const char *path) {
    if (file_remove(path) || folder_remove_empty(path)) {
        return true;
    }
    Arena arena = {0};
    StringList entries = {0};
    folder_list_unsorted(&arena, path, &entries);
    for (size_t i = 0; i < entries.count; i++) {
        folder_remove(entries.items[i]);
    }
    vector_free(&entries);
    arena_free(&arena);
    return folder_remove_empty(path);
}
