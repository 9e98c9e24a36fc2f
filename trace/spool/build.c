#include "trace/spool/build.h"

#include "base/console.h"
#include "base/exit_code.h"
#include "base/path.h"
#include "base/units.h"
#include "trace/etl/import/import.h"
#include "trace/spool/passes/clip.h"
#include "trace/spool/passes/passes.h"
#include "trace/spool/writer.h"
#include "trace/store/reader.h"

#include <inttypes.h>

#define EARLIER_EXTENSION ".old"
#define FAILED_START_EXTENSION ".failed"
/* Keys of `meta`: which spool a trace was built from, and where its kernel log was left. */
#define STAMP_KEY "record.stamp"
#define KEPT_LOG_KEY "record.kept_etl"

const char *spool_path_for(Arena *arena, const char *trace_path) {
    return arena_printf(arena, "%s" SPOOL_EXTENSION, trace_path);
}

const char *spool_kernel_folder_for(Arena *arena, const char *trace_path) {
    return arena_printf(arena, "%s" KERNEL_FOLDER_EXTENSION, trace_path);
}

/* NULL if there is no such trace or key. */
static const char *meta_of(Arena *arena, const char *trace_path, const char *key) {
    Trace *trace = trace_open(trace_path, NULL);
    const char *value = trace ? trace_meta(trace, key) : NULL;
    value = value ? arena_cstr(arena, value) : NULL;
    trace_close(trace);
    return value;
}

static const char *stamp_of(Contents *contents) {
    return arena_printf(&contents->arena, "%" PRIx64 "-%" PRIx64, (uint64_t)contents->begin_ns,
                        contents->blocks.file_size);
}

static bool is_built_from(Contents *contents, const char *trace_path) {
    const char *stamp = meta_of(&contents->arena, trace_path, STAMP_KEY);
    return stamp && strcmp(stamp, stamp_of(contents)) == 0;
}

/* NULL if the program started. */
static const char *explain_failed_start(Contents *contents) {
    uint32_t code = contents->failed_start_code;
    return exit_code_start_advice(code)
               ? arena_printf(&contents->arena, "could not start: %s (exit code 0x%08X). %s",
                              exit_code_meaning(code), code, exit_code_start_advice(code))
               : NULL;
}

static void write_extent(const Contents *contents, TraceWriter *writer) {
    int64_t duration_ns = contents->end_ns - contents->begin_ns;
    trace_set_meta_number(writer, "duration_ns", duration_ns);
    if (contents->window_ns > contents->begin_ns) {
        trace_set_meta_number(writer, "window_start_ns", contents->window_ns - contents->begin_ns);
    }
    if (!contents->has_end) {
        trace_set_meta_number(writer, contents->is_running ? "running" : "recovered", 1);
    }
    if (contents->is_running) {
        trace_add_note(writer, "all", "The recording is still running, and this is its first %s. %s",
                       format_duration(duration_ns).text,
                       contents->has_window ? "Under --last it has only the probes' totals until it ends."
                                            : "Waits that have not ended may be missing.");
    } else if (!contents->has_end && contents->has_window) {
        trace_add_note(writer, "all",
                       "The recording was interrupted (the recorder was killed, or the disk filled) before "
                       "the window of --last was saved. Its latest part, or all of it, is lost.");
    } else if (!contents->has_end) {
        trace_add_note(
            writer, "all",
            "The recording was interrupted after %s (the recorder was killed, or the disk filled), and this "
            "trace was recovered. Whatever came later is lost, and the last second may be incomplete.",
            format_duration(duration_ns).text);
    }
    if (contents->damaged_blocks) {
        trace_add_note(writer, "all",
                       "The program overwrote part of Sonde's ring. Calls are missing from %s places, and "
                       "the figures of probes may be wrong.",
                       format_count(contents->damaged_blocks).text);
    }
    if (clock_map_is_uneven(&contents->clock)) {
        trace_add_note(writer, "calls",
                       "The processor's clock changed its rate during the recording, as it does when the "
                       "machine sleeps. Times of calls around then are wrong.");
    }
}

