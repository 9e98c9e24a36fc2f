/* A probed function may be running under any lock of the loader's, so modules and their function tables
 * are found by reading memory, not by asking Windows. Each return address is decoded once,
 * or in generated code once for as long as that code stays the same. */
#include "agent/call/stack_walk.h"

#include "agent/call/actions.h"
#include "agent/call/interpreted_frames.h"
#include "agent/call/services.h"
#include "agent/patch/patcher.h"
#include "agent/runtime/held_threads.h"
#include "agent/runtime/shield.h"
#include "base/map.h"
#include "base/memory.h"
#include "probes/shared/hit_state.h"
#include "symbols/unwind/frame_list.h"
#include "symbols/unwind/frame_pointer.h"

#include <string.h>
#include <winternl.h>

enum { GENERATED_CACHE_SIZE = 4096, CHECKED_CODE_WORDS = 4 };
enum { CACHE_BITS = 14, MOST_MODULES = 8192, MODULE_SIZE_OFFSET = 0x40 };
enum { MOST_STEPS = 16384 };
/* A kind of rule beyond the unwinder's own: no unwind data, but the function has set rbp. */
enum { RULE_BY_FRAME_POINTER = UNWIND_RULE_STOP + 1 };

/* Threads write entries without a lock; a torn one fails the check and is decoded again. */
static struct {
    _Atomic uint64_t address_xor_rule, rule;
} cache[1 << CACHE_BITS];

/* No notice comes when a program replaces code that it generated, so these entries are checked against the
 * code itself: the function's prolog, which makes its frame, and the call. */
typedef struct {
    _Atomic uint64_t address, function, rule, check;
} GeneratedRule;

static GeneratedRule generated_cache[GENERATED_CACHE_SIZE];

typedef struct {
    const ActiveCall *active;
    /* About the latest address whose function was looked for. */
    bool is_generated, is_unanswered;
    uint64_t function;
} Walk;

