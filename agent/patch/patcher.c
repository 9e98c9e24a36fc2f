#include "agent/patch/patcher.h"

#include "agent/runtime/recording.h"
#include "base/memory.h"

enum { MOST_TRIES = 50, TRIES_FOR_EXITS = 5, MOST_PLANS = 4096 };

typedef DWORD(NTAPI *AddFunctionTable)(void **table, RUNTIME_FUNCTION *functions, DWORD count, DWORD capacity,
                                       ULONG_PTR begin, ULONG_PTR end);
static AddFunctionTable add_function_table;
static void(NTAPI *delete_function_table)(void *table);

/* Any thread may search these without the lock, so they hold copies of the plans and are never freed. */
typedef struct {
    _Atomic bool is_used;
    bool has_arrivals, has_departures; /* some patch is to go in, or to come out */
    bool is_unloaded;
    Plan plan;
    Plan *memory; /* as the recorder allocated it */
    void *function_table;
} InstalledPlan;

static InstalledPlan installed[MOST_PLANS];
static _Atomic size_t installed_count; /* no entry past it has been used */
static Plan *kept_until_the_end;

/* The first entry in use after `entry`, or the first of all after NULL. */
static InstalledPlan *next_installed(InstalledPlan *entry) {
    for (entry = entry ? entry + 1 : installed; entry < installed + installed_count; entry++) {
        if (entry->is_used) {
            return entry;
        }
    }
    return NULL;
}

bool patcher_prepare(void) {
    HMODULE ntdll = GetModuleHandleW(L"ntdll.dll");
    add_function_table = (AddFunctionTable)(void *)GetProcAddress(ntdll, "RtlAddGrowableFunctionTable");
    delete_function_table =
        (void(NTAPI *)(void *))(void *)GetProcAddress(ntdll, "RtlDeleteGrowableFunctionTable");
    return add_function_table && delete_function_table && pause_prepare();
}

const Plan *patcher_plan_holding(uint64_t code_address) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if (code_address - (uint64_t)entry->plan.code < entry->plan.code_size) {
            return &entry->plan;
        }
    }
    return NULL;
}

static bool displaces(const Plan *plan, uint64_t address) {
    size_t low = 0;
    for (size_t high = plan->patch_count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uint64_t)plan->patches[middle].entry.address < address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const Patch *patch = low ? &plan->patches[low - 1] : NULL;
    return patch && patch->state == PATCH_APPLIED &&
           address - (uint64_t)patch->entry.address < patch->relocated_size;
}

const Plan *patcher_plan_displacing(uint64_t address) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if (address - entry->plan.module_base < entry->plan.module_size && displaces(&entry->plan, address)) {
            return &entry->plan;
        }
    }
    return NULL;
}

static bool takes_part(const InstalledPlan *entry, Move move) {
    return move == ARRIVING ? entry->has_arrivals : entry->has_departures;
}

static bool any_is_due(Move move) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if (takes_part(entry, move) && plan_has_due(&entry->plan, move)) {
            return true;
        }
    }
    return false;
}

static void write_all(const Pause *pause, Move move) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if (takes_part(entry, move)) {
            plan_write(&entry->plan, pause, move);
        }
    }
}

static bool a_departure_must_wait(const Pause *pause) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        const Plan *plan = &entry->plan;
        for (size_t i = 0; entry->has_departures && i < plan->patch_count; i++) {
            if (patch_is_due(&plan->patches[i], DEPARTING) &&
                patch_has_thread_inside(plan, &plan->patches[i], pause, false)) {
                return true;
            }
        }
    }
    return false;
}

static bool has_work(int attempt) {
    return any_is_due(ARRIVING) || any_is_due(attempt < TRIES_FOR_EXITS ? DEPARTING_WITH_EXITS : DEPARTING);
}

/* Returns the longest pause in ticks. An exit's patch that stays needed is left for a later change. */
static uint64_t grant_wishes(ExitsAreNeeded *exits_are_needed) {
    uint64_t longest = 0;
    for (int attempt = 0; attempt < MOST_TRIES && has_work(attempt); attempt++) {
        if (attempt) {
            Sleep(1);
        }
        Pause pause;
        if (!pause_begin(&pause)) {
            continue;
        }
        /* One patch may be replacing another, and no call is to slip through between the two. */
        if (attempt == MOST_TRIES - 1 || !a_departure_must_wait(&pause) || !any_is_due(ARRIVING)) {
            write_all(&pause, DEPARTING);
            if (any_is_due(DEPARTING_WITH_EXITS) && exits_are_needed && !exits_are_needed(&pause)) {
                write_all(&pause, DEPARTING_WITH_EXITS);
            }
            write_all(&pause, ARRIVING);
        }
        uint64_t took = pause_end(&pause);
        longest = took > longest ? took : longest;
    }
    return longest;
}

