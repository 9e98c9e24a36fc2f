#include "probes/language/function_name.h"

#include "base/text.h"
#include "probes/language/expression.h"
#include "symbols/names/qualified.h"

#include <stdio.h>

static size_t copy_without_spaces(char *out, Str name) {
    size_t size = 0;
    for (size_t i = 0; i < name.size; i++) {
        if (!is_blank(name.data[i])) {
            out[size++] = name.data[i];
        }
    }
    return size;
}

Str name_without_spaces(Arena *arena, Str name) {
    char *copy = arena_alloc(arena, name.size + 1, 1);
    return (Str){copy, copy_without_spaces(copy, name)};
}

bool names_equal(Str a, Str b) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < a.size && is_blank(a.data[i])) {
            i++;
        }
        while (j < b.size && is_blank(b.data[j])) {
            j++;
        }
        if (i == a.size || j == b.size || a.data[i] != b.data[j]) {
            return i == a.size && j == b.size;
        }
    }
}

bool name_matches(Str pattern, Str name) {
    if (!name.size || !memchr(name.data, ' ', name.size)) {
        return wildcard_match(pattern, name);
    }
    char *copy = memory_new(name.size, 1);
    bool matches = wildcard_match(pattern, (Str){copy, copy_without_spaces(copy, name)});
    free(copy);
    return matches;
}

OverloadName overload_name_split(Str function) {
    Str rest = function;
    if (str_ends_with(rest, STR("const"))) {
        rest = str_trim(str_slice(rest, 0, rest.size - strlen("const")));
    }
    int depth = 0;
    for (size_t i = str_ends_with(rest, STR(")")) ? rest.size : 0; i-- > 1;) {
        depth += (rest.data[i] == ')') - (rest.data[i] == '(');
        if (!depth) {
            Str name = str_trim(str_slice(rest, 0, i));
            bool is_call_operator =
                str_equal(name, STR("operator")) || str_ends_with(name, STR("::operator"));
            if (is_call_operator) {
                break;
            }
            return (OverloadName){name, str_slice(function, i, function.size)};
        }
    }
    return (OverloadName){function, STR("")};
}

static void append_word(Text *out, Str word, bool keep_const) {
    static const struct {
        const char *word, *meaning;
    } spellings[] = {{"struct", ""},
                     {"class", ""},
                     {"enum", ""},
                     {"union", ""},
                     {"volatile", ""},
                     {"__int64", "longlong"},
                     {"int64_t", "longlong"},
                     {"uint64_t", "unsignedlonglong"},
                     {"size_t", "unsignedlonglong"},
                     {"int32_t", "int"},
                     {"uint32_t", "unsignedint"},
                     {"int16_t", "short"},
                     {"uint16_t", "unsignedshort"},
                     {"uint8_t", "unsignedchar"},
                     {"DWORD", "unsignedlong"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        word = str_equal(word, str_from(spellings[i].word)) ? str_from(spellings[i].meaning) : word;
    }
    /* "unsigned" and "unsigned int" are one type. */
    if (str_equal(word, STR("unsignedint"))) {
        word = STR("unsigned");
    }
    bool idle_int = str_equal(word, STR("int")) && str_ends_with(text_str(out), STR("unsigned"));
    if (!idle_int && (keep_const || !str_equal(word, STR("const")))) {
        text_append(out, word);
    }
}

static void normalize_types(Text *out, Str types, bool keep_const) {
    for (size_t i = 0; i < types.size;) {
        size_t end = i;
        while (end < types.size && is_word_character(types.data[end])) {
            end++;
        }
        if (end > i) {
            append_word(out, str_slice(types, i, end), keep_const);
        } else if (!is_blank(types.data[end++])) {
            text_char(out, types.data[i]);
        }
        i = end;
        if (str_equal(text_str(out), STR("(void)"))) {
            text_truncate(out, 1);
            text_char(out, ')');
        }
    }
}

bool overload_types_match(Str typed, Str actual, bool exactly) {
    Text a = {0};
    Text b = {0};
    normalize_types(&a, typed, exactly);
    normalize_types(&b, actual, exactly);
    bool match = str_equal(text_str(&a), text_str(&b));
    text_free(&a);
    text_free(&b);
    return match;
}

ScopedName scoped_name(const char *function, Str name) {
    return (ScopedName){.scope = str_from(function), .name = name};
}

bool scoped_name_next(ScopedName *scoped, Str *candidate) {
    if (scoped->done) {
        return false;
    }
    for (scoped->scope = qualified_split(scoped->scope).scope; scoped->scope.size;
         scoped->scope = qualified_split(scoped->scope).scope) {
        size_t size = scoped->scope.size + strlen("::") + scoped->name.size;
        if (size < sizeof scoped->text) {
            snprintf(scoped->text, sizeof scoped->text, "%.*s::%.*s", STR_ARG(scoped->scope),
                     STR_ARG(scoped->name));
            *candidate = (Str){scoped->text, size};
            return true;
        }
    }
    *candidate = scoped->name;
    scoped->done = true;
    return true;
}
