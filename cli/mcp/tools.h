/* tools.h: Sonde's commands as Model Context Protocol tools. Each call is a child process with pipes
 * of its own, so neither it nor a program it records can write to the protocol stream. */
#ifndef CLI_MCP_TOOLS_H
#define CLI_MCP_TOOLS_H

#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

enum { MCP_USUAL_TIMEOUT_S = 300, MCP_LONGEST_TIMEOUT_S = 86400 };

typedef struct {
    const char *name; /* of the command */
    StringList arguments;
    const char *folder; /* NULL: the server's */
    unsigned timeout_s;
    /* Called about once a second while the command runs; false ends it. */
    bool (*still_wanted)(void *context, unsigned elapsed_s);
    void *context;
} ToolCall;

/* Appends the result of `tools/list`. */
void mcp_list_tools(Text *out);
bool mcp_check_tool(const char *name, Error *error);
/* These append a result of `tools/call`. */
void mcp_run_tool(const ToolCall *call, Text *out);
void mcp_refuse_call(const char *reason, Text *out);

#endif
