/* C's expression grammar by recursive descent, straight from the characters. No type is known yet, so a
 * cast is told from a parenthesis by its shape. */
#include "probes/language/expression.h"

enum { DEEPEST = 64, TALLEST = 100 };

/* A token comes before any that it starts with. */
static const struct {
    const char *token;
    Operator operation;
    int precedence;
} binary_operators[] = {{"||", OPERATOR_OR, 1},
                        {"&&", OPERATOR_AND, 2},
                        {"|", OPERATOR_BIT_OR, 3},
                        {"^", OPERATOR_BIT_XOR, 4},
                        {"&", OPERATOR_BIT_AND, 5},
                        {"==", OPERATOR_EQUAL, 6},
                        {"!=", OPERATOR_NOT_EQUAL, 6},
                        {"~", OPERATOR_MATCH, 6},
                        {"!~", OPERATOR_NOT_MATCH, 6},
                        {"<<", OPERATOR_SHIFT_LEFT, 8},
                        {">>", OPERATOR_SHIFT_RIGHT, 8},
                        {"<=", OPERATOR_LESS_EQUAL, 7},
                        {">=", OPERATOR_GREATER_EQUAL, 7},
                        {"<", OPERATOR_LESS, 7},
                        {">", OPERATOR_GREATER, 7},
                        {"+", OPERATOR_ADD, 9},
                        {"-", OPERATOR_SUBTRACT, 9},
                        {"*", OPERATOR_MULTIPLY, 10},
                        {"/", OPERATOR_DIVIDE, 10},
                        {"%", OPERATOR_REMAINDER, 10}};

static const struct {
    const char *token;
    Operator operation;
} unary_operators[] = {{"-", OPERATOR_NEGATE},
                       {"!", OPERATOR_NOT},
                       {"~", OPERATOR_COMPLEMENT},
                       {"*", OPERATOR_DEREFERENCE},
                       {"&", OPERATOR_ADDRESS}};

static const Expression *parse_unary(Parser *parser);

bool parser_expected(const Parser *parser, const char *what) {
    Str place = word_at(parser->at);
    place.size += !place.size && *parser->at;
    const char *hint = *parser->at == '=' ? "; to compare, write `==`" : "";
    return probe_error(parser->spec, place, parser->error, "expected %s%s", what, hint);
}

static bool expect(Parser *parser, const char *token) {
    return parser_take(parser, token) || parser_expected(parser, arena_printf(parser->arena, "`%s`", token));
}

static bool is_one_of(Str word, const char *words) {
    for (Str rest = str_from(words); rest.size;) {
        if (str_equal(word, str_next(&rest, ' '))) {
            return true;
        }
    }
    return false;
}

static const Expression *too_deep(Parser *parser) {
    probe_error(parser->spec, (Str){parser->at, 0}, parser->error,
                "this expression is nested too deeply; split it into several");
    return NULL;
}

/* Completes a node that began at `begin` and ends with the last token taken. */
static const Expression *finish(Parser *parser, const char *begin, Expression node) {
    const Expression *children[] = {node.left, node.right, node.test};
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if (children[i]) {
            node.needs_entry |= children[i]->needs_entry;
            node.needs_leave |= children[i]->needs_leave;
            node.height = MAX(node.height, children[i]->height + 1);
        }
    }
    node.text = str_between(begin, parser->taken_to);
    return node.height > TALLEST ? too_deep(parser) : arena_copy(parser->arena, &node, sizeof node);
}

/* Takes "module!" or "module:" if it is next. Outside a cast, a dash would be a subtraction. */
static Str take_module(Parser *parser, bool in_cast) {
    const char *end = parser->at;
    while (is_word_character(*end) || (in_cast && *end && strchr(".-+", *end))) {
        end++;
    }
    if (*end == '.' && is_one_of(word_at(end + 1), "dll exe DLL EXE")) {
        end += 4;
    }
    bool separated = *end == '!' || (*end == ':' && !parser->open_selections);
    if (end == parser->at || !separated || !is_word_character(end[1])) {
        return STR("");
    }
    Str module = str_between(parser->at, end);
    parser_move_to(parser, end + 1);
    return module;
}

/* Past the `>` that closes the `<` at `at`; NULL if none does. */
static const char *skip_template_arguments(const char *at) {
    for (int angles = 0, parentheses = 0; *at && parentheses >= 0; at++) {
        angles += (*at == '<') - (*at == '>');
        parentheses += (*at == '(') - (*at == ')');
        if (!angles) {
            return at + 1;
        }
    }
    return NULL;
}

