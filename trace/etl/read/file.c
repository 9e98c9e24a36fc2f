/* An .etl file is a run of buffers with no magic number and no index. Each has a 72-byte header:
 *
 *     0 u32 size in the file     24 u64 sequence number     40 u8 or u16 CPU
 *    48 u32 bytes filled         52 u16 flags               54 u16 type
 *
 * The first record of the first buffer describes the session. */
#include "trace/etl/read/file.h"

#include "base/units.h"

enum { FLAG_LOST = 0x02 | 0x04, FLAG_WIDE_CPU = 0x20, FLAG_COMPRESSED = 0x40, LAST_BUFFER_TYPE = 7 };
enum { MODE_CIRCULAR = 0x2, MODE_IN_MEMORY = 0x400, MODE_COMPRESSED = 0x04000000 };
enum { SYSTEM_HEADER_SIZE = 32, TIME_ZONE_SIZE = 176, RELEASE_EVERY = 64 << 20 };

bool etl_header_parse(ByteSpan payload, unsigned pointer_size, EtlHeader *header) {
    ByteReader reader = br_from(payload);
    header->buffer_size = br_u32(&reader);
    header->os_major = br_u8(&reader);
    header->os_minor = br_u8(&reader);
    br_skip(&reader, 2);
    header->os_build = br_u32(&reader);
    header->cpus = br_u32(&reader);
    header->end_time = br_u64(&reader);
    br_skip(&reader, 8); /* timer resolution, largest file */
    header->log_mode = br_u32(&reader);
    header->buffers_written = br_u32(&reader);
    br_skip(&reader, 4);
    header->pointer_size = br_u32(&reader);
    header->events_lost = br_u32(&reader);
    header->cpu_mhz = br_u32(&reader);
    br_skip(&reader, 2 * pointer_size + TIME_ZONE_SIZE);
    header->boot_time = br_u64(&reader);
    header->frequency = br_u64(&reader);
    header->start_time = br_u64(&reader);
    header->clock = br_u32(&reader);
    header->buffers_lost = br_u32(&reader);
    return br_ok(&reader);
}

bool etl_starts_like_file(ByteSpan bytes) {
    ByteReader reader = br_at(bytes, ETL_BUFFER_HEADER_SIZE + 2);
    uint16_t marker = br_u16(&reader);
    uint16_t size = br_u16(&reader);
    uint16_t hook = br_u16(&reader);
    return (marker == 0xC001 || marker == 0xC002) && size > SYSTEM_HEADER_SIZE && hook == 0 && br_ok(&reader);
}

static uint64_t ticks_per_second(const EtlHeader *header) {
    switch (header->clock) {
    case ETL_CLOCK_SYSTEM:
        return 10000000;
    case ETL_CLOCK_CYCLES:
        return header->cpu_mhz * UINT64_C(1000000);
    default:
        return header->frequency;
    }
}

static bool read_header(EtlFile *file, Error *error) {
    if (!etl_starts_like_file(file->bytes)) {
        return error_set(error, "%s is %s.\nName an .etl file from WPR, xperf or PerfView, or a zip of one.",
                         file->name, file->bytes.size ? "not an .etl file" : "empty");
    }
    ByteReader reader = br_at(file->bytes, ETL_BUFFER_HEADER_SIZE + 2);
    unsigned pointer_size = br_u8(&reader) == 1 ? 4 : 8;
    br_skip(&reader, 13);
    file->first_tick = br_u64(&reader);
    br_skip(&reader, 8);
    const EtlHeader *header = &file->header;
    bool whole = etl_header_parse(br_rest(&reader), pointer_size, &file->header);
    uint64_t rate = ticks_per_second(header);
    if (!whole || rate < 1000 || header->buffer_size <= ETL_BUFFER_HEADER_SIZE ||
        header->buffer_size > ETL_LARGEST_BUFFER) {
        return error_set(error,
                         "%s is an .etl file whose header is %s, so none of it can be read.\n"
                         "Copy it again from where it was recorded.",
                         file->name, whole ? "damaged" : "cut short");
    }
    file->tick_scale = (uint64_t)((((__uint128_t)NS_PER_SECOND << ETL_TICK_SCALE_BITS) + rate / 2) / rate);
    return true;
}

void etl_file_add_damage(EtlFile *file, uint64_t offset, const char *damage) {
    if (!file->damaged_places++ || offset < file->first_damage) {
        file->first_damage = offset;
        file->damage = damage;
    }
}

void etl_file_pace(const EtlFile *file, uint64_t *unreleased, uint64_t bytes) {
    *unreleased += bytes;
    if (*unreleased >= RELEASE_EVERY && file->mapped) {
        file_release_pages(file->bytes);
        *unreleased = 0;
    }
}

