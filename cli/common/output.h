/* output.h: the --json, --csv and --limit flags, and printing a table as they ask.
 *
 *     Output output;
 *     output_add_options(invocation, &output, OUTPUT_SHORT);
 *     if (!options_parse(invocation) || !output_check(invocation, &output)) ...
 *     output_print(&output, table); */
#ifndef CLI_COMMON_OUTPUT_H
#define CLI_COMMON_OUTPUT_H

#include "base/console.h"
#include "cli/common/options.h"
#include "report/table/table.h"

enum { OUTPUT_ALL = 0, OUTPUT_SHORT = 20 };
#define OUTPUT_NOT_GIVEN UINT64_MAX

typedef struct {
    bool json, csv;
    uint64_t limit; /* rows; 0 for all */
} Output;

void output_add_options(Invocation *invocation, Output *output, uint64_t default_limit);
/* Refuses --json together with --csv. */
bool output_check(Invocation *invocation, const Output *output);
/* For a command over many traces, whose default limit was OUTPUT_NOT_GIVEN: gives the rows for each
 * trace. Without --limit that is `usual`, and the whole stays bounded too. */
size_t output_limit_each_trace(Output *output, size_t usual);
TableStyle output_style(const Output *output, ConsoleStream stream);
/* On standard output. */
void output_print(const Output *output, const Table *table);

#endif
