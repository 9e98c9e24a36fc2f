#include "cli/common/options.h"

#include "base/file.h"
#include "base/suggest.h"
#include "base/units.h"

void options_add(Invocation *invocation, const Option *options, size_t count) {
    for (size_t i = 0; i < count; i++) {
        vector_push(&invocation->options, options[i]);
    }
}

static void append_word(Invocation *invocation, StringList *list, const char *word) {
    if (!list->items) {
        list->capacity = invocation->words.count;
        list->items = ARENA_ARRAY(&invocation->arena, const char *, list->capacity);
    }
    list->items[list->count++] = word;
}

static const Option *find_option(Invocation *invocation, Str flag) {
    Str name = str_slice(flag, flag.data[1] == '-' ? 2 : 1, flag.size);
    Suggestions near = suggest_for(flag);
    for (size_t i = 0; i < invocation->options.count; i++) {
        const Option *option = &invocation->options.items[i];
        if (flag.data[1] == '-' ? str_equal(name, str_from(option->name))
                                : name.size == 1 && name.data[0] == option->letter) {
            return option;
        }
        suggest_offer(&near, str_from(arena_printf(&invocation->arena, "--%s", option->name)));
    }
    error_usage(&invocation->error, "`%s` has no option `%.*s`%s\nSee: sonde help %s", invocation->command,
                STR_ARG(flag), suggest_phrase(&near), invocation->command);
    return NULL;
}

static bool store_value(Invocation *invocation, const Option *option, const char *value) {
    const char *expected = NULL;
    switch (option->kind) {
    case OPTION_FLAG:
        expected = "no value";
        break;
    case OPTION_TEXT:
        *(const char **)option->value = value;
        break;
    case OPTION_LIST:
        append_word(invocation, option->value, value);
        break;
    case OPTION_NUMBER:
        expected = parse_u64(str_from(value), option->value) ? NULL : "a whole number";
        break;
    case OPTION_DURATION:
        expected = parse_duration(str_from(value), option->value) ? NULL : "a time such as 10s or 250ms";
        break;
    case OPTION_SIZE:
        expected = parse_size(str_from(value), option->value) ? NULL : "a size such as 64MB";
        break;
    }
    return !expected ||
           error_usage(&invocation->error, "--%s takes %s, not `%s`.", option->name, expected, value);
}

bool options_parse(Invocation *invocation) {
    const StringList *words = &invocation->words;
    bool past_dashes = false;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool is_sql_comment = str_starts_with(str_from(word), STR("-- "));
        if (past_dashes || word[0] != '-' || word[1] == '\0' || is_sql_comment) {
            append_word(invocation, past_dashes ? &invocation->after_dashes : &invocation->operands, word);
            continue;
        }
        if (strcmp(word, "--") == 0) {
            past_dashes = true;
            continue;
        }
        const char *equals = strchr(word, '=');
        const Option *option =
            find_option(invocation, (Str){word, equals ? (size_t)(equals - word) : strlen(word)});
        if (!option) {
            return false;
        }
        if (option->kind == OPTION_FLAG && !equals) {
            *(bool *)option->value = true;
        } else if (!equals && i + 1 == words->count) {
            return error_usage(&invocation->error, "--%s needs a value.\nSee: sonde help %s", option->name,
                               invocation->command);
        } else if (!store_value(invocation, option, equals ? equals + 1 : words->items[++i])) {
            return false;
        }
    }
    return true;
}

const char *options_expand_file(Invocation *invocation, const char *word) {
    if (word[0] != '@') {
        return word;
    }
    Text text = {0};
    const char *expanded = file_read_text(word + 1, &text, &invocation->error)
                               ? arena_str(&invocation->arena, text_str(&text))
                               : NULL;
    text_free(&text);
    return expanded;
}
