/* How Windows' C runtime splits a command line, in reverse. */
#include "base/process.h"

void process_quote_argument(Text *command_line, Str argument) {
    bool plain = argument.size > 0;
    for (size_t i = 0; i < argument.size; i++) {
        plain = plain && !strchr(" \t\n\v\"", argument.data[i]);
    }
    if (command_line->size) {
        text_char(command_line, ' ');
    }
    if (plain) {
        text_append(command_line, argument);
        return;
    }
    /* Backslashes are doubled only where a quote follows them. */
    size_t backslashes = 0;
    text_char(command_line, '"');
    for (size_t i = 0; i < argument.size; i++) {
        if (argument.data[i] == '"') {
            text_repeat(command_line, '\\', backslashes + 1);
        }
        backslashes = argument.data[i] == '\\' ? backslashes + 1 : 0;
        text_char(command_line, argument.data[i]);
    }
    text_repeat(command_line, '\\', backslashes);
    text_char(command_line, '"');
}
