/* sonde record, and sonde why, which is a recording that chooses its own probes. */
#include "base/path.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "injector/process/background.h"
#include "injector/recorder.h"
#include "injector/why/investigate.h"
#include "probes/compile/natvis.h"
#include "report/views/view.h"
#include "trace/spool/build.h"
#include "trace/spool/claim.h"
#include "trace/spool/writer.h"
#include "trace/store/jit_map.h"

#define DEFAULT_RING_SIZE (UINT64_C(64) << 20)
#define LARGEST_RING_SIZE (UINT64_C(2) << 30)
#define DEFAULT_BUDGET "10%"
#define NOT_GIVEN (-1)
#define RATE_NOT_GIVEN UINT64_MAX

typedef struct {
    RecordOptions options;
    const char *jit_map;
    StringList symbols, natvis;
    Output output;
    bool dry_run, background, pass_exit_code;
    bool investigates; /* the command is `why` */
    const char *budget;
    Investigation *investigation;
} RecordCommand;

static bool parse(Invocation *invocation, RecordCommand *command) {
    RecordOptions *options = &command->options;
    ObserverOptions *observer = &options->observer;
    *command = (RecordCommand){.options = {.max_calls = MAX_CALLS_NOT_GIVEN,
                                           .ring_size = DEFAULT_RING_SIZE,
                                           .duration_ns = NOT_GIVEN,
                                           .observer.last_ns = NOT_GIVEN,
                                           .observer.rate_hz = RATE_NOT_GIVEN}};
    const Option flags[] = {
        {"pid", 0, OPTION_NUMBER, &options->pid},
        {"name", 0, OPTION_TEXT, &options->name},
        {"wait", 0, OPTION_FLAG, &options->wait},
        {"probe", 'p', OPTION_LIST, &options->probes},
        {"count", 0, OPTION_LIST, &options->counted},
        {"script", 's', OPTION_LIST, &options->scripts},
        {"set", 0, OPTION_LIST, &options->settings},
        {"locks", 0, OPTION_FLAG, &options->locks},
        {"sample", 0, OPTION_TEXT, &observer->sample},
        {"rate", 0, OPTION_NUMBER, &observer->rate_hz},
        {"events", 0, OPTION_TEXT, &observer->events},
        {"pmc", 0, OPTION_TEXT, &observer->pmc},
        {"system", 0, OPTION_FLAG, &observer->system},
        {"keep-etl", 0, OPTION_FLAG, &observer->keep_etl},
        {"output", 'o', OPTION_TEXT, &observer->trace_path},
        {"force", 0, OPTION_FLAG, &observer->force},
        {"label", 0, OPTION_LIST, &options->labels},
        {"children", 0, OPTION_FLAG, &options->children},
        {"elevated", 0, OPTION_FLAG, &options->elevated},
        {"inlined", 0, OPTION_FLAG, &options->inlined},
        {"lossless", 0, OPTION_FLAG, &options->lossless},
        {"ring-size", 0, OPTION_SIZE, &options->ring_size},
        {"max-calls", 0, OPTION_NUMBER, &options->max_calls},
        {"live", 0, OPTION_FLAG, &options->live},
        {"dry-run", 0, OPTION_FLAG, &command->dry_run},
        {"delay", 0, OPTION_DURATION, &options->delay_ns},
        {"duration", 0, OPTION_DURATION, &options->duration_ns},
        {"last", 0, OPTION_DURATION, &observer->last_ns},
        {"stop-on", 0, OPTION_TEXT, &options->stop_on},
        {"kill", 0, OPTION_FLAG, &options->kill},
        {"background", 0, OPTION_FLAG, &command->background},
        {"symbols", 0, OPTION_LIST, &command->symbols},
        {"jit-map", 0, OPTION_TEXT, (void *)&command->jit_map},
        {"natvis", 0, OPTION_LIST, &command->natvis},
        {"pass-exit-code", 0, OPTION_FLAG, &command->pass_exit_code},
    };
    options_add(invocation, flags, COUNT_OF(flags));
    command->investigates = strcmp(invocation->command, "why") == 0;
    if (command->investigates) {
        options_add(invocation, &(Option){"budget", 0, OPTION_TEXT, (void *)&command->budget}, 1);
    }
    output_add_options(invocation, &command->output, command->investigates ? OUTPUT_NOT_GIVEN : OUTPUT_SHORT);
    if (!options_parse(invocation) || !output_check(invocation, &command->output)) {
        return false;
    }
    options->json = command->output.json;
    /* PowerShell can swallow the "--". */
    bool is_attaching = options->pid || options->name;
    options->program =
        invocation->after_dashes.count || is_attaching ? invocation->after_dashes : invocation->operands;
    if (invocation->operands.count && options->program.items != invocation->operands.items) {
        return error_usage(&invocation->error,
                           "`%s` is not an option or its value. Put a probe in double quotes after -p, and "
                           "the program after --.\nSee: sonde help record",
                           invocation->operands.items[0]);
    }
    return true;
}