static bool add_plan(Plan *plan) {
    InstalledPlan *entry = installed;
    while (entry < installed + MOST_PLANS && entry->is_used) {
        entry++;
    }
    if (entry == installed + MOST_PLANS ||
        add_function_table(&entry->function_table, plan->functions, plan->function_count,
                           plan->function_count, (ULONG_PTR)plan->code,
                           (ULONG_PTR)plan->code + plan->code_size) != 0) {
        return false;
    }
    entry->plan = *plan;
    entry->memory = plan;
    entry->has_arrivals = true;
    entry->has_departures = false;
    entry->is_unloaded = false;
    entry->is_used = true;
    installed_count = MAX(installed_count, (size_t)(entry - installed) + 1);
    return true;
}

static void keep_until_the_end(Plan *plan) {
    plan->next = kept_until_the_end;
    kept_until_the_end = plan;
}

/* NULL if the patch's module has been unloaded. */
static InstalledPlan *owner_of(const Patch *patch) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if ((uint64_t)patch - (uint64_t)entry->plan.patches < entry->plan.patch_count * sizeof *patch) {
            return entry;
        }
    }
    return NULL;
}

static void set_wish(Patch *patch, PatchWish wish) {
    patch->wish = (uint16_t)wish;
    patch->state = patch->state == PATCH_APPLIED ? PATCH_APPLIED : PATCH_PENDING;
}

void patcher_switch(const PatchSwitch *switches, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Patch *patch = switches[i].patch;
        PatchWish wish = (PatchWish)switches[i].wish;
        InstalledPlan *entry = owner_of(patch);
        if (!entry) {
            continue;
        }
        set_wish(patch, wish);
        for (size_t j = 0; patch->group && j < entry->plan.patch_count; j++) {
            if (entry->plan.patches[j].group == patch->group) {
                set_wish(&entry->plan.patches[j], wish);
            }
        }
        *(wish == WISH_IN ? &entry->has_arrivals : &entry->has_departures) = true;
    }
}

/* The recorder is told that a patch which is not in by now was refused, so it must not go in later. */
static void close_change(InstalledPlan *entry) {
    for (size_t i = 0; entry->has_arrivals && i < entry->plan.patch_count; i++) {
        Patch *patch = &entry->plan.patches[i];
        patch->wish = patch->state == PATCH_APPLIED ? patch->wish : WISH_OUT;
    }
    entry->has_arrivals = false;
    entry->has_departures = entry->has_departures && plan_has_due(&entry->plan, DEPARTING_WITH_EXITS);
}

uint64_t patcher_install(Plan *plans, ExitsAreNeeded *exits_are_needed) {
    for (Plan *plan = plans, *next = NULL; plan; plan = next) {
        next = plan->next;
        if (add_plan(plan)) {
            continue;
        }
        for (size_t i = 0; i < plan->patch_count; i++) {
            plan->patches[i].state = PATCH_NO_ROOM;
        }
        keep_until_the_end(plan);
    }
    uint64_t longest = grant_wishes(exits_are_needed);
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        close_change(entry);
    }
    return clock_ns(longest);
}

void patcher_forget_module(uint64_t base) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if (entry->plan.module_base == base) {
            entry->plan.patch_count = 0;
            entry->is_unloaded = true;
        }
    }
}

void patcher_release_unloaded(bool (*is_needed)(const uint8_t *code, size_t size)) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        if (!entry->is_unloaded || is_needed(entry->plan.code, entry->plan.code_size)) {
            continue;
        }
        entry->is_used = false;
        delete_function_table(entry->function_table);
        /* The addresses stay reserved, since the trace takes whatever is at them for these thunks. The
         * recorder uses them again if the same DLL comes back. */
        VirtualFree(entry->plan.code, entry->plan.code_size, MEM_DECOMMIT);
        if (entry->plan.holds_bindings) {
            keep_until_the_end(entry->memory);
        } else {
            VirtualFree(entry->memory, 0, MEM_RELEASE);
        }
    }
}

void patcher_restore(void) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        for (size_t i = 0; i < entry->plan.patch_count; i++) {
            entry->plan.patches[i].wish = WISH_OUT;
        }
        entry->has_departures = true;
    }
    grant_wishes(NULL);
}

void patcher_free_plans(void) {
    for (InstalledPlan *entry = next_installed(NULL); entry; entry = next_installed(entry)) {
        entry->is_used = false;
        keep_until_the_end(entry->memory);
    }
    while (kept_until_the_end) {
        Plan *plan = kept_until_the_end;
        kept_until_the_end = plan->next;
        VirtualFree(plan, 0, MEM_RELEASE);
    }
}
