/* A `ret` is one byte, so its patch also covers the padding after it, or the instructions before it, or is
 * a short jump to padding nearby. Every way to the `ret` must lead through the patch's first byte. */
#include "probes/x64/exit_site.h"

#include "probes/x64/padding.h"

enum { LONGEST_RUN = 48 }; /* bytes of instructions that may move with a `ret` */

typedef struct {
    SiteChooser *chooser;
    const CodeImage *image;
    const Walk *walk;
    uint32_t entry_end; /* the bytes from the walk's entry up to here are left for a probe on that function */
} Search;

static uint32_t end_of(const Step *step) {
    return step->rva + step->length;
}

/* A call would return into the copy, and handlers know their function's code by its address. */
static bool can_move(const Search *search, const Step *step) {
    FrameState frame;
    frame_at(search->image, step->rva, &frame);
    return !frame.unreadable && !frame.has_handler && !(step->flags & (STEP_CALLS | STEP_INDIRECT_JUMP));
}

static bool is_entered(const Search *search, RvaRange guarded, RvaRange relocated) {
    for (size_t i = 0; i < search->walk->branches.count; i++) {
        Transfer branch = search->walk->branches.items[i];
        if (range_has(guarded, branch.target) && !range_has(relocated, branch.source)) {
            return true;
        }
    }
    return references_reach(&search->chooser->references, search->image, guarded, relocated);
}

static bool can_patch(const Search *search, const Step *first, const Step *ret, uint32_t patch_size) {
    RvaRange relocated = {first->rva, end_of(ret)};
    RvaRange whole = {first->rva, MAX(relocated.end, first->rva + patch_size)};
    return (whole.end == relocated.end || padding_from(search->image, relocated.end) >= whole.end) &&
           !range_has((RvaRange){search->walk->entry, search->entry_end}, whole.begin) &&
           !site_is_taken(search->chooser, whole) &&
           !image_function_starts_in(search->image,
                                     (RvaRange){whole.begin - (PROLOGUE_JUMP_SIZE - 1), whole.end}) &&
           !is_entered(search, (RvaRange){whole.begin + 1, whole.end}, relocated);
}

/* The instruction before `step` if it can move with `ret`, else NULL. */
static const Step *step_before(const Search *search, const Step *step, const Step *ret) {
    if (step == search->walk->all_steps.items) {
        return NULL;
    }
    const Step *before = step - 1;
    bool fits = end_of(before) == step->rva && ret->rva - before->rva <= LONGEST_RUN;
    return fits && !(before->flags & (STEP_ENDS | STEP_LOOPS)) && can_move(search, before) ? before : NULL;
}

static void append_steps(SiteChooser *chooser, PatchSite *site, const Step *first, const Step *ret) {
    size_t added = (size_t)(ret - first) + 1;
    Step *steps = ARENA_ARRAY(&chooser->steps, Step, site->step_count + added);
    if (site->step_count) {
        memcpy(steps, site->steps, site->step_count * sizeof *steps);
    }
    memcpy(steps + site->step_count, first, added * sizeof *steps);
    site->steps = steps;
    site->step_count += added;
    site->relocated_size = end_of(ret) - steps[0].rva;
    steps[site->step_count - 1].flags |= STEP_WATCHED;
    site_take(chooser, first->rva, end_of(ret) - first->rva);
}

/* The unwinder takes a plain jump for the end of an epilog, which is true only in place of the `ret`. With
 * the whole frame there, a prefix tells it otherwise (relocate.c). Half way through an epilog nothing does.
 */
static bool unwinds_from(const Search *search, const Step *first, uint32_t patch_size) {
    FrameState frame;
    frame_at(search->image, first->rva, &frame);
    uint8_t whole = frame.slot_count;
    if (!whole || (first->flags & STEP_RETURNS)) {
        return patch_size != PREFIXED_JUMP_SIZE;
    }
    frame_shrink_to(&frame, first->depth);
    return patch_size == PREFIXED_JUMP_SIZE && frame.slot_count == whole;
}

