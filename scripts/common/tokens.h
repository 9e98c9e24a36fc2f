/* tokens.h: a script's source as words, enough to find what it names. Comments are left out, and so is all
 * checking: the language's own compiler does that. */
#ifndef SCRIPTS_COMMON_TOKENS_H
#define SCRIPTS_COMMON_TOKENS_H

#include "base/map.h"
#include "base/vector.h"
#include "scripts/guest/plan.h"

typedef enum { WORD_END, WORD_NAME, WORD_NUMBER, WORD_STRING, WORD_SYMBOL } WordKind;

typedef struct {
    WordKind kind;
    Str text; /* part of the source */
    uint32_t line;
    bool starts_line;
} Word;

typedef VECTOR(Word) WordList;

/* Past the last word, as many WORD_ENDs may be looked at. They are not counted. */
enum { WORDS_AHEAD = 8 };

void script_tokenize(Str source, ScriptLanguage language, WordList *words);

static inline bool word_is(const Word *word, const char *text) {
    return word->kind != WORD_STRING && str_equal(word->text, str_from(text));
}

/* A string without its quotes. */
static inline Str word_string(const Word *word) {
    return str_slice(word->text, 1, MAX(word->text.size, 2) - 1);
}

/* Whether `word` starts `NAME("text"`, or in Lua `NAME "text"`. */
bool word_calls_with_string(const Word *word, const char *name, Str *text);
/* For `.name` or `["name"]` at `word`, how many words that is; else 0. */
size_t word_selects(const Word *word, Str *name);

#endif
