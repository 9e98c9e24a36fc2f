#include "sampling/kernel/log.h"

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "base/units.h"
#include "trace/etl/read/kinds.h"
#include "trace/etl/read/walk.h"

enum { MOST_MEGABYTES = 16384, LEAST_MEGABYTES = 64 };
/* A ring must hold the list of files and images that ends a session, and a busy machine's events. */
enum { RING_BASE_MEGABYTES = 256, RING_MEGABYTES_PER_CPU_SECOND = 8 };

static uint64_t free_megabytes(const char *folder) {
    wchar_t *wide = file_wide_path(folder);
    ULARGE_INTEGER bytes;
    bool known = GetDiskFreeSpaceExW(wide, &bytes, NULL, NULL);
    free(wide);
    return known ? bytes.QuadPart >> 20 : UINT64_MAX;
}

EtwLogFile etw_log_plan(Arena *arena, const char *folder, int64_t last_ns) {
    /* Windows refuses a limit above the free space, and the trace needs room too. */
    uint64_t megabytes = MIN(free_megabytes(folder) / 2, MOST_MEGABYTES);
    if (last_ns > 0) {
        uint64_t cpu_seconds = ((uint64_t)(last_ns / NS_PER_SECOND) + 1) * system_cpu_count();
        megabytes = MIN(megabytes, RING_BASE_MEGABYTES + cpu_seconds * RING_MEGABYTES_PER_CPU_SECOND);
    }
    return (EtwLogFile){path_join(arena, str_from(folder), STR("kernel.etl")),
                        (uint32_t)MAX(megabytes, LEAST_MEGABYTES), last_ns > 0};
}

bool etw_log_keep(const EtwLogFile *file, const char *kept_path, Error *error) {
    wchar_t *from = file_wide_path(file->path), *to = file_wide_path(kept_path);
    file_remove(kept_path);
    /* File systems without links have no access rules to lose either. */
    bool kept = CreateHardLinkW(to, from, NULL) || CopyFileW(from, to, TRUE) ||
                error_system(error, "cannot keep the kernel's log as %s", kept_path);
    free(from);
    free(to);
    return kept;
}

bool etw_log_has_samples(const EtwLogFile *file, Error *error) {
    EtlFile log;
    if (file_info(file->path).size == 0 || !etl_file_open(file->path, &log, NULL)) {
        return error_set(error,
                         "the kernel session left no readable log. Security software may have blocked it, or "
                         "the disk is full.");
    }
    EtlWalk *walk = etl_walk_start(&log, 1);
    const EtlRecord *record;
    do {
        record = etl_walk_next(walk);
    } while (record && etl_kind(record) != ETL_SAMPLE);
    bool found = record != NULL;
    etl_walk_free(walk);
    etl_file_close(&log);
    return found ||
           error_set(error,
                     "the kernel session ran and gave no samples, so something else holds the profiling "
                     "timer: often VTune's driver or an antivirus's real-time protection, until the next "
                     "restart. Some virtual machines have no such timer.");
}
