#include "tests/trace/etl/sample_schemas.h"

/* The structures are written as 32-bit words. A text of one letter takes one word, with its NUL. */
#define AT(word) ((word) * 4)
#define PAIR(low, high) ((uint32_t)(low) | (uint32_t)(high) << 16)
#define SIGNATURE(a, b, c, d) PAIR((a) | (b) << 8, (c) | (d) << 8)

// clang-format off
ByteSpan sample_event_info(void) {
    static const uint32_t words[] = {
        [0] = 1, [8] = 3, [13] = AT(46), [17] = AT(47), [25] = 3, 2, /* provider, id, names, counts */
        [28] = 0, AT(48), PAIR(4, 0), AT(51), PAIR(1, 1), 0,
        [34] = 5, AT(49), PAIR(2, 1), 0, PAIR(0, 0), 0,
        [40] = 0, AT(50), PAIR(6, 0), 0, PAIR(1, 2), 0,
        [46] = 'P', 'T', 'n', 's', 'v', 'M'};
    return span_of(words, sizeof words);
}

ByteSpan sample_map_info(void) {
    static const uint32_t words[] = {1, 0, 0, 0, AT(6), 1, 1, 0, AT(7), 2, 'M', PAIR('t', 'w'), 'o'};
    return span_of(words, sizeof words);
}

ByteSpan sample_compiled_manifest(void) {
    static const uint32_t words[] = {
        [0] = SIGNATURE('C', 'R', 'I', 'M'), 0, 0, 1, 1, 0, 0, 0, AT(9),
        [9] = SIGNATURE('W', 'E', 'V', 'T'), 0, 0, 1, 4, AT(15),
        [15] = SIGNATURE('E', 'V', 'N', 'T'), 0, 1, 0, 3, PAIR(0, 1), 0, 0, 0, AT(31), 0, 0, AT(51),
        [31] = SIGNATURE('T', 'E', 'M', 'P'), 0, 2, 3, AT(36),
        [36] = 0, 4, AT(58), 0, AT(66),
        [41] = 0x11, PAIR(2, 1), 0, 0, AT(67),
        [46] = 0, 6, 0, 0, AT(68),
        [51] = 1, 0, 0, 0, 0, 0, AT(65), /* the task */
        [58] = SIGNATURE('V', 'M', 'A', 'P'), 0, AT(69), 0, 1, 2, 7,
        [66] = 'T', 'n', 's', 'v', 'M'}; /* each is taken to follow its size */
    return span_of(words, sizeof words);
}

ByteSpan sample_message_table(void) {
    static const uint32_t words[] = {1, 7, 7, AT(4), PAIR(16, 1), PAIR('t', 'w'), PAIR('o', '\r'), '\n'};
    return span_of(words, sizeof words);
}
// clang-format on