static void write_kernel_trace(Contents *contents, TraceWriter *writer, const KernelTrace *kernel) {
    const char *path = path_join(&contents->arena, str_from(kernel->folder), str_from(kernel->name));
    const char *schemas = path_join(&contents->arena, str_from(kernel->folder), STR(ETL_SCHEMAS_NAME));
    EtlImportOptions options = {.zero_ns = contents->begin_ns,
                                .manifests = {.items = &schemas, .count = file_exists(schemas)},
                                .pids = kernel->pids.items,
                                .pid_count = kernel->facts.whole_machine ? 0 : kernel->pids.count,
                                .own_threads = kernel->own_threads.items,
                                .own_thread_count = kernel->own_threads.count,
                                .holds = kernel->holds.items,
                                .hold_count = kernel->holds.count,
                                .from_ns = MAX(contents->window_ns - contents->begin_ns, 0),
                                .to_ns = contents->has_end ? contents->end_ns - contents->begin_ns : 0};
    Error error;
    if (etl_import(writer, &path, 1, &options, NULL, &error)) {
        return;
    }
    if (contents->is_running) {
        error_set(&error, "the kernel's log cannot be read until the recording ends.");
    } else if (file_exists(path)) {
        const char *kept = file_absolute_path(&contents->arena, path);
        trace_set_meta(writer, KEPT_LOG_KEY, kept);
        error_append(&error, " The kernel's log is kept as %s, for `sonde import` or another tool.", kept);
    }
    trace_add_note(writer, "all", "The kernel's samples and events are missing: %s", error.message);
}

/* Returns a writer with all of the recording in it, or NULL. */
static TraceWriter *write_rows(Contents *contents, const char *trace_path, const char *output_path,
                               Error *error) {
    /* A small spool says little, since a kernel log of any size may come with it. */
    uint64_t input_size = contents->blocks.file_size < 8 << 20 ? 0 : contents->blocks.file_size;
    TraceWriter *writer = trace_writer_open_for(output_path, input_size, error);
    if (!writer) {
        return NULL;
    }
    KernelTrace kernel = {.folder = spool_kernel_folder_for(&contents->arena, trace_path)};
    trace_filter_stacks(writer, own_code_filter, &contents->own_code);
    LockWaits *locks = write_timeline(contents, writer, &kernel);
    if (kernel.name) {
        write_kernel_trace(contents, writer, &kernel);
    }
    if (locks) {
        lock_waits_write(locks);
    }
    vector_free(&kernel.pids);
    vector_free(&kernel.own_threads);
    vector_free(&kernel.holds);
    if (!write_calls(contents, writer, error) || !clip_to_calls(writer, error)) {
        trace_writer_ok(writer, error); /* an earlier failure, if there was one, is the cause */
        trace_writer_abandon(writer);
        return NULL;
    }
    write_probes(contents, writer);
    write_script_results(contents, writer);
    write_extent(contents, writer);
    if (explain_failed_start(contents)) {
        trace_add_note(writer, "all", "The program %s", explain_failed_start(contents));
    }
    trace_set_meta(writer, STAMP_KEY, stamp_of(contents));
    return writer;
}

static bool write_trace(Contents *contents, const char *trace_path, const char *output_path,
                        SymbolSearch *search, Error *error) {
    TraceWriter *writer = write_rows(contents, trace_path, output_path, error);
    return writer && trace_writer_finish(writer, search, error);
}

static bool write_and_keep_earlier(Contents *contents, const char *trace_path, SymbolSearch *search,
                                   Error *error) {
    const char *aside = arena_printf(&contents->arena, "%s" EARLIER_EXTENSION, trace_path);
    TraceWriter *writer = write_rows(contents, trace_path, trace_path, error);
    /* Another command may have recovered the same spool meanwhile, and its trace is not the earlier one. */
    bool is_built = writer && is_built_from(contents, trace_path);
    if (!writer || is_built || !file_rename(trace_path, aside, error)) {
        trace_writer_abandon(writer);
        return is_built;
    }
    bool is_written = trace_writer_finish(writer, search, error);
    if (is_written || !file_rename(aside, trace_path, NULL)) {
        console_say("the recording is not whole, so the earlier trace is kept as %s.", aside);
    }
    return is_written;
}

