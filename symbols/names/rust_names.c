#include "symbols/names/rust_names.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

enum { HASH_SIZE = 17 };

/* Between dollar signs stands a short name, or `u` and a character's number. 0 if it is neither. */
static char unescaped(Str code) {
    static const char *const names[] = {"LT<", "GT>", "RF&", "BP*", "LP(", "RP)", "SP@", "C,"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (code.size + 1 == strlen(names[i]) && str_starts_with(str_from(names[i]), code)) {
            return names[i][code.size];
        }
    }
    long number = code.size == 3 && code.data[0] == 'u' ? strtol(code.data + 1, NULL, 16) : 0;
    return (char)(number >= ' ' && number <= '~' ? number : 0);
}

static void append_part(Text *out, Str part) {
    part = str_slice(part, str_starts_with(part, STR("_$")), part.size);
    while (part.size) {
        Str rest = str_slice(part, 1, part.size), after = rest;
        char escaped = (char)(part.data[0] == '$' ? unescaped(str_next(&after, '$')) : 0);
        if (escaped) {
            text_char(out, escaped);
            part = after;
        } else if (str_starts_with(part, STR(".."))) {
            text_add(out, "::");
            part = str_slice(part, 2, part.size);
        } else {
            text_char(out, part.data[0]);
            part = rest;
        }
    }
}

const char *rust_demangle(Arena *arena, const char *decorated) {
    if (strncmp(decorated, "_ZN", 3) != 0 || !strstr(decorated, "17h")) {
        return NULL;
    }
    Text path = {0};
    const char *name = NULL;
    for (const char *at = decorated + 3; !name && *at >= '1' && *at <= '9';) {
        char *part;
        size_t size = strtoul(at, &part, 10);
        if (size >= strlen(part)) {
            break;
        }
        at = part + size;
        if (*at == 'E' && size == HASH_SIZE && part[0] == 'h' && path.size &&
            strspn(part + 1, "0123456789abcdef") == HASH_SIZE - 1) {
            name = arena_str(arena, text_str(&path));
        }
        text_add(&path, path.size ? "::" : "");
        append_part(&path, (Str){part, size});
    }
    text_free(&path);
    return name;
}
