#include "base/json_reader.h"

#include "base/units.h"
#include "base/utf.h"

enum { DEEPEST = 64 };

static void advance(Str *rest, size_t count) {
    rest->data += count;
    rest->size -= count;
}

static bool take_any(Str *rest, const char *choices) {
    bool found = rest->size && rest->data[0] && strchr(choices, rest->data[0]);
    advance(rest, found);
    return found;
}

static void skip_space(Str *rest) {
    while (rest->size && rest->data[0] <= ' ' && take_any(rest, " \t\r\n")) {
    }
}

static bool take(Str *rest, char wanted) {
    skip_space(rest);
    bool found = rest->size && rest->data[0] == wanted;
    advance(rest, found);
    return found;
}

static bool skip_digits(Str *rest) {
    size_t count = 0;
    while (count < rest->size && rest->data[count] >= '0' && rest->data[count] <= '9') {
        count++;
    }
    advance(rest, count);
    return count > 0;
}

static bool skip_number(Str *rest) {
    take_any(rest, "-");
    if (!take_any(rest, "0") && !skip_digits(rest)) {
        return false;
    }
    if (take_any(rest, ".") && !skip_digits(rest)) {
        return false;
    }
    if (!take_any(rest, "eE")) {
        return true;
    }
    take_any(rest, "+-");
    return skip_digits(rest);
}

static bool skip_escape(Str *rest) {
    if (!take_any(rest, "u")) {
        return take_any(rest, "\"\\/bfnrt");
    }
    int digits = 0;
    while (digits < 4 && take_any(rest, "0123456789abcdefABCDEF")) {
        digits++;
    }
    return digits == 4;
}

static bool skip_string(Str *rest) {
    if (!take(rest, '"')) {
        return false;
    }
    while (rest->size) {
        unsigned char c = (unsigned char)rest->data[0];
        advance(rest, 1);
        if (c == '"') {
            return true;
        }
        if (c < ' ' || (c == '\\' && !skip_escape(rest))) {
            break;
        }
    }
    return false;
}

static bool skip_value(Str *rest, unsigned depth) {
    skip_space(rest);
    if (rest->size && rest->data[0] == '"') {
        return skip_string(rest);
    }
    bool is_object = take(rest, '{');
    if (is_object || take(rest, '[')) {
        char end = is_object ? '}' : ']';
        if (take(rest, end)) {
            return true;
        }
        do {
            bool has_key = !is_object || (skip_string(rest) && take(rest, ':'));
            if (!has_key || depth == DEEPEST || !skip_value(rest, depth + 1)) {
                return false;
            }
        } while (take(rest, ','));
        return take(rest, end);
    }
    const Str words[] = {STR("null"), STR("true"), STR("false")};
    for (size_t i = 0; rest->size && rest->data[0] > '9' && i < sizeof words / sizeof *words; i++) {
        if (str_starts_with(*rest, words[i])) {
            advance(rest, words[i].size);
            return true;
        }
    }
    return skip_number(rest);
}

static bool take_value(Str *rest, Str *value) {
    skip_space(rest);
    value->data = rest->data;
    bool valid = skip_value(rest, 0);
    value->size = (size_t)(rest->data - value->data);
    return valid;
}

bool json_is_valid(Str text) {
    bool valid = text.size && skip_value(&text, 0);
    skip_space(&text);
    return valid && text.size == 0;
}

bool json_next_member(Str *rest, Str *key, Str *value) {
    return rest->size && (take(rest, '{') || take(rest, ',')) && take_value(rest, key) &&
           key->data[0] == '"' && take(rest, ':') && take_value(rest, value);
}

bool json_next_item(Str *rest, Str *value) {
    return rest->size && (take(rest, '[') || take(rest, ',')) && take_value(rest, value);
}

/* A run of \uXXXX is read as one, since two of them may make one character. */
static void append_utf16(Text *out, Str *rest) {
    Text units = {0};
    uint64_t unit;
    while (rest->size >= 6 && str_starts_with(*rest, STR("\\u")) &&
           parse_hex(str_slice(*rest, 2, 6), &unit)) {
        text_bytes(&units, (uint8_t[]){(uint8_t)unit, (uint8_t)(unit >> 8)}, 2);
        advance(rest, 6);
    }
    advance(rest, units.size ? 0 : 2);
    utf8_from_utf16(out, (ByteSpan){(const uint8_t *)text_cstr(&units), units.size});
    text_free(&units);
}

void json_append_plain(Text *out, Str value) {
    if (!json_is_string(value)) {
        text_append(out, value);
        return;
    }
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    for (Str rest = str_slice(value, 1, value.size - 1); rest.size;) {
        if (rest.data[0] != '\\' || rest.size == 1) {
            text_char(out, rest.data[0]);
            advance(&rest, 1);
        } else if (rest.data[1] == 'u') {
            append_utf16(out, &rest);
        } else {
            const char *letter = strchr(letters, rest.data[1]);
            text_bytes(out, letter ? &meanings[letter - letters] : &rest.data[1], 1);
            advance(&rest, 2);
        }
    }
}

const char *json_plain(Arena *arena, Str value) {
    Text plain = {0};
    json_append_plain(&plain, value);
    const char *kept = arena_str(arena, text_str(&plain));
    text_free(&plain);
    return kept;
}

Str json_member(Str object, const char *key) {
    Text plain = {0};
    Str found = STR("");
    for (Str own, value; !found.size && json_next_member(&object, &own, &value);) {
        text_truncate(&plain, 0);
        json_append_plain(&plain, own);
        found = str_equal(text_str(&plain), str_from(key)) ? value : found;
    }
    text_free(&plain);
    return found;
}

void json_append_members(Text *out, Str object, const char *separator) {
    const char *before = "";
    for (Str key, value; json_next_member(&object, &key, &value); before = separator) {
        text_add(out, before);
        json_append_plain(out, key);
        text_char(out, '=');
        json_append_plain(out, value);
    }
}

const char *json_readable(Arena *arena, Str json) {
    if (!json_is_valid(json) || json.data[0] != '{') {
        return json_plain(arena, json);
    }
    Text text = {0};
    json_append_members(&text, json, "  ");
    const char *kept = arena_str(arena, text_str(&text));
    text_free(&text);
    return kept;
}
