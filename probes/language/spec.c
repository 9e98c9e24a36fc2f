#include "probes/language/spec.h"

#include "base/path.h"
#include "base/units.h"
#include "probes/language/expression.h"
#include "probes/language/function_name.h"

static bool starts_condition(const char *at) {
    return str_equal(word_at(at), STR("if"));
}

/* The `!` or lone `:` after a module's name; NULL if there is none. */
static const char *find_module_separator(Str head) {
    for (size_t i = 0; i < head.size; i++) {
        char c = head.data[i];
        if (c == '<' || str_starts_with(str_slice(head, i, head.size), STR("::"))) {
            return NULL;
        }
        bool drive = c == ':' && i + 1 < head.size && (head.data[i + 1] == '\\' || head.data[i + 1] == '/');
        if ((c == '!' || c == ':') && !drive) {
            return str_equal(str_trim(str_slice(head, 0, i)), STR("operator")) ? NULL : head.data + i;
        }
    }
    return NULL;
}

static const char *find_address_plus(Str head) {
    for (size_t i = head.size; i-- > 0;) {
        if (head.data[i] == '+') {
            Str rest = str_trim(str_slice(head, i + 1, head.size));
            return str_starts_with_nocase(rest, STR("0x")) ? head.data + i : NULL;
        }
    }
    return NULL;
}

static bool parse_address(Parser *parser, ProbeSpec *spec) {
    uint64_t rva = 0;
    if (!spec->module.size) {
        return probe_error(spec, spec->function, parser->error,
                           "an address needs its module, as in app+0x1A2B0");
    }
    if (!parse_hex(spec->function, &rva) || rva > UINT32_MAX) {
        return probe_error(spec, spec->function, parser->error,
                           "expected a hexadecimal offset from the module's start, as in app+0x1A2B0");
    }
    spec->is_address = true;
    spec->rva = (uint32_t)rva;
    return true;
}

/* The `:` before the digits that end FILE:LINE; NULL if there is none. */
static const char *find_line_colon(Str head) {
    size_t at = head.size;
    while (at && (is_digit(head.data[at - 1]) || head.data[at - 1] == '-')) {
        at--;
    }
    return at > 1 && at < head.size && head.data[at - 1] == ':' && head.data[at - 2] != ':'
               ? head.data + at - 1
               : NULL;
}

static bool parse_line_number(Str text, uint32_t *line) {
    uint64_t number = 0;
    bool is_line = parse_u64(text, &number) && number && number <= INT32_MAX;
    *line = (uint32_t)number;
    return is_line;
}

static bool parse_line(Parser *parser, ProbeSpec *spec, const char *colon) {
    Str numbers = str_between(colon + 1, spec->function.data + spec->function.size), last = numbers;
    Str first = str_next(&last, '-');
    spec->file = str_trim(str_between(spec->function.data, colon));
    if (!spec->file.size || !parse_line_number(first, &spec->line) ||
        (first.size < numbers.size && !parse_line_number(last, &spec->last_line))) {
        return probe_error(
            spec, spec->function, parser->error,
            "expected a file and a line's number, as in app!loader.cpp:120, or two numbers, as in "
            "app!loader.cpp:120-135");
    }
    spec->is_inside = true;
    return true;
}

static bool parse_offset(Parser *parser, ProbeSpec *spec, const char *plus) {
    Str number = str_trim(str_between(plus + 1, spec->function.data + spec->function.size));
    uint64_t offset = 0;
    spec->function = str_trim(str_between(spec->function.data, plus));
    if (!spec->function.size || !parse_hex(number, &offset) || offset > INT32_MAX) {
        return probe_error(spec, number, parser->error,
                           "expected a function and a hexadecimal offset, as in app!load_asset+0x40");
    }
    spec->offset = (uint32_t)offset;
    spec->is_inside = true;
    return true;
}

static bool parse_head(Parser *parser, ProbeSpec *spec) {
    const char *end = parser->at;
    while (*end && *end != '{' && !(is_blank(*end) && starts_condition(end + 1))) {
        end++;
    }
    Str head = str_between(parser->at, end);
    const char *colon = find_line_colon(str_trim(head));
    const char *separator = find_module_separator(colon ? str_between(head.data, colon) : head);
    separator = separator || colon ? separator : find_address_plus(head);
    spec->module = str_trim(str_between(head.data, separator ? separator : head.data));
    spec->function = str_trim(str_between(separator ? separator + 1 : head.data, end));
    spec->pattern = name_without_spaces(parser->arena, spec->function);
    parser_move_to(parser, end);
    if (separator && !spec->module.size) {
        return probe_error(spec, (Str){separator, 1}, parser->error, "expected a module's name before `%c`",
                           *separator);
    }
    if (!spec->function.size) {
        return probe_error(spec, (Str){end, 0}, parser->error,
                           "expected a function's name, as in app!load_asset; see `sonde help probes`");
    }
    if (colon) {
        return parse_line(parser, spec, colon);
    }
    if (str_starts_with_nocase(spec->function, STR("0x"))) {
        return parse_address(parser, spec);
    }
    const char *plus = find_address_plus(spec->function);
    return !plus || parse_offset(parser, spec, plus);
}