static bool check_target(const RecordCommand *command, Error *error) {
    const RecordOptions *options = &command->options;
    const char *name = command->investigates ? "why" : "record";
    int targets = (options->program.count > 0) + (options->pid != 0) + (options->name != NULL);
    bool needs_target = !options->observer.system || options->probes.count || options->counted.count ||
                        options->scripts.count || options->stop_on || options->locks || command->dry_run ||
                        command->investigates;
    if (targets > 1 || (targets == 0 && needs_target)) {
        return error_usage(error,
                           "`%s` needs one program: -- PROGRAM [ARGS] to start it, or --pid N or "
                           "--name EXE to attach.\nSee: sonde help %s",
                           name, name);
    }
    if (options->pid > UINT32_MAX) {
        return error_usage(error, "%llu is not a process id. `tasklist` shows the running ones.",
                           options->pid);
    }
    if (options->elevated && !options->program.count) {
        return error_usage(
            error, "--elevated sets the rights of a program that Sonde starts, so it needs -- PROGRAM.");
    }
    return !options->wait || options->name ||
           error_usage(error, "--wait waits for a process to start, so it needs --name EXE.");
}

static bool expand_files(Invocation *invocation, StringList *probes) {
    for (size_t i = 0; i < probes->count; i++) {
        probes->items[i] = options_expand_file(invocation, probes->items[i]);
        if (!probes->items[i]) {
            return false;
        }
    }
    return true;
}

static bool check_values(Invocation *invocation, RecordOptions *options) {
    Error *error = &invocation->error;
    if (options->duration_ns == 0 || options->observer.last_ns == 0) {
        return error_usage(error, "--duration and --last take a time longer than zero, such as 5s.");
    }
    if (options->observer.rate_hz == 0) {
        return error_usage(error, "--rate takes samples a second, from 1. For none, use --sample off.");
    }
    options->observer.rate_hz = options->observer.rate_hz == RATE_NOT_GIVEN ? 0 : options->observer.rate_hz;
    options->duration_ns = MAX(options->duration_ns, 0);
    options->observer.last_ns = MAX(options->observer.last_ns, 0);
    options->observer.no_target = !options->program.count && !options->pid && !options->name;
    if (options->ring_size == 0 || options->ring_size > LARGEST_RING_SIZE) {
        return error_usage(error, "--ring-size takes a size from 16KB to 2GB.");
    }
    options->ring_size = MAX(options->ring_size, 16 << 10);
    for (size_t i = 0; i < options->labels.count; i++) {
        const char *equals = strchr(options->labels.items[i], '=');
        if (!equals || equals == options->labels.items[i]) {
            return error_usage(error, "--label takes KEY=VALUE, such as commit=3f2a1c, not `%s`.",
                               options->labels.items[i]);
        }
    }
    if (!expand_files(invocation, &options->probes) || !expand_files(invocation, &options->counted)) {
        return false;
    }
    bool has_stop_on = options->stop_on != NULL;
    options->stop_on = has_stop_on ? options_expand_file(invocation, options->stop_on) : NULL;
    return has_stop_on == (options->stop_on != NULL);
}

