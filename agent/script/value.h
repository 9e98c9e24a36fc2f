/* value.h: writes and reads the values of scripts/guest/records.h, inside the target. */
#ifndef AGENT_SCRIPT_VALUE_H
#define AGENT_SCRIPT_VALUE_H

#include "agent/runtime/hints.h"
#include "base/map.h"
#include "base/memory.h"
#include "scripts/guest/records.h"

#define CUT_MARK "\xE2\x80\xA6"
#define VALUES_TOO_LARGE_MESSAGE "an event, a key or a shared value can hold 4 KB at most"

/* What follows a long text in the same event or key always has ROOM_AFTER_TEXT bytes. */
enum { VALUE_MOST_WORDS = 512, ROOM_AFTER_TEXT = 512 };

typedef struct {
    uint64_t *words;
    size_t count;
    bool overflowed;
} ValueWriter;

/* `words` has room for VALUE_MOST_WORDS. */
static inline ValueWriter value_writer(uint64_t *words) {
    return (ValueWriter){words, 0, false};
}

static inline void value_put_word(ValueWriter *writer, uint64_t word) {
    if (writer->count < VALUE_MOST_WORDS) {
        writer->words[writer->count++] = word;
    } else {
        writer->overflowed = true;
    }
}

static inline void value_put_scalar(ValueWriter *writer, ValueTag tag, uint64_t bits) {
    value_put_word(writer, value_head(tag, sizeof bits));
    value_put_word(writer, bits);
}

static inline void value_put_unsigned(ValueWriter *writer, uint64_t number) {
    value_put_scalar(writer, number > INT64_MAX ? VALUE_UNSIGNED : VALUE_INTEGER, number);
}

static inline void value_put_real(ValueWriter *writer, double number) {
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    value_put_scalar(writer, VALUE_REAL, bits);
}

/* The 1 to 7 bytes at `at`, by reads that may overlap. */
static inline uint64_t short_word(const uint8_t *at, size_t size) {
    if (size < sizeof(uint32_t)) {
        return at[0] | (uint64_t)at[size / 2] << size / 2 * 8 | (uint64_t)at[size - 1] << (size - 1) * 8;
    }
    uint32_t low = 0, high = 0;
    memcpy(&low, at, sizeof low);
    memcpy(&high, at + size - sizeof high, sizeof high);
    return low | (uint64_t)high << (size - sizeof high) * 8;
}

/* Stores whole words only: reading back a word that was written bytewise would stall the processor. */
static ALWAYS_INLINE void value_put_bytes(ValueWriter *writer, ValueTag tag, const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    value_put_word(writer, value_head(tag, size));
#pragma clang loop vectorize(disable) unroll(disable)
    for (uint64_t word = 0; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        value_put_word(writer, word);
    }
    if (size) {
        value_put_word(writer, short_word(at, size));
    }
}

/* Text that does not fit is cut, and ends in CUT_MARK. */
static ALWAYS_INLINE void value_put_text(ValueWriter *writer, const char *text, size_t size) {
    size_t room = (VALUE_MOST_WORDS - writer->count) * sizeof(uint64_t);
    size_t most = MAX(room, ROOM_AFTER_TEXT + 64) - ROOM_AFTER_TEXT;
    value_put_bytes(writer, VALUE_TEXT, text, MIN(size, most));
    if (size > most && !writer->overflowed) {
        memcpy((char *)(writer->words + writer->count) - strlen(CUT_MARK), CUT_MARK, sizeof CUT_MARK - 1);
    }
}

static inline ValueTag value_tag(const uint64_t *value) {
    return (ValueTag)(*value & 0xFF);
}

static inline size_t value_size(const uint64_t *value) {
    return *value >> 8;
}

static inline const uint64_t *value_after(const uint64_t *value) {
    return value + 1 + (value_size(value) + 7) / 8;
}

static ALWAYS_INLINE bool value_is_text(const uint64_t *value, Str text) {
    if (*value++ != value_head(VALUE_TEXT, text.size)) {
        return false;
    }
    const uint8_t *at = (const uint8_t *)text.data;
    size_t size = text.size;
    for (; size >= sizeof *value; at += sizeof *value, size -= sizeof *value) {
        if (memcmp(at, value++, sizeof *value) != 0) {
            return false;
        }
    }
    return !size || *value == short_word(at, size);
}

static inline double value_real(const uint64_t *value) {
    double number = 0;
    memcpy(&number, value + 1, sizeof number);
    return number;
}

/* No multiplication waits for another. */
static inline uint64_t words_hash(uint64_t seed, const uint64_t *words, size_t count) {
#pragma clang loop unroll(disable)
    for (size_t i = 0; i < count; i++) {
        seed = (seed << 29 | seed >> 35) + words[i] * 0x9E3779B97F4A7C15u;
    }
    return hash_mix(seed, count);
}

static inline bool words_equal(const uint64_t *a, const uint64_t *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i]) {
            return false;
        }
    }
    return true;
}

#endif
