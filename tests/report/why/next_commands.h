/* next_commands.h: runs the commands that findings give for checking them. */
#ifndef TESTS_REPORT_WHY_NEXT_COMMANDS_H
#define TESTS_REPORT_WHY_NEXT_COMMANDS_H

#include "base/json_reader.h"
#include "tests/docs/shell_line.h"
#include "tests/support/support.h"

/* `json` is that of `report why`. Each must run as printed, in any shell, and have rows. */
static inline void follow_next_commands(const char *json) {
    Str rows = json_member(str_from(json), "rows"), row;
    for (int i = 0; json_next_item(&rows, &row); i++) {
        StringList words = {0};
        assert_null(shell_line_split(str_from(json_at(json, formatted("$.rows[%d].next", i))), &words));
        words.items[0] = sonde_path();
        vector_push(&words, NULL);
        const char *followed = expect_status(run(words.items), 0).out;
        assert_lacks(followed, "(no rows)");
        assert_lacks(followed, "(not recorded)");
        vector_free(&words);
    }
}

#endif
