/* Finishing what a killed recorder left, and reading a running recording without taking it for such a one. */
#include "base/cache.h"
#include "base/console.h"
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "symbols/search/symbol_search.h"
#include "trace/spool/build.h"
#include "trace/spool/format.h"
#include "trace/store/stand_in.h"

#include <inttypes.h>

/* Windows knows who has a file open. Linux looks at the recorder's files from outside, perhaps through a
 * share that passes on no locks, such as a virtual machine's. So there a spool that has no end is watched. */
#ifdef _WIN32
enum { WATCH_MS = 0 };
#else
enum { WATCH_MS = 8 * SPOOL_HEARTBEAT_MS };
#endif

/* Opens the file afresh, which makes a network file system forget what it has cached of it. */
static bool read_afresh(const char *path, uint64_t offset, void *out, size_t size) {
    File *file = file_open(path, FILE_TO_READ, NULL);
    bool is_read = file && file_read_at(file, offset, out, size);
    file_close(file);
    return is_read;
}

static bool is_growing(const char *spool_path, uint64_t size) {
    enum { POLL_MS = 50 };
    struct {
        SpoolHeader header;
        int64_t time_ns;
    } last = {0};
    bool has_end = size >= sizeof last && read_afresh(spool_path, size - sizeof last, &last, sizeof last) &&
                   last.header.kind == SPOOL_END && last.header.size == sizeof last.time_ns;
    for (int waited_ms = 0; !has_end && waited_ms < WATCH_MS; waited_ms += POLL_MS) {
        system_sleep_ms(POLL_MS);
        if (read_afresh(spool_path, size, &(char){0}, 1)) {
            return true;
        }
    }
    return false;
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

static const char *build_or_copy(Arena *arena, const char *trace_path, FileInfo spool, SymbolSearch *search,
                                 Error *error) {
    const char *key =
        arena_printf(arena, "%s %" PRId64, file_absolute_path(arena, trace_path), spool.modified_ns);
    const char *folder = cache_trace_folder(arena, str_from(key));
    const char *copy = path_join(arena, str_from(folder), path_name(str_from(trace_path)));
    Error why;
    BuildOutcome outcome = spool_build_trace(trace_path, search, &why);
    if (outcome == BUILD_FAILED && folder_create(folder, NULL) &&
        spool_build_copy(trace_path, copy, search, NULL)) {
        console_say("recovered %s from an interrupted recording, but only into %s: %s", trace_path, copy,
                    why.message);
        return copy;
    }
    folder_remove(folder);
    if (outcome == BUILD_DONE) {
        console_say("recovered %s from an interrupted recording.", trace_path);
    } else if (outcome == BUILD_KEPT_EARLIER) {
        console_say("%s", why.message);
    } else if (outcome == BUILD_FAILED) {
        error_set(error, "cannot recover %s: %s", trace_path, why.message);
        return NULL;
    }
    return trace_path;
}

static bool is_running(Arena *arena, const char *trace_path) {
    const char *spool_path = spool_path_for(arena, trace_path);
    FileInfo spool = file_info(spool_path);
    return spool.exists &&
           (file_is_being_written(spool_path) || (spool.size && is_growing(spool_path, spool.size)));
}

static const char *recover(Arena *arena, const char *trace_path, Error *error) {
    FileInfo spool = file_info(spool_path_for(arena, trace_path));
    /* An empty spool has nothing to recover, and may be the claim of a recorder that is about to start. */
    if (!spool.size) {
        return trace_path;
    }
    remove_partial_traces(arena, trace_path);
    SymbolSearch *search = symbol_search_new(NULL, NULL);
    const char *recovered = build_or_copy(arena, trace_path, spool, search, error);
    symbol_search_free(search);
    return recovered;
}

const char *spool_recover(Arena *arena, const char *trace_path, Error *error) {
    if (is_running(arena, trace_path)) {
        error_set(error,
                  "%s is still being recorded. Wait for that to end, or end it with Ctrl+C or `sonde stop`.",
                  trace_path);
        return NULL;
    }
    return recover(arena, trace_path, error);
}

static const char *peek(Arena *arena, const char *trace_path, Error *error) {
    const char *key = arena_printf(arena, "%s %u %" PRId64, trace_path, system_process_id(), system_now_ns());
    const char *folder = cache_trace_folder(arena, str_from(key));
    const char *copy = path_join(arena, str_from(folder), path_name(str_from(trace_path)));
    SymbolSearch *search = symbol_search_new(NULL, NULL);
    bool is_built = folder_create(folder, error) && spool_build_so_far(trace_path, copy, search, error);
    symbol_search_free(search);
    if (is_built) {
        trace_stand_in(trace_path, copy);
        return trace_path;
    }
    folder_remove(folder);
    bool has_just_ended = !file_exists(spool_path_for(arena, trace_path));
    return has_just_ended ? trace_path : NULL;
}

const char *spool_recover_or_peek(Arena *arena, const char *trace_path,
                                  void (*on_running)(const char *trace_path), Error *error) {
    if (!is_running(arena, trace_path)) {
        return recover(arena, trace_path, error);
    }
    if (on_running) {
        on_running(trace_path);
    }
    return peek(arena, trace_path, error);
}
