/* text_reader.h: compares text in the memory that a program reads, through a small window. */
#ifndef PROBES_RUN_TEXT_READER_H
#define PROBES_RUN_TEXT_READER_H

#include "probes/run/bytecode.h"

/* Defined by the file that includes the interpreter. They behave as target_read and target_read_text. */
static bool memory_read(void *out, uint64_t address, size_t size);
static ptrdiff_t memory_read_text(void *out, uint64_t address, size_t most, size_t width);

enum { TEXT_WINDOW = 32, TEXT_END = -1 };

typedef struct {
    uint64_t address;
    size_t length; /* at most; lowered when the end is found */
    size_t width;
    bool counted, unreadable;
    size_t first, held; /* the characters in the window */
    union {
        uint8_t narrow[TEXT_WINDOW];
        uint16_t wide[TEXT_WINDOW];
    } window;
} TextReader;

static inline void text_reader_start(TextReader *reader, uint64_t address, uint64_t length, size_t width,
                                     bool counted) {
    reader->address = address;
    reader->length = length < LONGEST_COMPARED_TEXT ? (size_t)length : LONGEST_COMPARED_TEXT;
    reader->width = width;
    reader->counted = counted;
    reader->unreadable = false;
    reader->first = reader->held = 0;
}

static inline void text_reader_fill(TextReader *reader, size_t index) {
    size_t wanted = reader->length - index < TEXT_WINDOW ? reader->length - index : TEXT_WINDOW;
    uint64_t address = reader->address + index * reader->width;
    ptrdiff_t got = -1;
    if (!reader->counted) {
        got = memory_read_text(&reader->window, address, wanted, reader->width);
    } else if (memory_read(&reader->window, address, wanted * reader->width)) {
        got = (ptrdiff_t)wanted;
    }
    reader->unreadable |= got < 0 && (index == 0 || reader->counted);
    reader->first = index;
    reader->held = got < 0 ? 0 : (size_t)got;
    if (reader->held < wanted) {
        reader->length = index + reader->held;
    }
}

/* The code unit at an index no more than one past the last that was asked for, or TEXT_END. */
static inline int text_reader_at(TextReader *reader, size_t index) {
    if (index < reader->length && index - reader->first >= reader->held) {
        text_reader_fill(reader, index);
    }
    if (index >= reader->length) {
        return TEXT_END;
    }
    size_t at = index - reader->first;
    return reader->width == 1 ? reader->window.narrow[at] : reader->window.wide[at];
}

static inline bool text_equals_text(TextReader *a, TextReader *b) {
    for (size_t i = 0;; i++) {
        int unit = text_reader_at(a, i);
        if (unit != text_reader_at(b, i)) {
            return false;
        }
        if (unit == TEXT_END) {
            return true;
        }
    }
}

/* A literal has one uint16_t for each code unit, whatever the width of the text. */
static inline bool text_equals_literal(TextReader *reader, const uint16_t *literal, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (text_reader_at(reader, i) != literal[i]) {
            return false;
        }
    }
    return text_reader_at(reader, count) == TEXT_END;
}

static inline int fold_case(int unit) {
    return unit >= 'A' && unit <= 'Z' ? unit + ('a' - 'A') : unit;
}

static inline size_t text_next_character(TextReader *reader, size_t index) {
    int mask = reader->width == 1 ? 0xC0 : 0xFC00;
    int continuation = reader->width == 1 ? 0x80 : 0xDC00;
    do {
        index++;
    } while ((text_reader_at(reader, index) & mask) == continuation);
    return index;
}

static inline bool text_matches_literal(TextReader *reader, const uint16_t *pattern, size_t count) {
    size_t at = 0;
    size_t next = 0;
    size_t after_star = 0; /* 0 until a star is met */
    size_t star_end = 0;   /* where the text that it matches ends */
    for (int unit = text_reader_at(reader, 0); unit != TEXT_END; unit = text_reader_at(reader, at)) {
        int wanted = next < count ? pattern[next] : TEXT_END;
        if (wanted == '*') {
            after_star = ++next;
            star_end = at;
        } else if (wanted == '?' || fold_case(wanted) == fold_case(unit)) {
            at = wanted == '?' ? text_next_character(reader, at) : at + 1;
            next++;
        } else if (after_star == count && count) {
            return true;
        } else if (after_star) {
            at = star_end = text_next_character(reader, star_end);
            next = after_star;
        } else {
            return false;
        }
    }
    while (next < count && pattern[next] == '*') {
        next++;
    }
    return next == count;
}

#endif
