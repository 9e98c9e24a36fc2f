/* A probed function may be running under any lock of the loader's, so modules and their function tables
 * are found by reading memory, not by asking Windows. Each return address is decoded once. */
#include "agent/call/stack_walk.h"

#include "agent/call/actions.h"
#include "agent/call/services.h"
#include "agent/patch/patcher.h"
#include "agent/runtime/shield.h"
#include "base/memory.h"
#include "symbols/unwind/unwind.h"

#include <string.h>
#include <winternl.h>

enum { CACHE_BITS = 14, MOST_MODULES = 8192, MODULE_SIZE_OFFSET = 0x40 };

/* Threads write entries without a lock; a torn one fails the check and is decoded again. */
static struct {
    _Atomic uint64_t address_xor_rule, rule;
} cache[1 << CACHE_BITS];

void stack_walk_forget(void) {
    for (size_t i = 0; i < COUNT_OF(cache); i++) {
        atomic_store_explicit(&cache[i].address_xor_rule, 0, memory_order_relaxed);
    }
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    const ActiveCall *active = user;
    return address >= active->state.entry_sp && address < active->stack_base &&
           target_read(value, address, sizeof *value);
}

static bool read_image(void *user, uint64_t address, void *bytes, size_t size) {
    (void)user;
    return target_read(bytes, address, size);
}

static uint64_t module_holding(uint64_t address) {
    const LIST_ENTRY *head = &((const PEB *)TEB_FIELD(uint64_t, TEB_PEB))->Ldr->InMemoryOrderModuleList;
    uint64_t link = (uint64_t)head->Flink;
    for (int i = 0; i < MOST_MODULES && link != (uint64_t)head; i++) {
        uint64_t entry = link - offsetof(LDR_DATA_TABLE_ENTRY, InMemoryOrderLinks);
        uint64_t base = 0;
        uint32_t size = 0;
        if (!target_read(&base, entry + offsetof(LDR_DATA_TABLE_ENTRY, DllBase), sizeof base) ||
            !target_read(&size, entry + MODULE_SIZE_OFFSET, sizeof size) ||
            !target_read(&link, link, sizeof link)) {
            break;
        }
        if (address - base < size) {
            return base;
        }
    }
    return 0;
}

typedef struct {
    uint64_t address, base;
    const RUNTIME_FUNCTION *found;
} GeneratedCodeQuery;

static void ask_windows(void *context) {
    GeneratedCodeQuery *query = context;
    query->found = RtlLookupFunctionEntry(query->address, &query->base, NULL);
}

static bool find_function(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    const UnwindSource images = {.user = user, .read_image = read_image};
    const Plan *plan = patcher_plan_holding(address);
    if (plan) {
        *base = (uint64_t)plan->code;
        return unwind_search_table(&images, (uint64_t)plan->functions, plan->function_count,
                                   (uint32_t)(address - *base), function);
    }
    *base = module_holding(address);
    if (!*base) {
        GeneratedCodeQuery query = {.address = address};
        shield_call(ask_windows, &query);
        *base = query.base;
        return query.found && target_read(function, (uint64_t)query.found, sizeof *function);
    }
    uint32_t headers = 0;
    IMAGE_DATA_DIRECTORY table;
    return target_read(&headers, *base + offsetof(IMAGE_DOS_HEADER, e_lfanew), sizeof headers) &&
           target_read(
               &table,
               *base + headers +
                   offsetof(IMAGE_NT_HEADERS, OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXCEPTION]),
               sizeof table) &&
           unwind_search_table(&images, *base + table.VirtualAddress, table.Size / sizeof *function,
                               (uint32_t)(address - *base), function);
}

static UnwindSource source_for(const ActiveCall *active) {
    return (UnwindSource){(void *)active, read_stack, read_image, find_function};
}

static ALWAYS_INLINE UnwindRule rule_for(const ActiveCall *active, uint64_t address) {
    size_t index = (address ^ address >> CACHE_BITS) % COUNT_OF(cache);
    uint64_t packed = atomic_load_explicit(&cache[index].rule, memory_order_relaxed);
    if (UNLIKELY((atomic_load_explicit(&cache[index].address_xor_rule, memory_order_relaxed) ^ packed) !=
                 address)) {
        UnwindSource source = source_for(active);
        UnwindRule decoded = unwind_rule_for(&source, address);
        memcpy(&packed, &decoded, sizeof packed);
        atomic_store_explicit(&cache[index].rule, packed, memory_order_relaxed);
        atomic_store_explicit(&cache[index].address_xor_rule, address ^ packed, memory_order_relaxed);
    }
    UnwindRule rule;
    memcpy(&rule, &packed, sizeof rule);
    return rule;
}

static COLD size_t walk_in_full(const ActiveCall *active, uint64_t entry_sp, uint64_t *addresses, size_t most,
                                bool *truncated) {
    const Registers *saved = active->registers;
    UnwindFrame frame = {*(const uint64_t *)entry_sp,
                         {[3] = saved->rbx,
                          entry_sp + 8,
                          saved->rbp,
                          saved->rsi,
                          saved->rdi,
                          [12] = saved->r12,
                          saved->r13,
                          saved->r14,
                          saved->r15},
                         true};
    UnwindSource source = source_for(active);
    bool complete = false;
    size_t count = unwind_walk(&source, &frame, addresses, (uint32_t)most, &complete);
    *truncated = !complete;
    return count;
}

size_t target_stack(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    const ActiveCall *active = (const ActiveCall *)call;
    *truncated = true;
    if (most < 2) {
        return 0;
    }
    addresses[0] = active->site->function;
    if (!active->registers) {
        return 1;
    }
    uint64_t rip = *(const uint64_t *)call->entry_sp;
    uint64_t rsp = call->entry_sp + 8;
    uint64_t rbp = active->registers->rbp;
    bool on_own_stack = rsp <= active->stack_base && active->stack_base - rsp < UINT32_MAX;
    size_t count = 1;
    while (rip && count < most) {
        addresses[count++] = rip;
        UnwindRule rule = rule_for(active, rip);
        if (UNLIKELY(rule.kind == UNWIND_RULE_FULL)) {
            return 1 + walk_in_full(active, call->entry_sp, addresses + 1, most - 1, truncated);
        }
        if (UNLIKELY(rule.kind == UNWIND_RULE_STOP || !on_own_stack ||
                     !unwind_rule_apply(rule, active->stack_base, &rip, &rsp, &rbp))) {
            return count;
        }
    }
    *truncated = rip != 0;
    return count;
}

size_t agent_exception_stack(const CONTEXT *context, uint64_t *addresses, size_t most, bool *truncated) {
    const ActiveCall bounds = {.state.entry_sp = context->Rsp,
                               .stack_base = TEB_FIELD(uint64_t, TEB_STACK_BASE)};
    UnwindFrame frame = {.rip = context->Rip};
    memcpy(frame.registers, (const uint8_t *)context + offsetof(CONTEXT, Rax), sizeof frame.registers);
    UnwindSource source = source_for(&bounds);
    bool complete = false;
    size_t count = unwind_walk(&source, &frame, addresses, (uint32_t)most, &complete);
    *truncated = !complete;
    return count;
}
