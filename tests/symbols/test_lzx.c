/* LZX against cabextract. No compressor for it is at hand, so the test writes random but valid streams, with
 * every kind of block, code, match and window, and the two decoders must agree on what they hold. */
#include "symbols/search/unpack.h"
#include "tests/symbols/inputs.h"

enum { VERBATIM = 1, ALIGNED = 2, STORED = 3 };
enum { LITERALS = 256, MOST_SLOTS = 50, MOST_SYMBOLS = LITERALS + MOST_SLOTS * 8, LENGTH_SYMBOLS = 249 };

typedef struct {
    uint8_t lengths[MOST_SYMBOLS];
    uint32_t words[MOST_SYMBOLS];
} Code;

typedef struct {
    uint64_t seed;
    Text cabinet, frame;
    BitWriter bits;
    uint32_t position, frame_start, size, window, slot_count, slot_bases[MOST_SLOTS];
    Code main, lengths, aligned;
} Stream;

static uint32_t below(Stream *stream, uint32_t limit) {
    stream->seed = stream->seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((stream->seed >> 32) * limit >> 32);
}

/* A complete canonical code, grown by splitting random leaves. After the first `dense` symbols, runs of them
 * are left out. */
static Code random_code(Stream *stream, uint32_t count, uint32_t dense, uint8_t longest) {
    Code code = {.lengths = {1, 1}};
    for (uint32_t symbol = 2; symbol < count; symbol++) {
        uint32_t leaf;
        do {
            leaf = below(stream, symbol);
        } while (!code.lengths[leaf] || code.lengths[leaf] == longest);
        code.lengths[symbol] = ++code.lengths[leaf];
        symbol += symbol >= dense && !below(stream, 40) ? below(stream, 60) : 0;
    }
    uint32_t word = 0;
    for (uint8_t length = 1; length <= longest; length++, word <<= 1) {
        for (uint32_t symbol = 0; symbol < count; symbol++) {
            if (code.lengths[symbol] == length) {
                code.words[symbol] = word++;
            }
        }
    }
    return code;
}

static void add_symbol(Stream *stream, const Code *code, uint32_t symbol) {
    add_bits(&stream->bits, code->words[symbol], code->lengths[symbol]);
}

static Code add_plain_code(Stream *stream, uint32_t count, unsigned bits_each) {
    Code code = random_code(stream, count, count, (uint8_t)((1u << bits_each) - 1));
    for (uint32_t i = 0; i < count; i++) {
        add_bits(&stream->bits, code.lengths[i], bits_each);
    }
    return code;
}

static void add_lengths(Stream *stream, const Code *before, const Code *code, uint32_t at, uint32_t end) {
    enum { SHORT_ZEROS = 17, LONG_ZEROS = 18, SAME = 19 };
    Code pretree = add_plain_code(stream, 20, 4);
    for (uint32_t run; at < end; at += run) {
        uint32_t most = code->lengths[at] ? 5 : 51;
        for (run = 1; run < most && at + run < end && code->lengths[at + run] == code->lengths[at]; run++) {
        }
        if (run >= 4 && !code->lengths[at]) {
            add_symbol(stream, &pretree, run >= 20 ? LONG_ZEROS : SHORT_ZEROS);
            add_bits(&stream->bits, run - (run >= 20 ? 20 : 4), run >= 20 ? 5 : 4);
            continue;
        }
        if (run >= 4) {
            add_symbol(stream, &pretree, SAME);
            add_bits(&stream->bits, run - 4, 1);
        } else {
            run = 1;
        }
        add_symbol(stream, &pretree, (before->lengths[at] + 17u - code->lengths[at]) % 17);
    }
}

static void add_codes(Stream *stream, bool is_aligned) {
    uint32_t count = LITERALS + stream->slot_count * 8;
    if (is_aligned) {
        stream->aligned = add_plain_code(stream, 8, 3);
    }
    Code main = random_code(stream, count, LITERALS, 16);
    Code lengths = random_code(stream, LENGTH_SYMBOLS, 0, 16);
    add_lengths(stream, &stream->main, &main, 0, LITERALS);
    add_lengths(stream, &stream->main, &main, LITERALS, count);
    add_lengths(stream, &stream->lengths, &lengths, 0, LENGTH_SYMBOLS);
    stream->main = main;
    stream->lengths = lengths;
}

static void align(Stream *stream) {
    add_bits(&stream->bits, 0, (16 - stream->bits.count % 16) % 16);
}

static void advance(Stream *stream, uint32_t count) {
    stream->position += count;
    if (stream->position % CABINET_BLOCK_SIZE == 0 || stream->position == stream->size) {
        align(stream);
        cabinet_add_block(&stream->cabinet, text_str(&stream->frame), stream->position - stream->frame_start);
        text_truncate(&stream->frame, 0);
        stream->frame_start = stream->position;
    }
}

