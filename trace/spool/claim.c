#include "trace/spool/claim.h"

#include "base/file.h"
#include "trace/spool/build.h"
#include "trace/spool/writer.h"

/* The trace, or a kernel log that was kept for it; NULL if there is neither. */
static const char *earlier_result(Arena *arena, const char *trace_path) {
    const char *folder = spool_kernel_folder_for(arena, trace_path);
    return file_exists(trace_path) ? trace_path : file_exists(folder) ? folder : NULL;
}

static void advise_another_folder(Error *error) {
    error_append(error, "\nChoose a folder that exists and that you can write to, with -o FILE.");
}

Spool *claim_name(Arena *arena, const char *trace_path, bool force, int64_t last_ns, Error *error) {
    if (file_info(trace_path).is_folder) {
        error_set(error, "%s is a folder. Give -o a file name, such as %s\\run.sonde.", trace_path,
                  trace_path);
        return NULL;
    }
    /* What an interrupted recording captured is an earlier trace too, and outlives a start that fails. */
    const char *recovered = spool_recover(arena, trace_path, error);
    const char *earlier = recovered == trace_path ? earlier_result(arena, trace_path) : trace_path;
    if (!force && !recovered) {
        return NULL;
    }
    if (!force && earlier) {
        error_set(error, "%s already exists. Add --force to replace it, or choose another name with -o FILE.",
                  earlier);
        return NULL;
    }
    const char *spool_path = spool_path_for(arena, trace_path);
    spool_discard(trace_path);
    Spool *spool = spool_create(spool_path, last_ns, error);
    if (!spool && file_is_being_written(spool_path)) {
        error_set(error,
                  "%s is still being recorded. End that recording, or choose another name with -o FILE.",
                  trace_path);
    } else if (!spool) {
        advise_another_folder(error);
    }
    return spool;
}

Spool *claim_next_name(Arena *arena, Str stem, int64_t last_ns, const char **trace_path, Error *error) {
    for (unsigned number = 1;; number++) {
        *trace_path = number == 1 ? arena_printf(arena, "%.*s.sonde", STR_ARG(stem))
                                  : arena_printf(arena, "%.*s-%u.sonde", STR_ARG(stem), number);
        if (earlier_result(arena, *trace_path)) {
            continue;
        }
        const char *spool_path = spool_path_for(arena, *trace_path);
        Spool *spool = spool_create(spool_path, last_ns, error);
        /* Another recorder may have finished under this name since the look above. */
        bool is_taken = (!spool && file_exists(spool_path)) || earlier_result(arena, *trace_path);
        if (!is_taken && !spool) {
            advise_another_folder(error);
        }
        if (!is_taken) {
            return spool;
        }
        if (spool) {
            spool_close(spool);
            file_remove(spool_path);
        }
    }
}
