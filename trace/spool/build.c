#include "trace/spool/build.h"

#include "base/console.h"
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "symbols/symbols.h"
#include "trace/etl/import/import.h"
#include "trace/spool/passes.h"
#include "trace/spool/spool.h"

#include <inttypes.h>

const char *spool_path_for(Arena *arena, const char *trace_path) {
    return arena_printf(arena, "%s" SPOOL_EXTENSION, trace_path);
}

static const char *kernel_folder_for(Arena *arena, const char *trace_path) {
    return arena_printf(arena, "%s" KERNEL_FOLDER_EXTENSION, trace_path);
}

static void write_extent(const Contents *contents, TraceWriter *writer) {
    int64_t duration_ns = contents->end_ns - contents->begin_ns;
    trace_set_meta_number(writer, "duration_ns", duration_ns);
    if (contents->window_ns > contents->begin_ns) {
        trace_set_meta_number(writer, "window_start_ns", contents->window_ns - contents->begin_ns);
    }
    if (!contents->has_end) {
        trace_set_meta_number(writer, "recovered", 1);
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
    EtlImportOptions options = {.zero_ns = contents->begin_ns,
                                .pids = kernel->pids.items,
                                .pid_count = kernel->facts.whole_machine ? 0 : kernel->pids.count,
                                .own_threads = kernel->own_threads.items,
                                .own_thread_count = kernel->own_threads.count,
                                .from_ns = MAX(contents->window_ns - contents->begin_ns, 0),
                                .to_ns = contents->has_end ? contents->end_ns - contents->begin_ns : 0};
    Error error;
    if (!etl_import(writer, &path, 1, &options, NULL, &error)) {
        trace_add_note(writer, "all", "The kernel's samples and events are missing: %s", error.message);
    }
}

static bool write_trace(Contents *contents, const char *trace_path, SymbolSearch *search, KernelTrace *kernel,
                        Error *error) {
    TraceWriter *writer = trace_writer_open(trace_path, error);
    if (!writer) {
        return false;
    }
    trace_filter_stacks(writer, own_code_filter, &contents->own_code);
    write_timeline(contents, writer, kernel);
    if (kernel->name) {
        write_kernel_trace(contents, writer, kernel);
    }
    if (!write_calls(contents, writer, error)) {
        trace_writer_abandon(writer);
        return false;
    }
    write_probes(contents, writer);
    write_script_results(contents, writer);
    write_extent(contents, writer);
    return trace_writer_finish(writer, search, error);
}

static bool build(const char *trace_path, const char *output_path, SymbolSearch *search, Error *error) {
    Arena arena = {0};
    Contents contents;
    KernelTrace kernel = {.folder = kernel_folder_for(&arena, trace_path)};
    bool built = contents_read(&contents, spool_path_for(&arena, trace_path), error) &&
                 write_trace(&contents, output_path, search, &kernel, error);
    vector_free(&kernel.pids);
    vector_free(&kernel.own_threads);
    contents_free(&contents);
    arena_free(&arena);
    return built;
}

bool spool_build_trace(const char *trace_path, SymbolSearch *search, Error *error) {
    bool built = build(trace_path, trace_path, search, error);
    if (built) {
        spool_discard(trace_path);
    }
    return built;
}

bool spool_discard(const char *trace_path) {
    Arena arena = {0};
    const char *spool_path = spool_path_for(&arena, trace_path);
    bool is_free = !file_is_being_written(spool_path);
    if (is_free && file_remove(spool_path)) {
        folder_remove(kernel_folder_for(&arena, trace_path));
    }
    arena_free(&arena);
    return is_free;
}

/* A recorder that was killed while it built the trace left part of one. */
static void remove_partial_traces(Arena *arena, const char *trace_path) {
    StringList beside = {0};
    Str name = path_name(str_from(trace_path));
    folder_list(arena, arena_str(arena, path_folder(str_from(trace_path))), &beside, NULL);
    for (size_t i = 0; i < beside.count; i++) {
        Str other = path_name(str_from(beside.items[i]));
        if (str_starts_with(other, name) &&
            wildcard_match(STR(".*-*-*.tmp"), str_slice(other, name.size, other.size)) &&
            !file_is_being_written(beside.items[i])) {
            file_remove(beside.items[i]);
        }
    }
    vector_free(&beside);
}

const char *spool_recover(Arena *arena, const char *trace_path, Error *error) {
    const char *spool_path = spool_path_for(arena, trace_path);
    if (!file_exists(spool_path)) {
        return trace_path;
    }
    if (file_is_being_written(spool_path)) {
        error_set(error,
                  "%s is still being recorded. Wait for that to end, or end it with Ctrl+C or `sonde stop`.",
                  trace_path);
        return NULL;
    }
    remove_partial_traces(arena, trace_path);
    SymbolSearch *search = symbol_search_new(NULL, NULL);
    const char *copy_name =
        arena_printf(arena, "sonde-recovered-%" PRIx64 ".sonde", (uint64_t)file_info(spool_path).modified_ns);
    const char *copy = path_join(arena, str_from(system_temporary_folder(arena)), str_from(copy_name));
    const char *recovered = spool_build_trace(trace_path, search, error) ? trace_path
                            : build(trace_path, copy, search, NULL)      ? copy
                                                                         : NULL;
    symbol_search_free(search);
    if (recovered == trace_path) {
        file_remove(copy);
        console_say("recovered %s from an interrupted recording.", trace_path);
    } else if (recovered) {
        console_say("recovered %s from an interrupted recording, but only into %s, since its own folder is "
                    "full or read-only.",
                    trace_path, copy);
    } else {
        error_prefix(error, "cannot recover %s: ", trace_path);
    }
    return recovered;
}
