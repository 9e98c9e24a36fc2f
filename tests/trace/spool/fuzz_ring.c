/* The input is a list of wild writes: into a sound ring, and then into the spool made from it. */
#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "tests/support/fuzz.h"
#include "tests/trace/spool/made_ring.h"
#include "trace/spool/build.h"

typedef struct {
    uint16_t place;
    uint8_t kind, size;
    uint64_t value;
} WildWrite;

enum { LIVE_CHUNK_BYTES = 512, INTO_SPOOL = 1, IS_POINTER = 2 };

static void apply(ByteSpan input, unsigned into, uint8_t *bytes, size_t size) {
    for (ByteReader writes = br_from(input); br_left(&writes) >= 12 && size > sizeof(uint64_t);) {
        WildWrite write = {br_u16(&writes), br_u8(&writes), br_u8(&writes), br_u64(&writes)};
        uint64_t value = write.kind & IS_POINTER
                             ? (uint64_t)bytes + write.value % size / RING_ALIGNMENT * RING_ALIGNMENT
                             : write.value;
        if ((write.kind & INTO_SPOOL) == into) {
            memcpy(bytes + (write.place * 2u) % (size - sizeof value), &value, 1u << write.size % 4);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    const char *name = arena_printf(&arena, "sonde-fuzz-%u.sonde", system_process_id());
    const char *trace = path_join(&arena, str_from(system_temporary_folder(&arena)), str_from(name));
    const char *spool = spool_path_for(&arena, trace);
    MadeRing *ring = made_ring();
    apply(span_of(data, size), 0, (uint8_t *)&ring->lane,
          offsetof(MadeRing, chunk) - offsetof(MadeRing, lane) + LIVE_CHUNK_BYTES);
    made_ring_spool(ring, spool);

    ByteSpan written;
    if (!file_map(spool, &written, NULL)) {
        abort();
    }
    uint8_t *copy = arena_copy(&arena, written.data, written.size);
    apply(span_of(data, size), INTO_SPOOL, copy + SPOOL_MAGIC_SIZE, written.size - SPOOL_MAGIC_SIZE);
    bool is_built = file_write_all(spool, copy, written.size, NULL) && spool_build_trace(trace, NULL, NULL);
    file_unmap(&written);
    if (!is_built || !file_remove(trace)) {
        abort();
    }
    arena_free(&arena);
    return 0;
}
