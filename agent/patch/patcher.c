#include "agent/patch/patcher.h"

#include "agent/patch/pause.h"
#include "agent/runtime/recording.h"
#include "probes/shared/call_state.h"

#include <string.h>

enum { MOST_TRIES = 50 };

typedef DWORD(NTAPI *AddFunctionTable)(void **table, RUNTIME_FUNCTION *functions, DWORD count, DWORD capacity,
                                       ULONG_PTR begin, ULONG_PTR end);
static AddFunctionTable add_function_table;
static Plan *_Atomic installed;

bool patcher_prepare(void) {
    add_function_table = (AddFunctionTable)(void *)GetProcAddress(GetModuleHandleW(L"ntdll.dll"),
                                                                  "RtlAddGrowableFunctionTable");
    return add_function_table && pause_prepare();
}

const Plan *patcher_plan_holding(uint64_t code_address) {
    const Plan *plan = installed;
    while (plan && code_address - (uint64_t)plan->code >= plan->code_size) {
        plan = plan->next;
    }
    return plan;
}

/* Pages of one protection, made writable together. They stay executable throughout. */
typedef struct {
    uint8_t *begin, *end;
    DWORD protection;
} WritableRun;

static DWORD keeping_call_targets(DWORD protection) {
    /* Without the flag, Control Flow Guard would come to allow a call to any address in these pages. */
    bool is_executable =
        protection & (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY);
    return recording.start.uses_cfg && is_executable ? protection | PAGE_TARGETS_NO_UPDATE : protection;
}

static void close_run(WritableRun *run) {
    DWORD old = 0;
    if (run->begin) {
        VirtualProtect(run->begin, (size_t)(run->end - run->begin), keeping_call_targets(run->protection),
                       &old);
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
    if (!VirtualProtect(from, (size_t)(end - from), keeping_call_targets(PAGE_EXECUTE_READWRITE),
                        &run->protection)) {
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

static bool has_thread_inside(const Plan *plan, const Patch *patch, const Pause *pause, bool installing) {
    for (size_t i = 0; i < pause->count; i++) {
        uint64_t rip = pause->threads[i].rip;
        if (rip - plan->module_base < plan->module_size && stands_in(patch, rip, installing)) {
            return true;
        }
    }
    return false;
}

/* Returns how many patches must wait for a thread to move on. */
static size_t write_plan(Plan *plan, const Pause *pause, bool installing) {
    size_t waiting = 0;
    WritableRun run = {0};
    for (Patch *patch = plan->patches; patch < plan->patches + plan->patch_count; patch++) {
        bool is_due = installing ? patch->state == PATCH_PENDING || patch->state == PATCH_THREAD_INSIDE
                                 : patch->state == PATCH_APPLIED;
        if (is_due && has_thread_inside(plan, patch, pause, installing)) {
            patch->state = installing ? PATCH_THREAD_INSIDE : PATCH_APPLIED;
            waiting++;
        } else if (is_due) {
            patch->state = write_patch(plan, patch, &run, installing);
        }
    }
    close_run(&run);
    return waiting;
}

/* Writes the plans from `first` up to `end`, and returns the longest pause in ticks. */
static uint64_t write_plans(Plan *first, const Plan *end, bool installing) {
    uint64_t longest = 0;
    size_t waiting = first != end;
    for (int attempt = 0; waiting && attempt < MOST_TRIES; attempt++) {
        if (attempt) {
            Sleep(1);
        }
        uint64_t started = clock_ticks();
        Pause pause;
        if (!pause_begin(&pause)) {
            continue;
        }
        waiting = 0;
        for (Plan *plan = first; plan != end; plan = plan->next) {
            waiting += write_plan(plan, &pause, installing);
        }
        pause_end(&pause);
        uint64_t took = clock_ticks() - started;
        longest = took > longest ? took : longest;
    }
    return longest;
}

uint64_t patcher_install(Plan *plans) {
    const Plan *earlier = installed;
    while (plans) {
        Plan *plan = plans;
        plans = plan->next;
        void *table = NULL;
        if (add_function_table(&table, plan->functions, plan->function_count, plan->function_count,
                               (ULONG_PTR)plan->code, (ULONG_PTR)plan->code + plan->code_size) != 0) {
            for (size_t i = 0; i < plan->patch_count; i++) {
                plan->patches[i].state = PATCH_DENIED;
            }
        }
        plan->next = installed;
        installed = plan;
    }
    return clock_ns(write_plans(installed, earlier, true));
}

void patcher_forget_module(uint64_t base) {
    for (Plan *plan = installed; plan; plan = plan->next) {
        if (plan->module_base == base) {
            plan->patch_count = 0;
        }
    }
}

void patcher_restore(void) {
    write_plans(installed, NULL, false);
}

void patcher_free_plans(void) {
    for (Plan *plan = atomic_exchange(&installed, NULL), *next = NULL; plan; plan = next) {
        next = plan->next;
        VirtualFree(plan, 0, MEM_RELEASE);
    }
}
