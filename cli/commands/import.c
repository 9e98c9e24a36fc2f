/* sonde import: traces from .etl files, zips of them and folded stacks. */
#include "base/console.h"
#include "base/map.h"
#include "base/path.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/utf.h"
#include "cli/commands/commands.h"
#include "cli/common/inputs.h"
#include "cli/common/options.h"
#include "trace/etl/import/recording.h"
#include "trace/folded.h"
#include "trace/store/reader.h"

#include <stdatomic.h>

/* Which of `import`'s inputs belong together, and what each trace is called. */

typedef struct {
    StringList inputs;
    const char *output;
    bool from_folder;
} ImportJob;

typedef VECTOR(ImportJob) ImportPlan;

typedef struct {
    Invocation *invocation;
    ImportPlan *plan;
    const char *output_file, *output_folder; /* at most one */
    StrMap jobs;                             /* a recording's folder and name to its job, from 1 */
    StrMap outputs;
} Planner;

/* PerfView and Visual Studio call the parts of NAME.etl NAME.kernel.etl, NAME.clrRundown.etl and so on. */
static Str whole_name(const char *path) {
    Str name = etl_recording_name(path);
    for (size_t i = 1; i < name.size; i++) {
        Str rest = str_slice(name, i, name.size);
        if (str_starts_with_nocase(rest, STR(".kernel")) || str_starts_with_nocase(rest, STR(".user")) ||
            str_starts_with_nocase(rest, STR(".clr"))) {
            return str_slice(name, 0, i);
        }
    }
    return name;
}

static uint64_t *slot_for_path(StrMap *map, const char *path) {
    Text key = {0};
    utf8_lower(&key, str_from(path));
    uint64_t *slot = &str_map_slot(map, text_str(&key))->value;
    text_free(&key);
    return slot;
}

/* The folder as the user wrote it, so that a bare name stays bare. */
static const char *beside(Arena *arena, const char *path, Str name) {
    int folder_size = (int)(strlen(path) - path_name(str_from(path)).size);
    return arena_printf(arena, "%.*s%.*s", folder_size, path, STR_ARG(name));
}

static void add_file(Planner *planner, const char *path, bool from_folder) {
    ImportPlan *plan = planner->plan;
    uint64_t *job = slot_for_path(
        &planner->jobs,
        planner->output_file ? "" : beside(&planner->invocation->arena, path, whole_name(path)));
    if (*job && (planner->output_file || etl_share_boot(plan->items[*job - 1].inputs.items[0], path))) {
        vector_push(&plan->items[*job - 1].inputs, path);
        return;
    }
    vector_push(plan, (ImportJob){.from_folder = from_folder});
    vector_push(&vector_last(plan)->inputs, path);
    *job = *job ? *job : plan->count;
}

static void name_output(Planner *planner, ImportJob *job) {
    Arena *arena = &planner->invocation->arena;
    const char *first = job->inputs.items[0];
    Str name = job->inputs.count > 1 ? whole_name(first) : etl_recording_name(first);
    const char *stem = planner->output_folder ? path_join(arena, str_from(planner->output_folder), name)
                                              : beside(arena, first, name);
    job->output = planner->output_file ? planner->output_file : arena_printf(arena, "%s.sonde", stem);
    for (unsigned copy = 2; (*slot_for_path(&planner->outputs, job->output))++; copy++) {
        job->output = arena_printf(arena, "%s-%u.sonde", stem, copy);
    }
}

static bool add_word(Planner *planner, const char *word) {
    Invocation *invocation = planner->invocation;
    FileInfo info = file_info(word);
    if (info.exists && !info.is_folder) {
        add_file(planner, word, false);
        return true;
    }
    StringList found = {0};
    if (info.is_folder) {
        folder_list(&invocation->arena, word, &found, NULL);
    } else if (wildcard_present(str_from(word))) {
        inputs_match(&invocation->arena, word, &found);
    }
    bool any = false;
    for (size_t i = 0; i < found.count; i++) {
        Str path = str_from(found.items[i]);
        if (!file_info(path.data).is_folder && (!info.is_folder || str_ends_with_nocase(path, STR(".etl")) ||
                                                str_ends_with_nocase(path, STR(".zip")))) {
            add_file(planner, path.data, true);
            any = true;
        }
    }
    vector_free(&found);
    return any ||
           error_set(
               &invocation->error,
               "%s `%s`.\nName an .etl file from WPR, xperf or PerfView, a zip of one, or a folder of them.",
               info.is_folder ? "no .etl or .zip file in the folder" : "no file", word);
}