static bool prepare_investigation(RecordCommand *command, Error *error) {
    const char *budget = command->budget ? command->budget : DEFAULT_BUDGET;
    char *end;
    double percent = strtod(budget, &end);
    if (!(percent > 0 && percent <= 100) || (end[0] && strcmp(end, "%") != 0)) {
        return error_usage(error, "--budget takes a share of the program's time, such as 5%%, not `%s`.",
                           budget);
    }
    if (command->dry_run) {
        return error_usage(error, "`why` chooses its probes as the program runs, so it has no --dry-run.");
    }
    command->investigation = investigation_open(&command->options, &command->symbols, percent / 100, error);
    return command->investigation != NULL;
}

/* On standard error, since standard output is the program's. */
static bool print_answer(const RecordCommand *command, Error *error) {
    const View *view = view_named(command->investigates ? "why" : "summary");
    uint64_t limit = command->output.limit == OUTPUT_NOT_GIVEN ? view->rows : command->output.limit;
    return view_print(view, command->options.observer.trace_path, command->investigates ? limit : 0,
                      output_style(&command->output, CONSOLE_ERR).format, CONSOLE_ERR, error);
}

/* Settles the trace's name, and returns its spool. `adopted` is the name that was claimed for a background
 * recorder, or NULL. */
static Spool *claim_output(Arena *arena, RecordOptions *options, const char *adopted, Error *error) {
    ObserverOptions *output = &options->observer;
    if (adopted) {
        output->trace_path = adopted;
        return spool_adopt(spool_path_for(arena, adopted), output->last_ns, error);
    }
    const char *subject = options->program.count ? options->program.items[0] : options->name;
    Str stem =
        subject && !wildcard_present(str_from(subject)) ? path_stem(str_from(subject)) : STR("recording");
    if (!output->trace_path && !output->force) {
        return claim_next_name(arena, stem, output->last_ns, &output->trace_path, error);
    }
    if (!output->trace_path) {
        output->trace_path = arena_printf(arena, "%.*s.sonde", STR_ARG(stem));
    }
    return claim_name(arena, output->trace_path, output->force, output->last_ns, error);
}

static HANDLE stop_event, done_event;

static BOOL WINAPI on_console_event(DWORD kind) {
    SetEvent(stop_event);
    if (kind != CTRL_C_EVENT && kind != CTRL_BREAK_EVENT) {
        /* The console is closing, and Windows ends the process as soon as this returns. */
        WaitForSingleObject(done_event, INFINITE);
    }
    return TRUE;
}

/* Closes the spool. Unless the outcome is BUILD_DONE, the error gains the reason. */
static BuildOutcome build_trace(Invocation *invocation, Spool *spool, const char *path, SymbolSearch *search,
                                bool has_error) {
    Error error = {0};
    BuildOutcome outcome = spool_build_and_close(spool, path, search, &error);
    if (outcome == BUILD_FAILED) {
        error_append(&error,
                     "\nWhat was captured is kept in %s. Put that right, then run: sonde report summary %s",
                     spool_path_for(&invocation->arena, path), path);
    }
    if (outcome != BUILD_DONE) {
        error_set(&invocation->error, "%s%s%s", has_error ? invocation->error.message : "",
                  has_error ? "\n" : "", error.message);
    }
    return outcome;
}

/* The program writes the map as it runs, so it is read only now. Without it the trace is still good. */
static void name_generated_code(const char *path, const char *jit_map) {
    Error error;
    Trace *trace = trace_open_to_change(path, &error);
    if (!trace || !jit_map_apply(trace, jit_map, &error) || !trace_commit(trace, &error)) {
        console_say("%s\nGenerated code stays unnamed. To try again: sonde symbolize %s --jit-map FILE",
                    error.message, path);
    }
    trace_close(trace);
}

