/* by_address.h: searches a VECTOR whose items have a `uint32_t rva`, and are in its order. */
#ifndef SYMBOLS_SOURCE_BY_ADDRESS_H
#define SYMBOLS_SOURCE_BY_ADDRESS_H

#include <stddef.h>
#include <stdint.h>

/* How many items are at or below the address. */
#define COUNT_UP_TO(vector, address)                                                                         \
    count_items_up_to((vector)->items, (vector)->count, sizeof *(vector)->items,                             \
                      offsetof(__typeof__(*(vector)->items), rva), address)

static inline size_t count_items_up_to(const void *items, size_t count, size_t item_size, size_t rva_offset,
                                       uint32_t rva) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (*(const uint32_t *)((const char *)items + middle * item_size + rva_offset) <= rva) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

#endif
