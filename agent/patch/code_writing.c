#include "agent/patch/code_writing.h"

#include "agent/patch/protect.h"
#include "agent/runtime/recording.h"
#include "probes/shared/call_state.h"

#include <string.h>

const MovedInstruction *moved_find(const MovedInstruction *table, size_t count, uint64_t from) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table[middle].from < from) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < count && table[low].from == from ? &table[low] : NULL;
}

/* Pages of one protection, made writable together. They stay executable throughout. */
typedef struct {
    uint8_t *begin, *end;
    DWORD protection;
} WritableRun;

static bool protect(void *address, size_t size, DWORD protection, DWORD *old) {
    return protect_code(VirtualProtect, recording.start.uses_cfg, address, size, protection, old);
}

static void close_run(WritableRun *run) {
    DWORD old = 0;
    if (run->begin) {
        protect(run->begin, (size_t)(run->end - run->begin), run->protection, &old);
        FlushInstructionCache(GetCurrentProcess(), run->begin, (size_t)(run->end - run->begin));
    }
    *run = (WritableRun){0};
}

static bool open_run(WritableRun *run, uint8_t *from, uint8_t *to, uint8_t *last) {
    if (from >= run->begin && to <= run->end) {
        return true;
    }
    close_run(run);
    MEMORY_BASIC_INFORMATION region;
    if (!VirtualQuery(from, &region, sizeof region)) {
        return false;
    }
    uint8_t *region_end = (uint8_t *)region.BaseAddress + region.RegionSize;
    uint8_t *end = last < region_end ? last : region_end;
    end = end > to ? end : to;
    if (!protect(from, (size_t)(end - from), PAGE_EXECUTE_READWRITE, &run->protection)) {
        return false;
    }
    run->begin = from;
    run->end = end;
    return true;
}

static uint8_t *patch_begin(const Patch *patch) {
    return patch->padding.size && patch->padding.address < patch->entry.address ? patch->padding.address
                                                                                : patch->entry.address;
}

static uint8_t *patch_end(const Patch *patch) {
    const PatchPiece *last = patch->padding.address > patch->entry.address ? &patch->padding : &patch->entry;
    return last->address + last->size;
}

static bool holds_bytes(const PatchPiece *piece, const uint8_t *expected) {
    uint8_t found[PATCH_MOST_BYTES];
    bool same = !piece->size || target_read(found, (uint64_t)piece->address, piece->size);
    for (size_t i = 0; same && i < piece->size; i++) {
        same = found[i] == expected[i];
    }
    return same;
}

static PatchState write_patch(const Plan *plan, const Patch *patch, WritableRun *run, bool installing) {
    const PatchPiece *pieces[] = {&patch->padding, &patch->entry};
    for (size_t i = 0; i < 2; i++) {
        if (!holds_bytes(pieces[i], installing ? pieces[i]->original : pieces[i]->bytes)) {
            return PATCH_CODE_CHANGED; /* another tool has been here since; a thunk left in place is harmless
                                        */
        }
    }
    if (!open_run(run, patch_begin(patch), patch_end(patch),
                  patch_end(&plan->patches[plan->patch_count - 1]))) {
        return PATCH_DENIED;
    }
    for (size_t i = 0; i < 2; i++) {
        memcpy(pieces[i]->address, installing ? pieces[i]->bytes : pieces[i]->original, pieces[i]->size);
    }
    return installing ? PATCH_APPLIED : PATCH_PENDING;
}

/* At the entry itself a thread is safe: it runs whichever instruction it finds there. */
static bool stands_in(const Patch *patch, uint64_t rip, bool installing) {
    uint64_t offset = rip - (uint64_t)patch->entry.address;
    return (installing && offset > 0 && offset < patch->relocated_size) ||
           rip - (uint64_t)patch->padding.address < patch->padding.size;
}

bool patch_has_thread_inside(const Plan *plan, const Patch *patch, const Pause *pause, bool installing) {
    for (size_t i = 0; i < pause->count; i++) {
        uint64_t rip = pause->threads[i].rip;
        if (rip - plan->module_base < plan->module_size && stands_in(patch, rip, installing)) {
            return true;
        }
    }
    return false;
}

bool patch_is_due(const Patch *patch, Move move) {
    if (move == ARRIVING) {
        return patch->wish == WISH_IN &&
               (patch->state == PATCH_PENDING || patch->state == PATCH_THREAD_INSIDE);
    }
    return patch->state == PATCH_APPLIED &&
           (patch->wish == WISH_OUT || (patch->wish == WISH_OUT_WHEN_IDLE && move == DEPARTING_WITH_EXITS));
}

bool plan_has_due(const Plan *plan, Move move) {
    for (size_t i = 0; i < plan->patch_count; i++) {
        if (patch_is_due(&plan->patches[i], move)) {
            return true;
        }
    }
    return false;
}

/* Some thread is nearly always in a hot loop, so waiting for it to leave is of no use. The copy of its
 * instruction does the same. */
static void move_threads_to_copy(const Plan *plan, const Patch *patch, const Pause *pause) {
    for (PausedThread *thread = pause->threads; thread < pause->threads + pause->count; thread++) {
        const MovedInstruction *moved =
            stands_in(patch, thread->rip, true)
                ? moved_find(plan->to_copy, plan->moved_count, thread->rip - plan->module_base)
                : NULL;
        if (moved) {
            pause_move_thread(thread, (uint64_t)plan->code + moved->to);
        }
    }
}

/* A patch of a group may overwrite the target of a branch that only another one keeps from running. So if
 * this one cannot be written now, none of them is. */
static void hold_group(Plan *plan, const Patch *patch, const Pause *pause, bool installing) {
    bool has_changed = !holds_bytes(&patch->entry, installing ? patch->entry.original : patch->entry.bytes);
    if (installing && !has_changed) {
        move_threads_to_copy(plan, patch, pause);
    }
    if (!has_changed && !patch_has_thread_inside(plan, patch, pause, installing)) {
        return;
    }
    for (Patch *other = plan->patches; other < plan->patches + plan->patch_count; other++) {
        if (other->group == patch->group) {
            other->is_held = true;
            other->state = has_changed ? PATCH_CODE_CHANGED : other->state;
        }
    }
}

uint64_t patcher_hits_removed_at;

void plan_write(Plan *plan, const Pause *pause, Move move) {
    bool installing = move == ARRIVING, removes_hits = false;
    WritableRun run = {0};
    for (Patch *patch = plan->patches; patch < plan->patches + plan->patch_count; patch++) {
        if (patch->group && !patch->is_held && patch_is_due(patch, move)) {
            hold_group(plan, patch, pause, installing);
        }
    }
    for (Patch *patch = plan->patches; patch < plan->patches + plan->patch_count; patch++) {
        if (patch_is_due(patch, move) &&
            (patch->is_held || patch_has_thread_inside(plan, patch, pause, installing))) {
            patch->state = installing ? PATCH_THREAD_INSIDE : PATCH_APPLIED;
        } else if (patch_is_due(patch, move)) {
            patch->state = (uint16_t)write_patch(plan, patch, &run, installing);
            removes_hits |= patch->group && !installing;
        }
        patch->is_held = false;
    }
    close_run(&run);
    patcher_hits_removed_at = removes_hits ? clock_ticks() : patcher_hits_removed_at;
}
