/* Runs this same program as a user would, on workloads with known answers, and asks the traces for them. */
#include "base/console.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/suggest.h"
#include "base/system.h"
#include "cli/commands/doctor/trial.h"
#include "cli/commands/doctor/workload.h"
#include "trace/store/reader.h"

enum { TIMEOUT_MS = 120000, SAMPLING_ATTEMPTS = 3 };

typedef struct {
    Checkup *checkup;
    Arena *arena;
    const char *folder;
    const char *machine; /* as the first recording describes it */
    /* For each need, once it has been looked into: the trial whose row says why it is not met, or NULL. */
    bool is_known[NEED_COUNT];
    const char *lacked_by[NEED_COUNT];
} SelfTest;

typedef VECTOR(const Trial *) TrialList;

static const char *trial_path(const SelfTest *test, const char *name) {
    return path_join(test->arena, str_from(test->folder), str_from(name));
}

/* The examples are beside sonde.exe in the zip, and further off in an installation or a build. */
static const char *find_example(Arena *arena, const char *name) {
    static const char *const places[] = {"../examples", "../share/sonde/examples", "examples"};
    Str home = path_folder(str_from(system_program_path(arena)));
    const char *path = NULL;
    for (size_t i = COUNT_OF(places); i-- > 0;) {
        const char *tried = arena_printf(arena, "%.*s/%s/%s", STR_ARG(home), places[i], name);
        path = !path || file_exists(tried) ? file_absolute_path(arena, tried) : path;
    }
    return path;
}

static Process *start(const SelfTest *test, const char *const *words, Error *error) {
    return process_start(&(ProcessOptions){.arguments = words, .folder = test->folder}, error);
}

/* `attached` is the workload's process, if the trial attaches to it. */
static Process *start_command(const SelfTest *test, const Trial *trial, const char *trace,
                              const Process *attached, Error *error) {
    const char *self = system_program_path(test->arena);
    const char *words[2 * TRIAL_MOST_WORDS] = {self, trial->words[0], "-o", trace};
    size_t count = 4;
    for (const char *const *word = trial->words + 1; *word; word++) {
        words[count++] = *word;
    }
    if (attached) {
        words[count++] = "--pid";
        words[count++] = arena_printf(test->arena, "%u", process_id(attached));
    } else if (trial->example) {
        words[count++] = "--";
        words[count++] = find_example(test->arena, trial->example);
    } else if (trial->workload) {
        const char *ending[] = {"--", self, WORKLOAD_FLAG, trial->workload};
        memcpy(words + count, ending, sizeof ending);
    }
    return start(test, words, error);
}

static bool finish(Process *process, const char *what, Error *error) {
    ProcessResult result = process_finish(process, TIMEOUT_MS);
    bool succeeded = (result.exit_code == 0 && !result.timed_out) ||
                     error_set(error, "%s %s: %.*s", what, result.timed_out ? "hung" : "failed",
                               STR_ARG(str_trim(text_str(&result.err))));
    process_result_free(&result);
    return succeeded;
}

static bool run_attached(const SelfTest *test, const Trial *trial, const char *trace, Error *error) {
    const char *gate = trial_path(test, WORKLOAD_GATE);
    const char *words[] = {system_program_path(test->arena), WORKLOAD_FLAG, trial->workload, NULL};
    Process *workload = file_write_all(gate, "", 0, error) ? start(test, words, error) : NULL;
    Process *recorder = NULL;
    if (workload) {
        process_await_output(workload, STR(WORKLOAD_GATE), TIMEOUT_MS);
        recorder = start_command(test, trial, trace, workload, error);
    }
    if (recorder) {
        process_await_output(recorder, STR("recording; "), TIMEOUT_MS);
    }
    file_remove(gate);
    bool has_worked = workload && finish(workload, "the workload", error);
    return recorder && finish(recorder, "`sonde record`", error) && has_worked;
}

static bool run_command(const SelfTest *test, const Trial *trial, const char *trace, Error *error) {
    if (trial->attaches) {
        return run_attached(test, trial, trace, error);
    }
    Process *process = start_command(test, trial, trace, NULL, error);
    return process && finish(process, arena_printf(test->arena, "`sonde %s`", trial->words[0]), error);
}

static const char *ask(Arena *arena, Trace *trace, const char *question) {
    Cursor row = trace_select(trace, "%s", question);
    return cursor_next(&row) && !cursor_is_null(&row, 0) ? arena_str(arena, cursor_str(&row, 0)) : NULL;
}

typedef struct {
    const char *answer; /* NULL if there is no trace to ask */
    bool was_protected;
} Finding;

