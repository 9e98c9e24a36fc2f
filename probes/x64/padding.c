#include "probes/x64/padding.h"

enum { SHORT_REACH = 128, FUNCTION_ALIGNMENT = 16, RUN_INTO = INT32_MAX };

typedef struct {
    SiteChooser *chooser;
    const CodeImage *image;
    uint32_t entry; /* of the short jump */
} Search;

static bool is_padding(const Instruction *instruction) {
    return instruction->info.mnemonic == ZYDIS_MNEMONIC_NOP ||
           instruction->info.mnemonic == ZYDIS_MNEMONIC_INT3;
}

bool site_is_taken(const SiteChooser *chooser, RvaRange bytes) {
    for (uint32_t rva = bytes.begin; rva < bytes.end; rva++) {
        if (int_map_find(&chooser->taken, rva)) {
            return true;
        }
    }
    return false;
}

void site_take(SiteChooser *chooser, uint32_t begin, uint32_t size) {
    for (uint32_t rva = begin; rva < begin + size; rva++) {
        (void)int_map_slot(&chooser->taken, rva);
    }
}

/* A function that we know nothing of may itself begin with a NOP, so padding stops where one would be
 * aligned. */
uint32_t padding_from(const CodeImage *image, uint32_t rva) {
    uint32_t limit = ALIGN_UP(rva, FUNCTION_ALIGNMENT);
    Instruction instruction;
    while (rva < limit && image_decode(image, rva, &instruction) && is_padding(&instruction)) {
        rva += instruction.info.length;
    }
    return MIN(rva, limit);
}

/* Decodes from `rva` up to `end`. Returns where the bytes that nothing runs into begin, or RUN_INTO. */
static uint32_t last_stop(const CodeImage *image, uint32_t rva, uint32_t end, uint32_t stop) {
    Instruction instruction;
    for (; rva < end; rva += instruction.info.length) {
        if (!image_decode(image, rva, &instruction)) {
            return RUN_INTO;
        }
        ZydisInstructionCategory category = instruction.info.meta.category;
        bool stops = category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR ||
                     instruction.info.mnemonic == ZYDIS_MNEMONIC_UD2 ||
                     instruction.info.mnemonic == ZYDIS_MNEMONIC_INT3;
        if (!is_padding(&instruction) || stop == RUN_INTO) {
            stop = stops ? rva + instruction.info.length : RUN_INTO;
        }
    }
    return rva == end ? stop : RUN_INTO;
}

/* The start of the padding that ends at `end`, which may be empty; RUN_INTO if code runs on to `end`. */
static uint32_t padding_before(const CodeImage *image, uint32_t end) {
    uint32_t declared = image_declared_end_before(image, end - 1);
    if (declared >= end || !image_is_code(image, end - 1)) {
        return declared > end ? RUN_INTO : end;
    }
    uint32_t rva = image_boundary_before(image, end - 1);
    if (rva != declared) {
        return last_stop(image, rva, end, RUN_INTO);
    }
    if (image->bytes.data[rva] == 0xCC) {
        return last_stop(image, rva, end, rva);
    }
    /* NOPs may be run through, so see how the function before them ends. */
    uint32_t stop = last_stop(image, image_boundary_before(image, declared - 1), end, RUN_INTO);
    return MAX(stop, declared);
}

bool site_is_run_into(const CodeImage *image, uint32_t rva) {
    return padding_before(image, rva) == RUN_INTO;
}

/* Takes jumps from the end of the padding, since a short function before it needs the start. */
static bool find_jump_in(const Search *search, RvaRange padding, uint32_t *jump_rva) {
    uint32_t from = search->entry + SHORT_JUMP_SIZE;
    for (uint32_t end = padding.end; end >= padding.begin + PROLOGUE_JUMP_SIZE; end--) {
        RvaRange jump = {end - PROLOGUE_JUMP_SIZE, end};
        if (jump.begin - from + SHORT_REACH < 2 * SHORT_REACH && !site_is_taken(search->chooser, jump) &&
            (jump.end <= search->entry || jump.begin >= from)) {
            *jump_rva = jump.begin;
            return !image_function_starts_in(search->image, padding) &&
                   !references_reach(&search->chooser->references, search->image, padding, (RvaRange){0});
        }
    }
    return false;
}

static bool find_jump_before(const Search *search, uint32_t start, uint32_t *jump_rva) {
    return find_jump_in(search, (RvaRange){padding_before(search->image, start), start}, jump_rva);
}

bool padding_find(SiteChooser *chooser, const CodeImage *image, uint32_t entry, uint32_t *jump_rva) {
    const Search *search = &(Search){chooser, image, entry};
    if (find_jump_before(search, entry, jump_rva)) {
        return true;
    }
    uint32_t aligned = entry / FUNCTION_ALIGNMENT * FUNCTION_ALIGNMENT;
    for (uint32_t distance = FUNCTION_ALIGNMENT; distance <= SHORT_REACH; distance += FUNCTION_ALIGNMENT) {
        if (find_jump_before(search, aligned + distance, jump_rva) ||
            find_jump_before(search, aligned - distance, jump_rva)) {
            return true;
        }
    }
    return false;
}
