/* Runs this same program as a user would, on a workload with known answers (workload_windows.c), and
 * asks the traces for them. */
#include "base/console.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "cli/commands/doctor/doctor.h"
#include "trace/store/reader.h"

enum { TIMEOUT_MS = 120000, MOST_WORDS = 16, SAMPLING_ATTEMPTS = 3 };

typedef struct {
    const char *name;
    Need need;
    const char *file_name, *file_text; /* written first, if there is one */
    const char *words[MOST_WORDS];     /* the command; it gets `-o`, and for `record` the workload */
    const char *workload;
    const char *question, *answer; /* SQL that gives one text, and what that must be */
} Trial;

#define SPIN_SAMPLES                                                                                         \
    "FROM samples s LEFT JOIN calls c ON c.id = s.call_id WHERE s.function = 'self_test_spin'"
#define SAMPLING_QUESTION                                                                                    \
    "SELECT iif(count(*) >= 10 AND avg(c.function IS 'self_test_spin') >= 0.95 AND avg(s.stack_id IN "       \
    "(SELECT stack_id FROM frames WHERE function = 'self_test_work')) >= 0.95, 'samples in the right "       \
    "call', "                                                                                                \
    "count(*) || ' samples, ' || count(c.id) || ' in the call') || '; ' || "                                 \
    "(SELECT count(DISTINCT c.id) FROM waits w JOIN calls c ON c.id = w.call_id "                            \
    "WHERE c.function = 'self_test_nap') || ' naps blocked' " SPIN_SAMPLES
#define SAMPLING_ANSWER "samples in the right call; 3 naps blocked"
#define SCRIPT_QUESTION "SELECT sum(count) || ' calls; their arguments sum to ' || sum(sum) FROM aggregates"
#define SCRIPT_ANSWER "1000 calls; their arguments sum to 499500"

static const Trial trials[] = {
    {"traces",
     NEEDS_NOTHING,
     "known.folded",
     "main;load 3\nmain;draw 5\n",
     {"import", "known.folded"},
     NULL,
     "SELECT 'the hottest function is ' || function FROM samples GROUP BY function ORDER BY sum(weight_ns) "
     "DESC",
     "the hottest function is draw"},
    {"probes",
     NEEDS_WINDOWS,
     NULL,
     NULL,
     {"record", "--sample", "off", "--max-calls", "1000", "-p",
      "self_test_item { parity=(char*)arg1, twice=(int)ret, stack }"},
     "calls",
     "SELECT count(*) || ' calls, ' || sum(fields->>'parity' = 'odd') || ' odd, ' || sum(stack_id IN (SELECT "
     "stack_id FROM frames WHERE function = 'self_test_work')) || ' stacks; results sum to ' || "
     "sum(fields->>'twice') FROM calls",
     "1000 calls, 500 odd, 1000 stacks; results sum to 999000"},
    {"Lua scripts",
     NEEDS_WINDOWS,
     "sum.lua",
     "on_enter(\"self_test_item\", function(call) sum(\"numbers\", call.arg0 & 0xFFFFFFFF) end)\n",
     {"record", "--sample", "off", "-s", "sum.lua"},
     "calls",
     SCRIPT_QUESTION,
     SCRIPT_ANSWER},
    {"C scripts",
     NEEDS_WINDOWS,
     "sum.c",
     "ON_ENTER(\"self_test_item\") { sum(\"numbers\", (int)call->arg0); }\n",
     {"record", "--sample", "off", "-s", "sum.c"},
     "calls",
     SCRIPT_QUESTION,
     SCRIPT_ANSWER},
    {"user-mode sampler",
     NEEDS_WINDOWS,
     NULL,
     NULL,
     {"record", "--sample", "user", "-p", "self_test_spin", "-p", "self_test_nap"},
     "calls",
     SAMPLING_QUESTION,
     SAMPLING_ANSWER},
    {"ETW sampler",
     NEEDS_KERNEL,
     NULL,
     NULL,
     {"record", "--sample", "etw", "-p", "self_test_spin", "-p", "self_test_nap"},
     "calls",
     SAMPLING_QUESTION,
     SAMPLING_ANSWER},
    {"counters",
     NEEDS_COUNTERS,
     NULL,
     NULL,
     {"record", "--sample", "etw", "--pmc", "llc-misses"},
     "memory",
     "SELECT 'most cache misses are in ' || function FROM counters WHERE function LIKE 'self_test%' "
     "GROUP BY function ORDER BY sum(value) DESC",
     "most cache misses are in self_test_miss"},
};