static Finding examine(SelfTest *test, const Trial *trial, const char *path, Error *error) {
    Trace *trace = trace_open(path, error);
    if (!trace) {
        return (Finding){0};
    }
    Arena *arena = test->arena;
    const char *answer = ask(arena, trace, trial->question);
    Finding finding = {answer ? answer : "nothing", true};
    if (trial->protection) {
        finding.was_protected =
            ask(arena, trace,
                arena_printf(arena, "SELECT key FROM meta WHERE key = 'protection.%s'", trial->protection));
    }
    if (!test->machine) {
        test->machine = ask(arena, trace,
                            "SELECT os.value || ', ' || cpu.value || ', ' || cpus.value || ' CPUs' "
                            "FROM meta os, meta cpu, meta cpus WHERE os.key = 'machine.os' AND "
                            "cpu.key = 'machine.cpu' AND cpus.key = 'machine.cpus'");
    }
    finding.answer = trace_ok(trace, error) ? finding.answer : NULL;
    trace_close(trace);
    return finding;
}

/* If not, adds the trial's row. The reason is given once, to keep the page short. */
static bool can_run(SelfTest *test, const Trial *trial) {
    const char **lacked_by = &test->lacked_by[trial->need];
    Error why = {0};
    if (*lacked_by) {
        checkup_add(test->checkup, trial->name, CHECK_ABSENT,
                    arena_printf(test->arena, "not run, as for \"%s\"", *lacked_by), NULL);
    } else if (!test->is_known[trial->need] && !machine_has(trial->need, test->folder, &why)) {
        checkup_add(test->checkup, trial->name, CHECK_ABSENT, "not run", why.message);
        *lacked_by = trial->name;
    }
    test->is_known[trial->need] = true;
    return !*lacked_by;
}

static void run_trial(SelfTest *test, const Trial *trial) {
    Arena *arena = test->arena;
    Error error = {0};
    const char *trace = trial_path(test, arena_printf(arena, "%s.sonde", trial->name));
    bool ready = !trial->file_name || file_write_all(trial_path(test, trial->file_name), trial->file_text,
                                                     strlen(trial->file_text), &error);
    int attempts = trial->is_sampled ? SAMPLING_ATTEMPTS : 1;
    Finding found;
    do {
        file_remove(trace);
        found = ready && run_command(test, trial, trace, &error) ? examine(test, trial, trace, &error)
                                                                 : (Finding){0};
    } while (found.answer && strcmp(found.answer, trial->answer) != 0 && --attempts > 0);
    if (!found.answer) {
        checkup_add(test->checkup, trial->name, CHECK_FAIL, "no trace", error.message);
    } else if (strcmp(found.answer, trial->answer) != 0) {
        checkup_add(test->checkup, trial->name, CHECK_FAIL, found.answer,
                    arena_printf(arena, "expected \"%s\", and found \"%s\". Please report this, with %s",
                                 trial->answer, found.answer, trace));
    } else if (!found.was_protected) {
        checkup_add(test->checkup, trial->name, CHECK_ABSENT, "right, but Windows left the protection off",
                    NULL);
    } else {
        checkup_add(test->checkup, trial->name, CHECK_PASS, found.answer, NULL);
    }
}

/* Adds the trials that the pattern names, in their own order. */
static bool choose_trials(const char *pattern, TrialList *chosen, Error *error) {
    static const Trial *const lists[] = {probe_trials, script_trials, sampling_trials};
    Suggestions nearest = suggest_for(str_from(pattern));
    size_t before = chosen->count;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const Trial *trial = lists[i]; trial->name; trial++) {
            suggest_offer(&nearest, str_from(trial->name));
            if (wildcard_match_nocase(str_from(pattern), str_from(trial->name))) {
                vector_push(chosen, trial);
            }
        }
    }
    return chosen->count > before ||
           error_usage(error, "the self-test has no test `%s`%s\nSee: sonde help doctor", pattern,
                       suggest_phrase(&nearest));
}

bool run_self_test(Checkup *checkup, const StringList *names, Error *error) {
    TrialList trials = {0};
    bool ready = names->count > 0 || choose_trials("*", &trials, error);
    for (size_t i = 0; ready && i < names->count; i++) {
        ready = choose_trials(names->items[i], &trials, error);
    }
    SelfTest test = {.checkup = checkup, .arena = checkup->arena};
    test.folder = ready ? make_trial_folder(test.arena, error) : NULL;
    if (ready && !test.folder) {
        error_append(error, " Set TEMP (on Linux, TMPDIR) to a folder that you can write to.");
    }
    for (size_t i = 0; test.folder && i < trials.count; i++) {
        console_progress("testing %s", trials.items[i]->name);
        if (can_run(&test, trials.items[i])) {
            run_trial(&test, trials.items[i]);
        }
    }
    table_title(checkup->table, "Self-test of Sonde " SONDE_VERSION "%s%s", test.machine ? " on " : "",
                test.machine ? test.machine : "");
    if (test.folder && !checkup->failed) {
        folder_remove(test.folder);
    }
    vector_free(&trials);
    return test.folder != NULL;
}
