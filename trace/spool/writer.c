#include "trace/spool/writer.h"

#include "base/file.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"

enum { BUFFER_SIZE = 1 << 20, WINDOW_MEMORY = 256 << 20 };
/* Records wait in the ring and the buffer a little before they are stamped. */
#define WINDOW_SLACK_NS (500 * NS_PER_MS)

typedef struct Segment {
    struct Segment *newer;
    int64_t closed_ns;
    Text bytes;
} Segment;

struct Spool {
    Lock lock;
    File *file;
    Text buffer;
    bool has_blocks, failed;
    Error failure;

    int64_t last_ns, window_floor_ns;
    Text window_buffer;
    Segment *oldest, *newest;
    size_t window_size;
};

static Spool *spool_on(File *file, int64_t last_ns) {
    if (!file) {
        return NULL;
    }
    Spool *spool = NEW(Spool);
    *spool = (Spool){.file = file, .last_ns = last_ns, .window_floor_ns = SPOOL_BEFORE};
    text_bytes(&spool->buffer, SPOOL_MAGIC, SPOOL_MAGIC_SIZE);
    if (last_ns) {
        /* The window's start is known only at the end. This tells an interrupted trace that there was one. */
        SPOOL_BLOCK(spool, SPOOL_WINDOW, SPOOL_PART((int64_t){0}));
        spool->has_blocks = false;
    }
    return spool;
}

Spool *spool_create(const char *path, int64_t last_ns, Error *error) {
    return spool_on(file_open(path, FILE_TO_WRITE_PRIVATE, error), last_ns);
}

Spool *spool_adopt(const char *path, int64_t last_ns, Error *error) {
    return spool_on(file_open(path, file_exists(path) ? FILE_TO_WRITE : FILE_TO_WRITE_PRIVATE, error),
                    last_ns);
}

static void write_out(Spool *spool, Text *bytes) {
    spool->failed = spool->failed || !file_write(spool->file, bytes->data, bytes->size, &spool->failure);
    text_truncate(bytes, 0);
}

static void forget_oldest(Spool *spool) {
    Segment *oldest = spool->oldest;
    spool->oldest = oldest->newer;
    spool->window_size -= oldest->bytes.size;
    text_free(&oldest->bytes);
    free(oldest);
}

static void close_segment(Spool *spool) {
    if (!spool->window_buffer.size) {
        return;
    }
    Segment *segment = NEW(Segment);
    segment->closed_ns = system_now_ns();
    text_append(&segment->bytes, text_str(&spool->window_buffer));
    text_truncate(&spool->window_buffer, 0);
    *(spool->oldest ? &spool->newest->newer : &spool->oldest) = segment;
    spool->newest = segment;
    spool->window_size += segment->bytes.size;
    while (spool->oldest != segment) {
        bool expired = spool->oldest->closed_ns < segment->closed_ns - spool->last_ns - WINDOW_SLACK_NS;
        if (!expired && spool->window_size <= WINDOW_MEMORY) {
            break;
        }
        spool->window_floor_ns = expired ? SPOOL_BEFORE : spool->oldest->closed_ns;
        forget_oldest(spool);
    }
}

void spool_flush(Spool *spool) {
    lock_acquire(&spool->lock);
    write_out(spool, &spool->buffer);
    close_segment(spool);
    lock_release(&spool->lock);
}

bool spool_is_whole(Spool *spool, Error *error) {
    lock_acquire(&spool->lock);
    bool whole = !spool->failed || error_set(error, "%s", spool->failure.message);
    lock_release(&spool->lock);
    return whole;
}

int64_t spool_window_floor(Spool *spool) {
    spool_flush(spool);
    return spool->window_floor_ns;
}

bool spool_end(Spool *spool, int64_t end_ns, Error *error) {
    spool_flush(spool);
    while (spool->oldest) {
        write_out(spool, &spool->oldest->bytes);
        forget_oldest(spool);
    }
    SPOOL_BLOCK(spool, SPOOL_END, SPOOL_PART(end_ns));
    spool_flush(spool);
    return spool_is_whole(spool, error);
}

void spool_close(Spool *spool) {
    if (!spool) {
        return;
    }
    if (spool->has_blocks) {
        spool_flush(spool);
    }
    while (spool->oldest) {
        forget_oldest(spool);
    }
    file_close(spool->file);
    text_free(&spool->buffer);
    text_free(&spool->window_buffer);
    free(spool);
}

static bool is_timed(SpoolKind kind) {
    return kind == SPOOL_SAMPLE || kind == SPOOL_WAIT || kind == SPOOL_RECORDS;
}

void spool_block(Spool *spool, SpoolKind kind, const ByteSpan *parts, size_t part_count) {
    size_t size = 0;
    for (size_t i = 0; i < part_count; i++) {
        size += parts[i].size;
    }
    SpoolHeader header = {kind, (uint32_t)ALIGN_UP(size, 8)};
    lock_acquire(&spool->lock);
    spool->has_blocks = true;
    Text *buffer = spool->last_ns && is_timed(kind) ? &spool->window_buffer : &spool->buffer;
    text_bytes(buffer, &header, sizeof header);
    for (size_t i = 0; i < part_count; i++) {
        text_bytes(buffer, parts[i].data, parts[i].size);
    }
    text_repeat(buffer, '\0', header.size - size);
    bool full = buffer->size >= BUFFER_SIZE;
    lock_release(&spool->lock);
    if (full) {
        spool_flush(spool);
    }
}
