/* There are two patches to choose from: the five-byte jump at the entry, and a two-byte jump there that leads
 * to the long one in padding nearby. The plainer result wins. Code that is left in place keeps its address
 * for exceptions and for callees that look at their caller, so relocating a call or a loop comes last. */
#include "probes/x64/patch_site.h"

#include "probes/x64/padding.h"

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
    if (frame.has_handler && !frame.in_prolog && instruction_may_fault(search->image, &instruction)) {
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
    if (!candidate.obstacle && site_is_taken(search->chooser, (RvaRange){search->entry, guarded.end})) {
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
    site_take(search->chooser, search->entry, guarded_bytes(search, candidate).end - search->entry);
    site_take(search->chooser, site->jump_rva, PROLOGUE_JUMP_SIZE);
}

const char *site_choose(SiteChooser *chooser, const CodeImage *image, const Walk *walk, PatchSite *site) {
    Search search = {chooser, image, walk, walk->entry};
    Candidate chosen = examine(&search, PROLOGUE_JUMP_SIZE);
    site->jump_rva = walk->entry;
    if (!is_plain(&chosen)) {
        Candidate shorter = examine(&search, SHORT_JUMP_SIZE);
        uint32_t jump_rva;
        if ((is_plain(&shorter) || (chosen.obstacle && !shorter.obstacle)) &&
            padding_find(chooser, image, walk->entry, &jump_rva)) {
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
    int_map_free(&chooser->landings);
    int_map_free(&chooser->hit_plans);
    int_map_free(&chooser->exits);
    arena_free(&chooser->steps);
}
