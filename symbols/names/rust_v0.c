/* Rust's `v0` mangling, after the grammar in The rustc Book ("v0 Symbol Format"). Each production starts with
 * a letter, and `B` with an offset repeats one that came earlier. Lifetimes do not tell functions apart, and
 * are left out where Rust allows it. `f::<T>` is written `f<T>`, as in a PDB. */
#include "symbols/names/rust_names.h"

#include "base/text.h"

enum { DEEPEST = 96, MOST_PRODUCTIONS = 16384, LONGEST_NAME = 8192 };

typedef struct {
    Str input;
    size_t at;
    Text out;
    int depth, productions, muted;
    bool has_failed;
} Parser;

/* A trait object's bindings join the arguments of its trait, so that path is left open. */
typedef enum { PART_PATH, PART_OPEN_PATH, PART_TYPE, PART_CONSTANT } Part;

static bool parse(Parser *parser, Part part);

static char peek(const Parser *parser) {
    return (char)(parser->has_failed || parser->at >= parser->input.size ? 0
                                                                         : parser->input.data[parser->at]);
}

static char take(Parser *parser) {
    char next = peek(parser);
    parser->has_failed |= !next;
    parser->at += next != 0;
    return next;
}

static bool accept(Parser *parser, char wanted) {
    return peek(parser) == wanted && take(parser);
}

static bool list_goes_on(Parser *parser) {
    return !accept(parser, 'E') && !parser->has_failed;
}

static void say(Parser *parser, const char *text) {
    text_add(&parser->out, parser->muted ? "" : text);
}

static void say_str(Parser *parser, Str text) {
    text_append(&parser->out, parser->muted ? STR("") : text);
}

static void say_number(Parser *parser, uint64_t number) {
    if (!parser->muted) {
        text_u64(&parser->out, number);
    }
}

