/* sonde probe add [--count] PROBE | remove NAME | list [TRACE] */
#include "base/file.h"
#include "base/suggest.h"
#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "injector/control.h"

#define USAGE "sonde probe add PROBE [TRACE], remove NAME [TRACE] or list [TRACE].\nSee: sonde help live"

static const char *const verbs[] = {
    [CONTROL_LIST] = "list", [CONTROL_ADD] = "add", [CONTROL_REMOVE] = "remove"};

typedef struct {
    ControlVerb verb;
    const char *text, *trace, *script;
    Output output;
    bool only_counts;
} ProbeCommand;

static bool choose_verb(Invocation *invocation, ProbeCommand *command) {
    if (!invocation->operands.count) {
        return error_usage(&invocation->error, "say what to do: " USAGE);
    }
    const char *word = invocation->operands.items[0];
    Suggestions near = suggest_for(str_from(word));
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(word, verbs[i]) == 0) {
            command->verb = (ControlVerb)i;
            return true;
        }
        suggest_offer(&near, str_from(verbs[i]));
    }
    return error_usage(&invocation->error, "`probe` cannot `%s`%s\nUse " USAGE, word, suggest_phrase(&near));
}

static bool is_script(const char *text) {
    static const char *const names[] = {"*.lua", "*.c"};
    return !strpbrk(text, "!{") && wildcard_match_any(text, names, COUNT_OF(names));
}

static bool parse(Invocation *invocation, ProbeCommand *command) {
    options_add(invocation, &(Option){"count", 0, OPTION_FLAG, &command->only_counts}, 1);
    options_add(invocation, &(Option){"script", 's', OPTION_TEXT, (void *)&command->script}, 1);
    output_add_options(invocation, &command->output, OUTPUT_SHORT);
    if (!options_parse(invocation) || !output_check(invocation, &command->output) ||
        !choose_verb(invocation, command)) {
        return false;
    }
    if (command->only_counts && command->verb != CONTROL_ADD) {
        return error_usage(&invocation->error, "--count goes with `add`: " USAGE);
    }
    const StringList *operands = &invocation->operands;
    if (command->script ||
        (command->verb == CONTROL_ADD && operands->count > 1 && is_script(operands->items[1]))) {
        return error_usage(
            &invocation->error,
            "a script cannot be added to a running recording, since scripts start with it. Run `sonde stop`, "
            "then `sonde record -s SCRIPT` with --pid or --name: the program need not start again.");
    }
    size_t needed = command->verb == CONTROL_LIST ? 1 : 2;
    if (operands->count < needed || operands->count > needed + 1) {
        return error_usage(&invocation->error, "put a probe in double quotes, as one word: " USAGE);
    }
    command->trace = operands->count > needed ? operands->items[needed] : NULL;
    command->text = command->verb == CONTROL_LIST  ? ""
                    : command->verb == CONTROL_ADD ? options_expand_file(invocation, operands->items[1])
                                                   : operands->items[1];
    return command->text != NULL;
}

/* The recorder's process id, or 0. */
static uint32_t choose_recording(Invocation *invocation, const char *trace) {
    RunningRecordings running = {0};
    control_pipe_list(&invocation->arena, &running);
    Str wanted = str_from(trace ? file_absolute_path(&invocation->arena, trace) : NULL);
    uint32_t pid = 0;
    Text choices = {0};
    for (size_t i = 0; i < running.count; i++) {
        text_printf(&choices, "\n  %s", running.items[i].trace_path);
        if (trace ? str_equal_nocase(wanted, str_from(running.items[i].trace_path)) : running.count == 1) {
            pid = running.items[i].pid;
        }
    }
    if (!running.count) {
        error_set(&invocation->error,
                  "no recording is running. Start one with: sonde record --background ...");
    } else if (!pid && trace) {
        error_set(&invocation->error, "%s is not being recorded. These are:%s", trace, choices.data);
    } else if (!pid) {
        error_set(&invocation->error, "several recordings are running, so add the trace of one:%s",
                  choices.data);
    }
    text_free(&choices);
    vector_free(&running);
    return pid;
}

int command_probe(Invocation *invocation) {
    ProbeCommand command = {0};
    uint32_t pid = parse(invocation, &command) ? choose_recording(invocation, command.trace) : 0;
    if (!pid) {
        return command_failed(invocation);
    }
    TableStyle style = output_style(&command.output, CONSOLE_OUT);
    Text out = {0};
    Text aside = {0};
    bool is_done = control_ask(pid, command.only_counts ? CONTROL_ADD_COUNTED : command.verb, command.text,
                               &style, &out, &aside, &invocation->error);
    console_write(CONSOLE_OUT, text_str(&out));
    console_write(CONSOLE_ERR, text_str(&aside));
    text_free(&out);
    text_free(&aside);
    return is_done ? STATUS_DONE : command_failed(invocation);
}
