/* There are two patches to choose from: the five-byte jump at the entry, and a two-byte jump there that leads
 * to the long one in padding nearby. The plainer result wins. Code that is left in place keeps its address
 * for exceptions and for callees that look at their caller, so relocating a call or a loop comes last. */
#include "probes/x64/patch_site.h"

enum { SHORT_JUMP_SIZE = 2, SHORT_REACH = 128, FUNCTION_ALIGNMENT = 16, RUN_INTO = INT32_MAX };

static const char TOO_SHORT[] = "it is shorter than a jump, and there is no free padding near it";
static const char BRANCHED_INTO[] = "other code branches into its first bytes";
static const char FIXED_LOOP[] = "it loops back into its first bytes, and the loop cannot be moved";

typedef struct {
    uint32_t patch_size;
    uint32_t end; /* of the relocated instructions */
    bool loops, calls;
    const char *obstacle;
} Candidate;

typedef struct {
    SiteChooser *chooser;
    const CodeImage *image;
    const Walk *walk;
    uint32_t entry;
} Search;

static bool is_padding(const Instruction *instruction) {
    return instruction->info.mnemonic == ZYDIS_MNEMONIC_NOP ||
           instruction->info.mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool is_taken(const Search *search, RvaRange bytes) {
    for (uint32_t rva = bytes.begin; rva < bytes.end; rva++) {
        if (int_map_find(&search->chooser->taken, rva)) {
            return true;
        }
    }
    return false;
}

static void take(SiteChooser *chooser, uint32_t begin, uint32_t size) {
    for (uint32_t rva = begin; rva < begin + size; rva++) {
        (void)int_map_slot(&chooser->taken, rva);
    }
}

/* The end of the padding that begins at `rva`. A function that we know nothing of may itself begin with a
 * NOP, so padding stops where one would be aligned. */
static uint32_t padding_from(const CodeImage *image, uint32_t rva) {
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
        if (jump.begin - from + SHORT_REACH < 2 * SHORT_REACH && !is_taken(search, jump) &&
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

static bool find_padding(const Search *search, uint32_t *jump_rva) {
    uint32_t entry = search->entry;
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

/* Finds the whole instructions under the patch. What else lies under it must be padding. */
static void cover_patch(const Search *search, Candidate *candidate) {
    uint32_t patch_end = search->entry + candidate->patch_size;
    bool ended = false;
    for (uint32_t rva = search->entry; rva < patch_end;) {
        const Step *step = walk_step_at(search->walk, rva);
        if (step) {
            candidate->end = rva += step->length;
            ended = step->flags & STEP_ENDS;
            continue;
        }
        uint32_t next = ended ? padding_from(search->image, rva) : rva;
        if (next == rva) {
            candidate->obstacle = TOO_SHORT;
            return;
        }
        rva = next;
    }
    if (image_function_starts_in(search->image, (RvaRange){search->entry + 1, patch_end})) {
        candidate->obstacle = TOO_SHORT;
    }
}

/* The bytes that only relocated instructions may branch to: the patch, or a loop that leads back into it. */
static RvaRange guarded_bytes(const Search *search, const Candidate *candidate) {
    uint32_t patch_end = search->entry + candidate->patch_size;
    return (RvaRange){search->entry + 1, candidate->loops ? MAX(candidate->end, patch_end) : patch_end};
}

static void cover_loops(const Search *search, Candidate *candidate) {
    const Walk *walk = search->walk;
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < walk->edges.count; i++) {
            Edge edge = walk->edges.items[i];
            if (edge.target >= guarded_bytes(search, candidate).end) {
                continue;
            }
            const Step *source = walk_step_at(walk, edge.source);
            if (!source || (source->flags & STEP_INDIRECT_JUMP) || !walk_step_at(walk, edge.target)) {
                candidate->obstacle = FIXED_LOOP;
                return;
            }
            if (edge.source >= candidate->end) {
                candidate->end = edge.source + source->length;
                candidate->loops = grew = true;
            }
        }
    }
}

static bool may_fault(const CodeImage *image, const Instruction *instruction) {
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    size_t count = image_decode_operands(image, instruction, operands);
    for (size_t i = 0; i < count; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
            operands[i].mem.base != ZYDIS_REGISTER_RSP && instruction->info.mnemonic != ZYDIS_MNEMONIC_NOP) {
            return true;
        }
    }
    switch (instruction->info.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
        return instruction->info.mnemonic == ZYDIS_MNEMONIC_DIV ||
               instruction->info.mnemonic == ZYDIS_MNEMONIC_IDIV;
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return false;
    default:
        return instruction->info.mnemonic != ZYDIS_MNEMONIC_LEA;
    }
}

static const char *step_obstacle(const Search *search, const Candidate *candidate, const Step *step) {
    RvaRange guarded = guarded_bytes(search, candidate);
    Instruction instruction;
    FrameState frame;
    uint32_t target;
    (void)image_decode(search->image, step->rva, &instruction);
    frame_at(search->image, step->rva, &frame);
    if (frame.unreadable) {
        return "its unwind data is damaged, or of a later version";
    }
    if ((step->flags & STEP_CALLS) && range_has(guarded, step->rva + step->length)) {
        return candidate->loops ? FIXED_LOOP : "a call in its first bytes would return into the patch";
    }
    if ((step->flags & STEP_CALLS) && instruction_branch_target(&instruction, &target) &&
        target > search->entry && target <= candidate->end) {
        return "it finds its own address by a call in its first bytes";
    }
    if (instruction_memory_target(&instruction, &target) && range_has(guarded, target)) {
        return "it reads its own first bytes";
    }
    if (frame.has_handler && !frame.in_prolog && may_fault(search->image, &instruction)) {
        return "its exception handler guards its first instructions, which therefore cannot move";
    }
    return NULL;
}

static Candidate examine(const Search *search, uint32_t patch_size) {
    Candidate candidate = {.patch_size = patch_size};
    cover_patch(search, &candidate);
    if (!candidate.obstacle) {
        cover_loops(search, &candidate);
    }
    for (uint32_t rva = search->entry; rva < candidate.end && !candidate.obstacle; rva++) {
        const Step *step = walk_step_at(search->walk, rva);
        if (step) {
            candidate.calls |= step->flags & STEP_CALLS;
            candidate.obstacle = step_obstacle(search, &candidate, step);
        }
    }
    RvaRange relocated = {search->entry, candidate.end}, guarded = guarded_bytes(search, &candidate);
    if (!candidate.obstacle &&
        references_reach(&search->chooser->references, search->image, guarded, relocated)) {
        candidate.obstacle = BRANCHED_INTO;
    }
    if (!candidate.obstacle && is_taken(search, (RvaRange){search->entry, guarded.end})) {
        candidate.obstacle = "its first bytes are part of another probe";
    }
    return candidate;
}

static bool is_plain(const Candidate *candidate) {
    return !candidate->obstacle && !candidate->loops && !candidate->calls;
}

static void fill_site(const Search *search, const Candidate *candidate, PatchSite *site) {
    site->relocated_size = candidate->end - search->entry;
    site->steps = ARENA_ARRAY(&search->chooser->steps, Step, site->relocated_size);
    site->step_count = 0;
    for (uint32_t rva = search->entry; rva < candidate->end; rva++) {
        const Step *step = walk_step_at(search->walk, rva);
        if (step) {
            site->steps[site->step_count++] = *step;
        }
    }
    take(search->chooser, search->entry, guarded_bytes(search, candidate).end - search->entry);
    take(search->chooser, site->jump_rva, PROLOGUE_JUMP_SIZE);
}

const char *site_choose(SiteChooser *chooser, const CodeImage *image, const Walk *walk, PatchSite *site) {
    Search search = {chooser, image, walk, walk->entry};
    Candidate chosen = examine(&search, PROLOGUE_JUMP_SIZE);
    site->jump_rva = walk->entry;
    if (!is_plain(&chosen)) {
        Candidate shorter = examine(&search, SHORT_JUMP_SIZE);
        uint32_t jump_rva;
        if ((is_plain(&shorter) || (chosen.obstacle && !shorter.obstacle)) &&
            find_padding(&search, &jump_rva)) {
            chosen = shorter;
            site->jump_rva = jump_rva;
        }
    }
    if (!chosen.obstacle) {
        fill_site(&search, &chosen, site);
    }
    return chosen.obstacle;
}

void site_chooser_free(SiteChooser *chooser) {
    references_free(&chooser->references);
    int_map_free(&chooser->taken);
    arena_free(&chooser->steps);
}
