#include "symbols/interpreter/python_source.h"

#include "base/memory.h"

enum { DEEPEST_NESTING = 100 }; /* as in Python */

/* A logical line: brackets, strings and backslashes carry it over line ends. */
typedef struct {
    Str text; /* without its indentation */
    size_t indent;
    uint32_t last_line;
} Statement;

typedef struct {
    Str name; /* empty if the statement is no `def` or `class` */
    size_t indent;
    bool is_function;
} Definition;

/* The size of the string at the start of `text`. */
static size_t string_size(Str text) {
    bool is_triple = text.size >= 3 && text.data[1] == text.data[0] && text.data[2] == text.data[0];
    Str quote = str_slice(text, 0, is_triple ? 3 : 1);
    size_t at = quote.size;
    while (at < text.size && !str_starts_with(str_slice(text, at, text.size), quote)) {
        at += text.data[at] == '\\' ? 2 : 1;
    }
    return MIN(at + quote.size, text.size);
}

static Statement next_statement(Str *source, uint32_t first_line) {
    Statement statement = {.last_line = first_line};
    const char *text = source->data;
    size_t at = 0;
    while (at < source->size && (text[at] == ' ' || text[at] == '\t' || text[at] == '\f')) {
        at++;
    }
    statement.indent = at;
    for (int64_t brackets = 0; at < source->size && (text[at] != '\n' || brackets > 0);) {
        Str rest = str_slice(*source, at, source->size);
        char c = text[at];
        brackets += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        at += c == '#'                ? str_next(&rest, '\n').size
              : c == '"' || c == '\'' ? string_size(rest)
              : c == '\\'             ? (str_starts_with(rest, STR("\\\r\n")) ? 3 : 2)
                                      : 1;
    }
    statement.text = str_slice(*source, statement.indent, at);
    for (size_t i = 0; i < statement.text.size; i++) {
        statement.last_line += statement.text.data[i] == '\n';
    }
    *source = str_slice(*source, at + 1, source->size);
    return statement;
}

static Str next_word(Str *text) {
    size_t size = 0;
    while (size < text->size && !strchr(" \t\r\n(:[\\", text->data[size])) {
        size++;
    }
    Str word = str_slice(*text, 0, size);
    *text = str_trim(str_slice(*text, size, text->size));
    return word;
}

static Definition definition_in(Statement statement) {
    Str keyword = next_word(&statement.text);
    keyword = str_equal(keyword, STR("async")) ? next_word(&statement.text) : keyword;
    bool is_function = str_equal(keyword, STR("def"));
    return (Definition){is_function || str_equal(keyword, STR("class")) ? next_word(&statement.text)
                                                                        : STR(""),
                        statement.indent, is_function};
}

/* Lambdas and comprehensions have names such as <lambda>. In a definition they may be inside it or out. */
static bool holds_code(Statement statement, Definition defined, Str name) {
    if (!str_starts_with(name, STR("<"))) {
        return str_equal(defined.name, name);
    }
    return !defined.name.size &&
           str_contains(statement.text, str_equal(name, STR("<lambda>")) ? STR("lambda") : STR("for"));
}

void python_source_qualifier(Str source, uint32_t first_line, Str name, Text *out) {
    Definition open[DEEPEST_NESTING];
    size_t depth = 0;
    for (uint32_t line = 1; source.size && depth < DEEPEST_NESTING;) {
        Statement statement = next_statement(&source, line);
        line = statement.last_line + 1;
        /* Decorated code starts at its first decorator. */
        if (!str_trim(statement.text).size || statement.text.data[0] == '#' ||
            (statement.text.data[0] == '@' && !str_starts_with(name, STR("<")))) {
            continue;
        }
        while (depth && open[depth - 1].indent >= statement.indent) {
            depth--;
        }
        Definition defined = definition_in(statement);
        if (statement.last_line >= first_line) {
            for (size_t i = 0; i < depth && holds_code(statement, defined, name); i++) {
                text_append(out, open[i].name);
                text_add(out, open[i].is_function ? ".<locals>." : ".");
            }
            return;
        }
        if (defined.name.size) {
            open[depth++] = defined;
        }
    }
}
