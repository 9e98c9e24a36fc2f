#include "cli/common/output.h"

void output_add_options(Invocation *invocation, Output *output, uint64_t default_limit) {
    *output = (Output){.limit = default_limit};
    const Option options[] = {
        {"json", 0, OPTION_FLAG, &output->json},
        {"csv", 0, OPTION_FLAG, &output->csv},
        {"limit", 'n', OPTION_NUMBER, &output->limit},
    };
    options_add(invocation, options, COUNT_OF(options));
}

bool output_check(Invocation *invocation, const Output *output) {
    return !(output->json && output->csv) ||
           error_usage(&invocation->error, "--json and --csv cannot be combined. Choose one.");
}

size_t output_limit_each_trace(Output *output, size_t usual) {
    enum { MOST_ROWS_UNASKED = 1000 };
    uint64_t given = output->limit;
    output->limit = given == OUTPUT_NOT_GIVEN ? MOST_ROWS_UNASKED : OUTPUT_ALL;
    return given == OUTPUT_NOT_GIVEN ? usual : given;
}

TableStyle output_style(const Output *output, ConsoleStream stream) {
    TableFormat format = output->json ? TABLE_JSON : output->csv ? TABLE_CSV : TABLE_TEXT;
    return (TableStyle){format, output->limit, console_width(stream), console_has_colour(stream)};
}

void output_print(const Output *output, const Table *table) {
    TableStyle style = output_style(output, CONSOLE_OUT);
    table_print(table, &style);
}