/* Where a name such as a::b ends, or for a type a::b<c>::d. */
static const char *skip_qualified_name(const char *at, bool is_type) {
    for (;;) {
        at += word_at(at).size;
        const char *after = is_type && *at == '<' ? skip_template_arguments(at) : NULL;
        at = after ? after : at;
        if (at[0] != ':' || at[1] != ':' || !is_word_character(at[2])) {
            return at;
        }
        at += 2;
    }
}

static bool take_qualifiers(Parser *parser) {
    const char *begin = parser->at;
    while (is_one_of(word_at(parser->at), "const volatile struct class union enum")) {
        parser_move_to(parser, parser->at + word_at(parser->at).size);
    }
    return parser->at != begin;
}

/* Reads "(TYPE)" into `cast`, or returns false. The caller must then restore the parser's position. */
static bool take_cast(Parser *parser, Expression *cast) {
    parser_take(parser, "(");
    bool certain = take_qualifiers(parser);
    cast->module = take_module(parser, true);
    const char *begin = parser->at;
    if (!is_word_character(*begin) || is_digit(*begin)) {
        return false;
    }
    parser_move_to(parser, skip_qualified_name(begin, true));
    while (is_one_of(word_at(parser->at), "int long short char double signed unsigned __int64")) {
        parser_move_to(parser, parser->at + word_at(parser->at).size);
    }
    cast->name = str_between(begin, parser->taken_to);
    for (take_qualifiers(parser); parser_take(parser, "*"); take_qualifiers(parser)) {
        cast->integer++;
    }
    if (!parser_take(parser, ")")) {
        return false;
    }
    char next = *parser->at;
    if (certain || cast->integer || is_word_character(next) || next == '(' || literal_starts(parser->at)) {
        return true;
    }
    /* (name) * x is a product unless the name looks like a type's. */
    bool looks_like_type =
        (*begin >= 'A' && *begin <= 'Z') || str_ends_with(cast->name, STR("_t")) ||
        is_one_of(word_at(begin), "bool char short int long float double signed unsigned __int64");
    return looks_like_type && next && strchr("*&-~!", next) && parser->at[1] != '&' && parser->at[1] != '=';
}

static const Expression *parse_sizeof(Parser *parser, const char *begin) {
    Expression node = {.kind = EXPRESSION_SIZEOF, .name = {parser->at, strcspn(parser->at, ")")}};
    parser_move_to(parser, parser->at + node.name.size);
    return expect(parser, ")") ? finish(parser, begin, node) : NULL;
}

static const Expression *parse_call(Parser *parser, Str name) {
    Expression node = {.kind = EXPRESSION_OUT, .needs_leave = true};
    if (parser->spec->is_inside && !parser->spec->last_line && str_equal(name, STR("out"))) {
        probe_error(parser->spec, name, parser->error,
                    "a line or an instruction does not return; leave out out()");
        return NULL;
    }
    if (str_equal(name, STR("sizeof"))) {
        return parse_sizeof(parser, name.data);
    }
    if (is_one_of(name, "text bytes")) {
        node = (Expression){.kind = name.data[0] == 't' ? EXPRESSION_COUNTED : EXPRESSION_BYTES};
    } else if (str_equal(name, STR("under"))) {
        node = (Expression){.kind = EXPRESSION_UNDER, .needs_entry = true};
        if (*parser->at != '\'' && *parser->at != '"') {
            parser_expected(parser, "a function's name in quotes, as in under('load_*')");
            return NULL;
        }
    } else if (!str_equal(name, STR("out"))) {
        probe_error(parser->spec, name, parser->error,
                    "a probe cannot call `%.*s`; it has only out(VALUE), text(POINTER, LENGTH), "
                    "bytes(POINTER, LENGTH) and under('FUNCTION'), and "
                    "compares text with == and ~",
                    STR_ARG(name));
        return NULL;
    }
    node.left = expression_parse(parser);
    if (!node.left) {
        return NULL;
    }
    if (node.kind == EXPRESSION_COUNTED || node.kind == EXPRESSION_BYTES) {
        node.right = expect(parser, ",") ? expression_parse(parser) : NULL;
        if (!node.right) {
            return NULL;
        }
    }
    return expect(parser, ")") ? finish(parser, name.data, node) : NULL;
}

static const Expression *parse_name(Parser *parser) {
    const char *begin = parser->at;
    Expression node = {.kind = EXPRESSION_NAME, .module = take_module(parser, false)};
    node.name = str_between(parser->at, skip_qualified_name(parser->at, false));
    parser_move_to(parser, node.name.data + node.name.size);
    Str keyword = node.module.size ? STR("") : node.name;
    if (parser_take(parser, "(")) {
        return parse_call(parser, node.name);
    }
    if (is_one_of(keyword, "null NULL nullptr")) {
        node.kind = EXPRESSION_NULL;
    } else if (is_one_of(keyword, "true false TRUE FALSE")) {
        node = (Expression){
            .kind = EXPRESSION_INTEGER, .integer = ascii_lower(*begin) == 't', .size = 4, .is_signed = true};
    } else {
        node.needs_leave = parser->spec->is_inside ? parser->spec->last_line && is_one_of(keyword, "duration")
                                                   : is_one_of(keyword, "ret duration last_error rax");
        node.needs_entry = !node.needs_leave;
    }
    return finish(parser, begin, node);
}