const char *make_trial_folder(Arena *arena, Error *error) {
    const char *name =
        arena_printf(arena, "sonde-doctor-%u-%llx", system_process_id(), (unsigned long long)system_now_ns());
    const char *folder = path_join(arena, str_from(system_temporary_folder(arena)), str_from(name));
#ifdef _WIN32
    bool created = folder_create_private(folder, error);
#else
    bool created = folder_create(folder, error);
#endif
    return created ? folder : NULL;
}

static bool run_command(Arena *arena, const Trial *trial, const char *folder, const char *trace,
                        Error *error) {
    const char *self = system_program_path(arena), *words[2 * MOST_WORDS] = {self};
    size_t count = 1;
    for (const char *const *word = trial->words; *word; word++) {
        words[count++] = *word;
    }
    const char *ending[] = {"-o", trace, trial->workload ? "--" : NULL, self, WORKLOAD_FLAG, trial->workload};
    memcpy(words + count, ending, sizeof ending);
    Process *process = process_start(&(ProcessOptions){.arguments = words, .folder = folder}, error);
    if (!process) {
        return false;
    }
    ProcessResult result = process_finish(process, TIMEOUT_MS);
    bool succeeded = (result.exit_code == 0 && !result.timed_out) ||
                     error_set(error, "`sonde %s` %s: %.*s", words[1], result.timed_out ? "hung" : "failed",
                               STR_ARG(str_trim(text_str(&result.err))));
    process_result_free(&result);
    return succeeded;
}

/* NULL if the trace cannot be read. */
static const char *ask(Arena *arena, const char *path, const char *question, Error *error) {
    Trace *trace = trace_open(path, error);
    if (!trace) {
        return NULL;
    }
    Cursor row = trace_select(trace, "%s", question);
    const char *answer =
        cursor_next(&row) && !cursor_is_null(&row, 0) ? arena_str(arena, cursor_str(&row, 0)) : "nothing";
    answer = trace_ok(trace, error) ? answer : NULL;
    trace_close(trace);
    return answer;
}

static void run_trial(Checkup *checkup, const Trial *trial, const char *folder) {
    Arena *arena = checkup->arena;
    Error error = {0};
    console_progress("testing %s", trial->name);
    if (!machine_has(trial->need, folder, &error)) {
        checkup_add(checkup, trial->name, CHECK_ABSENT, "not run", error.message);
        return;
    }
    const char *trace =
        path_join(arena, str_from(folder), str_from(arena_printf(arena, "%s.sonde", trial->name)));
    bool ready =
        !trial->file_name || file_write_all(path_join(arena, str_from(folder), str_from(trial->file_name)),
                                            trial->file_text, strlen(trial->file_text), &error);
    /* On a very busy machine a sampler can go without a CPU for longer than a nap. */
    int attempts = strcmp(trial->answer, SAMPLING_ANSWER) == 0 ? SAMPLING_ATTEMPTS : 1;
    const char *answer = NULL;
    do {
        file_remove(trace);
        bool ran = ready && run_command(arena, trial, folder, trace, &error);
        answer = ran ? ask(arena, trace, trial->question, &error) : NULL;
    } while (answer && strcmp(answer, trial->answer) != 0 && --attempts > 0);
    if (answer && strcmp(answer, trial->answer) == 0) {
        checkup_add(checkup, trial->name, CHECK_PASS, answer, NULL);
    } else if (answer) {
        checkup_add(
            checkup, trial->name, CHECK_FAIL, answer,
            arena_printf(arena, "expected \"%s\". Please report this, with %s", trial->answer, trace));
    } else {
        checkup_add(checkup, trial->name, CHECK_FAIL, "no trace", error.message);
    }
}

bool run_self_test(Checkup *checkup, Error *error) {
    const char *folder = make_trial_folder(checkup->arena, error);
    if (!folder) {
        return error_append(error, " Set TEMP (on Linux, TMPDIR) to a folder that you can write to.");
    }
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        run_trial(checkup, &trials[i], folder);
    }
    if (!checkup->failed) {
        folder_remove(folder);
    }
    return true;
}