static PatchSite *choose_with_size(const Search *search, const Step *ret, uint32_t patch_size) {
    for (const Step *first = ret; first; first = step_before(search, first, ret)) {
        uint32_t jump_rva = first->rva;
        if (!unwinds_from(search, first, patch_size) || !can_patch(search, first, ret, patch_size)) {
            continue;
        }
        if (patch_size == SHORT_JUMP_SIZE &&
            !padding_find(search->chooser, search->image, first->rva, &jump_rva)) {
            return NULL;
        }
        PatchSite *site = ARENA_NEW(&search->chooser->steps, PatchSite);
        *site = (PatchSite){.jump_rva = jump_rva, .has_prefix = patch_size == PREFIXED_JUMP_SIZE};
        append_steps(search->chooser, site, first, ret);
        site_take(search->chooser, first->rva, patch_size);
        site_take(search->chooser, jump_rva, PROLOGUE_JUMP_SIZE);
        return site;
    }
    return NULL;
}

static const PatchSite *own_site(const Search *search, const Step *ret) {
    uint64_t *known = int_map_slot(&search->chooser->exits, ret->rva);
    static const uint32_t sizes[] = {PREFIXED_JUMP_SIZE, PROLOGUE_JUMP_SIZE, SHORT_JUMP_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes) && !*known; i++) {
        *known = (uintptr_t)choose_with_size(search, ret, sizes[i]);
    }
    return (const PatchSite *)(uintptr_t)*known;
}

static bool mark_in_entry_site(PatchSite *site, const Step *ret) {
    for (size_t i = 0; i < site->step_count; i++) {
        if (site->steps[i].rva == ret->rva) {
            site->steps[i].flags |= STEP_WATCHED;
            return true;
        }
    }
    return false;
}

/* In a short function the entry's copy can run on to the `ret`, with nothing more overwritten. */
static bool extend_entry_site(const Search *search, PatchSite *site, const Step *ret) {
    RvaRange added = {site->steps[0].rva + site->relocated_size, end_of(ret)};
    const Step *first = ret;
    while (first && first->rva > added.begin) {
        first = step_before(search, first, ret);
    }
    if (!first || first->rva != added.begin || site_is_taken(search->chooser, added) ||
        image_function_starts_in(search->image, added) || added.end - site->steps[0].rva > WALK_WINDOW ||
        is_entered(search, added, (RvaRange){site->steps[0].rva, added.end})) {
        return false;
    }
    append_steps(search->chooser, site, first, ret);
    return true;
}

/* A probe at the entry would relocate the first five bytes, and any loop that leads back into them. */
static uint32_t end_of_entry(const Walk *walk) {
    uint32_t end = walk->entry + PROLOGUE_JUMP_SIZE;
    for (size_t i = 0; i < walk->edges.count; i++) {
        Edge edge = walk->edges.items[i];
        if (edge.target - walk->entry < SHORT_JUMP_SIZE && walk_step_at(walk, edge.source)) {
            end = MAX(end, edge.source + 1);
        }
    }
    return end;
}

bool exit_sites_choose(SiteChooser *chooser, const CodeImage *image, Walk *walk, PatchSite *entry_site,
                       ExitSites *exits) {
    walk_sort_steps(walk);
    Search search = {chooser, image, walk, end_of_entry(walk)};
    for (size_t i = 0; i < walk->all_steps.count; i++) {
        const Step *step = &walk->all_steps.items[i];
        if (!(step->flags & STEP_RETURNS) || mark_in_entry_site(entry_site, step)) {
            continue;
        }
        const PatchSite *site = own_site(&search, step);
        if (site) {
            vector_push(exits, site);
        } else if (!extend_entry_site(&search, entry_site, step)) {
            return false;
        }
    }
    return true;
}
