#include "cli/mcp/tools.h"

#include "base/json.h"
#include "base/process.h"
#include "base/suggest.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/commands/commands.h"

/* Of a stream that is too long, the start and the end are shown: `record` has its say last. */
enum { SHOWN_OUTPUT = 32000, SHOWN_ERRORS = 8000, COLLECTED = 64 << 20, ENDING_MS = 2000 };

static const struct {
    const char *name;
    bool read_only;
    const char *description;
} tools[] = {
    {"why", false,
     "Start here: run a 64-bit Windows program once, and get the causes of its time, ranked, with the values "
     "behind them. args: [\"--\", \"app.exe\"], or [\"--pid\", \"123\", \"--duration\", \"10s\"]."},
    {"help", true,
     "Sonde's manual. args: [] for the method, or a topic such as [\"recipes\"], [\"probes\"], "
     "[\"sql\"], [\"scripts\"] or a command's name."},
    {"record", false,
     "Profile a 64-bit Windows program into a trace: samples by default, and probes with -p. args: [\"-o\", "
     "\"run.sonde\", \"-p\", \"app!load { args, ret }\", \"--\", \"app.exe\"], or [\"--pid\", \"123\", "
     "\"--duration\", \"10s\"]. For a program that does not end, give --duration or --background."},
    {"stop", false, "End a recording that was started with --background. args: []."},
    {"probe", false,
     "Change the probes of a running recording; `report` and `sql` read its trace meanwhile. args: [\"add\", "
     "\"app!load { args }\"], [\"remove\", \"load\"] or [\"list\"], then the trace if several are running."},
    {"functions", true,
     "Find functions, their signatures and whether each can be probed. args: [\"*load*\", \"--in\", "
     "\"app.exe\"]."},
    {"locals", true,
     "The lines of a function that can be probed, and the variables at each. args: [\"load\", \"--in\", "
     "\"app.exe\"]."},
    {"type", true, "A type's fields, offsets or enum values. args: [\"Mesh\", \"--in\", \"app.exe\"]."},
    {"symbolize", true, "Name addresses. args: [\"--in\", \"app.exe\", \"0x1A2B0\"]."},
    {"import", false,
     "Turn .etl files or folded stacks into traces. args: [\"run.etl\", \"-o\", \"run.sonde\"]."},
    {"report", true,
     "Read traces. args: [VIEW, TRACE...]. Views include why, summary, top, tree, callers, lines, probes, "
     "calls, "
     "explain, waits, files and trend. Each result ends with the next command worth running."},
    {"sql", true,
     "A read-only SQL query over a trace's views: samples, frames, calls, probes, waits and more. args: "
     "[\"SELECT function, count(*) FROM samples GROUP BY 1\", \"run.sonde\"]."},
    {"diff", false,
     "What got slower or faster between two traces or folders of runs, with noise told from signal. args: "
     "[\"before.sonde\", \"after.sonde\"]."},
    {"export", false,
     "Write a trace as html, svg, folded, speedscope, chrome, firefox or pprof. args: [\"run.sonde\", "
     "\"--as\", \"html\", \"-o\", \"run.html\"]."},
    {"doctor", false, "What this machine lets Sonde do, and how to fix the rest. args: []."},
};

void mcp_list_tools(Text *out) {
    text_add(out, "{\"tools\":[");
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        json_separate(out);
        text_printf(out, "{\"name\":\"%s\",\"description\":", tools[i].name);
        json_string(out, str_from(tools[i].description));
        text_printf(out,
                    ",\"inputSchema\":{\"type\":\"object\",\"properties\":{"
                    "\"args\":{\"type\":\"array\",\"items\":{\"type\":\"string\"},\"description\":"
                    "\"The words after `sonde %s`, one to an item, with no shell quoting\"},"
                    "\"cwd\":{\"type\":\"string\",\"description\":\"The folder to run in\"},"
                    "\"timeout_seconds\":{\"type\":\"integer\",\"minimum\":1,\"maximum\":%d,\"default\":%d}},"
                    "\"additionalProperties\":false},\"annotations\":{\"readOnlyHint\":%s}}",
                    tools[i].name, MCP_LONGEST_TIMEOUT_S, MCP_USUAL_TIMEOUT_S,
                    tools[i].read_only ? "true" : "false");
    }
    text_add(out, "]}");
}

