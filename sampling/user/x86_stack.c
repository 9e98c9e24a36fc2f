#include "sampling/user/x86_stack.h"

#include "symbols/frames.h"
#include "symbols/unwind/x86.h"

typedef struct {
    X86Source source;
    const Snapshot *snapshot;
    CodeMap *code;
} Walk;

void x86_stack_prepare(CodeMap *code, SymbolSearch *search) {
    if (!code->frame_symbols) {
        return;
    }
    frame_symbols_set_search(code->frame_symbols, search);
    for (size_t i = 0; i < code->regions.count; i++) {
        const ModuleIdentity *identity = &code->regions.items[i].image.identity;
        if (str_ends_with_nocase(str_from(identity->path), STR(".exe"))) {
            frame_symbols_of(code->frame_symbols, identity, true);
        }
    }
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    const Snapshot *snapshot = ((Walk *)user)->snapshot;
    ByteReader stack = br_at(span_of(snapshot->stack, snapshot->stack_size),
                             address - snapshot->frame.registers[UNWIND_RSP]);
    *value = br_u32(&stack);
    return br_ok(&stack);
}

/* The address may be any number that was on the stack, and reading a guard page would use it up. */
static bool read_code(void *user, uint64_t address, void *bytes, size_t size) {
    Walk *walk = user;
    return code_map_holds_code(walk->code, address, walk->snapshot->time_ns) &&
           code_map_read(walk->code, address, address, bytes, size);
}

static SymbolModule *module_at(const Walk *walk, uint64_t address, uint64_t *base) {
    const CodeRegion *region = code_map_find(walk->code, address, walk->snapshot->time_ns);
    *base = region ? region->base : 0;
    return region && region->image.is_32_bit
               ? frame_symbols_of(walk->code->frame_symbols, &region->image.identity, false)
               : NULL;
}

static bool find_frame_data(void *user, uint64_t address, FrameData *data) {
    uint64_t base;
    SymbolModule *module = module_at(user, address, &base);
    return module && symbol_frame_data(module, (uint32_t)(address - base), data);
}

static uint64_t find_entry(void *user, uint64_t address) {
    uint64_t base;
    SymbolModule *module = module_at(user, address, &base);
    uint32_t rva = module ? symbol_entry_of(module, (uint32_t)(address - base)) : 0;
    return rva ? base + rva : 0;
}

static WayOut find_way(void *user, uint64_t entry, uint64_t rip, WayStart start) {
    Walk *walk = user;
    return code_map_way_out(walk->code, &walk->source.memory, entry, rip, start);
}

static bool is_in_ntdll(void *user, uint64_t address) {
    const Walk *walk = user;
    const CodeRegion *region = code_map_find(walk->code, address, walk->snapshot->time_ns);
    return region && str_ends_with_nocase(str_from(region->image.identity.path), STR("\\ntdll.dll"));
}

/* Each step raises the stack pointer, so the walk ends. */
bool x86_stack_walk(const Snapshot *snapshot, CodeMap *code, FrameList *list) {
    Walk walk = {
        {{&walk, read_stack, read_code, NULL, true}, find_frame_data, find_entry, find_way, is_in_ntdll},
        snapshot,
        code};
    X86Frame at = {.frame = snapshot->frame};
    X86Step step = X86_STEP_KNOWN;
    while (step == X86_STEP_KNOWN || step == X86_STEP_GUESSED) {
        frame_list_add(list, at.frame.rip | (step == X86_STEP_GUESSED ? FRAME_GUESSED : 0));
        step = x86_step(&walk.source, &at);
    }
    return step == X86_STEP_AT_ROOT;
}
