/* commands.h: each command is one file. It returns its exit status; for a failure it fills in
 * invocation->error and returns command_failed(), and main() prints the message. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "cli/common/options.h"

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_REGRESSION = 3 };

static inline int command_failed(const Invocation *invocation) {
    return invocation->error.usage ? STATUS_USAGE : STATUS_FAILED;
}

int command_record(Invocation *invocation);
int command_stop(Invocation *invocation);
int command_probe(Invocation *invocation);
int command_functions(Invocation *invocation);
int command_locals(Invocation *invocation);
int command_type(Invocation *invocation);
int command_symbolize(Invocation *invocation);
int command_import(Invocation *invocation);
int command_report(Invocation *invocation);
int command_sql(Invocation *invocation);
int command_diff(Invocation *invocation);
int command_export(Invocation *invocation);
int command_doctor(Invocation *invocation);
int command_help(Invocation *invocation);
int command_mcp(Invocation *invocation);

#endif
