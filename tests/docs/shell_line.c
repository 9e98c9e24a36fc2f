#include "tests/docs/shell_line.h"

#include "tests/support/support.h"

#include <ctype.h>

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* What happens inside double quotes too. */
static const char *expansion_in(Str line) {
    for (size_t i = 0; i < line.size; i++) {
        Str after = str_slice(line, i + 1, line.size);
        size_t name = 0;
        while (name < after.size && is_name_character(after.data[name])) {
            name++;
        }
        if (line.data[i] == '%' && name && name < after.size && after.data[name] == '%') {
            return "cmd expands %NAME%";
        }
        if (line.data[i] == '$' && after.size && (name || strchr("({?$^:", after.data[0]))) {
            return "PowerShell expands what follows $";
        }
        if (line.data[i] == '`' || (unsigned char)line.data[i] > '~') {
            return "PowerShell reads ` as an escape and curly quotes as quotes; keep to plain ASCII";
        }
    }
    return NULL;
}

static const char *flaw_of_bare(Str word) {
    for (size_t i = 0; i < word.size; i++) {
        if (strchr("&|<>^", word.data[i])) {
            return "cmd acts on & | < > ^ outside quotes";
        }
        if (strchr("'\"(){};,", word.data[i])) {
            return "PowerShell acts on ' ( ) { } ; , outside quotes; put the whole word in double quotes";
        }
    }
    if (word.data[0] == '@' || word.data[0] == '#' || str_equal(word, STR("--%"))) {
        return "PowerShell acts on a leading @ or #, and on --%";
    }
    bool is_short_flag = word.size > 1 && word.data[0] == '-' && word.data[1] != '-';
    return is_short_flag && (str_contains(word, STR(".")) || str_contains(word, STR(":")))
               ? "PowerShell splits a short flag at . or :"
               : NULL;
}

static const char *take_quoted(Str *rest, Str *word) {
    *rest = str_slice(*rest, 1, rest->size);
    if (!str_contains(*rest, STR("\""))) {
        return "a quote is not closed";
    }
    *word = str_next(rest, '"');
    if (str_ends_with(*word, STR("\\")) || (rest->size && rest->data[0] != ' ')) {
        return "PowerShell 5.1 mangles a quote within quotes, and a backslash before one";
    }
    return word->size ? NULL : "PowerShell 5.1 drops an empty argument";
}

const char *shell_line_split(Str line, StringList *words) {
    const char *flaw = expansion_in(line);
    for (Str rest = line; !flaw && (rest = str_trim(rest)).size;) {
        Str word = {0};
        if (rest.data[0] == '"') {
            flaw = take_quoted(&rest, &word);
        } else {
            word = str_next(&rest, ' ');
            flaw = flaw_of_bare(word);
        }
        vector_push(words, formatted("%.*s", STR_ARG(word)));
    }
    return flaw;
}
