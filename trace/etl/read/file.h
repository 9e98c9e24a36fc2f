/* file.h: one .etl file: its header, its clock, and where its buffers lie. */
#ifndef TRACE_ETL_READ_FILE_H
#define TRACE_ETL_READ_FILE_H

#include "base/error.h"
#include "base/file.h"

/* The file, beside a recording's own log, that describes the events of its providers. */
#define ETL_SCHEMAS_NAME "schemas"

enum { ETL_BUFFER_HEADER_SIZE = 72, ETL_MOST_CPUS = 2048, ETL_LARGEST_BUFFER = 16 << 20 };

typedef enum { ETL_CLOCK_COUNTER = 1, ETL_CLOCK_SYSTEM = 2, ETL_CLOCK_CYCLES = 3 } EtlClock;

typedef struct {
    uint32_t buffer_size, buffers_written, log_mode, pointer_size;
    uint32_t events_lost, buffers_lost;
    uint32_t os_major, os_minor, os_build, cpus, cpu_mhz;
    uint32_t clock;                           /* an EtlClock */
    uint64_t frequency;                       /* of the performance counter */
    uint64_t boot_time, start_time, end_time; /* FILETIMEs; end_time is 0 if the session never stopped */
} EtlHeader;

typedef struct {
    uint64_t offset, sequence;
    uint32_t stored, filled; /* bytes in the file and once expanded, both with the header */
    uint16_t cpu;
    bool compressed;
    bool marked; /* see etl_walk_mark() */
} EtlBuffer;

typedef struct {
    const char *name; /* borrowed, for messages */
    ByteSpan bytes;
    bool mapped;
    EtlHeader header;
    VECTOR(EtlBuffer) buffers;   /* by CPU, then in the order that they were filled */
    uint32_t buffers_after_loss; /* those that Windows marked: events were dropped before them */
    bool wrapped;                /* a circular file whose start was overwritten */

    uint64_t first_tick, tick_scale;
    int64_t origin_ns; /* the time given to the first tick: 0 unless the caller moves it */

    uint32_t damaged_places;
    uint64_t first_damage;
    const char *damage; /* what is wrong at first_damage */
} EtlFile;

/* These fail only for what is no .etl file. Damage further in is remembered, and the rest is read. */
bool etl_file_open(const char *path, EtlFile *file, Error *error);
bool etl_file_open_as(const char *path, const char *name, EtlFile *file, Error *error);
bool etl_file_read(ByteSpan bytes, const char *name, EtlFile *file, Error *error);
void etl_file_close(EtlFile *file);
void etl_file_add_damage(EtlFile *file, uint64_t offset, const char *damage);
/* Keeps a long pass over a mapped file from filling the working set. Call it with the bytes just read. */
void etl_file_pace(const EtlFile *file, uint64_t *unreleased, uint64_t bytes);

bool etl_starts_like_file(ByteSpan bytes);
bool etl_header_parse(ByteSpan payload, unsigned pointer_size, EtlHeader *header);

enum { ETL_TICK_SCALE_BITS = 40 };

/* Results stay within 2^60, so that sums of a few never overflow whatever a file says. */
static inline int64_t etl_duration_ns(const EtlFile *file, int64_t ticks) {
    const int64_t limit = INT64_C(1) << 60;
    __int128 ns = ((__int128)ticks * (int64_t)file->tick_scale) >> ETL_TICK_SCALE_BITS;
    return ns > limit ? limit : ns < -limit ? -limit : (int64_t)ns;
}

static inline int64_t etl_time_ns(const EtlFile *file, uint64_t tick) {
    return file->origin_ns + etl_duration_ns(file, (int64_t)(tick - file->first_tick));
}

#endif