static BuildOutcome build(Contents *contents, const char *trace_path, SymbolSearch *search, Error *error) {
    if (!file_exists(trace_path)) {
        return write_trace(contents, trace_path, trace_path, search, error) ? BUILD_DONE : BUILD_FAILED;
    }
    if (is_built_from(contents, trace_path)) {
        return BUILD_NOT_NEEDED;
    }
    if (explain_failed_start(contents)) {
        const char *beside = arena_printf(&contents->arena, "%s" FAILED_START_EXTENSION, trace_path);
        if (!write_trace(contents, trace_path, beside, search, error)) {
            return BUILD_FAILED;
        }
        error_set(error, "the program %s\n%s was not replaced. What was recorded is in %s.",
                  explain_failed_start(contents), trace_path, beside);
        return BUILD_KEPT_EARLIER;
    }
    if (!contents->begin_ns) {
        error_set(error, "the recording was interrupted before any of it was saved, so %s was not replaced.",
                  trace_path);
        return BUILD_KEPT_EARLIER;
    }
    bool is_written = contents->has_end ? write_trace(contents, trace_path, trace_path, search, error)
                                        : write_and_keep_earlier(contents, trace_path, search, error);
    return is_written ? BUILD_DONE : BUILD_FAILED;
}

BuildOutcome spool_build_and_close(Spool *spool, const char *trace_path, SymbolSearch *search, Error *error) {
    Arena arena = {0};
    Contents contents;
    BuildOutcome outcome = contents_read(&contents, spool_path_for(&arena, trace_path), error)
                               ? build(&contents, trace_path, search, error)
                               : BUILD_FAILED;
    contents_free(&contents);
    arena_free(&arena);
    spool_close(spool);
    if (outcome != BUILD_FAILED) {
        spool_discard(trace_path);
    }
    return outcome;
}

BuildOutcome spool_build_trace(const char *trace_path, SymbolSearch *search, Error *error) {
    return spool_build_and_close(NULL, trace_path, search, error);
}

static bool build_copy(const char *trace_path, const char *copy_path, bool is_running, SymbolSearch *search,
                       Error *error) {
    Arena arena = {0};
    Contents contents;
    bool is_built = contents_read(&contents, spool_path_for(&arena, trace_path), error);
    contents.is_running = is_running && !contents.has_end;
    if (is_built && is_running && !contents.begin_ns) {
        is_built = error_set(
            error, "the recording of %s has not begun yet, and holds nothing. Try again once it has.",
            trace_path);
    }
    is_built = is_built && write_trace(&contents, trace_path, copy_path, search, error);
    contents_free(&contents);
    arena_free(&arena);
    return is_built;
}

bool spool_build_copy(const char *trace_path, const char *copy_path, SymbolSearch *search, Error *error) {
    return build_copy(trace_path, copy_path, false, search, error);
}

bool spool_build_so_far(const char *trace_path, const char *copy_path, SymbolSearch *search, Error *error) {
    return build_copy(trace_path, copy_path, true, search, error);
}

/* False, after saying so, if the file or folder is still there. */
static bool remove_or_say(const char *path) {
    Error error;
    bool is_removed = file_info(path).is_folder ? folder_remove(path) : file_remove(path);
    error_system(&error, "cannot delete %s, which is no longer needed", path);
    if (!is_removed && file_exists(path)) {
        console_say("%s", error.message);
        return false;
    }
    return true;
}

static bool kernel_log_is_kept(Arena *arena, const char *trace_path) {
    return meta_of(arena, trace_path, KEPT_LOG_KEY) ||
           meta_of(arena, arena_printf(arena, "%s" FAILED_START_EXTENSION, trace_path), KEPT_LOG_KEY);
}

bool spool_discard(const char *trace_path) {
    Arena arena = {0};
    const char *spool_path = spool_path_for(&arena, trace_path);
    const char *folder = spool_kernel_folder_for(&arena, trace_path);
    bool is_free = !file_is_being_written(spool_path);
    /* The spool goes last, since it is what makes the next command try again. */
    if (is_free && file_exists(spool_path) &&
        (!file_exists(folder) || kernel_log_is_kept(&arena, trace_path) || remove_or_say(folder))) {
        remove_or_say(spool_path);
    }
    arena_free(&arena);
    return is_free;
}
