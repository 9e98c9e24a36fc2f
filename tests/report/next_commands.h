/* next_commands.h: runs the commands that reports suggest. */
#ifndef TESTS_REPORT_NEXT_COMMANDS_H
#define TESTS_REPORT_NEXT_COMMANDS_H

#include "base/json_reader.h"
#include "tests/docs/shell_line.h"
#include "tests/support/support.h"

/* It must run as printed, in any shell, and have rows. */
static inline void follow_command(const char *command) {
    StringList words = {0};
    if (!command || shell_line_split(str_from(command), &words)) {
        fail_msg("not a command that every shell reads alike: %s", command ? command : "none");
    }
    words.items[0] = sonde_path();
    vector_push(&words, NULL);
    const char *followed = expect_status(run(words.items), 0).out;
    assert_lacks(followed, "(no rows)");
    assert_lacks(followed, "(not recorded)");
    vector_free(&words);
}

/* `json` is that of `report why`. */
static inline void follow_next_commands(const char *json) {
    Str rows = json_member(str_from(json), "rows"), row;
    for (int i = 0; json_next_item(&rows, &row); i++) {
        follow_command(json_at(json, formatted("$.rows[%d].next", i)));
    }
}

#endif
