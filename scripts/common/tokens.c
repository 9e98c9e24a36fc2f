#include "scripts/common/tokens.h"

typedef struct {
    Str rest;
    bool is_lua;
} Scanner;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c) {
    return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || c == '_' || is_digit(c) || (uint8_t)c >= 0x80;
}

/* The size of `text` up to the end of the first `closing` at or after `from`. */
static size_t size_through(Str text, size_t from, Str closing) {
    while (from < text.size && !str_starts_with(str_slice(text, from, text.size), closing)) {
        from++;
    }
    return MIN(from + closing.size, text.size);
}

/* Lua's [==[ ... ]==]; 0 if `text` does not start one. */
static size_t long_bracket_size(Str text) {
    char closing[32] = "]";
    size_t at = 1;
    for (; at < text.size && text.data[at] == '=' && at < sizeof closing - 1; at++) {
        closing[at] = '=';
    }
    if (at >= text.size || text.data[0] != '[' || text.data[at] != '[') {
        return 0;
    }
    closing[at] = ']';
    return size_through(text, at + 1, (Str){closing, at + 1});
}

static size_t line_size(Str text) {
    return str_next(&text, '\n').size;
}

static size_t gap_size(const Scanner *scanner) {
    Str rest = scanner->rest;
    if (scanner->is_lua && str_starts_with(rest, STR("--"))) {
        size_t long_size = long_bracket_size(str_slice(rest, 2, rest.size));
        return long_size ? long_size + 2 : line_size(rest);
    }
    if (!scanner->is_lua && str_starts_with(rest, STR("//"))) {
        return line_size(rest);
    }
    if (!scanner->is_lua && str_starts_with(rest, STR("/*"))) {
        return size_through(rest, 2, STR("*/"));
    }
    return str_starts_with(rest, STR("\\\n")) ? 2 : (uint8_t)rest.data[0] <= ' ';
}

static size_t quoted_size(Str text) {
    size_t at = 1;
    while (at < text.size && text.data[at] != text.data[0] && text.data[at] != '\n') {
        at += text.data[at] == '\\' ? 2 : 1;
    }
    return MIN(at + (at < text.size && text.data[at] != '\n'), text.size);
}

static Word scan_word(const Scanner *scanner) {
    static const char *const pairs[] = {"->", "..", "==", "~=", "!=", "<=", ">=", "::"};
    Str rest = scanner->rest;
    char first = rest.data[0];
    size_t size = scanner->is_lua ? long_bracket_size(rest) : 0;
    WordKind kind = WORD_STRING;
    if (first == '"' || first == '\'') {
        size = quoted_size(rest);
    } else if (is_name_part(first)) {
        kind = is_digit(first) ? WORD_NUMBER : WORD_NAME;
        while (size < rest.size &&
               (is_name_part(rest.data[size]) || (is_digit(first) && rest.data[size] == '.'))) {
            size++;
        }
    } else if (!size) {
        kind = WORD_SYMBOL;
        size = 1;
        for (size_t i = 0; i < COUNT_OF(pairs); i++) {
            size += str_starts_with(rest, str_from(pairs[i]));
        }
    }
    return (Word){.kind = kind, .text = {rest.data, size}};
}

void script_tokenize(Str source, ScriptLanguage language, WordList *words) {
    Scanner scanner = {source, language == LANGUAGE_LUA};
    uint32_t line = 1;
    bool starts_line = true;
    while (scanner.rest.size) {
        size_t size = gap_size(&scanner);
        if (size) {
            starts_line |= scanner.rest.data[0] == '\n';
        } else {
            Word word = scan_word(&scanner);
            word.line = line;
            word.starts_line = starts_line;
            vector_push(words, word);
            size = word.text.size;
            starts_line = false;
        }
        for (size_t i = 0; i < size; i++) {
            line += scanner.rest.data[i] == '\n';
        }
        scanner.rest = str_slice(scanner.rest, size, scanner.rest.size);
    }
    for (size_t i = 0; i < WORDS_AHEAD; i++) {
        vector_push(words, (Word){WORD_END, scanner.rest, line, true});
    }
    words->count -= WORDS_AHEAD;
}

bool word_calls_with_string(const Word *word, const char *name, Str *text) {
    const Word *argument = word + 1 + word_is(word + 1, "(");
    if (!word_is(word, name) || argument->kind != WORD_STRING || word_is(argument + 1, "..")) {
        return false;
    }
    *text = word_string(argument);
    return true;
}

size_t word_selects(const Word *word, Str *name) {
    if (word_is(word, ".") && word[1].kind == WORD_NAME) {
        *name = word[1].text;
        return 2;
    }
    if (word_is(word, "[") && word[1].kind == WORD_STRING && word_is(word + 2, "]")) {
        *name = word_string(word + 1);
        return 3;
    }
    return 0;
}
