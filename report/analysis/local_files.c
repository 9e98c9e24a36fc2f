#include "report/analysis/local_files.h"

#include "base/file.h"
#include "base/path.h"
#include "symbols/search/search.h"

enum { LONGEST_PATH = 2048 };

static void offer(const char *path, StringList *found) {
    FileInfo info = path ? file_info(path) : (FileInfo){0};
    if (info.exists && !info.is_folder && info.size > 0) {
        vector_push(found, path);
    }
}

void find_local_files(Arena *arena, const char *path, const StringList *folders, StringList *found) {
    if (!path || strlen(path) > LONGEST_PATH) {
        return;
    }
    char *slashed = arena_cstr(arena, path);
    for (char *backslash = slashed; (backslash = strchr(backslash, '\\'));) {
        *backslash = '/';
    }
    const char *after_drive = slashed[0] && slashed[1] == ':' ? slashed + 2 : slashed;
    for (size_t i = 0; i < folders->count; i++) {
        for (Str tail = str_from(after_drive); tail.size; str_next(&tail, '/')) {
            if (tail.data[0] != '/' && !str_contains(tail, STR("../"))) {
                offer(path_join(arena, str_from(folders->items[i]), tail), found);
            }
        }
    }
    offer(local_path_from_windows(arena, path), found);
}

static bool is_source(const char *path) {
    static const char *const patterns[] = {"*.c",   "*.cc",   "*.cpp",  "*.cxx",   "*.c++", "*.cppm", "*.ixx",
                                           "*.h",   "*.hh",   "*.hpp",  "*.hxx",   "*.inl", "*.inc",  "*.ipp",
                                           "*.tcc", "*.s",    "*.asm",  "*.rs",    "*.zig", "*.d",    "*.cs",
                                           "*.go",  "*.pas",  "*.f90",  "*.cu",    "*.m",   "*.mm",   "*.y",
                                           "*.l",   "*.ispc", "*.odin", "*.swift", "*.py",  "*.pyw"};
    return wildcard_match_any(path, patterns, COUNT_OF(patterns));
}

StringList read_source_lines(Arena *arena, const char *path, const StringList *folders) {
    StringList candidates = {0}, lines = {0};
    Text text = {0};
    if (is_source(path)) {
        find_local_files(arena, path, folders, &candidates);
    }
    if (candidates.count && file_read_text_lossy(candidates.items[0], &text, NULL)) {
        for (Str rest = text_str(&text); rest.size;) {
            vector_push(&lines, arena_str(arena, str_next(&rest, '\n')));
        }
    }
    text_free(&text);
    vector_free(&candidates);
    return lines;
}
