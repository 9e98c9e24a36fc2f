#include "cli/commands/symbol_options.h"

#include "cli/commands/commands.h"

int run_symbol_command(Invocation *invocation, SymbolOptions *options, uint64_t default_limit,
                       bool (*fill)(Invocation *invocation, SymbolOptions *options, Table *table)) {
    StringList paths = {0};
    const Option flags[] = {{"in", 0, OPTION_TEXT, (void *)&options->image},
                            {"symbols", 0, OPTION_LIST, &paths}};
    options_add(invocation, flags, COUNT_OF(flags));
    output_add_options(invocation, &options->output, default_limit);
    if (!options_parse(invocation) || !output_check(invocation, &options->output)) {
        return command_failed(invocation);
    }
    options->search = symbol_search_new(&paths, &invocation->error);
    Table *table = table_new();
    bool done = options->search && fill(invocation, options, table);
    console_progress_clear();
    if (done) {
        output_print(&options->output, table);
    }
    table_free(table);
    symbol_search_free(options->search);
    return done ? STATUS_DONE : command_failed(invocation);
}

ColumnKind declaration_column(void) {
    return console_width(CONSOLE_OUT) ? COLUMN_FUNCTION : COLUMN_PLAIN;
}

void warn_of_missing_symbols(Table *table, SymbolModule *module) {
    const char *problem = symbol_module_problem(module);
    if (problem) {
        table_warn(table, "%s%s: %s", symbol_module_name(module),
                   symbol_module_has_pdb(module) || symbol_module_has_symbol_table(module)
                       ? ""
                       : " has only its exports",
                   problem);
    }
}