bool mcp_check_tool(const char *name, Error *error) {
    Suggestions near = suggest_for(str_from(name));
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (strcmp(name, tools[i].name) == 0) {
            return true;
        }
        suggest_offer(&near, str_from(tools[i].name));
    }
    return error_set(error, "no tool `%.100s`%s", name, suggest_phrase(&near));
}

static void append_block(Text *out, Str text) {
    json_separate(out);
    text_add(out, "{\"type\":\"text\",\"text\":");
    json_string(out, text);
    text_char(out, '}');
}

void mcp_refuse_call(const char *reason, Text *out) {
    text_add(out, "{\"isError\":true,\"content\":[");
    append_block(out, str_from(reason));
    text_add(out, "]}");
}

/* Cuts at a line's end where one is near. */
static size_t cut_near(Str text, size_t offset) {
    enum { NEAR = 400 };
    const char *end = memchr(text.data + offset, '\n', MIN(text.size - offset, (size_t)NEAR));
    return end ? (size_t)(end - text.data) + 1 : offset;
}

static void append_bounded(Text *out, Str text, size_t most) {
    if (text.size <= most) {
        text_append(out, text);
        return;
    }
    size_t head = cut_near(text, most / 2);
    size_t tail = cut_near(text, text.size - most / 4);
    text_append(out, str_slice(text, 0, head));
    text_printf(out, "\n[%s%s left out; ask for less with --limit, a filter or a narrower topic]\n",
                text.size == COLLECTED ? "more than " : "", format_size(tail - head).text);
    text_append(out, str_slice(text, tail, text.size));
}

static void append_outcome(const ToolCall *call, const ProcessResult *result, bool ended, Text *out) {
    Text shown = {0};
    Text aside = {0};
    append_bounded(&shown, text_str(&result->out), SHOWN_OUTPUT);
    append_bounded(&aside, text_str(&result->err), SHOWN_ERRORS);
    if (!ended) {
        text_printf(
            &aside,
            "`sonde %s` was ended after %u s. Raise timeout_seconds; or for `record`, give --duration or "
            "--background.\n",
            call->name, call->timeout_s);
    } else if (result->exit_code || (!shown.size && !aside.size)) {
        text_printf(&aside, "Exit status %u.\n", result->exit_code);
    }
    bool answered = ended && (result->exit_code == STATUS_DONE || result->exit_code == STATUS_REGRESSION);
    text_printf(out, "{\"isError\":%s,\"content\":[", answered ? "false" : "true");
    if (shown.size) {
        append_block(out, text_str(&shown));
    }
    if (aside.size) {
        append_block(out, text_str(&aside));
    }
    text_add(out, "]}");
    text_free(&shown);
    text_free(&aside);
}

void mcp_run_tool(const ToolCall *call, Text *out) {
    Arena arena = {0};
    const char **words = ARENA_ARRAY(&arena, const char *, call->arguments.count + 3);
    words[0] = system_program_path(&arena);
    words[1] = call->name;
    for (size_t i = 0; i < call->arguments.count; i++) {
        words[i + 2] = call->arguments.items[i];
    }
    Error error;
    Process *process = process_start(
        &(ProcessOptions){.arguments = words, .folder = call->folder, .output_limit = COLLECTED}, &error);
    arena_free(&arena);
    if (!process) {
        mcp_refuse_call(error.message, out);
        return;
    }
    bool ended = false;
    for (unsigned elapsed = 0;
         !ended && elapsed < call->timeout_s && call->still_wanted(call->context, elapsed); elapsed++) {
        ended = process_await_end(process, 1000);
    }
    if (!ended) {
        process_kill(process);
    }
    ProcessResult result = process_finish(process, ENDING_MS);
    append_outcome(call, &result, ended, out);
    process_result_free(&result);
}
