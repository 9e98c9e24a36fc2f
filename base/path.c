#include "base/path.h"

#include "base/utf.h"

#ifdef _WIN32
#define SEPARATOR "\\"
#else
#define SEPARATOR "/"
#endif

static bool is_separator(char c) {
    return c == '/' || c == '\\';
}

Str path_name(Str path) {
    size_t begin = path.size;
    while (begin > 0 && !is_separator(path.data[begin - 1])) {
        begin--;
    }
    return str_slice(path, begin, path.size);
}

Str path_stem(Str path) {
    Str name = path_name(path);
    return str_slice(name, 0, name.size - path_extension(name).size);
}

Str path_extension(Str path) {
    Str name = path_name(path);
    for (size_t i = name.size; i > 1; i--) {
        if (name.data[i - 1] == '.') {
            return str_slice(name, i - 1, name.size);
        }
    }
    return STR("");
}

Str path_folder(Str path) {
    size_t end = path.size - path_name(path).size;
    if (end == 0) {
        return STR(".");
    }
    bool is_root = end == 1 || (end == 3 && path.data[1] == ':');
    return str_slice(path, 0, is_root ? end : end - 1);
}

char *path_join(Arena *arena, Str folder, Str name) {
    bool separated = folder.size == 0 || is_separator(folder.data[folder.size - 1]);
    return arena_printf(arena, "%.*s%s%.*s", STR_ARG(folder), separated ? "" : SEPARATOR, STR_ARG(name));
}

static bool is_ascii(Str text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] & 0x80) {
            return false;
        }
    }
    return true;
}

static bool matches_name_or_stem(Str pattern, Str name) {
    return wildcard_match_nocase(pattern, name) ||
           wildcard_match_nocase(pattern, str_slice(name, 0, name.size - path_extension(name).size));
}

void path_append_comparable(Text *out, Str path) {
    size_t start = out->size;
    utf8_lower(out, path);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '\\') {
            out->data[i] = '/';
        }
    }
}

bool path_name_matches(Str pattern, Str name) {
    bool has_folder = path_name(pattern).size < pattern.size;
    name = has_folder ? name : path_name(name);
    if (!has_folder && is_ascii(pattern) && is_ascii(name)) { /* nearly always, and it needs no copies */
        return matches_name_or_stem(pattern, name);
    }
    Text plain_pattern = {0};
    Text plain_name = {0};
    path_append_comparable(&plain_pattern, pattern);
    path_append_comparable(&plain_name, name);
    bool matches = false;
    for (Str end = text_str(&plain_name); end.size && !matches; str_next(&end, '/')) {
        matches = matches_name_or_stem(text_str(&plain_pattern), end);
    }
    text_free(&plain_pattern);
    text_free(&plain_name);
    return matches;
}