/* Digits up to a `_`. Only their last 64 bits are kept. */
static uint64_t digits(Parser *parser, size_t base) {
    static const char all[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    uint64_t value = 0;
    while (!accept(parser, '_') && !parser->has_failed) {
        const char *digit = memchr(all, take(parser), base);
        parser->has_failed |= !digit;
        value = value * base + (uint64_t)(digit ? digit - all : 0);
    }
    return value;
}

static uint64_t base62(Parser *parser) {
    return accept(parser, '_') ? 0 : digits(parser, 62) + 1;
}

static uint64_t optional_number(Parser *parser, char tag) {
    return accept(parser, tag) ? base62(parser) + 1 : 0;
}

/* One in Punycode, which starts with `u`, fails. */
static Str identifier(Parser *parser) {
    size_t size = (size_t)(take(parser) - '0');
    parser->has_failed |= size > 9;
    while (size && size < LONGEST_NAME && peek(parser) >= '0' && peek(parser) <= '9') {
        size = size * 10 + (size_t)(take(parser) - '0');
    }
    accept(parser, '_');
    parser->has_failed |= size > parser->input.size - parser->at;
    parser->at += parser->has_failed ? 0 : size;
    return parser->has_failed ? STR("") : str_slice(parser->input, parser->at - size, parser->at);
}

static void type(Parser *parser) {
    parse(parser, PART_TYPE);
}

static void nested_path(Parser *parser) {
    char space = take(parser);
    parse(parser, PART_PATH);
    uint64_t number = optional_number(parser, 's');
    Str name = identifier(parser);
    bool is_unnamed_kind = space >= 'A' && space <= 'Z';
    if (is_unnamed_kind) {
        say(parser, "::{");
        say(parser, space == 'C' ? "closure" : space == 'S' ? "shim" : (const char[]){space, 0});
    }
    say(parser, !name.size ? "" : is_unnamed_kind ? ":" : "::");
    say_str(parser, name);
    if (is_unnamed_kind) {
        say(parser, "#");
        say_number(parser, number);
        say(parser, "}");
    }
}

/* `M` is <Type>, and `X` and `Y` are <Type as Trait>. The first two say where the impl is written. */
static void impl_path(Parser *parser, char tag) {
    if (tag != 'Y') {
        optional_number(parser, 's');
        parser->muted++;
        parse(parser, PART_PATH);
        parser->muted--;
    }
    say(parser, "<");
    type(parser);
    if (tag != 'M') {
        say(parser, " as ");
        parse(parser, PART_PATH);
    }
    say(parser, ">");
}

static void generic_arguments(Parser *parser) {
    for (size_t i = 0; list_goes_on(parser); i++) {
        say(parser, i ? ", " : "");
        if (optional_number(parser, 'L')) {
            say(parser, "'_");
        } else {
            parse(parser, accept(parser, 'K') ? PART_CONSTANT : PART_TYPE);
        }
    }
}

/* Returns whether it left a `<` open. */
static bool path(Parser *parser, bool stays_open) {
    char tag = take(parser);
    if (tag == 'C') {
        optional_number(parser, 's'); /* the crate's hash */
        say_str(parser, identifier(parser));
    } else if (tag == 'N') {
        nested_path(parser);
    } else if (tag == 'M' || tag == 'X' || tag == 'Y') {
        impl_path(parser, tag);
    } else if (tag == 'I') {
        parse(parser, PART_PATH);
        say(parser, "<");
        generic_arguments(parser);
        say(parser, stays_open ? "" : ">");
    } else {
        parser->has_failed = true;
    }
    return tag == 'I' && stays_open;
}

static size_t types(Parser *parser) {
    size_t count = 0;
    for (; list_goes_on(parser); count++) {
        say(parser, count ? ", " : "");
        type(parser);
    }
    return count;
}

static void function_type(Parser *parser) {
    optional_number(parser, 'G');
    say(parser, accept(parser, 'U') ? "unsafe " : "");
    if (accept(parser, 'K')) {
        say(parser, "extern \"");
        say_str(parser, accept(parser, 'C') ? STR("C") : identifier(parser));
        say(parser, "\" ");
    }
    say(parser, "fn(");
    types(parser);
    say(parser, ")");
    if (!accept(parser, 'u')) {
        say(parser, " -> ");
        type(parser);
    }
}

static void trait_object(Parser *parser) {
    optional_number(parser, 'G');
    for (size_t i = 0; list_goes_on(parser); i++) {
        say(parser, i ? " + " : "dyn ");
        bool is_open = parse(parser, PART_OPEN_PATH);
        for (; accept(parser, 'p'); is_open = true) {
            say(parser, is_open ? ", " : "<");
            say_str(parser, identifier(parser));
            say(parser, " = ");
            type(parser);
        }
        say(parser, is_open ? ">" : "");
    }
    optional_number(parser, 'L');
}

static void any_type(Parser *parser) {
    static const char *const basic['z' - 'a' + 1] = {
        "i8",   "bool", "char", "f64", "str", "f32", NULL,  "u8", "isize", "usize", NULL,  "i32", "u32",
        "i128", "u128", "_",    NULL,  NULL,  "i16", "u16", "()", "...",   NULL,    "i64", "u64", "!"};
    char tag = peek(parser);
    if (tag >= 'a' && tag <= 'z' && basic[tag - 'a']) {
        say(parser, basic[take(parser) - 'a']);
    } else if (accept(parser, 'A') || accept(parser, 'S')) {
        say(parser, "[");
        type(parser);
        if (tag == 'A') {
            say(parser, "; ");
            parse(parser, PART_CONSTANT);
        }
        say(parser, "]");
    } else if (accept(parser, 'T')) {
        say(parser, "(");
        say(parser, types(parser) == 1 ? ",)" : ")");
    } else if (accept(parser, 'R') || accept(parser, 'Q') || accept(parser, 'P') || accept(parser, 'O')) {
        optional_number(parser, 'L');
        say(parser, tag == 'R' ? "&" : tag == 'Q' ? "&mut " : tag == 'P' ? "*const " : "*mut ");
        type(parser);
    } else if (accept(parser, 'F')) {
        function_type(parser);
    } else if (accept(parser, 'D')) {
        trait_object(parser);
    } else {
        path(parser, false);
    }
}

/* Integers, characters and booleans, which are all that stable Rust allows. */
static void constant(Parser *parser) {
    enum { MOST_DIGITS = 16 };
    char tag = take(parser);
    if (tag == 'p') {
        say(parser, "_");
        return;
    }
    say(parser, accept(parser, 'n') ? "-" : "");
    size_t start = parser->at;
    uint64_t value = digits(parser, 16);
    parser->has_failed |= !strchr("abchijlmnostxy", tag) || parser->at - start > MOST_DIGITS + 1;
    if (tag == 'b') {
        say(parser, value ? "true" : "false");
    } else if (tag == 'c' && value >= ' ' && value <= '~') {
        say(parser, (const char[]){'\'', (char)value, '\'', 0});
    } else {
        say_number(parser, value);
    }
}

static bool parse(Parser *parser, Part part) {
    parser->has_failed |= parser->depth == DEEPEST || parser->productions++ == MOST_PRODUCTIONS ||
                          parser->out.size > LONGEST_NAME;
    if (parser->has_failed) {
        return false;
    }
    bool is_open = false;
    parser->depth++;
    if (accept(parser, 'B')) {
        uint64_t earlier = base62(parser);
        size_t next = parser->at;
        parser->at = earlier < next ? (size_t)earlier : parser->input.size;
        is_open = parse(parser, part);
        parser->at = next;
    } else if (part == PART_PATH || part == PART_OPEN_PATH) {
        is_open = path(parser, part == PART_OPEN_PATH);
    } else {
        (part == PART_TYPE ? any_type : constant)(parser);
    }
    parser->depth--;
    return is_open;
}

const char *rust_v0_demangle(Arena *arena, const char *decorated) {
    if (strncmp(decorated, "_R", 2) != 0) {
        return NULL;
    }
    Parser parser = {.input = str_from(decorated + 2)};
    parse(&parser, PART_PATH);
    if (peek(&parser) >= 'A' && peek(&parser) <= 'Z') { /* the crate that made this copy */
        parser.muted++;
        parse(&parser, PART_PATH);
    }
    bool is_whole = !parser.has_failed && parser.out.size && strchr(".$", peek(&parser));
    const char *name = is_whole ? arena_str(arena, text_str(&parser.out)) : NULL;
    text_free(&parser.out);
    return name;
}
