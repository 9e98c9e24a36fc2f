#include "agent/script/c/engine.h"

#include "agent/script/guard.h"
#include "agent/script/target.h"

enum { DEEPEST_API_FRAMES = 16 << 10 };

/* In the region's first page, after the jumps. One entry describes all the code, since every function
 * of libtcc's begins with `push rbp; mov rbp, rsp`. */
typedef struct {
    RUNTIME_FUNCTION function;
    uint8_t unwind_info[8];
} UnwindData;

static uint8_t *region;
static void *function_table;
static _Atomic bool loaded[REGION_MOST_UNITS];

static bool commit(uint32_t offset, size_t size) {
    return VirtualAlloc(region + offset, size, MEM_COMMIT, PAGE_READWRITE) != NULL;
}

static bool make_executable(uint32_t offset, size_t size) {
    DWORD before = 0;
    return VirtualProtect(region + offset, size, PAGE_EXECUTE_READ, &before) &&
           FlushInstructionCache(GetCurrentProcess(), region + offset, size);
}

static bool write_first_page(void) {
    static const uint8_t jump_through_next_word[8] = {0xFF, 0x25, 2, 0, 0, 0, 0xCC, 0xCC};
    if (!commit(0, REGION_PAGE)) {
        return false;
    }
    for (size_t i = 0; i < script_c_function_count; i++) {
        uint8_t *stub = region + i * REGION_STUB_SIZE;
        memcpy(stub, jump_through_next_word, sizeof jump_through_next_word);
        memcpy(stub + sizeof jump_through_next_word, (const void *)&script_c_functions[i], sizeof(void *));
    }
    UnwindData *unwind = (UnwindData *)(region + REGION_PAGE) - 1;
    /* Version 1; a prologue of 4 bytes with 2 codes; rbp as the frame; it is set; it is pushed. */
    *unwind = (UnwindData){{REGION_PAGE, REGION_DATA_START, (DWORD)(unwind->unwind_info - region)},
                           {1, 4, 2, 5, 4, 0x03, 1, 0x50}};
    return make_executable(0, REGION_PAGE) &&
           RtlAddGrowableFunctionTable(&function_table, &unwind->function, 1, 1, (uintptr_t)region,
                                       (uintptr_t)region + REGION_DATA_START) == 0;
}

static void script_c_stop(void) {
    if (function_table) {
        RtlDeleteGrowableFunctionTable(function_table);
    }
    script_pages_release(region);
    region = NULL;
    function_table = NULL;
    memset((void *)loaded, 0, sizeof loaded);
}

static void script_c_start(const ScriptPlan *plan) {
    const PlanScript *scripts = blob_at(plan, plan->scripts);
    bool needed = false;
    for (size_t i = 0; i < BLOB_COUNT(plan->scripts, PlanScript); i++) {
        needed |= scripts[i].language == LANGUAGE_C;
    }
    script_c_settings = blob_at(plan, plan->settings);
    region = needed ? VirtualAlloc(NULL, REGION_SIZE, MEM_RESERVE, PAGE_READWRITE) : NULL;
    if (region && !write_first_page()) {
        script_c_stop();
    }
}

static bool place_piece(const ScriptUnit *unit, const UnitPiece *piece) {
    uint8_t *place = region + piece->offset;
    if (!commit(piece->offset - piece->is_variable, (size_t)piece->size + piece->is_variable)) {
        return false;
    }
    if (piece->is_variable) {
        if (place[-1]) {
            return true;
        }
        place[-1] = true;
    }
    memcpy(place, blob_at(unit, piece->bytes), piece->bytes.size);
    const uint32_t *pointers = blob_at(unit, piece->pointers);
    for (size_t i = 0; i < BLOB_COUNT(piece->pointers, uint32_t); i++) {
        uintptr_t pointer = 0;
        memcpy(&pointer, place + pointers[i], sizeof pointer);
        pointer += (uintptr_t)region;
        memcpy(place + pointers[i], &pointer, sizeof pointer);
    }
    return true;
}

static void script_c_prepare(const ScriptBinding *binding) {
    const ScriptUnit *unit = blob_at(binding, binding->unit);
    if (!region || !binding->unit.size || loaded[unit->code_offset / REGION_PAGE]) {
        return;
    }
    const UnitPiece *pieces = blob_at(unit, unit->pieces);
    bool placed = true;
    for (size_t i = 0; placed && i < BLOB_COUNT(unit->pieces, UnitPiece); i++) {
        placed = place_piece(unit, &pieces[i]);
    }
    loaded[unit->code_offset / REGION_PAGE] = placed && make_executable(pieces[0].offset, pieces[0].size);
}

