/* symbol_options.h: what `functions`, `type` and `symbolize` share. */
#ifndef CLI_COMMANDS_SYMBOL_OPTIONS_H
#define CLI_COMMANDS_SYMBOL_OPTIONS_H

#include "cli/common/output.h"
#include "symbols/symbols.h"

typedef struct {
    const char *image;   /* --in */
    uint64_t pid;        /* for a command that declares --pid */
    bool brief;          /* likewise */
    const char *jit_map; /* likewise */
    Output output;
    SymbolSearch *search;
} SymbolOptions;

/* Parses --in, --symbols and the output flags, has `fill` make the table, and prints it. */
int run_symbol_command(Invocation *invocation, SymbolOptions *options, uint64_t default_limit,
                       bool (*fill)(Invocation *invocation, SymbolOptions *options, Table *table));
/* For names and types, which are the answer here: they are shortened only to fit a terminal. */
ColumnKind declaration_column(void);
/* Call it after reading, which is when damage comes to light. */
void warn_of_missing_symbols(Table *table, SymbolModule *module);

#endif
