/* sonde doctor [--self-test [TEST...]] */
#include "cli/commands/doctor/doctor.h"

#include "base/file.h"
#include "base/system.h"
#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "symbols/symbols.h"

/* Only plain folders: a cache is made when it is needed, and no server is asked. */
static const char *first_missing_folder(Arena *arena, Str path) {
    while (path.size > 0) {
        const char *folder = arena_str(arena, str_trim(str_next(&path, ';')));
        if (folder[0] && !strchr(folder, '*') && !strstr(folder, "://") && !file_exists(folder)) {
            return folder;
        }
    }
    return NULL;
}

static void check_symbol_path(Checkup *checkup) {
    Arena *arena = checkup->arena;
    const char *first = system_variable(arena, "_NT_SYMBOL_PATH"),
               *second = system_variable(arena, "_NT_ALT_SYMBOL_PATH");
    const char *path = first && second ? arena_printf(arena, "%s;%s", first, second) : first ? first : second;
    const char *missing = first_missing_folder(arena, str_from(path));
    Error error = {0};
    SymbolSearch *search = symbol_search_new(NULL, &error);
    if (!search) {
        checkup_add(checkup, "symbol path", CHECK_PROBLEM, path, error.message);
        return;
    }
    symbol_search_free(search);
    if (missing) {
        checkup_add(checkup, "symbol path", CHECK_LIMITED, path,
                    arena_printf(arena, "%s does not exist. Correct _NT_SYMBOL_PATH.", missing));
    } else if (!path) {
        checkup_add(checkup, "symbol path", CHECK_LIMITED,
                    "not set: only PDBs beside their programs are found",
                    "to name Windows' own functions, set _NT_SYMBOL_PATH to a symbol server. See: sonde help "
                    "symbols");
    } else {
        checkup_add(checkup, "symbol path", CHECK_OK, path, NULL);
    }
}

int command_doctor(Invocation *invocation) {
    bool self_test = false;
    Output output;
    options_add(invocation, &(Option){"self-test", 0, OPTION_FLAG, &self_test}, 1);
    output_add_options(invocation, &output, OUTPUT_ALL);
    if (!options_parse(invocation) || !output_check(invocation, &output)) {
        return command_failed(invocation);
    }
    if (invocation->operands.count > 0 && !self_test) {
        error_usage(&invocation->error, "`doctor` takes no `%s`. Use: sonde doctor [--self-test]",
                    invocation->operands.items[0]);
        return command_failed(invocation);
    }
    Checkup checkup = {&invocation->arena, table_new(), false};
    table_column(checkup.table, "check", "Check", COLUMN_PLAIN);
    table_column(checkup.table, "result", "Result", COLUMN_PLAIN);
    table_column(checkup.table, "detail", "Detail", COLUMN_PLAIN);
    table_column(checkup.table, "advice", NULL, COLUMN_PLAIN);
    bool ran = !self_test || run_self_test(&checkup, &invocation->operands, &invocation->error);
    if (!self_test) {
        check_machine(&checkup);
        check_symbol_path(&checkup);
        table_next(checkup.table, "sonde doctor --self-test");
    }
    if (ran) {
        output_print(&output, checkup.table);
    }
    table_free(checkup.table);
    return !ran ? command_failed(invocation) : checkup.failed ? STATUS_FAILED : STATUS_DONE;
}
