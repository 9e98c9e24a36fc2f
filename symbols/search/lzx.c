/* LZ77 with Huffman codes, read from 16-bit words, high bit first. The stream is cut two ways: into
 * blocks, each with its own codes, and into frames of 32 KB of output, after each of which the input is
 * aligned. (Microsoft's "LZX Data Compression Format" and [MS-PATCH]) */
#include "symbols/search/lzx.h"

#include "base/memory.h"

enum { BLOCK_VERBATIM = 1, BLOCK_ALIGNED = 2, BLOCK_STORED = 3 };
enum { LITERALS = 256, MOST_SLOTS = 50, MOST_SYMBOLS = LITERALS + MOST_SLOTS * 8, LENGTH_SYMBOLS = 249 };
enum { PRETREE_SYMBOLS = 20, ALIGNED_SYMBOLS = 8, LONGEST_CODE = 16, SHORTEST_MATCH = 2, RECENT_OFFSETS = 3 };
enum { CALL_OPCODE = 0xE8, CALL_FREE_TAIL = 10, MOST_TRANSLATED_BYTES = 1 << 30 };

/* A canonical Huffman code. */
typedef struct {
    uint8_t lengths[MOST_SYMBOLS];
    uint16_t counts[LONGEST_CODE + 1];
    uint16_t sorted[MOST_SYMBOLS];
} Code;

struct Lzx {
    ByteReader input;
    uint64_t bits; /* the next is the highest */
    unsigned bit_count;
    bool failed, started, owes_padding;
    uint8_t *window;
    size_t window_mask, slot_count;
    uint64_t position; /* in the whole output */
    uint32_t slot_bases[MOST_SLOTS], recent[RECENT_OFFSETS];
    uint32_t block_kind, block_left;
    int32_t translation_size;
    Code main, lengths, aligned;
};

static unsigned footer_bits(size_t slot) {
    return slot < 4 ? 0 : (unsigned)MIN(slot / 2 - 1, 17);
}

Lzx *lzx_new(unsigned window_bits) {
    if (window_bits < 15 || window_bits > 21) {
        return NULL;
    }
    Lzx *lzx = NEW(Lzx);
    lzx->window_mask = ((size_t)1 << window_bits) - 1;
    lzx->window = NEW_ARRAY(uint8_t, lzx->window_mask + 1);
    for (uint32_t base = 0; base <= lzx->window_mask; base += 1u << footer_bits(lzx->slot_count++)) {
        lzx->slot_bases[lzx->slot_count] = base;
    }
    lzx->recent[0] = lzx->recent[1] = lzx->recent[2] = 1;
    return lzx;
}

void lzx_free(Lzx *lzx) {
    if (lzx) {
        free(lzx->window);
        free(lzx);
    }
}

/* Takes no word before it is needed, so that what is left of the last is exactly the padding. */
static uint32_t read_bits(Lzx *lzx, unsigned count) {
    while (lzx->bit_count < count) {
        lzx->bits |= (uint64_t)br_u16(&lzx->input) << (48 - lzx->bit_count);
        lzx->bit_count += 16;
    }
    uint32_t value = count ? (uint32_t)(lzx->bits >> (64 - count)) : 0;
    lzx->bits <<= count;
    lzx->bit_count -= count;
    return value;
}

static void build_code(Code *code, size_t symbol_count) {
    memset(code->counts, 0, sizeof code->counts);
    size_t next = 0;
    for (size_t length = 1; length <= LONGEST_CODE; length++) {
        for (size_t symbol = 0; symbol < symbol_count; symbol++) {
            if (code->lengths[symbol] == length) {
                code->counts[length]++;
                code->sorted[next++] = (uint16_t)symbol;
            }
        }
    }
}

static uint32_t read_symbol(Lzx *lzx, const Code *code) {
    uint32_t rank = 0; /* among the codes of the length reached so far */
    size_t shorter = 0;
    for (size_t length = 1; length <= LONGEST_CODE; length++) {
        rank = rank << 1 | read_bits(lzx, 1);
        if (rank < code->counts[length]) {
            return code->sorted[shorter + rank];
        }
        rank -= code->counts[length];
        shorter += code->counts[length];
    }
    lzx->failed = true;
    return 0;
}

static void read_plain_code(Lzx *lzx, Code *code, size_t symbol_count, unsigned bits_each) {
    for (size_t i = 0; i < symbol_count; i++) {
        code->lengths[i] = (uint8_t)read_bits(lzx, bits_each);
    }
    build_code(code, symbol_count);
}

/* Lengths are differences from the previous block's, in a code of their own that also has runs. */
static void read_lengths(Lzx *lzx, Code *code, size_t at, size_t end) {
    enum { SHORT_ZEROS = 17, LONG_ZEROS = 18, SAME = 19 };
    Code pretree;
    read_plain_code(lzx, &pretree, PRETREE_SYMBOLS, 4);
    while (at < end && !lzx->failed) {
        uint32_t symbol = read_symbol(lzx, &pretree);
        uint32_t run = 1;
        uint32_t length = 0;
        if (symbol == SHORT_ZEROS || symbol == LONG_ZEROS) {
            run = symbol == SHORT_ZEROS ? 4 + read_bits(lzx, 4) : 20 + read_bits(lzx, 5);
        } else {
            if (symbol == SAME) {
                run = 4 + read_bits(lzx, 1);
                symbol = read_symbol(lzx, &pretree);
            }
            length = (code->lengths[at] + 2 * 17 - symbol) % 17;
        }
        for (; run > 0 && at < end; run--) {
            code->lengths[at++] = (uint8_t)length;
        }
    }
}