/* Mostly the bytes of x86 calls to near addresses, which the decoder has to translate. */
static uint8_t random_byte(Stream *stream) {
    static const uint8_t usual[] = {0xE8, 0, 0, 0, 0xFF, 0xFF};
    uint32_t choice = below(stream, COUNT_OF(usual) + 2);
    return choice < COUNT_OF(usual) ? usual[choice] : (uint8_t)below(stream, 256);
}

static uint32_t farthest_offset(const Stream *stream) {
    return MIN(stream->position, stream->window - 3);
}

static unsigned footer_bits(uint32_t slot) {
    return slot < 4 ? 0 : MIN(slot / 2 - 1, 17);
}

/* Draws a match, and writes a literal instead if it does not fit. */
static void add_token(Stream *stream, bool is_aligned, uint32_t block_end) {
    uint32_t slot = below(stream, stream->slot_count), header = below(stream, 8);
    uint32_t symbol = LITERALS + slot * 8 + header, more = header == 7 ? below(stream, LENGTH_SYMBOLS) : 0;
    uint32_t length = 2 + header + more, end = MIN(block_end, stream->frame_start + CABINET_BLOCK_SIZE);
    unsigned bits = footer_bits(slot);
    uint32_t footer = below(stream, 1u << bits);
    uint32_t offset = slot < 3 ? 1 : stream->slot_bases[slot] + footer - 2; /* the first three repeat one */
    if (below(stream, 2) || !stream->main.lengths[symbol] || !stream->lengths.lengths[more] ||
        length > end - stream->position || offset > farthest_offset(stream)) {
        add_symbol(stream, &stream->main, random_byte(stream));
        advance(stream, 1);
        return;
    }
    add_symbol(stream, &stream->main, symbol);
    if (header == 7) {
        add_symbol(stream, &stream->lengths, more);
    }
    if (is_aligned && bits >= 3) {
        add_bits(&stream->bits, footer >> 3, bits - 3);
        add_symbol(stream, &stream->aligned, footer & 7);
    } else {
        add_bits(&stream->bits, footer, bits);
    }
    advance(stream, length);
}

static void add_stored(Stream *stream, uint32_t size) {
    add_bits(&stream->bits, 0, 1);
    align(stream);
    for (int i = 0; i < 3; i++) {
        text_bytes(&stream->frame, &(uint32_t){1 + below(stream, farthest_offset(stream))}, 4);
    }
    for (uint32_t i = 1; i <= size; i++) {
        text_char(&stream->frame, (char)random_byte(stream));
        text_repeat(&stream->frame, 0, i == size && size % 2);
        advance(stream, 1);
    }
}

static Text random_cabinet(uint32_t window_bits, bool translates_calls) {
    Stream stream = {.seed = window_bits * 2 + translates_calls, .window = 1u << window_bits};
    stream.bits.out = &stream.frame;
    stream.size = stream.window + 200000 + below(&stream, 50000);
    for (uint32_t base = 0; base < stream.window; base += 1u << footer_bits(stream.slot_count++)) {
        stream.slot_bases[stream.slot_count] = base;
    }
    cabinet_start(&stream.cabinet, CABINET_LZX | window_bits << 8, stream.size);
    add_bits(&stream.bits, translates_calls, 1);
    add_bits(&stream.bits, 12000000, translates_calls ? 32 : 0);
    while (stream.position < stream.size) {
        uint32_t kind = VERBATIM + below(&stream, 3), wanted = 1 + below(&stream, 45000);
        uint32_t size = MIN(wanted, stream.size - stream.position), end = stream.position + size;
        add_bits(&stream.bits, kind, 3);
        add_bits(&stream.bits, size, 24);
        if (kind == STORED) {
            add_stored(&stream, size);
        } else {
            add_codes(&stream, kind == ALIGNED);
        }
        while (stream.position < end) {
            add_token(&stream, kind == ALIGNED, end);
        }
    }
    text_free(&stream.frame);
    return stream.cabinet;
}

static bool collect(void *context, const void *bytes, size_t size, Error *error) {
    (void)error;
    text_bytes(context, bytes, size);
    return true;
}

static void every_window_unpacks_as_cabextract_has_it(void **state) {
    (void)state;
    for (uint32_t window_bits = 15; window_bits <= 21; window_bits++) {
        for (int translates_calls = 0; translates_calls <= 1; translates_calls++) {
            Text cabinet = random_cabinet(window_bits, translates_calls), unpacked = {0};
            ByteSpan bytes = span_of(cabinet.data, cabinet.size);
            expect_status(run(WORDS("cabextract", "-q", put_bytes("random.cab", bytes))), 0);
            ByteSpan expected = bytes_of(scratch_path("a.pdb"));
            Error error;
            assert_true(unpack(bytes, UINT32_MAX, collect, &unpacked, &error));
            assert_true(expected.size > 1u << window_bits);
            assert_int_equal(unpacked.size, expected.size);
            assert_int_equal(memcmp(unpacked.data, expected.data, expected.size), 0);
            text_free(&cabinet);
            text_free(&unpacked);
        }
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_window_unpacks_as_cabextract_has_it)};
    return RUN_TESTS(tests, count, arguments);
}
