#include "probes/compile/stored_fields.h"

#include "base/units.h"
#include "base/utf.h"
#include "probes/language/function_name.h"

/* Takes text up to the first `,`, `:` or closing bracket that is outside all strings and brackets. */
static Str take_value(Str *rest) {
    size_t end = 0;
    size_t depth = 0;
    for (bool quoted = false; end < rest->size; end++) {
        char c = rest->data[end];
        bool closes = c == '}' || c == ']';
        if (quoted) {
            end += c == '\\';
            quoted = c != '"';
        } else if (!depth && (closes || c == ',' || c == ':')) {
            break;
        } else {
            quoted = c == '"';
            depth = depth + (c == '{' || c == '[') - closes;
        }
    }
    Str value = str_trim(str_slice(*rest, 0, end));
    *rest = str_slice(*rest, end, rest->size);
    return value;
}

bool stored_next(Str *rest, Str *key, Str *value) {
    if (!rest->size || (rest->data[0] != '{' && rest->data[0] != '[' && rest->data[0] != ',')) {
        return false;
    }
    *rest = str_slice(*rest, 1, rest->size);
    *key = STR("");
    *value = take_value(rest);
    if (rest->size && rest->data[0] == ':') {
        *rest = str_slice(*rest, 1, rest->size);
        *key = *value;
        *value = take_value(rest);
    }
    return value->size;
}

/* Takes a run of \uXXXX, which may hold surrogate pairs. */
static void take_code_units(Str *rest, Text *out) {
    Text units = {0};
    for (uint64_t unit = 0; str_starts_with(*rest, STR("\\u")); *rest = str_slice(*rest, 6, rest->size)) {
        unit = parse_hex(str_slice(*rest, 2, 6), &unit) ? unit : UTF_REPLACEMENT;
        text_bytes(&units, &(uint16_t){(uint16_t)unit}, 2);
    }
    utf8_from_utf16(out, span_of(units.data, units.size));
    text_free(&units);
}

void stored_string(Str value, Text *out) {
    static const char letters[] = "bfnrt";
    for (Str rest = str_slice(value, 1, value.size - 1); rest.size;) {
        const char *escape = memchr(rest.data, '\\', rest.size);
        size_t plain = escape ? (size_t)(escape - rest.data) : rest.size;
        text_bytes(out, rest.data, plain);
        rest = str_slice(rest, plain, rest.size);
        if (str_starts_with(rest, STR("\\u"))) {
            take_code_units(&rest, out);
            continue;
        }
        if (rest.size > 1) {
            const char *letter = memchr(letters, rest.data[1], sizeof letters - 1);
            text_bytes(out, letter ? &"\b\f\n\r\t"[letter - letters] : &rest.data[1], 1);
        }
        rest = str_slice(rest, 2, rest.size);
    }
}

static bool key_equals(Str quoted, Str key) {
    if (!memchr(quoted.data, '\\', quoted.size)) {
        return names_equal(str_slice(quoted, 1, quoted.size - 1), key);
    }
    Text plain = {0};
    stored_string(quoted, &plain);
    bool equal = names_equal(text_str(&plain), key);
    text_free(&plain);
    return equal;
}

bool stored_member(Str object, Str key, Str *value) {
    for (Str own; stored_next(&object, &own, value);) {
        if (own.size && key_equals(own, key)) {
            return true;
        }
    }
    return false;
}

bool stored_item(Str container, uint64_t position, Str *value) {
    for (Str key; stored_next(&container, &key, value); position--) {
        if (!position) {
            return true;
        }
    }
    return false;
}
