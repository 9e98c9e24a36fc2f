/* sonde sql QUERY TRACE... */
#include "report/sql/sql.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/common/inputs.h"
#include "cli/common/output.h"
#include "report/table/many.h"

enum { DEFAULT_ROWS = 100, DEFAULT_TIMEOUT_SECONDS = 300 };

static bool parse(Invocation *invocation, SqlQuery *query, Output *output, Inputs *inputs) {
    const Option timeout = {"timeout", 0, OPTION_DURATION, &query->timeout_ns};
    options_add(invocation, &timeout, 1);
    output_add_options(invocation, output, OUTPUT_NOT_GIVEN);
    if (!options_parse(invocation) || !output_check(invocation, output)) {
        return false;
    }
    const StringList *operands = &invocation->operands;
    if (operands->count == 0 || file_exists(operands->items[0])) {
        return error_usage(&invocation->error,
                           "`sql` takes a query and then a trace:\n"
                           "  sonde sql \"SELECT * FROM probes\" TRACE\nSee: sonde help sql");
    }
    query->text = options_expand_file(invocation, operands->items[0]);
    query->limit = output_limit_each_trace(output, DEFAULT_ROWS);
    return query->text && inputs_find(invocation, operands->items + 1, operands->count - 1, inputs);
}

int command_sql(Invocation *invocation) {
    SqlQuery query = {.timeout_ns = DEFAULT_TIMEOUT_SECONDS * NS_PER_SECOND};
    Output output;
    Inputs inputs = {0};
    if (!parse(invocation, &query, &output, &inputs)) {
        return command_failed(invocation);
    }
    Table *table = table_new();
    bool done = inputs.many ? ask_many_traces(&inputs.paths, sql_run, &query, table, &invocation->error)
                            : sql_run(&query, inputs.paths.items[0], table, &invocation->error);
    if (done) {
        output_print(&output, table);
    }
    table_free(table);
    return done ? STATUS_DONE : command_failed(invocation);
}
