/* Numbers, with C's suffixes or a unit of time or size, and quoted text. */
#include "base/text.h"
#include "probes/language/expression.h"

static const struct {
    const char *name;
    uint64_t factor;
} units[] = {{"ns", 1},       {"us", 1000},      {"µs", 1000},
             {"ms", 1000000}, {"s", 1000000000}, {"min", 60000000000},
             {"kb", 1 << 10}, {"mb", 1 << 20},   {"gb", 1 << 30}};

static bool is_quote(char c) {
    return c == '\'' || c == '"';
}

bool literal_starts(const char *at) {
    return is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])) || is_quote(at[0]) ||
           (at[0] == 'L' && is_quote(at[1]));
}

/* A backslash stands for itself, as paths need; a doubled quote stands for one. */
static bool parse_text(Parser *parser, Expression *literal) {
    const char *open = parser->at + (*parser->at == 'L');
    char *text = arena_alloc(parser->arena, strlen(open), 1);
    size_t size = 0;
    const char *at = open + 1;
    for (; *at && (*at != *open || at[1] == *open); at += *at == *open ? 2 : 1) {
        text[size++] = *at;
    }
    if (!*at) {
        return probe_error(parser->spec, (Str){open, 1}, parser->error, "this text has no closing %c", *open);
    }
    literal->kind = EXPRESSION_TEXT;
    literal->name = (Str){text, size};
    parser_move_to(parser, at + 1);
    return true;
}

static unsigned digit_value(char c) {
    char lower = ascii_lower(c);
    return is_digit(c)                    ? (unsigned)(c - '0')
           : lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a') + 10
                                          : 16;
}

/* Returns where the digits end, or NULL if they do not fit 64 bits. */
static const char *read_digits(const char *at, unsigned radix, uint64_t *value) {
    for (*value = 0; digit_value(*at) < radix; at++) {
        if (__builtin_mul_overflow(*value, radix, value) ||
            __builtin_add_overflow(*value, digit_value(*at), value)) {
            return NULL;
        }
    }
    return at;
}

static bool apply_unit(Expression *literal, Str suffix) {
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!str_equal_nocase(suffix, str_from(units[i].name))) {
            continue;
        }
        double scaled = literal->real * (double)units[i].factor + 0.5;
        if (!(scaled < 9e18)) {
            return false;
        }
        literal->integer =
            literal->kind == EXPRESSION_FLOAT ? (uint64_t)scaled : literal->integer * units[i].factor;
        literal->kind = EXPRESSION_INTEGER;
        literal->size = 8;
        literal->is_signed = true;
        return true;
    }
    return false;
}

/* The first of C's types that holds the value. A long has 32 bits on Windows. */
static bool apply_integer_suffix(Expression *literal, Str suffix, bool decimal) {
    size_t longs = 0;
    bool is_unsigned = false;
    for (size_t i = 0; i < suffix.size; i++) {
        char letter = ascii_lower(suffix.data[i]);
        if (letter != 'l' && letter != 'u') {
            return false;
        }
        longs += letter == 'l';
        is_unsigned |= letter == 'u';
    }
    uint64_t most_narrow = decimal && !is_unsigned ? INT32_MAX : UINT32_MAX;
    literal->size = longs < 2 && literal->integer <= most_narrow ? 4 : 8;
    literal->is_signed = !is_unsigned && literal->integer <= (literal->size == 4 ? INT32_MAX : INT64_MAX);
    return true;
}

static bool apply_float_suffix(Expression *literal, Str suffix) {
    literal->size = suffix.size ? 4 : 8;
    return !suffix.size || str_equal_nocase(suffix, STR("f"));
}

static bool parse_number(Parser *parser, Expression *literal) {
    const char *begin = parser->at;
    char prefix = ascii_lower(begin[begin[0] == '0']);
    unsigned radix = prefix == 'x' ? 16 : prefix == 'b' ? 2 : begin[0] == '0' && is_digit(prefix) ? 8 : 10;
    const char *digits = radix == 16 || radix == 2 ? begin + 2 : begin;
    const char *end = read_digits(digits, radix, &literal->integer);
    literal->kind = EXPRESSION_INTEGER;
    literal->real = (double)literal->integer;
    if (end && digits == begin && (*end == '.' || ascii_lower(*end) == 'e')) {
        char *after = NULL;
        literal->kind = EXPRESSION_FLOAT;
        literal->real = strtod(begin, &after);
        end = after;
    }
    if (!end) {
        return probe_error(parser->spec, word_at(begin), parser->error, "this number does not fit 64 bits");
    }
    Str suffix = word_at(end);
    bool valid = end > digits &&
                 (apply_unit(literal, suffix) ||
                  (literal->kind == EXPRESSION_FLOAT ? apply_float_suffix(literal, suffix)
                                                     : apply_integer_suffix(literal, suffix, radix == 10)));
    if (!valid) {
        return probe_error(parser->spec, str_between(begin, end + suffix.size), parser->error,
                           "this is not a number; write 42, 0x2A, 1.5, a time (ns, us, ms, s, min) or a size "
                           "(KB, MB, GB)");
    }
    parser_move_to(parser, end + suffix.size);
    return true;
}

bool literal_parse(Parser *parser, Expression *literal) {
    bool number = is_digit(*parser->at) || *parser->at == '.';
    return number ? parse_number(parser, literal) : parse_text(parser, literal);
}
