/* expression.h: the syntax tree of a capture or condition, and its parser. */
#ifndef PROBES_LANGUAGE_EXPRESSION_H
#define PROBES_LANGUAGE_EXPRESSION_H

#include "probes/language/spec.h"
#include "probes/shared/operator.h"

typedef enum {
    EXPRESSION_INTEGER,
    EXPRESSION_FLOAT,
    EXPRESSION_TEXT, /* `name` holds it */
    EXPRESSION_NULL,
    EXPRESSION_NAME,     /* [module!]name */
    EXPRESSION_FIELD,    /* left.name or left->name; if the name is "#N", `integer` is N */
    EXPRESSION_INDEX,    /* left[right] */
    EXPRESSION_CAST,     /* ([module!]name, then `integer` stars) left */
    EXPRESSION_OUT,      /* out(left) */
    EXPRESSION_COUNTED,  /* text(left, right) */
    EXPRESSION_BYTES,    /* bytes(left, right) */
    EXPRESSION_UNDER,    /* under(left), which is quoted text */
    EXPRESSION_SIZEOF,   /* sizeof(name) */
    EXPRESSION_UNARY,    /* operation left */
    EXPRESSION_BINARY,   /* left operation right */
    EXPRESSION_SELECTION /* test ? left : right */
} ExpressionKind;

struct Expression {
    ExpressionKind kind;
    Operator operation;
    Str text; /* all of it, within the spec's text */
    Str module, name;
    const Expression *left, *right, *test;
    uint64_t integer;
    double real;
    uint8_t size; /* of a literal number's type */
    bool is_signed;
    bool needs_entry; /* it has a name that is read when the call begins */
    bool needs_leave; /* it has ret, duration, last_error, rax or out() */
    unsigned height;
};

typedef struct {
    Arena *arena;
    const ProbeSpec *spec;
    Error *error;
    const char *at;       /* the next character, never a space */
    const char *taken_to; /* the end of the last token */
    unsigned depth, open_selections;
} Parser;

/* Parses as much as is an expression. NULL on a mistake. */
const Expression *expression_parse(Parser *parser);

/* literal.c */
bool literal_starts(const char *at);
/* Fills in the number or quoted text at the parser's position. */
bool literal_parse(Parser *parser, Expression *literal);

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_word_character(char c) {
    return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || is_digit(c) || c == '_' || c == '$' ||
           c & 0x80;
}

static inline const char *skip_blanks(const char *at) {
    while (is_blank(*at)) {
        at++;
    }
    return at;
}

static inline Str str_between(const char *begin, const char *end) {
    return (Str){begin, (size_t)(end - begin)};
}

/* Empty if no word starts there. */
static inline Str word_at(const char *at) {
    const char *end = at;
    while (is_word_character(*end)) {
        end++;
    }
    return str_between(at, end);
}

static inline void parser_move_to(Parser *parser, const char *end) {
    parser->taken_to = end;
    parser->at = skip_blanks(end);
}

static inline bool parser_take(Parser *parser, const char *token) {
    size_t size = strlen(token);
    if (strncmp(parser->at, token, size) != 0) {
        return false;
    }
    parser_move_to(parser, parser->at + size);
    return true;
}

/* A usage error at the next token: "expected WHAT". Returns false. */
bool parser_expected(const Parser *parser, const char *what);

#endif