void stack_walk_forget(void) {
    for (size_t i = 0; i < COUNT_OF(cache); i++) {
        atomic_store_explicit(&cache[i].address_xor_rule, 0, memory_order_relaxed);
    }
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    const ActiveCall *active = ((const Walk *)user)->active;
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

/* Windows takes a lock to search the tables of generated code. While a suspended thread may have it, the
 * stack is cut short instead. */
static bool find_generated_function(Walk *walk, uint64_t address, uint64_t *base, UnwindFunction *function) {
    walk->is_generated = true;
    walk->function = address;
    walk->is_unanswered |= threads_held != 0;
    if (walk->is_unanswered) {
        return false;
    }
    GeneratedCodeQuery query = {.address = address};
    shield_call(ask_windows, &query);
    if (!query.found || !target_read(function, (uint64_t)query.found, sizeof *function)) {
        return false;
    }
    *base = query.base;
    walk->function = query.base + function->begin;
    return true;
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
        return find_generated_function(user, address, base, function);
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

static UnwindSource source_for(Walk *walk) {
    return (UnwindSource){walk, read_stack, read_image, find_function, false};
}

static uint64_t check_of(uint64_t address, uint64_t function, uint64_t rule) {
    uint64_t code[2][CHECKED_CODE_WORDS] = {0};
    /* What cannot be read stays 0. */
    target_read(code[0], function, sizeof code[0]);
    target_read(code[1], MAX(address - sizeof code[1], function), sizeof code[1]);
    uint64_t check = hash_mix(address ^ rule, function);
    for (size_t i = 0; i < CHECKED_CODE_WORDS; i++) {
        check = hash_mix(check ^ code[0][i], code[1][i]);
    }
    return check;
}

static size_t cache_index(uint64_t address) {
    return (address ^ address >> CACHE_BITS) % COUNT_OF(cache);
}

static NOINLINE uint64_t rule_beyond_cache(const ActiveCall *active, uint64_t address) {
    GeneratedRule *generated = &generated_cache[cache_index(address) % GENERATED_CACHE_SIZE];
    uint64_t packed = generated->rule;
    if (generated->address == address && generated->check == check_of(address, generated->function, packed)) {
        return packed;
    }
    Walk walk = {.active = active};
    UnwindSource source = source_for(&walk);
    UnwindRule decoded = unwind_rule_for(&source, address);
    if (decoded.kind == UNWIND_RULE_STOP && !walk.is_unanswered &&
        unwind_has_frame_pointer(&source, address)) {
        decoded.kind = RULE_BY_FRAME_POINTER;
    }
    memcpy(&packed, &decoded, sizeof packed);
    if (!walk.is_generated) {
        atomic_store_explicit(&cache[cache_index(address)].rule, packed, memory_order_relaxed);
        atomic_store_explicit(&cache[cache_index(address)].address_xor_rule, address ^ packed,
                              memory_order_relaxed);
    } else if (!walk.is_unanswered) {
        generated->address = address;
        generated->function = walk.function;
        generated->rule = packed;
        generated->check = check_of(address, walk.function, packed);
    }
    return packed;
}

static ALWAYS_INLINE UnwindRule rule_for(const ActiveCall *active, uint64_t address) {
    size_t index = cache_index(address);
    uint64_t packed = atomic_load_explicit(&cache[index].rule, memory_order_relaxed);
    if (UNLIKELY((atomic_load_explicit(&cache[index].address_xor_rule, memory_order_relaxed) ^ packed) !=
                 address)) {
        packed = rule_beyond_cache(active, address);
    }
    UnwindRule rule;
    memcpy(&rule, &packed, sizeof rule);
    return rule;
}

static UnwindFrame frame_of_caller(uint64_t entry_sp, const Registers *saved) {
    return (UnwindFrame){*(const uint64_t *)entry_sp,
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
}

uint64_t stack_walk_caller_end(uint64_t entry_sp, const Registers *registers) {
    ActiveCall bounds; /* too large to clear on every call, and only these two are read */
    bounds.state.entry_sp = entry_sp;
    bounds.stack_base = TEB_FIELD(uint64_t, TEB_STACK_BASE);
    UnwindRule rule = rule_for(&bounds, *(const uint64_t *)entry_sp);
    if (rule.kind == UNWIND_RULE_FROM_RSP || rule.kind == UNWIND_RULE_FROM_RBP) {
        return (rule.kind == UNWIND_RULE_FROM_RBP ? registers->rbp : entry_sp + 8) +
               (uint64_t)rule.return_offset;
    }
    UnwindFrame frame = frame_of_caller(entry_sp, registers);
    UnwindSource source = source_for(&(Walk){.active = &bounds});
    return rule.kind == UNWIND_RULE_FULL && unwind_step(&source, &frame) ? frame.registers[UNWIND_RSP] - 8
                                                                         : 0;
}

static COLD bool follows_call(uint64_t address) {
    uint64_t target;
    return unwind_follows_call(&(UnwindSource){.read_image = read_image}, address, &target);
}

/* A caller that asks for few frames wants the innermost. Otherwise the walk goes on, to keep the root. */
static size_t steps_for(size_t most) {
    return most < RING_DEEPEST_STACK ? most : MOST_STEPS;
}

static COLD size_t walk_in_full(const ActiveCall *active, UnwindFrame frame, FrameList list,
                                bool *truncated) {
    Walk walk = {.active = active};
    UnwindSource source = source_for(&walk);
    *truncated = true;
    for (uint64_t mark = 0; *truncated && list.added < steps_for(list.capacity);) {
        frame_list_add(&list, frame.rip | mark);
        mark = unwind_step(&source, &frame) ? 0 : FRAME_GUESSED;
        if (mark && (rule_for(active, frame.rip).kind != RULE_BY_FRAME_POINTER ||
                     !unwind_step_by_frame_pointer(&source, &frame) || !follows_call(frame.rip))) {
            break;
        }
        *truncated = frame.rip != 0;
    }
    return frame_list_finish(&list);
}

/* The walk starts in the instruction's copy, since a patch's bytes may mislead the unwinder at the original.
 */
static NOINLINE size_t walk_from_hit(const ActiveCall *active, uint64_t *addresses, size_t most,
                                     bool *truncated) {
    UnwindFrame frame = {.rip = ((const uint64_t *)active->state.entry_sp)[-1]};
    memcpy(frame.registers, (const uint8_t *)&active->state + HIT_INTEGERS, sizeof frame.registers);
    size_t count = walk_in_full(active, frame, (FrameList){addresses, most, 0}, truncated);
    addresses[0] = active->site->function;
    return count;
}

static size_t native_stack(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    const ActiveCall *active = (const ActiveCall *)call;
    *truncated = true;
    if (most < 2) {
        return 0;
    }
    addresses[0] = active->site->function;
    if (!active->registers) {
        return 1;
    }
    if (active->site->is_hit) {
        return walk_from_hit(active, addresses, most, truncated);
    }
    uint64_t rip = *(const uint64_t *)call->entry_sp;
    uint64_t rsp = call->entry_sp + 8;
    uint64_t rbp = active->registers->rbp;
    bool on_own_stack = rsp <= active->stack_base && active->stack_base - rsp < UINT32_MAX;
    FrameList list = {addresses, most, 1};
    uint64_t mark = 0;
    for (size_t steps = steps_for(most); rip && list.added < steps;) {
        frame_list_add(&list, rip | mark);
        UnwindRule rule = rule_for(active, rip);
        mark = 0;
        if (UNLIKELY(rule.kind == UNWIND_RULE_FULL)) {
            return walk_in_full(active, frame_of_caller(call->entry_sp, active->registers),
                                (FrameList){addresses, most, 1}, truncated);
        }
        if (UNLIKELY(rule.kind == RULE_BY_FRAME_POINTER)) {
            rule = (UnwindRule){.return_offset = 8, .rbp_offset = -8, .kind = UNWIND_RULE_FROM_RBP};
            mark = FRAME_GUESSED;
        }
        if (UNLIKELY(rule.kind == UNWIND_RULE_STOP || !on_own_stack ||
                     !unwind_rule_apply(rule, active->stack_base, &rip, &rsp, &rbp) ||
                     (mark && !follows_call(rip)))) {
            return frame_list_finish(&list);
        }
    }
    *truncated = rip != 0;
    return frame_list_finish(&list);
}

size_t target_stack(const CallState *call, uint64_t *addresses, size_t most, bool *truncated) {
    return interpreted_frames_add(addresses, native_stack(call, addresses, most, truncated), most, truncated);
}

size_t agent_exception_stack(const CONTEXT *context, uint64_t *addresses, size_t most, bool *truncated) {
    const ActiveCall bounds = {.state.entry_sp = context->Rsp,
                               .stack_base = TEB_FIELD(uint64_t, TEB_STACK_BASE)};
    UnwindFrame frame = {.rip = context->Rip};
    memcpy(frame.registers, (const uint8_t *)context + offsetof(CONTEXT, Rax), sizeof frame.registers);
    FrameList list = {.capacity = most};
    list.addresses = addresses;
    return interpreted_frames_add(addresses, walk_in_full(&bounds, frame, list, truncated), most, truncated);
}
