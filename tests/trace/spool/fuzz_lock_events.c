/* The input flips bits in a sound wait and its wake-up, as `record --locks` would find them in the ring, and
 * in two threads that a look from outside found waiting for each other. */
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "tests/support/fuzz.h"
#include "trace/spool/build.h"
#include "trace/spool/records.h"
#include "trace/spool/stuck_threads.h"
#include "trace/spool/writer.h"

typedef struct {
    RingRecord head;
    LockEvent event;
    LockObject object;
    uint64_t stack[1];
} Emitted;

static Emitted emitted(uint32_t tid, uint64_t start, LockCall call, uint64_t duration) {
    return (Emitted){.head = {.size = sizeof(Emitted),
                              .probe = EMITTED_BY_LOCKS,
                              .kind = RECORD_EMITTED,
                              .tid = tid,
                              .start = start,
                              .duration = sizeof(Emitted) - sizeof(RingRecord)},
                     .event = {duration, 1, 1, (uint8_t)call, LOCK_WOKEN, 0, 0, 0},
                     .object = {0x40, 0, OBJECT_MUTEX, 8},
                     .stack = {0x1000}};
}

typedef struct {
    __typeof__(((StuckThread *)0)->head) head;
    uint64_t stack[1];
} Stuck;

static Stuck stuck(uint32_t tid, uint32_t holder) {
    return (Stuck){{.since_ns = 6000, .tid = tid, .depth = 1, .object = {tid * 16, 0, OBJECT_MUTEX, holder}},
                   {0x1000}};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Emitted records[] = {emitted(4, 2000, LOCK_WAIT_FOR_ONE, 3000), emitted(8, 4000, LOCK_SIGNAL, 0)};
    struct {
        SpoolLife look;
        Stuck threads[2];
    } deadlock = {{.time_ns = 8000, .pid = 40}, {stuck(4, 8), stuck(8, 4)}};
    for (size_t i = 0; i + 1 < size; i += 2) {
        uint8_t *byte = size % 2 ? (uint8_t *)&deadlock + data[i] % sizeof deadlock
                                 : (uint8_t *)records + data[i] % sizeof records;
        *byte ^= data[i + 1];
    }
    Arena arena = {0};
    const char *name = arena_printf(&arena, "sonde-fuzz-%u.sonde", system_process_id());
    const char *trace = path_join(&arena, str_from(system_temporary_folder(&arena)), str_from(name));
    Spool *spool = spool_create(spool_path_for(&arena, trace), 0, NULL);
    if (!spool) {
        abort();
    }
    const SpoolClock pairs[] = {{1000, 1000}, {9000, 9000}};
    const SpoolLane lane = {.pid = 40, .size = sizeof records};
    spool_source(spool, "locks");
    SPOOL_BLOCK(spool, SPOOL_BEGIN, SPOOL_PART(pairs[0].time_ns));
    SPOOL_BLOCK(spool, SPOOL_CLOCK, SPOOL_PART(pairs[0]));
    SPOOL_BLOCK(spool, SPOOL_CLOCK, SPOOL_PART(pairs[1]));
    SPOOL_BLOCK(spool, SPOOL_RECORDS, SPOOL_PART(lane), SPOOL_PART(records));
    SPOOL_BLOCK(spool, SPOOL_STUCK, SPOOL_PART(deadlock));
    SPOOL_BLOCK(spool, SPOOL_END, SPOOL_PART(pairs[1].time_ns));
    spool_close(spool);
    if (!spool_build_trace(trace, NULL, NULL) || !file_remove(trace)) {
        abort();
    }
    arena_free(&arena);
    return 0;
}
