#include "base/cache.h"
#include "base/console.h"
#include "base/suggest.h"
#include "base/system.h"
#include "cli/commands/commands.h"
#include "report/views/view.h"
#ifdef _WIN32
#include "cli/commands/doctor/workload.h"
#include "sampling/kernel/session_guard.h"
#include "sampling/user/resume_guard.h"
#endif

static int command_version(Invocation *invocation) {
    if (!options_parse(invocation)) {
        return command_failed(invocation);
    }
    console_printf(CONSOLE_OUT, "sonde %s\n", SONDE_VERSION);
    return STATUS_DONE;
}

#ifndef _WIN32
static int command_needs_windows(Invocation *invocation) {
    error_set(&invocation->error,
              "`%s` needs Windows, and this is Sonde for Linux.\n"
              "Run sonde.exe there; every other command reads its traces here.",
              invocation->command);
    return command_failed(invocation);
}
#endif

static const struct {
    const char *name;
    int (*run)(Invocation *invocation);
} commands[] = {
    {"functions", command_functions}, {"type", command_type},     {"symbolize", command_symbolize},
    {"help", command_help},           {"mcp", command_mcp},       {"import", command_import},
    {"report", command_report},       {"sql", command_sql},       {"diff", command_diff},
    {"export", command_export},       {"doctor", command_doctor}, {"--version", command_version},
    {"locals", command_locals},
#ifdef _WIN32
    {"record", command_record},       {"why", command_record},    {"stop", command_stop},
    {"probe", command_probe},
#else
    {"record", command_needs_windows}, {"why", command_needs_windows},
    {"stop", command_needs_windows},
    {"probe", command_needs_windows},
#endif
};

static bool is_help_flag(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "/?") == 0;
}

/* What follows "--" is the recorded program's. */
static bool asks_for_help(const StringList *words) {
    for (size_t i = 0; i < words->count && strcmp(words->items[i], "--") != 0; i++) {
        if (is_help_flag(words->items[i])) {
            return true;
        }
    }
    return false;
}

/* `sonde report top --help` is `sonde help report top`. */
static int help_on_command(Invocation *invocation) {
    const char *topic[] = {invocation->command, invocation->words.items[0]};
    bool names_view = strcmp(topic[0], "report") == 0 && view_named(topic[1]);
    topic[0] = strcmp(topic[0], "probe") == 0 ? "live" : topic[0]; /* `help probe` is the probe language */
    invocation->words = (StringList){.items = topic, .count = names_view ? 2 : 1};
    int status = command_help(invocation);
    invocation->words = (StringList){0};
    return status;
}

static int dispatch(Invocation *invocation) {
    Suggestions nearest = suggest_for(str_from(invocation->command));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(invocation->command, commands[i].name) == 0) {
            return asks_for_help(&invocation->words) ? help_on_command(invocation)
                                                     : commands[i].run(invocation);
        }
        suggest_offer(&nearest, str_from(commands[i].name));
    }
    if (view_named(invocation->command)) {
        error_usage(&invocation->error, "`%s` is a view of `report`: sonde report %s TRACE",
                    invocation->command, invocation->command);
        return command_failed(invocation);
    }
    error_usage(&invocation->error, "no command `%s`%s\nSee: sonde help", invocation->command,
                suggest_phrase(&nearest));
    return command_failed(invocation);
}

int main(int count, char **given) {
    Invocation invocation = {0};
    char **words = system_arguments(&invocation.arena, &count, given);
#ifdef _WIN32
    if (count == 3 && strcmp(words[1], RESUME_GUARD_FLAG) == 0) {
        return resume_guard_serve(words[2]);
    }
    if (count == 3 && strcmp(words[1], SESSION_GUARD_FLAG) == 0) {
        return session_guard_serve(words[2]);
    }
    if (count == 3 && strcmp(words[1], WORKLOAD_FLAG) == 0) {
        return run_workload(words[2]);
    }
#endif
    invocation.command = count > 1 && !is_help_flag(words[1]) ? words[1] : "help";
    if (count > 2) {
        invocation.words = (StringList){.items = (const char **)words + 2, .count = (size_t)count - 2};
    }
    cache_expire_traces();
    int status = dispatch(&invocation);
    if (status != STATUS_DONE && invocation.error.message[0]) {
        console_say("%s", invocation.error.message);
    }
    console_progress_clear();
    vector_free(&invocation.options);
    arena_free(&invocation.arena);
    return status;
}