static const Expression *parse_primary(Parser *parser) {
    const char *begin = parser->at;
    if (literal_starts(begin)) {
        Expression node = {0};
        return literal_parse(parser, &node) ? finish(parser, begin, node) : NULL;
    }
    if (parser_take(parser, "(")) {
        const Expression *inner = expression_parse(parser);
        return inner && expect(parser, ")") ? finish(parser, begin, *inner) : NULL;
    }
    if (!is_word_character(*begin)) {
        parser_expected(parser, "a value, such as a parameter's name, arg0, ret, a number or 'text'");
        return NULL;
    }
    return parse_name(parser);
}

static bool take_field(Parser *parser, Expression *field) {
    const char *begin = parser->at;
    const char *end = begin + word_at(begin).size;
    if (*begin == '#') {
        for (end++; is_digit(*end) && field->integer < UINT32_MAX; end++) {
            field->integer = field->integer * 10 + (uint64_t)(*end - '0');
        }
    }
    if (end == begin + (*begin == '#') || is_digit(*begin)) {
        return parser_expected(parser, "a field's name, or its position such as #0");
    }
    field->name = str_between(begin, end);
    parser_move_to(parser, end);
    if (is_one_of(field->name, "size index value")) {
        parser_take(parser, "()");
    }
    return true;
}

static const Expression *parse_postfix(Parser *parser) {
    const char *begin = parser->at;
    const Expression *left = parse_primary(parser);
    while (left) {
        Expression node = {.left = left};
        if (parser_take(parser, "->") || parser_take(parser, ".")) {
            node.kind = EXPRESSION_FIELD;
            left = take_field(parser, &node) ? finish(parser, begin, node) : NULL;
        } else if (parser_take(parser, "[")) {
            node.kind = EXPRESSION_INDEX;
            node.right = expression_parse(parser);
            left = node.right && expect(parser, "]") ? finish(parser, begin, node) : NULL;
        } else {
            break;
        }
    }
    return left;
}

static const Expression *parse_prefixed(Parser *parser) {
    const char *begin = parser->at;
    Parser ahead = *parser;
    Expression node = {.kind = EXPRESSION_CAST};
    if (*begin == '(' && take_cast(&ahead, &node)) {
        *parser = ahead;
        node.left = parse_unary(parser);
        return node.left ? finish(parser, begin, node) : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(unary_operators); i++) {
        if (parser_take(parser, unary_operators[i].token)) {
            node = (Expression){.kind = EXPRESSION_UNARY, .operation = unary_operators[i].operation};
            node.left = parse_unary(parser);
            return node.left ? finish(parser, begin, node) : NULL;
        }
    }
    return parse_postfix(parser);
}

static const Expression *parse_unary(Parser *parser) {
    const Expression *node = ++parser->depth > DEEPEST ? too_deep(parser) : parse_prefixed(parser);
    parser->depth--;
    return node;
}

static const Expression *parse_binary(Parser *parser, int weakest) {
    const char *begin = parser->at;
    const Expression *left = parse_unary(parser);
    while (left) {
        Parser ahead = *parser;
        size_t i = 0;
        while (i < COUNT_OF(binary_operators) && !parser_take(&ahead, binary_operators[i].token)) {
            i++;
        }
        if (i == COUNT_OF(binary_operators) || binary_operators[i].precedence < weakest) {
            break;
        }
        *parser = ahead;
        Expression node = {
            .kind = EXPRESSION_BINARY, .operation = binary_operators[i].operation, .left = left};
        node.right = parse_binary(parser, binary_operators[i].precedence + 1);
        left = node.right ? finish(parser, begin, node) : NULL;
    }
    return left;
}

const Expression *expression_parse(Parser *parser) {
    const char *begin = parser->at;
    const Expression *test = parse_binary(parser, 1);
    if (!test || !parser_take(parser, "?")) {
        return test;
    }
    Expression node = {.kind = EXPRESSION_SELECTION, .test = test};
    parser->depth++;
    parser->open_selections++;
    node.left = expression_parse(parser);
    parser->open_selections--;
    node.right = node.left && expect(parser, ":") ? expression_parse(parser) : NULL;
    parser->depth--;
    return node.right ? finish(parser, begin, node) : NULL;
}
