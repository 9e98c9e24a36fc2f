#include "symbols/names/demangle.h"

#include "base/memory.h"
#include "symbols/names/microsoft_names.h"
#include "symbols/names/qualified.h"
#include "symbols/names/rust_names.h"

char *__cxa_demangle(const char *decorated, char *buffer, size_t *size, int *status);

enum { LONGEST_ITANIUM_NAME = 1024 };

bool demangle_applies(const char *decorated) {
    return decorated[0] == '?' || !strncmp(decorated, "_Z", 2) || !strncmp(decorated, "_RN", 3) ||
           !strncmp(decorated, "_RI", 3);
}

/* The index of the bracket that opens the one at `close`; SIZE_MAX if there is none. */
static size_t opening_bracket(Str text, size_t close, char opener) {
    size_t depth = 0;
    for (size_t i = close + 1; i-- > 0;) {
        depth += text.data[i] == text.data[close];
        if (text.data[i] == opener && --depth == 0) {
            return i;
        }
    }
    return SIZE_MAX;
}

/* A function template's name comes after its result: at the last space outside brackets. */
static size_t start_of_name(Str declaration) {
    size_t start = 0;
    int depth = 0;
    for (size_t i = 0; i < declaration.size && str_ends_with(declaration, STR(">")); i++) {
        char c = declaration.data[i];
        if (depth == 0 && str_starts_with(str_slice(declaration, i, declaration.size), STR("operator"))) {
            break;
        }
        depth += (c == '<' || c == '(' || c == '{') - (c == '>' || c == ')' || c == '}');
        start = depth == 0 && c == ' ' ? i + 1 : start;
    }
    return start;
}

/* Nothing tells a class from a namespace here, so a scope counts as a class unless it is in lower case. */
static bool seems_to_be_method(Str name, bool is_qualified) {
    Str scope = qualified_split(qualified_split(name).scope).own;
    Str own = qualified_split(name).own;
    return is_qualified ||
           (scope.size && (ascii_lower(scope.data[0]) != scope.data[0] || str_ends_with(scope, STR(">")) ||
                           str_equal(scope, own) || str_starts_with(own, STR("~"))));
}

static void split_itanium(Arena *arena, Str text, Demangled *result) {
    const char *clone = strstr(text.data, " [clone ");
    text.size = clone ? (size_t)(clone - text.data) : text.size;
    size_t close = text.size;
    while (close > 0 && strchr("constvolatile &", text.data[close - 1])) {
        close--;
    }
    size_t open = close > 0 && text.data[close - 1] == ')' ? opening_bracket(text, close - 1, '(') : SIZE_MAX;
    if (open == SIZE_MAX || open == 0) {
        result->name = arena_str(arena, text);
        return;
    }
    size_t start = start_of_name(str_slice(text, 0, open));
    result->name = arena_str(arena, str_slice(text, start, open));
    result->result = start ? arena_str(arena, str_slice(text, 0, start - 1)) : NULL;
    result->parameters = arena_str(arena, str_slice(text, open + 1, close - 1));
    result->is_const = str_contains(str_slice(text, close, text.size), STR("const"));
    result->has_this = seems_to_be_method(str_from(result->name), close < text.size);
}

/* "f[abi:cxx11]" is `f` in the source and in a PDB. */
static void remove_abi_tags(char *text) {
    for (char *tag = text, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));) {
        memmove(tag, end + 1, strlen(end + 1) + 1);
    }
}

static bool demangle_itanium(Arena *arena, const char *decorated, Demangled *result) {
    bool is_v0 = decorated[1] == 'R';
    result->name = (is_v0 ? rust_v0_demangle : rust_demangle)(arena, decorated);
    if (result->name || is_v0) {
        return result->name != NULL;
    }
    int status = 0;
    char *text =
        strlen(decorated) <= LONGEST_ITANIUM_NAME ? __cxa_demangle(decorated, NULL, NULL, &status) : NULL;
    if (!text) {
        return false;
    }
    result->is_itanium = true;
    remove_abi_tags(text);
    /* A copy such as f.isra.0 keeps that suffix, as it does in C, and may take other parameters than f. */
    const char *suffix = strchr(decorated, '.');
    char *note = suffix ? strstr(text, " (.") : NULL;
    note = suffix && !note ? strstr(text, " [clone ") : note;
    split_itanium(arena, (Str){text, note ? (size_t)(note - text) : strlen(text)}, result);
    if (note && strcmp(suffix, ".cold") != 0) {
        result->name = arena_printf(arena, "%s%s", result->name, suffix);
        result->parameters = NULL;
    }
    free(text);
    return true;
}

bool demangle(Arena *arena, const char *decorated, Demangled *result) {
    *result = (Demangled){0};
    return demangle_applies(decorated) &&
           (decorated[0] == '?' ? microsoft_demangle : demangle_itanium)(arena, decorated, result);
}

bool demangle_has_no_result(Str name) {
    Str own = qualified_split(name).own;
    Str scope = qualified_split(qualified_split(name).scope).own;
    bool is_conversion = str_starts_with(own, STR("operator ")) &&
                         !str_starts_with(own, STR("operator new")) &&
                         !str_starts_with(own, STR("operator delete"));
    return is_conversion || str_starts_with(own, STR("~")) ||
           str_equal(str_next(&scope, '<'), str_next(&own, '<'));
}

/* Compilers name them "`f'::`1'::catch$0", "f$fin$0" or "?dtor$2@?0?f@4HA". */
bool demangle_is_funclet(Str name) {
    static const char *const markers[] = {"catch", "dtor", "fin", "filt"};
    const char *first = memchr(name.data, '$', name.size);
    for (size_t at = first ? (size_t)(first - name.data) : name.size; at + 1 < name.size; at++) {
        bool numbered = name.data[at] == '$' && name.data[at + 1] >= '0' && name.data[at + 1] <= '9';
        for (size_t i = 0; numbered && i < COUNT_OF(markers); i++) {
            Str before = str_slice(name, 0, at);
            if (str_ends_with(before, str_from(markers[i])) && at > strlen(markers[i]) &&
                strchr(":$?", name.data[at - strlen(markers[i]) - 1])) {
                return true;
            }
        }
    }
    return false;
}
