/* The code and the patches of probes inside functions: one copy for each function, with a group of patches.
 */
#include "injector/plan/builder.h"
#include "probes/shared/hit_state.h"

typedef VECTOR(PlannedSite *) Sites;

/* At one instruction, spans end before others start, and those that lie inside others stay inside. Plain hits
 * come last. */
static int by_turn(const SpanMark *a, const SpanMark *b) {
    if (!a->role || !b->role || span_role_starts(a->role) != span_role_starts(b->role)) {
        return COMPARE((uint8_t)(a->role - 1), (uint8_t)(b->role - 1));
    }
    if (span_role_starts(a->role)) {
        return a->first_line != b->first_line ? COMPARE(a->first_line, b->first_line)
                                              : COMPARE(b->last_line, a->last_line);
    }
    return a->role != b->role ? COMPARE(a->role, b->role) : COMPARE(b->first_line, a->first_line);
}

static int by_plan(const void *left, const void *right) {
    const PlannedSite *a = *(const PlannedSite *const *)left, *b = *(const PlannedSite *const *)right;
    uint32_t first = a->hit_plan->patches[0].rva, second = b->hit_plan->patches[0].rva;
    return first != second                  ? COMPARE(first, second)
           : a->target.rva != b->target.rva ? COMPARE(a->target.rva, b->target.rva)
                                            : by_turn(&a->target.point->span, &b->target.point->span);
}

/* A stack that is caught in the copy of an instruction shows the original. So must a return address. */
static void add_own_code(Builder *builder, const PlannedSite *site, uint64_t copy) {
    const RelocatedPrologue *relocated = &builder->relocated;
    uint64_t begin = copy;
    for (size_t i = 0; i < relocated->origins.count; i++) {
        const InstructionOrigin *origin = &relocated->origins.items[i];
        uint64_t end = copy + (i + 1 < relocated->origins.count ? origin[1].begin + origin->calls
                                                                : relocated->code.size);
        if (begin < end) {
            vector_push(
                &builder->upload.own_code,
                (SpoolOwnCode){begin, end, site->module->base + origin->rva, OWN_MOVED, site->probe, 0});
        }
        begin = end;
    }
}

_Static_assert((int)LONGEST_RUN <= (int)PATCH_MOST_BYTES, "a run is overwritten whole");

/* One instruction, made as long as the run by prefixes that the processor ignores. */
static Patch call_patch(const TargetModule *module, const HitPatch *run, uint64_t to) {
    enum { OPCODE_CALL = 0xE8 };
    uint8_t size = (uint8_t)run->relocated_size;
    int32_t distance = (int32_t)(to - (module->base + run->rva + size));
    PatchPiece piece = {(uint8_t *)(module->base + run->rva), .size = size};
    memcpy(piece.original, module->memory.data + run->rva, size);
    memset(piece.bytes, JUMP_PREFIX, size);
    piece.bytes[size - PROLOGUE_JUMP_SIZE] = OPCODE_CALL;
    memcpy(piece.bytes + size - sizeof distance, &distance, sizeof distance);
    return (Patch){.entry = piece, .relocated_size = size};
}

static void add_patches(Builder *builder, const PlannedSite *site, uint64_t copy) {
    const HitPlan *plan = site->hit_plan;
    const InstructionOrigin *origin = builder->relocated.origins.items;
    for (const HitPatch *hit = plan->patches; hit < plan->patches + plan->patch_count; hit++) {
        while (origin->rva != hit->rva) {
            origin++;
        }
        Patch patch = hit->is_run ? call_patch(site->module, hit, copy + origin->begin)
                                  : patch_for((Original){site->module, site->probe, hit->rva, hit->rva,
                                                         hit->relocated_size, hit->has_prefix},
                                              copy + origin->begin);
        patch.group = plan->patches[0].rva;
        vector_push(&builder->patches, patch);
    }
}

static void emit_function(Builder *builder, PlannedSite *const *sites, size_t count) {
    HitLink *hits = NEW_ARRAY(HitLink, count);
    for (size_t i = 0; i < count; i++) {
        hits[i] = (HitLink){sites[i]->target.rva,
                            builder->code_address + FIRST_SITE + (builder->sites.count + i) * sizeof(Site)};
    }
    WatchLinks links = {.hit_pointer = builder->code_address + HIT_POINTER, hits, count};
    uint64_t copy = builder->code_address + builder->code.size;
    const char *refusal =
        hits_relocate(sites[0]->module->survey, sites[0]->hit_plan, copy, &links, &builder->relocated);
    free(hits);
    for (size_t i = 0; i < count; i++) {
        if (refusal) {
            site_refuse(sites[i], refusal);
            continue;
        }
        Site site = describe_site(builder, sites[i]);
        site.frame_size = HIT_FRAME_SIZE;
        site.is_hit = site.is_transparent = site.is_entry_only = true;
        site.is_compiled = false; /* even compiled code may be using the x87 in the middle of a function */
        site.span = sites[i]->target.point->span;
        site.acts_at_leave |= site.span.role != SPAN_NONE; /* so that the stubs leave it to C */
        vector_push(&builder->sites, site);
        vector_push(&builder->upload.patched, sites[i]);
    }
    if (!refusal) {
        add_relocated(builder);
        add_own_code(builder, sites[0], copy);
        add_patches(builder, sites[0], copy);
    }
}

static Sites sites_by_plan(PlannedSite *const *sites, size_t count) {
    Sites hits = {0};
    for (size_t i = 0; i < count; i++) {
        if (sites[i]->hit_plan && sites[i]->prologue.status != PROLOGUE_REFUSED) {
            vector_push(&hits, sites[i]);
        }
    }
    vector_sort(&hits, by_plan);
    return hits;
}

void emit_hit_sites(Builder *builder, PlannedSite *const *sites, size_t count) {
    Sites hits = sites_by_plan(sites, count);
    for (size_t first = 0, end = 0; first < hits.count; first = end) {
        while (end < hits.count && hits.items[end]->hit_plan == hits.items[first]->hit_plan) {
            end++;
        }
        emit_function(builder, hits.items + first, end - first);
    }
    vector_free(&hits);
}

size_t hit_sites_room(PlannedSite *const *sites, size_t count) {
    /* More than an instruction, a jump after it and a patch's share of the tables take, but for its frame. */
    enum { BYTES_PER_STEP = 96, LARGEST_FRAME_RECORD = 4 + 2 * FRAME_MOST_SLOTS };
    Sites hits = sites_by_plan(sites, count);
    size_t size = 0;
    for (size_t i = 0; i < hits.count; i++) {
        if (!i || hits.items[i]->hit_plan != hits.items[i - 1]->hit_plan) {
            size += hits.items[i]->hit_plan->site.step_count * (BYTES_PER_STEP + LARGEST_FRAME_RECORD);
        }
    }
    vector_free(&hits);
    return size;
}
