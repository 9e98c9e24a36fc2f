/* frame_list.h: the addresses of one stack, leaf first, as a walk stores them and a trace reads them. */
#ifndef SYMBOLS_UNWIND_FRAME_LIST_H
#define SYMBOLS_UNWIND_FRAME_LIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Added to a return address that was found without unwind data. No real address has these top bits. */
#define FRAME_GUESSED 0x4000000000000000u
/* Stands for the frames that were left out of the middle of a deep stack. */
#define FRAME_GAP 0xFFFFFFFFFFFFFF10u

static inline bool frame_is_guessed(uint64_t address) {
    return address >> 48 == FRAME_GUESSED >> 48;
}

static inline uint64_t frame_address(uint64_t address) {
    return frame_is_guessed(address) ? address - FRAME_GUESSED : address;
}

/* When it is full, its last quarter becomes a ring, so that the outermost frames remain. */
typedef struct {
    uint64_t *addresses;
    size_t capacity; /* at least 8, if more than that many are added */
    size_t added;
} FrameList;

static inline void frame_list_add(FrameList *list, uint64_t address) {
    size_t index = list->added++, ring = list->capacity / 4;
    if (index >= list->capacity) {
        index = list->capacity - ring + (index - list->capacity) % ring;
    }
    list->addresses[index] = address;
}

static inline void frame_list_reverse(uint64_t *first, uint64_t *end) {
    for (; first + 1 < end; first++) {
        uint64_t last = *--end;
        *end = *first;
        *first = last;
    }
}

/* Puts the ring in order, after a gap. Returns how many addresses there are. */
static inline size_t frame_list_finish(FrameList *list) {
    if (list->added <= list->capacity) {
        return list->added;
    }
    size_t ring = list->capacity / 4;
    uint64_t *end = list->addresses + list->capacity, *first = end - ring;
    uint64_t *oldest = first + (list->added - list->capacity) % ring;
    frame_list_reverse(first, oldest);
    frame_list_reverse(oldest, end);
    frame_list_reverse(first, end);
    *first = FRAME_GAP;
    return list->capacity;
}

#endif
