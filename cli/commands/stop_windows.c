#include "base/console.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "injector/process/background.h"
#include "report/views/view.h"
#include "trace/spool/build.h"

/* Without a name: the one that is running or, if none is, those that have ended by themselves. */
static bool choose(Invocation *invocation, BackgroundRecordings *recordings) {
    const char *wanted = invocation->operands.count
                             ? file_absolute_path(&invocation->arena, invocation->operands.items[0])
                             : NULL;
    size_t running = 0;
    Text choices = {0};
    for (size_t i = 0; i < recordings->count; i++) {
        if (recordings->items[i].is_running) {
            running++;
            text_printf(&choices, "\n  sonde stop \"%s\"", recordings->items[i].trace_path);
        }
    }
    size_t chosen = 0;
    for (size_t i = 0; i < recordings->count; i++) {
        const BackgroundRecording *recording = &recordings->items[i];
        if (wanted ? str_equal_nocase(str_from(wanted), str_from(recording->trace_path))
                   : recording->is_running || !running) {
            recordings->items[chosen++] = *recording;
        }
    }
    recordings->count = chosen;
    bool is_clear = chosen > 0 && (wanted || running <= 1);
    if (!is_clear && running) {
        error_set(&invocation->error, "name the background recording to stop:%s", choices.data);
    } else if (!is_clear) {
        error_set(&invocation->error,
                  "no background recording is running. Start one with: sonde record --background ...");
    }
    text_free(&choices);
    return is_clear;
}

static bool stop(Arena *arena, const BackgroundRecording *recording, Error *error) {
    background_finish(recording);
    const char *path = spool_recover(arena, recording->trace_path, error);
    return path && (file_exists(path) || error_set(error, "the recording left no trace at %s.", path)) &&
           view_print(view_named("summary"), path, 0, TABLE_TEXT, CONSOLE_ERR, error);
}

int command_stop(Invocation *invocation) {
    if (!options_parse(invocation) ||
        (invocation->operands.count > 1 &&
         !error_usage(&invocation->error, "`stop` takes at most one trace.\nSee: sonde help stop"))) {
        return command_failed(invocation);
    }
    BackgroundRecordings recordings = {0};
    background_list(&invocation->arena, &recordings);
    bool is_done = choose(invocation, &recordings);
    for (size_t i = 0, count = is_done ? recordings.count : 0; i < count; i++) {
        is_done &= stop(&invocation->arena, &recordings.items[i], &invocation->error);
    }
    vector_free(&recordings);
    return is_done ? STATUS_DONE : command_failed(invocation);
}