static bool parse_capture(Parser *parser, Capture *capture) {
    Str word = word_at(parser->at);
    const char *after = skip_blanks(word.data + word.size);
    CaptureKind kind = str_equal(word, STR("args"))                                ? CAPTURE_ARGS
                       : str_equal(word, STR("stack"))                             ? CAPTURE_STACK
                       : parser->spec->is_inside && str_equal(word, STR("locals")) ? CAPTURE_LOCALS
                                                                                   : CAPTURE_EXPRESSION;
    if (kind != CAPTURE_EXPRESSION && (*after == ',' || *after == '}' || !*after)) {
        *capture = (Capture){.kind = kind, .key = word, .text = word};
        parser_move_to(parser, after);
        return true;
    }
    bool named = word.size && !is_digit(word.data[0]) && after[0] == '=' && after[1] != '=';
    if (named) {
        parser_move_to(parser, after + 1);
    }
    const Expression *expression = expression_parse(parser);
    if (expression) {
        *capture =
            (Capture){CAPTURE_EXPRESSION, named ? word : expression->text, expression->text, expression};
    }
    return expression;
}

static bool parse_captures(Parser *parser, ProbeSpec *spec) {
    Capture captures[PROBE_MOST_CAPTURES];
    size_t count = 0;
    for (; !parser_take(parser, "}"); count++) {
        if (count == PROBE_MOST_CAPTURES) {
            return probe_error(spec, word_at(parser->at), parser->error,
                               "a probe has at most %d captures; leave some out", PROBE_MOST_CAPTURES);
        }
        Capture *capture = &captures[count];
        if (!parse_capture(parser, capture)) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            if (str_equal(captures[i].key, capture->key)) {
                return probe_error(
                    spec, capture->key, parser->error,
                    "`%.*s` is captured twice; give one another name with NAME=", STR_ARG(capture->key));
            }
        }
        if (*parser->at != '}' && !parser_take(parser, ",")) {
            return parser_expected(parser, "`,` or `}`");
        }
    }
    spec->captures = arena_copy(parser->arena, captures, count * sizeof *captures);
    spec->capture_count = count;
    return true;
}

const ProbeSpec *probe_parse(Arena *arena, Str text, Error *error) {
    if (text.size > PROBE_LONGEST_TEXT) {
        error_usage(error, "a probe may be at most %d bytes long; split it into several", PROBE_LONGEST_TEXT);
        return NULL;
    }
    ProbeSpec *spec = ARENA_NEW(arena, ProbeSpec);
    spec->text = arena_str(arena, str_trim(text));
    Parser parser = {.arena = arena, .spec = spec, .error = error, .at = spec->text};
    if (!parse_head(&parser, spec) || (parser_take(&parser, "{") && !parse_captures(&parser, spec))) {
        return NULL;
    }
    if (starts_condition(parser.at)) {
        parser_take(&parser, "if");
        spec->condition = expression_parse(&parser);
        if (!spec->condition) {
            return NULL;
        }
    }
    if (*parser.at) {
        parser_expected(&parser, !spec->condition ? "`if CONDITION` or the end of the probe"
                                 : *parser.at == '{'
                                     ? "the end of the probe; captures come before `if`"
                                     : "an operator, such as && or ||, or the end of the probe");
        return NULL;
    }
    return spec;
}

/* How many more braces the line opens than it closes, outside quotes. */
static int count_open_braces(Str line, bool inside) {
    int open = 0;
    char quote = '\0';
    for (size_t i = 0; i < line.size; i++) {
        char c = line.data[i];
        if (quote) {
            quote = (char)(c == quote ? '\0' : quote);
        } else if ((c == '\'' || c == '"') && (inside || open)) { /* a function's name may hold a lone one */
            quote = c;
        } else if (!inside && !open && str_starts_with(str_slice(line, i, line.size), STR(" if "))) {
            break;
        } else {
            open += (c == '{') - (c == '}');
        }
    }
    return open;
}

/* Joins the lines of the next probe. Returns the number of its first line, or 0 at the end. */
static size_t next_probe_text(Str *rest, size_t *line_number, Text *probe) {
    size_t first = 0;
    int open = 0;
    text_truncate(probe, 0);
    while (rest->size && (!first || open > 0 || str_starts_with(str_trim(*rest), STR("if ")))) {
        Str line = str_trim(str_next(rest, '\n'));
        ++*line_number;
        if (line.size && line.data[0] != '#' && !str_starts_with(line, STR("//"))) {
            first = first ? first : *line_number;
            open += count_open_braces(line, open > 0);
            text_append(probe, line);
            text_char(probe, ' ');
        }
    }
    return first;
}

bool probe_parse_lines(Arena *arena, Str text, ProbeSpecList *specs, Error *error) {
    Text probe = {0};
    size_t line_number = 0;
    size_t first = next_probe_text(&text, &line_number, &probe);
    bool ok = first || error_usage(error, "there is no probe in it; write one on each line");
    for (; ok && first; first = next_probe_text(&text, &line_number, &probe)) {
        const ProbeSpec *spec = probe_parse(arena, text_str(&probe), error);
        if (spec) {
            vector_push(specs, spec);
        } else {
            ok = error_prefix(error, "line %zu: ", first);
        }
    }
    text_free(&probe);
    return ok;
}

/* Folders in the pattern choose among modules of one name, if the module's own folder is known. */
bool probe_module_matches(Str pattern, Str name) {
    size_t start = pattern.size - path_name(pattern).size;
    if (path_name(name).size < name.size) {
        size_t dots = 0; /* as in .\app.exe */
        while (dots < start && strchr("./\\", pattern.data[dots])) {
            dots++;
        }
        start = dots;
    }
    return path_name_matches(str_slice(pattern, start, pattern.size), name);
}

bool probe_applies_to(const ProbeSpec *spec, Str name, bool is_windows_own) {
    return spec->module.size ? probe_module_matches(spec->module, name) : !is_windows_own;
}