static void drop_bits(Lzx *lzx) {
    lzx->bits = 0;
    lzx->bit_count = 0;
}

static void begin_block(Lzx *lzx) {
    lzx->block_kind = read_bits(lzx, 3);
    lzx->block_left = read_bits(lzx, 24);
    if (lzx->block_kind == BLOCK_STORED) {
        read_bits(lzx, 1); /* the padding is 1 to 16 bits */
        drop_bits(lzx);
        br_copy(&lzx->input, lzx->recent, sizeof lzx->recent);
        lzx->owes_padding = lzx->block_left % 2;
        return;
    }
    lzx->failed |= lzx->block_kind != BLOCK_VERBATIM && lzx->block_kind != BLOCK_ALIGNED;
    if (lzx->block_kind == BLOCK_ALIGNED) {
        read_plain_code(lzx, &lzx->aligned, ALIGNED_SYMBOLS, 3);
    }
    size_t symbol_count = LITERALS + lzx->slot_count * 8;
    read_lengths(lzx, &lzx->main, 0, LITERALS);
    read_lengths(lzx, &lzx->main, LITERALS, symbol_count);
    build_code(&lzx->main, symbol_count);
    read_lengths(lzx, &lzx->lengths, 0, LENGTH_SYMBOLS);
    build_code(&lzx->lengths, LENGTH_SYMBOLS);
}

static uint32_t read_offset(Lzx *lzx, size_t slot) {
    uint32_t offset = 0;
    if (slot < RECENT_OFFSETS) {
        offset = lzx->recent[slot];
        lzx->recent[slot] = lzx->recent[0];
    } else {
        unsigned bits = footer_bits(slot);
        bool has_aligned_bits = lzx->block_kind == BLOCK_ALIGNED && bits >= 3;
        offset = lzx->slot_bases[slot] - 2 +
                 (has_aligned_bits ? read_bits(lzx, bits - 3) << 3 : read_bits(lzx, bits));
        offset += has_aligned_bits ? read_symbol(lzx, &lzx->aligned) : 0;
        lzx->recent[2] = lzx->recent[1];
        lzx->recent[1] = lzx->recent[0];
    }
    lzx->recent[0] = offset;
    return offset;
}

static void put(Lzx *lzx, uint8_t byte) {
    lzx->window[lzx->position++ & lzx->window_mask] = byte;
    lzx->block_left--;
}

/* No match may reach past its block or its frame. */
static void decode_token(Lzx *lzx, uint64_t frame_end) {
    uint32_t symbol = lzx->block_kind == BLOCK_STORED ? br_u8(&lzx->input) : read_symbol(lzx, &lzx->main);
    if (symbol < LITERALS) {
        put(lzx, (uint8_t)symbol);
        return;
    }
    uint32_t length = symbol % 8;
    length += SHORTEST_MATCH + (length == 7 ? read_symbol(lzx, &lzx->lengths) : 0);
    uint32_t offset = read_offset(lzx, (symbol - LITERALS) / 8);
    lzx->failed |= offset > lzx->position || length > lzx->block_left || length > frame_end - lzx->position;
    while (!lzx->failed && length-- > 0) {
        put(lzx, lzx->window[(lzx->position - offset) & lzx->window_mask]);
    }
}

/* The compressor made the targets of x86 calls absolute, so that they repeat. */
static void restore_calls(uint8_t *frame, size_t size, int64_t frame_start, int64_t translation_size) {
    for (size_t i = 0; i + CALL_FREE_TAIL < size; i++) {
        if (frame[i] == CALL_OPCODE) {
            int32_t target = 0;
            memcpy(&target, frame + i + 1, sizeof target);
            int64_t here = frame_start + (int64_t)i;
            if (target >= -here && target < translation_size) {
                target = (int32_t)(target >= 0 ? target - here : target + translation_size);
                memcpy(frame + i + 1, &target, sizeof target);
            }
            i += sizeof target;
        }
    }
}

bool lzx_decode_frame(Lzx *lzx, ByteSpan input, uint8_t *output, size_t size) {
    lzx->input = br_from(input);
    drop_bits(lzx);
    if (!lzx->started && read_bits(lzx, 1)) {
        lzx->translation_size = (int32_t)read_bits(lzx, 32);
    }
    lzx->started = true;
    uint64_t start = lzx->position;
    while (!lzx->failed && br_ok(&lzx->input)) {
        if (lzx->owes_padding && lzx->block_left == 0 && br_left(&lzx->input)) {
            br_skip(&lzx->input, 1);
            lzx->owes_padding = false;
        }
        if (lzx->position == start + size) {
            break;
        }
        if (lzx->block_left == 0) {
            begin_block(lzx);
        } else {
            decode_token(lzx, start + size);
        }
    }
    for (size_t i = 0; i < size; i++) {
        output[i] = lzx->window[(start + i) & lzx->window_mask];
    }
    if (lzx->translation_size && start < MOST_TRANSLATED_BYTES) {
        restore_calls(output, size, (int64_t)start, lzx->translation_size);
    }
    return !lzx->failed && br_ok(&lzx->input);
}
