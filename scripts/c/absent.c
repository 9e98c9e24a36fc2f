#include "scripts/c/absent.h"

typedef struct {
    size_t words; /* 0 if they are not a parameter or the result */
    bool is_absent;
} CallUse;

/* A helper function may have its own name for the call. */
static bool names_call(const Script *script, const Word *name) {
    for (const Word *word = script->words.items; !word_is(name, "call") && word->kind != WORD_END; word++) {
        if (word_is(word, "Call") && word_is(word + 1, "*") && str_equal(word[2].text, name->text)) {
            return true;
        }
    }
    return word_is(name, "call");
}

/* For `call->result` or `call->args.NAME`. */
static CallUse use_at(BindRequest *request, const Word *word) {
    bool is_result = word_is(word + 2, "result");
    if (!word_is(word + 1, "->") || !(is_result || (word_is(word + 2, "args") && word_is(word + 3, "."))) ||
        !names_call(request->script, word)) {
        return (CallUse){0};
    }
    if (is_result) {
        return (CallUse){3, request->has_signature && request->signature.result_presence == VALUE_ABSENT};
    }
    CallUse use = {.words = 5};
    Arena arena = {0};
    for (size_t i = 0; i < lookup_parameter_count(request); i++) {
        CallValue parameter = lookup_parameter(request, i, &arena);
        use.is_absent |= parameter.place.kind == PLACE_NOWHERE && word_is(word + 4, parameter.name);
    }
    arena_free(&arena);
    return use;
}

const Word *c_absent_write_known(BindRequest *request, const Word *word, Text *out, Error *error) {
    CallUse use = use_at(request, word + 2);
    if (!use.words || !word_is(word + 2 + use.words, ")")) {
        script_error(request->script, word->line, error,
                     "write known(call->args.NAME) or known(call->result)");
        return NULL;
    }
    text_add(out, use.is_absent ? "0" : "1");
    return word + 3 + use.words;
}

/* Whether the argument that starts at `word` is one for which a function of Sonde's takes any type. */
static bool is_key_or_field(const Word *first, const Word *word) {
    static const struct {
        const char *name;
        size_t first_key;
    } functions[] = {{"emit", 1}, {"count", 1},     {"sum", 2},     {"min", 2},
                     {"max", 2},  {"histogram", 2}, {"subtract", 2}};
    size_t position = 0;
    int depth = 0;
    while (depth >= 0 && --word > first) {
        depth += word_is(word, ")") - word_is(word, "(");
        position += depth == 0 && word_is(word, ",");
    }
    for (size_t i = 0; depth < 0 && i < COUNT_OF(functions); i++) {
        if (word_is(word - 1, functions[i].name)) {
            return position >= functions[i].first_key;
        }
    }
    return false;
}

const Word *c_absent_write_use(BindRequest *request, const Word *first, const Word *word, bool asks_known,
                               Text *out, Error *error) {
    CallUse use = use_at(request, word);
    const Word *after = word + use.words;
    if (!use.is_absent) {
        return word;
    }
    if (word > first && word_is(word - 1, ",") && (word_is(after, ",") || word_is(after, ")")) &&
        is_key_or_field(first, word)) {
        text_add(out, "(const char *)0");
        return after;
    }
    if (asks_known) {
        return word;
    }
    Str value = {word->text.data, (size_t)(after[-1].text.data - word->text.data) + after[-1].text.size};
    script_error(request->script, word->line, error,
                 "the optimiser left %s without %.*s, so it has no value; test it with `if (known(%.*s))`",
                 request->target->name, STR_ARG(value), STR_ARG(value));
    return NULL;
}
