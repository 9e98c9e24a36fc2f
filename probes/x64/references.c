#include "probes/x64/references.h"

enum {
    BUCKET_SHIFT = 5,
    SHORT_REACH = 128,
    STRETCH = 64, /* bytes of code that are ruled out at once */
    /* A few probes search for their own neighbourhoods; more than that share one search for everything. */
    NARROW_SEARCHES = 6,
    NARROW_MARGIN = 16 << 10,
    FROM_POINTER = 0, /* the source of a reference that is a relocated pointer: it needs no decoding */
    RELOCATION_DIR64 = 10,
};

typedef uint32_t Lanes __attribute__((vector_size(16)));
typedef uint16_t HalfLanes __attribute__((vector_size(16)));
typedef int16_t SignedHalfLanes __attribute__((vector_size(16)));

static uint32_t load_u32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static void add(ReferenceIndex *index, uint32_t source, uint32_t target) {
    if (range_has(index->covered, target)) {
        uint32_t *bucket = &index->buckets[(target - index->covered.begin) >> BUCKET_SHIFT];
        vector_push(&index->references, (Reference){source, target, *bucket});
        *bucket = (uint32_t)index->references.count;
    }
}

/* Whether the bytes before `field` are those of a call, a jump or a RIP-relative lea. */
static bool follows_opcode(const uint8_t *field) {
    uint8_t last = field[-1], first = field[-2];
    return ((last & 0xFE) == 0xE8) | ((first == 0x0F) & ((last & 0xF0) == 0x80)) |
           ((first == 0x8D) & ((last & 0xC7) == 0x05));
}

/* Whether any of the 16 displacements that begin at `rva` leads into `covered`. */
static bool block_may_reach(const uint8_t *bytes, uint32_t rva, RvaRange covered) {
    Lanes hits = {0}, ends = (Lanes){4, 8, 12, 16} + (rva - covered.begin);
    for (uint32_t phase = 0; phase < 4; phase++) {
        Lanes displacements;
        memcpy(&displacements, bytes + rva + phase, sizeof displacements);
        hits |= (Lanes)(displacements + ends + phase < covered.end - covered.begin);
    }
    return (hits[0] | hits[1] | hits[2] | hits[3]) != 0;
}

/* The same for a whole stretch, but roughly: by the upper halves of the displacements, of which twice as many
 * fit in a vector. The bias turns the comparison into a signed one, which is all that SSE2 has. */
static bool stretch_may_reach(const uint8_t *bytes, uint32_t rva, RvaRange covered) {
    enum { BIAS = 0x8000 };
    uint32_t least = covered.begin - (rva + STRETCH + 3), choices = covered.end - covered.begin + STRETCH;
    uint16_t shift = (uint16_t)(BIAS - (least >> 16));
    int16_t beyond = (int16_t)((int32_t)MIN((choices >> 16) + 2, UINT16_MAX) - BIAS);
    SignedHalfLanes hits = {0};
#pragma GCC unroll 8
    for (uint32_t i = 0; i < STRETCH / 8; i++) {
        HalfLanes halves;
        memcpy(&halves, bytes + rva + 2 + (i / 2 * 16 + i % 2), sizeof halves);
        hits |= (SignedHalfLanes)(halves + shift) < beyond;
    }
    uint64_t words[2];
    memcpy(words, &hits, sizeof words);
    return (words[0] | words[1]) != 0;
}

static void search_stretch(ReferenceIndex *index, const uint8_t *bytes, uint32_t rva, RvaRange code) {
    for (uint32_t block = rva; block < rva + STRETCH && block + 4 <= code.end; block += 16) {
        if (block + 20 <= code.end && !block_may_reach(bytes, block, index->covered)) {
            continue;
        }
        for (uint32_t field = block; field < MIN(block + 16, code.end - 3); field++) {
            if (follows_opcode(bytes + field)) {
                add(index, field, field + 4 + load_u32(bytes + field));
            }
        }
    }
}

static void search_code(ReferenceIndex *index, const uint8_t *bytes, RvaRange code) {
    const RvaRange covered = index->covered;
    for (uint32_t rva = MAX(code.begin + 1, 2); rva + 4 <= code.end; rva += STRETCH) {
        if (rva + STRETCH + 4 > code.end || stretch_may_reach(bytes, rva, covered)) {
            search_stretch(index, bytes, rva, code);
        }
    }
}