static bool names_folder(const Invocation *invocation, const char *output) {
    const StringList *words = &invocation->operands;
    bool many = words->count > 1 || file_info(words->items[0]).is_folder ||
                wildcard_present(str_from(words->items[0]));
    return file_info(output).is_folder || !path_name(str_from(output)).size ||
           (many && !str_ends_with_nocase(str_from(output), STR(".sonde")));
}

/* From the operands and -o, which may be NULL. Creates the folder that -o names. */
static bool import_plan_make(Invocation *invocation, const char *output, ImportPlan *plan) {
    if (!invocation->operands.count) {
        return error_usage(&invocation->error,
                           "`import` needs an .etl file, a zip or a folder.\nSee: sonde help import");
    }
    Planner planner = {.invocation = invocation, .plan = plan};
    if (output) {
        *(names_folder(invocation, output) ? &planner.output_folder : &planner.output_file) = output;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < invocation->operands.count; i++) {
        ok = add_word(&planner, invocation->operands.items[i]);
    }
    for (size_t i = 0; i < plan->count; i++) {
        name_output(&planner, &plan->items[i]);
    }
    str_map_free(&planner.jobs);
    str_map_free(&planner.outputs);
    return ok && (!planner.output_folder || folder_create(planner.output_folder, &invocation->error));
}

static void import_plan_free(ImportPlan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        vector_free(&plan->items[i].inputs);
    }
    vector_free(plan);
}

typedef struct {
    ImportPlan plan;
    EtlRecording settings; /* all but the inputs */
    bool force;
    atomic_size_t imported, skipped, failed;
} Import;

typedef struct {
    Import *import;
    const ImportJob *job;
} Progress;

static void show_progress(void *context, double done) {
    const Progress *progress = context;
    const Import *import = progress->import;
    console_progress("importing %.*s: %.0f%% (%zu of %zu done)",
                     STR_ARG(path_name(str_from(progress->job->inputs.items[0]))), done * 100,
                     import->imported + import->skipped + import->failed, import->plan.count);
}

static bool is_imported(const EtlRecording *recording, const char *output) {
    Arena arena = {0};
    Trace *trace = trace_open(output, NULL);
    const char *stamp = trace ? trace_meta(trace, ETL_STAMP_KEY) : NULL;
    bool same = stamp && strcmp(stamp, etl_recording_stamp(recording, &arena)) == 0;
    trace_close(trace);
    arena_free(&arena);
    return same;
}

static bool may_replace(const Import *import, const char *output, Error *error) {
    if (etl_is_importable(output)) {
        return error_set(error, "%s is a recording, and is never replaced.\nChoose another name with -o.",
                         output);
    }
    return import->force ||
           error_set(error, "%s exists.\nAdd --force to replace it, or choose another name with -o.", output);
}

static bool import_folded(const EtlRecording *recording, const char *output, EtlImportTotals *totals,
                          Error *error) {
    const EtlImportOptions *options = &recording->options;
    const char *path = recording->inputs.items[0];
    if (recording->inputs.count > 1 || options->processes.count || options->from_ns || options->to_ns) {
        return error_usage(error,
                           "%s holds folded stacks, which have no processes or times to choose or merge by.\n"
                           "Import it alone, without --process, --from and --to.",
                           path);
    }
    TraceWriter *writer = trace_writer_open(output, error);
    int64_t samples = writer ? folded_import(path, writer, error) : -1;
    if (samples < 0) {
        trace_writer_abandon(writer);
        return false;
    }
    Arena arena = {0};
    trace_set_meta(writer, ETL_STAMP_KEY, etl_recording_stamp(recording, &arena));
    arena_free(&arena);
    totals->samples = (uint64_t)samples;
    return trace_writer_finish(writer, NULL, error);
}

