/* From the expressions of a .natvis file to those of the probe language. */
#include "probes/compile/natvis.h"
#include "probes/language/expression.h"

const char *natvis_choose(Arena *arena, const char *condition, const char *value, const char *otherwise) {
    return condition && value
               ? arena_printf(arena, "(%s) ? (%s) : %s", condition, value, otherwise ? otherwise : "null")
               : value;
}

/* The position of the bracket that closes the one at `open`; the text's size if none does. */
static size_t closing(Str text, size_t open, char close) {
    size_t at = open;
    for (int depth = 0; at < text.size; at++) {
        depth += (text.data[at] == text.data[open]) - (text.data[at] == close);
        if (!depth) {
            break;
        }
    }
    return at;
}

/* static_cast<T>(x) becomes ((T)(x)). */
static const char *with_c_casts(Arena *arena, Str text) {
    enum { DEEPEST_CAST = 16 };
    size_t ends[DEEPEST_CAST];
    size_t depth = 0;
    Text out = {0};
    for (size_t at = 0; at < text.size; at++) {
        Str rest = str_slice(text, at, text.size);
        if (depth < DEEPEST_CAST &&
            (str_starts_with(rest, STR("static_cast<")) || str_starts_with(rest, STR("reinterpret_cast<")))) {
            size_t open = at + str_next(&rest, '<').size;
            at = closing(text, open, '>');
            text_printf(&out, "((%.*s)", STR_ARG(str_slice(text, open + 1, at)));
            ends[depth++] = closing(text, at + 1, ')');
            continue;
        }
        text_char(&out, text.data[at]);
        if (depth && ends[depth - 1] == at) {
            text_char(&out, ')');
            depth--;
        }
    }
    const char *result = arena_str(arena, text_str(&out));
    text_free(&out);
    return result;
}

static bool is_among(Str word, const char *words) {
    for (Str rest = str_from(words); rest.size;) {
        if (str_equal(word, str_next(&rest, ' '))) {
            return true;
        }
    }
    return false;
}

NatvisExpression natvis_expression(Arena *arena, Str text) {
    text = str_from(with_c_casts(arena, text));
    size_t comma = 0;
    for (int depth = 0; comma < text.size && (depth || text.data[comma] != ','); comma++) {
        char c = text.data[comma];
        depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    }
    NatvisExpression parsed = {.value = arena_str(arena, str_trim(str_slice(text, 0, comma)))};
    Str specifier = str_trim(str_slice(text, comma + 1, text.size));
    size_t end = 0;
    while (end < specifier.size && is_digit(specifier.data[end])) {
        end++;
    }
    if (str_starts_with(specifier, STR("["))) {
        end = closing(specifier, 0, ']') + 1;
        parsed.length = arena_str(arena, str_slice(specifier, 1, end - 1));
    } else if (end) {
        parsed.length = arena_str(arena, str_slice(specifier, 0, end));
    }
    parsed.style = str_trim(str_slice(specifier, end, specifier.size));
    parsed.character = is_among(parsed.style, "s sb s8 s8b") ? "char"
                       : is_among(parsed.style, "su sub")    ? "wchar_t"
                                                             : NULL;
    return parsed;
}

const char *natvis_value(Arena *arena, Str text) {
    NatvisExpression parsed = natvis_expression(arena, text);
    if (parsed.length) {
        return parsed.character ? arena_printf(arena, "text((%s *)(%s), %s)", parsed.character, parsed.value,
                                               parsed.length)
                                : NULL;
    }
    if (is_among(parsed.style, "x X h H")) {
        return arena_printf(arena, "(void *)(%s)", parsed.value);
    }
    return !parsed.style.size || parsed.character || is_among(parsed.style, "d g en na nd nr") ? parsed.value
                                                                                               : NULL;
}

bool natvis_next_piece(Arena *arena, const char **text, RulePart *piece, Error *error) {
    const char *at = *text;
    Text before = {0};
    for (; *at && (*at != '{' || at[1] == '{'); at++) {
        text_char(&before, *at);
        at += (*at == '{' || *at == '}') && at[1] == *at;
    }
    *piece = (RulePart){.name = arena_str(arena, text_str(&before))};
    text_free(&before);
    if (!*at) {
        return true;
    }
    Str inner = {at + 1, strcspn(at + 1, "}")};
    piece->value = inner.data[inner.size] ? natvis_value(arena, inner) : NULL;
    *text = piece->value ? inner.data + inner.size + 1 : at;
    return piece->value || error_set(error, "`{%.*s}` is not understood", STR_ARG(inner));
}
