#include "symbols/names/spellings.h"

#include "base/memory.h"
#include "symbols/names/qualified.h"

/* MSVC uses the second for types. */
static const char *const anonymous[] = {"`anonymous namespace'::", "`anonymous-namespace'::"};

/* "a::b" is the first two parts of "a::b::c". */
static Str first_parts(Str name, size_t count) {
    size_t total = 0;
    for (Str rest = name; rest.size; rest = qualified_split(rest).scope) {
        total++;
    }
    for (; total > count; total--) {
        name = qualified_split(name).scope;
    }
    return name;
}

bool spellings_next(Spellings *spellings) {
    size_t attempt = spellings->tried++;
    Str name = spellings->name;
    size_t outer_count = attempt ? (attempt - 1) / COUNT_OF(anonymous) : 0;
    Str outer = first_parts(name, outer_count);
    if (outer_count && (outer.size == name.size || str_contains(outer, STR("<")))) {
        return false;
    }
    size_t at = outer_count ? outer.size + strlen("::") : 0;
    text_truncate(&spellings->text, 0);
    text_append(&spellings->text, str_slice(name, 0, at));
    text_add(&spellings->text, attempt ? anonymous[(attempt - 1) % COUNT_OF(anonymous)] : "");
    text_append(&spellings->text, str_slice(name, at, name.size));
    return true;
}

void spelling_in_source(Str name, Text *out) {
    bool in_template = false;
    for (size_t at = 0; at < name.size; at++) {
        for (size_t i = 0; !in_template && name.data[at] == '`' && i < COUNT_OF(anonymous); i++) {
            Str prefix = str_from(anonymous[i]);
            Str rest = str_slice(name, at, name.size);
            at += rest.size > prefix.size && str_starts_with(rest, prefix) ? prefix.size : 0;
        }
        in_template |= name.data[at] == '<';
        text_char(out, name.data[at]);
    }
}

/* How long the "?A0x1234abcd" or "`anonymous-namespace'" at the start is; 0 if there is none. */
static size_t other_spelling_size(Str text) {
    if (str_starts_with(text, STR("?A0x"))) {
        return str_next(&text, ':').size;
    }
    Str hyphenated = STR("`anonymous-namespace'");
    return str_starts_with(text, hyphenated) ? hyphenated.size : 0;
}

void spelling_of_scope(Str scope, Text *out) {
    size_t copied = 0;
    for (size_t at = 0; at < scope.size && scope.data[at] != '<'; at++) {
        bool may_start = scope.data[at] == '?' || scope.data[at] == '`';
        size_t size = may_start ? other_spelling_size(str_slice(scope, at, scope.size)) : 0;
        if (size) {
            text_append(out, str_slice(scope, copied, at));
            text_add(out, "`anonymous namespace'");
            copied = at + size;
            at = copied;
        }
    }
    text_append(out, str_slice(scope, copied, scope.size));
}
