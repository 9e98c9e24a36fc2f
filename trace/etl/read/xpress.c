/* The stream is groups of 32 items after a u32 of flags, top bit first. A clear bit is a literal byte.
 * A set bit is a u16 of distance - 1 (13 bits) and length - 3 (3 bits); a full length field goes on in a
 * half byte, then a byte, then a u16 or u32 that replaces it. Two matches share one byte of halves.
 *
 * This is most of the cost of reading a compressed file, so reads are not checked one by one. A step, some
 * literals and one match, reads at most STEP bytes, and the stream's end is read from a padded copy. */
#include "trace/etl/read/xpress.h"

#include "base/memory.h"

enum { BLOCK = 32, STEP = BLOCK + 16, SHORTEST_MATCH = 3, FULL_FIELD = 7 };

typedef struct {
    const uint8_t *at;
    unsigned half_byte; /* with bit 4 set while one is waiting; else 0 */
} Input;

static inline uint32_t take(Input *input, size_t size) {
    uint32_t value = 0;
    memcpy(&value, input->at, size);
    input->at += size;
    return value;
}

/* Whether a length goes on is a toss-up that a branch would guess wrong, so masks decide. */
static inline size_t extend_length(Input *input, unsigned field) {
    unsigned is_full = (field + 1) >> 3;
    unsigned needs_byte = is_full & !input->half_byte;
    unsigned halves = input->half_byte | ((*input->at | 256u) & -needs_byte);
    unsigned left_over = halves >> (is_full * 4);
    input->at += needs_byte;
    input->half_byte = left_over & -(unsigned)(left_over > 1);
    size_t length = field + (halves & 15 & -is_full);
    if (length < FULL_FIELD + 15) {
        return length;
    }
    uint32_t more = take(input, 1);
    if (more < 255) {
        return length + more;
    }
    length = take(input, 2);
    return length ? length : take(input, 4);
}

static inline void copy_match(uint8_t *to, size_t distance, size_t length) {
    const uint8_t *from = to - distance;
    const uint8_t *end = to + length;
    if (distance >= BLOCK / 2) {
        do {
            memcpy(to, from, BLOCK / 2);
            memcpy(to + BLOCK / 2, from + BLOCK / 2, BLOCK / 2);
            to += BLOCK;
            from += BLOCK;
        } while (to < end);
        return;
    }
    /* A short pattern doubles with each copy, until whole words can move. */
    uint64_t word = 0;
    for (; to - from < 8 && to < end; to += to - from) {
        memcpy(&word, from, 8);
        memcpy(to, &word, 8);
    }
    for (; to < end; to += 8, from += 8) {
        memcpy(to, from, 8);
    }
}

size_t xpress_expand(ByteSpan input, uint8_t *out, size_t size) {
    uint8_t tail[2 * STEP] = {0};
    Input in = {input.data, 0};
    const uint8_t *end = input.data + input.size;
    bool in_tail = false;
    uint64_t flags = 1; /* the unread ones from the lowest bit up, then a set bit that marks their end */
    size_t done = 0;
    while (done < size && in.at <= end) {
        if (__builtin_expect(end - in.at < STEP, false) && !in_tail) {
            end = (uint8_t *)memcpy(tail, in.at, (size_t)(end - in.at)) + (end - in.at);
            in.at = tail;
            in_tail = true;
        }
        unsigned literals = (unsigned)__builtin_ctzll(flags);
        memcpy(out + done, in.at, BLOCK);
        in.at += literals;
        done += literals;
        if (in.at > end || done >= size) {
            return MIN(done - (size_t)MAX(in.at - end, 0), size);
        }
        flags >>= literals + 1;
        if (!flags) {
            flags = __builtin_bitreverse32(take(&in, 4)) | UINT64_C(1) << 32;
            continue;
        }
        uint32_t match = take(&in, 2);
        size_t distance = (match >> 3) + 1;
        size_t length = extend_length(&in, match & FULL_FIELD) + SHORTEST_MATCH;
        if (in.at > end || distance > done) {
            break;
        }
        length = MIN(length, size - done);
        copy_match(out + done, distance, length);
        done += length;
    }
    return done;
}