static ALWAYS_INLINE const UnitEntry *find_entry(const ScriptBinding *binding, int32_t handler) {
    if (!binding->unit.size) {
        return NULL;
    }
    const ScriptUnit *unit = blob_at(binding, binding->unit);
    const UnitEntry *entries = blob_at(unit, unit->entries);
    for (size_t i = 0; i < BLOB_COUNT(unit->entries, UnitEntry); i++) {
        if (entries[i].handler == handler) {
            return &entries[i];
        }
    }
    return NULL;
}

static bool script_c_has_handler(const ScriptBinding *binding, int32_t handler) {
    return find_entry(binding, handler) != NULL;
}

static NOINLINE void fill_member(ScriptThread *thread, const CallMember *member, uint8_t *out) {
    const ScriptBinding *binding = thread->binding;
    const void *pointer = NULL;
    switch (member->place.kind) {
    case PLACE_NAME:
        pointer = blob_text(binding, binding->name);
        break;
    case PLACE_MODULE:
        pointer = blob_text(binding, binding->module);
        break;
    case PLACE_SAVED:
        pointer = thread->call->carried;
        break;
    default:
        if (!target_read(out, script_place_address(thread, &member->place), member->size)) {
            memset(out, 0, member->size);
        }
        return;
    }
    memcpy(out, (const void *)&pointer, sizeof pointer);
}

static void script_c_run(ScriptThread *thread, void *unused) {
    (void)unused;
    const ScriptBinding *binding = thread->binding;
    const UnitEntry *entry = find_entry(binding, thread->handler);
    if (!entry) {
        script_guard_fail(thread, FAULT_ERROR,
                          "this handler did not run: it needs the target's types or globals, which it gets "
                          "once one of the script's probes was hit");
    }
    const ScriptUnit *unit = blob_at(binding, binding->unit);
    if (!atomic_load_explicit(&loaded[unit->code_offset / REGION_PAGE], memory_order_acquire)) {
        script_guard_fail(thread, FAULT_COSTLY, "Windows gave no memory for the script's code");
    }
    _Alignas(16) uint8_t call[LARGEST_C_CALL];
    const CallMember *members = blob_at(binding, binding->members);
    for (size_t i = thread->call ? BLOB_COUNT(binding->members, CallMember) : 0; i-- > 0;) {
        const CallMember *member = &members[i];
        if (member->place.kind == PLACE_STATE && !member->place.indirect &&
            member->size <= sizeof(uint64_t)) {
            /* Members are 8-aligned, and a wider copy is faster than one of any size. */
            memcpy(call + member->offset, (const uint8_t *)thread->call->state + member->place.offset,
                   sizeof(uint64_t));
        } else {
            fill_member(thread, member, call + member->offset);
        }
    }
    ((void (*)(void *))(region + entry->offset))(call);
}

static uint32_t line_at(const ScriptUnit *unit, uintptr_t address) {
    const UnitPiece *code = blob_at(unit, unit->pieces);
    const UnitLine *lines = blob_at(unit, unit->lines);
    uintptr_t offset = address - (uintptr_t)region - code->offset;
    uint32_t line = 0;
    for (size_t i = 0; offset < code->size && i < BLOB_COUNT(unit->lines, UnitLine); i++) {
        line = lines[i].offset <= offset ? lines[i].line : line;
    }
    return line;
}

static uint32_t script_c_line(ScriptThread *thread, uintptr_t instruction, uintptr_t stack) {
    if (!thread->binding->unit.size) {
        return 0;
    }
    const ScriptUnit *unit = blob_at(thread->binding, thread->binding->unit);
    uint32_t line = line_at(unit, instruction);
    /* Inside a function that the script called, the nearest return address tells. */
    uintptr_t top = thread->stack_floor + SCRIPT_OWN_STACK;
    for (uintptr_t at = stack & ~(uintptr_t)7; !line && at < top && at < stack + DEEPEST_API_FRAMES;
         at += 8) {
        line = line_at(unit, *(const uintptr_t *)at - 1);
    }
    return line;
}

const ScriptEngine script_c_engine = {.start = script_c_start,
                                      .stop = script_c_stop,
                                      .run = script_c_run,
                                      .prepare = script_c_prepare,
                                      .has_code = script_c_has_handler,
                                      .line_at = script_c_line};
