/* function_list.h: the rows of `sonde functions`, gathered one module at a time. */
#ifndef CLI_COMMANDS_FUNCTION_LIST_H
#define CLI_COMMANDS_FUNCTION_LIST_H

#include "cli/commands/symbol_options.h"

typedef struct {
    const SymbolOptions *options;
    Table *table;
    Str module;  /* from MODULE!PATTERN; empty for any */
    Str name;    /* as typed */
    Str pattern; /* without its spaces */
    size_t matches;
    Suggestions near;
    Text notes; /* for the error, should nothing match */
} FunctionList;

void function_list_add_columns(FunctionList *list);
/* `memory` and `base` are those of a live module; else empty and 0. */
void function_list_add_module(FunctionList *list, SymbolModule *symbols, ByteSpan memory, uint64_t base);
/* Windows only. */
bool function_list_add_process(FunctionList *list, uint32_t pid, Error *error);

#endif