static void search_pointers(ReferenceIndex *index, const CodeImage *image) {
    ByteReader reader = br_from(image->relocations);
    while (br_left(&reader)) {
        uint64_t page = br_u32(&reader);
        ByteReader block = br_record(&reader, (uint64_t)br_u32(&reader) - 8);
        while (br_left(&block)) {
            uint16_t entry = br_u16(&block);
            ByteReader pointer = br_at(image->bytes, page + (entry & 0xFFFU));
            uint64_t target = br_u64(&pointer) - image->pointer_base;
            if (entry >> 12 == RELOCATION_DIR64 && target < image->bytes.size) {
                add(index, FROM_POINTER, (uint32_t)target);
            }
        }
    }
}

void references_search(ReferenceIndex *index, const CodeImage *image, RvaRange targets) {
    if (range_has(index->covered, targets.begin) && range_has(index->covered, targets.end - 1)) {
        return;
    }
    index->covered =
        ++index->searches <= NARROW_SEARCHES
            ? (RvaRange){targets.begin - MIN(targets.begin, NARROW_MARGIN), targets.end + NARROW_MARGIN}
            : (RvaRange){0, (uint32_t)image->bytes.size + NARROW_MARGIN};
    free(index->buckets);
    index->buckets = NEW_ARRAY(uint32_t, ((index->covered.end - index->covered.begin) >> BUCKET_SHIFT) + 1);
    index->references.count = 0;
    for (size_t i = 0; i < image->code.count; i++) {
        search_code(index, image->bytes.data, image->code.items[i]);
    }
    search_pointers(index, image);
}

/* Whether the byte at `field` really is the displacement of the instruction that it lies in. */
static bool is_real(const CodeImage *image, uint32_t field) {
    Instruction instruction;
    uint32_t rva = image_boundary_before(image, field - 1);
    while (rva < field) {
        if (!image_decode(image, rva, &instruction)) {
            rva++;
        } else if (rva + instruction.info.length <= field) {
            rva += instruction.info.length;
        } else {
            uint32_t target;
            if (instruction_branch_target(&instruction, &target)) {
                return rva + instruction.info.raw.imm[0].offset == field;
            }
            return instruction.info.mnemonic == ZYDIS_MNEMONIC_LEA &&
                   instruction_memory_target(&instruction, &target) &&
                   rva + instruction.info.raw.disp.offset == field;
        }
    }
    return false;
}

static bool short_branch_reaches(const CodeImage *image, RvaRange targets, IgnoresReference *is_ignored,
                                 const void *context) {
    RvaRange code = image_code_around(image, targets.begin);
    uint32_t first = MAX(targets.begin - MIN(targets.begin, SHORT_REACH), code.begin + 1);
    for (uint32_t field = first; field < MIN(targets.end + SHORT_REACH, code.end); field++) {
        uint8_t opcode = image->bytes.data[field - 1];
        if (range_has(targets, field + 1 + (uint32_t)(int8_t)image->bytes.data[field]) &&
            (opcode == 0xEB || (opcode & 0xF0) == 0x70 || (opcode & 0xFC) == 0xE0) &&
            !is_ignored(context, field) && is_real(image, field)) {
            return true;
        }
    }
    return false;
}

static bool is_in_range(const void *range, uint32_t source) {
    return range_has(*(const RvaRange *)range, source);
}

bool references_reach(ReferenceIndex *index, const CodeImage *image, RvaRange targets, RvaRange ignored) {
    return references_reach_unless(index, image, targets, is_in_range, &ignored);
}

bool references_reach_unless(ReferenceIndex *index, const CodeImage *image, RvaRange targets,
                             IgnoresReference *is_ignored, const void *context) {
    if (targets.begin >= targets.end) {
        return false;
    }
    references_search(index, image, targets);
    uint32_t last = (targets.end - 1 - index->covered.begin) >> BUCKET_SHIFT;
    for (uint32_t bucket = (targets.begin - index->covered.begin) >> BUCKET_SHIFT; bucket <= last; bucket++) {
        for (uint32_t at = index->buckets[bucket]; at; at = index->references.items[at - 1].next) {
            Reference reference = index->references.items[at - 1];
            if (range_has(targets, reference.target) &&
                (reference.source == FROM_POINTER ||
                 (!is_ignored(context, reference.source) && is_real(image, reference.source)))) {
                return true;
            }
        }
    }
    return short_branch_reaches(image, targets, is_ignored, context);
}

void references_free(ReferenceIndex *index) {
    vector_free(&index->references);
    free(index->buckets);
}