static int record(Invocation *invocation, const RecordCommand *command, Spool *spool, SymbolSearch *search,
                  bool is_background) {
    const char *path = command->options.observer.trace_path;
    stop_event = is_background ? background_stop_event() : CreateEventW(NULL, TRUE, FALSE, NULL);
    done_event = CreateEventW(NULL, TRUE, FALSE, NULL);
    SetConsoleCtrlHandler(on_console_event, TRUE);
    void (*report_started)(void) = is_background ? background_report_started : NULL;
    RecordResult result;
    bool is_sound = recorder_run(&command->options, spool, search,
                                 &(RecorderEvents){.stop = stop_event,
                                                   .on_waiting = report_started,
                                                   .on_started = report_started,
                                                   .steer = command->investigates ? investigate : NULL,
                                                   .context = command->investigation},
                                 &result, &invocation->error);
    /* `stop` prints a background recording's, and a stream of JSON lines is to stay one. */
    bool wants_summary = !is_background && !(command->options.live && command->options.json);
    BuildOutcome outcome = BUILD_FAILED;
    if (result.has_spool) {
        outcome = build_trace(invocation, spool, path, search, !is_sound);
    } else {
        spool_close(spool);
        spool_discard(path);
    }
    if (outcome == BUILD_DONE && command->jit_map) {
        name_generated_code(path, command->jit_map);
    }
    Error error;
    if (outcome == BUILD_DONE && wants_summary && !print_answer(command, &error)) {
        console_say("%s", error.message);
    }
    SetEvent(done_event);
    int passed = command->pass_exit_code && result.has_exit_code ? (int)result.exit_code : STATUS_DONE;
    if (outcome == BUILD_KEPT_EARLIER && passed) {
        return passed;
    }
    if (!is_sound || outcome != BUILD_DONE) {
        return command_failed(invocation);
    }
    invocation->error.message[0] = '\0';
    return passed;
}

static bool read_natvis(Invocation *invocation, const StringList *paths) {
    for (size_t i = 0; i < paths->count; i++) {
        if (!natvis_give(paths->items[i], &invocation->error)) {
            return false;
        }
    }
    return true;
}

static int dry_run(Invocation *invocation, const RecordCommand *command, SymbolSearch *search) {
    Table *table = table_new();
    bool listed = recorder_dry_run(&command->options, search, table, &invocation->error);
    if (listed) {
        output_print(&command->output, table);
    }
    table_free(table);
    return listed ? STATUS_DONE : command_failed(invocation);
}

static int run(Invocation *invocation, RecordCommand *command, SymbolSearch *search) {
    if (command->dry_run) {
        return dry_run(invocation, command, search);
    }
    const char *adopted = command->background ? background_adopt(&invocation->arena) : NULL;
    Spool *spool = claim_output(&invocation->arena, &command->options, adopted, &invocation->error);
    if (!spool) {
        return command_failed(invocation);
    }
    if (!command->background || adopted) {
        return record(invocation, command, spool, search, adopted != NULL);
    }
    /* The empty spool holds the name until the background recorder takes it over. */
    spool_close(spool);
    const char *path = command->options.observer.trace_path;
    int status = STATUS_FAILED;
    if (!background_start(path, command->options.program.count > 0, &status, &invocation->error)) {
        spool_discard(path);
    }
    return status;
}

int command_record(Invocation *invocation) {
    RecordCommand command;
    if (!parse(invocation, &command) || !check_target(&command, &invocation->error) ||
        !check_values(invocation, &command.options) || !read_natvis(invocation, &command.natvis) ||
        (command.investigates && !prepare_investigation(&command, &invocation->error))) {
        return command_failed(invocation);
    }
    SymbolSearch *search = symbol_search_new(&command.symbols, &invocation->error);
    int status = search ? run(invocation, &command, search) : command_failed(invocation);
    symbol_search_free(search);
    investigation_close(command.investigation);
    return status;
}