/* One message, so that those of imports that run side by side do not mix. */
static void announce(const char *output, const EtlImportTotals *totals) {
    Text message = {0};
    text_printf(&message, "wrote %s (%s): %s samples", output, format_size(file_info(output).size).text,
                format_count(totals->samples).text);
    if (totals->waits) {
        text_printf(&message, "%s %s waits", totals->events ? "," : " and", format_count(totals->waits).text);
    }
    if (totals->events) {
        text_printf(&message, " and %s events", format_count(totals->events).text);
    }
    if (totals->records) {
        text_printf(&message, " from %s records", format_count(totals->records).text);
    }
    if (totals->lost_events) {
        text_printf(&message, "\n  warning: %s events were lost while recording.",
                    format_count(totals->lost_events).text);
    }
    Trace *trace = trace_open(output, NULL);
    if (trace) {
        for (Cursor note = trace_select(trace, "SELECT text FROM t_note WHERE source IN ('all', 'events')");
             cursor_next(&note);) {
            text_printf(&message, "\n  warning: %.*s", STR_ARG(cursor_str(&note, 0)));
        }
    }
    trace_close(trace);
    console_say("%s", message.data);
    text_free(&message);
}

static bool run_job(Import *import, const ImportJob *job, Error *error) {
    Progress progress = {import, job};
    EtlRecording recording = import->settings;
    recording.inputs = job->inputs;
    recording.options.progress = show_progress;
    recording.options.context = &progress;
    if (file_exists(job->output)) {
        if (job->from_folder && !import->force && is_imported(&recording, job->output)) {
            import->skipped++;
            return true;
        }
        if (!may_replace(import, job->output, error)) {
            return false;
        }
    }
    const char *first = job->inputs.items[0];
    bool is_etl = etl_is_importable(first);
    bool is_folded = !is_etl && folded_recognise(first, error);
    /* For a file that is named as an .etl, that format's reader says best what is wrong. */
    if (!is_etl && !is_folded && !str_ends_with_nocase(str_from(first), STR(".etl"))) {
        return false;
    }
    EtlImportTotals totals = {0};
    if (!(is_folded ? import_folded : etl_recording_import)(&recording, job->output, &totals, error)) {
        return false;
    }
    announce(job->output, &totals);
    import->imported++;
    return true;
}

static void run_one_of_many(void *context, size_t index) {
    Import *import = context;
    Error error = {0};
    if (!run_job(import, &import->plan.items[index], &error)) {
        console_say("%s", error.message);
        import->failed++;
    }
}

static bool run_plan(Import *import, Error *error) {
    const ImportJob *first = &import->plan.items[0];
    if (import->plan.count == 1 && !first->from_folder) {
        if (!run_job(import, first, error)) {
            return false;
        }
        const char *quote = strchr(first->output, ' ') ? "\"" : "";
        console_say("next: sonde report summary %s%s%s", quote, first->output, quote);
        return true;
    }
    parallel_for(import->plan.count, parallel_workers(), run_one_of_many, import);
    console_say("%zu imported, %zu skipped as already imported, %zu failed.", import->imported + 0,
                import->skipped + 0, import->failed + 0);
    return !import->failed;
}

int command_import(Invocation *invocation) {
    Import import = {0};
    EtlImportOptions *choice = &import.settings.options;
    const char *output = NULL;
    int64_t to_ns = -1;
    const Option options[] = {
        {"output", 'o', OPTION_TEXT, &output},
        {"force", 0, OPTION_FLAG, &import.force},
        {"process", 0, OPTION_LIST, &choice->processes},
        {"from", 0, OPTION_DURATION, &choice->from_ns},
        {"to", 0, OPTION_DURATION, &to_ns},
        {"manifest", 0, OPTION_LIST, &choice->manifests},
        {"symbols", 0, OPTION_LIST, &import.settings.symbols},
    };
    options_add(invocation, options, COUNT_OF(options));
    bool ok = options_parse(invocation);
    if (ok && to_ns >= 0 && to_ns <= choice->from_ns) {
        ok = error_usage(&invocation->error,
                         "--to must be later than --from. Both count from the recording's start.");
    }
    choice->to_ns = MAX(to_ns, 0);
    memory_will_grow();
    ok = ok && import_plan_make(invocation, output, &import.plan) && run_plan(&import, &invocation->error);
    import_plan_free(&import.plan);
    return ok ? STATUS_DONE : command_failed(invocation);
}
