#include "scripts/c/outline.h"

static const Word *line_end(const Word *word) {
    do {
        word++;
    } while (!word->starts_line);
    return word;
}

static bool is_directive(const Word *word) {
    return word->starts_line && word_is(word, "#");
}

static bool word_is_among(const Word *word, const char *symbols) {
    return word->kind == WORD_SYMBOL && word->text.size == 1 && strchr(symbols, word->text.data[0]);
}

static int nesting(const Word *word) {
    return word_is_among(word, "([{") - word_is_among(word, ")]}");
}

static void declare(Script *script, Item *item, Str name) {
    vector_push(&item->names, name);
    str_map_slot(&script->outline->declared, name);
}

static bool read_directive(Script *script, Item *item, Error *error) {
    const Word *word = item->first;
    item->end = line_end(word);
    if (word_is(word + 1, "include") && word[2].kind == WORD_STRING) {
        return script_error(
            script, word->line, error,
            "a C script is one file. The target's types come from its PDB, without a header.");
    }
    if (word_is(word + 1, "define")) {
        declare(script, item, word[2].text);
    }
    return true;
}

/* Goes to the `;` or the closing brace that ends the item. */
static bool read_extent(Script *script, Item *item, Error *error) {
    int depth = 0;
    const Word *opened = item->first;
    bool in_initializer = false;
    for (const Word *word = item->first; word->kind != WORD_END; word++) {
        if (depth == 0 && word_is(word, "{") && word > item->first && !in_initializer &&
            (item->kind == ITEM_HANDLER || (word_is(word - 1, ")") && !word_is(word - 2, ")")))) {
            item->body = word;
        }
        in_initializer |= depth == 0 && word_is(word, "=");
        opened = depth == 0 ? word : opened;
        depth += nesting(word);
        if (depth < 0) {
            return script_error(script, word->line, error, "this `%.*s` closes nothing", STR_ARG(word->text));
        }
        if (depth == 0 && (item->body || word_is(word, ";"))) {
            item->end = word + 1;
            return true;
        }
    }
    return depth ? script_error(script, opened->line, error, "this `%.*s` is never closed",
                                STR_ARG(opened->text))
                 : script_error(script, opened->line, error, "`;` or `{` expected at the end of the file");
}

static bool is_keyword(const Word *word) {
    static const char *const keywords[] = {"struct", "union", "enum", "void",
                                           "char",   "int",   "long", "__attribute__"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (word_is(word, keywords[i])) {
            return true;
        }
    }
    return false;
}

static void read_names(Script *script, Item *item) {
    int depth = 0;
    bool in_initializer = false, is_enum = false;
    for (const Word *word = item->first; word < (item->body ? item->body : item->end); word++) {
        depth += nesting(word);
        is_enum |= word_is(word, "enum");
        in_initializer =
            depth ? in_initializer : word_is(word, "=") || (in_initializer && !word_is(word, ","));
        if (word->kind != WORD_NAME || in_initializer || is_keyword(word)) {
            continue;
        }
        bool is_plain = depth == 0 && word_is_among(word + 1, ";,=[({");
        bool is_pointer = depth == 1 && word_is(word - 1, "*") && word_is(word - 2, "(");
        bool is_enumerator =
            depth > 0 && is_enum && word_is_among(word - 1, "{,") && word_is_among(word + 1, ",=}");
        if (is_plain || is_pointer || is_enumerator) {
            declare(script, item, word->text);
        }
    }
}

static bool starts_handler(const Word *word, ScriptMoment *moment) {
    static const char *const names[MOMENT_COUNT] = {"ON_BEGIN", "ON_ENTER", "ON_LEAVE", "ON_EXCEPTION",
                                                    "ON_END"};
    for (*moment = 0; *moment < MOMENT_COUNT; ++*moment) {
        if (word_is(word, names[*moment])) {
            return true;
        }
    }
    return false;
}

static bool read_handler(Script *script, Item *item, ScriptMoment moment, Error *error) {
    item->handler = script->handlers.count;
    vector_push(
        &script->handlers,
        (Handler){.moment = moment, .line = item->first->line, .item = script->outline->items.count - 1});
    StringList *probes = &vector_last(&script->handlers)->probes;
    const Word *word = item->first + 1;
    if (word_is(word, "(")) {
        for (word++; word->kind == WORD_STRING; word += 1 + word_is(word + 1, ",")) {
            vector_push(probes, arena_str(script->arena, word_string(word)));
        }
        word += word_is(word, ")");
    }
    bool is_probed = moment == MOMENT_ENTER || moment == MOMENT_LEAVE;
    if (word != item->body || is_probed != (probes->count > 0)) {
        return script_error(script, item->first->line, error, "write %.*s(%s) { ... }",
                            STR_ARG(item->first->text), is_probed ? "\"module!function\"" : "");
    }
    return true;
}

static bool read_item(Script *script, Item *item, Error *error) {
    if (is_directive(item->first)) {
        return read_directive(script, item, error);
    }
    ScriptMoment moment = MOMENT_BEGIN;
    item->kind = starts_handler(item->first, &moment) ? ITEM_HANDLER : ITEM_DECLARATION;
    if (!read_extent(script, item, error)) {
        return false;
    }
    for (const Word *word = item->first + 1; word < item->end; word++) {
        ScriptMoment inner = MOMENT_BEGIN;
        if (starts_handler(word, &inner)) {
            return script_error(script, word[-1].line, error,
                                "`;` or `}` expected before the handler that follows");
        }
        if (word->kind == WORD_NAME && is_keyword(word - 1) && word_is(word + 1, "{")) {
            str_map_slot(&script->outline->declared, word->text);
        }
    }
    if (item->kind == ITEM_HANDLER) {
        return read_handler(script, item, moment, error);
    }
    item->kind = item->body ? ITEM_FUNCTION : ITEM_DECLARATION;
    read_names(script, item);
    return true;
}

bool c_outline_read(Script *script, Error *error) {
    script->outline = NEW(COutline);
    for (const Word *word = script->words.items; word->kind != WORD_END;) {
        vector_push(&script->outline->items, (Item){.kind = ITEM_DIRECTIVE, .first = word});
        Item *item = vector_last(&script->outline->items);
        if (!read_item(script, item, error)) {
            return false;
        }
        word = item->end;
    }
    return true;
}

void c_outline_free(COutline *outline) {
    for (size_t i = 0; i < outline->items.count; i++) {
        vector_free(&outline->items.items[i].names);
    }
    vector_free(&outline->items);
    str_map_free(&outline->declared);
    str_map_free(&outline->units);
    free(outline);
}

static bool is_needed(const Item *item, const StrMap *names) {
    for (size_t i = 0; i < item->names.count; i++) {
        if (str_map_find(names, item->names.items[i])) {
            return true;
        }
    }
    /* What declares no name, such as an assertion or a mistake, is for the compiler to judge. */
    return item->kind == ITEM_DIRECTIVE || (item->kind != ITEM_HANDLER && !item->names.count);
}

void c_outline_close_over(const COutline *outline, bool *chosen, StrMap *names) {
    for (size_t known = SIZE_MAX; known != names->count;) {
        known = names->count;
        for (size_t i = outline->items.count; i-- > 0;) {
            const Item *item = &outline->items.items[i];
            chosen[i] = chosen[i] || is_needed(item, names);
            for (const Word *word = item->first; chosen[i] && word < item->end; word++) {
                if (word->kind == WORD_NAME) {
                    str_map_slot(names, word->text);
                }
            }
        }
    }
}