/* False if no buffer can start there. */
static bool read_buffer_header(const EtlFile *file, uint64_t offset, EtlBuffer *buffer, uint16_t *flags) {
    ByteReader reader = br_at(file->bytes, offset);
    *buffer = (EtlBuffer){.offset = offset};
    buffer->stored = br_u32(&reader);
    br_skip(&reader, 20);
    buffer->sequence = br_u64(&reader);
    br_skip(&reader, 8);
    uint16_t cpu = br_u16(&reader);
    br_skip(&reader, 6);
    buffer->filled = br_u32(&reader);
    *flags = br_u16(&reader);
    uint16_t type = br_u16(&reader);
    br_skip(&reader, 16);
    buffer->cpu = *flags & FLAG_WIDE_CPU ? cpu : cpu & 0xFF;
    buffer->compressed = *flags & FLAG_COMPRESSED;
    return br_ok(&reader) && type <= LAST_BUFFER_TYPE && buffer->cpu < ETL_MOST_CPUS &&
           buffer->stored >= ETL_BUFFER_HEADER_SIZE && buffer->stored <= ETL_LARGEST_BUFFER &&
           buffer->filled >= ETL_BUFFER_HEADER_SIZE &&
           buffer->filled <= (buffer->compressed ? file->header.buffer_size : buffer->stored);
}

/* Plain buffers all have one size. Compressed ones lie anywhere, so two in a row must look right. */
static uint64_t find_next_buffer(const EtlFile *file, uint64_t offset) {
    uint64_t size = file->header.buffer_size;
    if (!(file->header.log_mode & MODE_COMPRESSED)) {
        return (offset / size + 1) * size;
    }
    EtlBuffer buffer;
    uint16_t flags = 0;
    while (++offset < file->bytes.size) {
        if (read_buffer_header(file, offset, &buffer, &flags) && buffer.compressed &&
            (offset + buffer.stored == file->bytes.size ||
             read_buffer_header(file, offset + buffer.stored, &buffer, &flags))) {
            break;
        }
    }
    return offset;
}

/* Windows sets space aside ahead of what it writes. */
static bool is_unused(const EtlFile *file, uint64_t offset) {
    static const uint8_t zeros[ETL_BUFFER_HEADER_SIZE];
    return !memcmp(file->bytes.data + offset, zeros, MIN(sizeof zeros, file->bytes.size - offset));
}

static void index_buffers(EtlFile *file) {
    uint64_t unreleased = 0;
    uint64_t offset = 0;
    uint64_t first_unused = file->bytes.size;
    while (offset < file->bytes.size) {
        EtlBuffer buffer;
        uint16_t flags = 0;
        uint64_t left = file->bytes.size - offset;
        if (read_buffer_header(file, offset, &buffer, &flags)) {
            if (buffer.stored > left) {
                etl_file_add_damage(file, file->bytes.size, "the file ends inside a buffer");
                buffer.stored = (uint32_t)left;
            }
            file->buffers_after_loss += (flags & FLAG_LOST) != 0;
            vector_push(&file->buffers, buffer);
            offset += buffer.stored;
            etl_file_pace(file, &unreleased, buffer.stored);
            continue;
        }
        if (is_unused(file, offset)) {
            first_unused = MIN(first_unused, offset);
        } else {
            etl_file_add_damage(file, offset,
                                left < ETL_BUFFER_HEADER_SIZE ? "the file ends inside a buffer"
                                                              : "a buffer's header is damaged");
        }
        offset = find_next_buffer(file, offset);
    }
    bool overwrites = file->header.log_mode & (MODE_CIRCULAR | MODE_IN_MEMORY);
    if (!file->damaged_places && !overwrites && file->buffers.count < file->header.buffers_written) {
        etl_file_add_damage(file, first_unused, "buffers that the header counts are missing");
    }
}

static int by_cpu_and_sequence(const void *left, const void *right) {
    const EtlBuffer *a = left;
    const EtlBuffer *b = right;
    if (a->cpu != b->cpu) {
        return COMPARE(a->cpu, b->cpu);
    }
    return a->sequence != b->sequence ? COMPARE(a->sequence, b->sequence) : COMPARE(a->offset, b->offset);
}

/* File order is the order of filling, except where Windows has gone round. */
static void order_buffers(EtlFile *file) {
    bool overwrites = file->header.log_mode & (MODE_CIRCULAR | MODE_IN_MEMORY);
    file->wrapped = overwrites && !file->damaged_places && file->header.buffers_written > file->buffers.count;
    for (size_t i = 0; i < file->buffers.count; i++) {
        if (!overwrites || i == 0) {
            file->buffers.items[i].sequence = 0;
        }
    }
    vector_sort(&file->buffers, by_cpu_and_sequence);
}

static bool read_file(EtlFile *file, Error *error) {
    if (!read_header(file, error)) {
        etl_file_close(file);
        return false;
    }
    index_buffers(file);
    order_buffers(file);
    return true;
}

bool etl_file_read(ByteSpan bytes, const char *name, EtlFile *file, Error *error) {
    *file = (EtlFile){.name = name, .bytes = bytes};
    return read_file(file, error);
}

bool etl_file_open(const char *path, EtlFile *file, Error *error) {
    return etl_file_open_as(path, path, file, error);
}

bool etl_file_open_as(const char *path, const char *name, EtlFile *file, Error *error) {
    *file = (EtlFile){.name = name, .mapped = true};
    return file_map(path, &file->bytes, error) && read_file(file, error);
}

void etl_file_close(EtlFile *file) {
    if (file->mapped) {
        file_unmap(&file->bytes);
    }
    vector_free(&file->buffers);
    *file = (EtlFile){0};
}
