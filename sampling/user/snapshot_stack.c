/* Each frame is left by its unwind data if that describes it; else by following its code to a `ret`; else by
 * its frame pointer. The last two count only if they lead to just after a call, and mark the frame that they
 * find. */
#include "sampling/user/snapshot_stack.h"

#include "sampling/process/native.h"
#include "sampling/user/x86_stack.h"
#include "symbols/unwind/frame_pointer.h"

/* Unwind data can lead in a circle only through machine frames. */
enum { MOST_STEPS = 1 << 20 };

typedef struct {
    UnwindSource source; /* for unwind data */
    UnwindSource plain;  /* for code alone */
    const Snapshot *snapshot;
    CodeMap *code;
    uint64_t last_base; /* of the code last looked up; 0 if the program generated it */
    bool met_generated;
} Walk;

typedef enum { STEP_FAILED, STEP_KNOWN, STEP_GUESSED } StepResult;

static bool holds(uint64_t start, size_t size, uint64_t address) {
    return address - start < size && size - (address - start) >= sizeof address;
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    const Snapshot *snapshot = ((Walk *)user)->snapshot;
    uint64_t offset = address - snapshot->frame.registers[UNWIND_RSP];
    if (holds(snapshot->second_address, snapshot->second_size, address)) {
        offset = snapshot->stack_size + (address - snapshot->second_address);
    } else if (!holds(snapshot->frame.registers[UNWIND_RSP], snapshot->stack_size, address)) {
        return false;
    }
    memcpy(value, snapshot->stack + offset, sizeof *value);
    return true;
}

static bool read_image(void *user, uint64_t address, void *bytes, size_t size) {
    Walk *walk = user;
    return code_map_read(walk->code, walk->last_base, address, bytes, size);
}

/* The address may be any number that was on the stack, and reading a guard page would use it up. */
static bool read_code(void *user, uint64_t address, void *bytes, size_t size) {
    Walk *walk = user;
    return code_map_holds_code(walk->code, address, walk->snapshot->time_ns) &&
           code_map_read(walk->code, address, address, bytes, size);
}

static bool find_function(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    Walk *walk = user;
    const CodeRegion *region = code_map_find(walk->code, address, walk->snapshot->time_ns);
    if (!region) {
        walk->last_base = 0;
        walk->met_generated = true;
        return function_tables_find(code_map_tables(walk->code), &walk->source, address, base, function);
    }
    *base = walk->last_base = region->base;
    return unwind_search_table(&walk->source, region->table, region->function_count,
                               (uint32_t)(address - region->base), function);
}

/* Go starts a goroutine as if `nop; call` in runtime.goexit had been called from its first byte. */
static bool is_goroutine_root(Walk *walk, const UnwindFrame *frame) {
    enum { NOP_AND_CALL = 0xE890 };
    uint16_t code;
    return frame->at_return && frame->registers[UNWIND_RBP] == 0 &&
           read_code(walk, frame->rip - 1, &code, sizeof code) && code == NOP_AND_CALL;
}

static bool is_caller(Walk *walk, const UnwindFrame *frame) {
    uint64_t target;
    return unwind_follows_call(&walk->plain, frame->rip, &target) || is_goroutine_root(walk, frame);
}

static bool calls_just_before(Walk *walk, uint64_t return_address, uint64_t rip) {
    enum { LONGEST_FRAMELESS_CALLER = 4096 };
    uint64_t target;
    return unwind_follows_call(&walk->plain, return_address, &target) &&
           rip - target < LONGEST_FRAMELESS_CALLER;
}

/* What the unwind data of a frame is worth, when it says that the return address is on top of the stack. */
typedef enum {
    LEAF_FOR_CERTAIN,
    LEAF_BY_CONVENTION, /* as code without unwind data must be, though assembly often is not */
    LEAF_IN_DOUBT
} LeafClaim;

static LeafClaim leaf_claim(Walk *walk, uint64_t rip) {
    enum { HAS_HANDLER = 3 << 3, IS_CHAINED = 4 << 3 };
    const CodeRegion *region = code_map_find(walk->code, rip, walk->snapshot->time_ns);
    if (region && !region->is_module) { /* Sonde's own */
        return LEAF_FOR_CERTAIN;
    }
    bool has_table = region && region->function_count;
    uint64_t base;
    UnwindFunction function;
    uint8_t header[4];
    if (!find_function(walk, rip, &base, &function) || !read_image(walk, base + function.info, header, 4)) {
        return has_table ? LEAF_BY_CONVENTION : LEAF_IN_DOUBT;
    }
    if (header[2] || header[0] & IS_CHAINED || function.info % 2) {
        return LEAF_FOR_CERTAIN;
    }
    /* OpenSSL's assembly describes no prolog, and leaves unwinding to a handler. */
    return header[0] & HAS_HANDLER ? LEAF_IN_DOUBT : LEAF_BY_CONVENTION;
}

/* Go preempts a goroutine by making it look as if it had called runtime.asyncPreempt, which alone begins with
 * `push rbp; mov rbp, rsp; pushfq`. */
static bool is_preemption(Walk *walk, uint64_t rip) {
    enum { LONGEST_FUNCTION = 512 };
    static const uint8_t start[] = {0x55, 0x48, 0x89, 0xE5, 0x9C};
    uint8_t code[sizeof start];
    for (uint64_t back = 0; back < LONGEST_FUNCTION && read_code(walk, rip - back, code, sizeof code);
         back++) {
        if (memcmp(code, start, sizeof start) == 0) {
            return true;
        }
        if (code[0] == 0xCC && code[1] == 0xCC) { /* the padding between functions */
            break;
        }
    }
    return false;
}

/* Whether the call before this address is its function's first instruction, as in a wrapper of Go's. */
static bool follows_first_call(Walk *walk, uint64_t address) {
    enum { CALL_SIZE = 5 };
    static const uint8_t padding_and_call[] = {0xCC, 0xCC, 0xE8};
    uint8_t code[sizeof padding_and_call];
    return read_code(walk, address - CALL_SIZE - 2, code, sizeof code) &&
           !memcmp(code, padding_and_call, sizeof code);
}

static bool step_by_code(Walk *walk, const UnwindFrame *frame, UnwindFrame *caller) {
    WayOut way = code_map_way_out(walk->code, &walk->plain, 0, frame->rip,
                                  frame->at_return ? WAY_FROM_RETURN : WAY_FROM_INSTRUCTION);
    *caller = *frame;
    if (!way_out_apply(&way, &walk->plain, caller)) {
        return false;
    }
    if (way.is_doubtful && !follows_first_call(walk, frame->rip)) {
        return calls_just_before(walk, caller->rip, frame->rip);
    }
    caller->at_return = is_caller(walk, caller);
    return caller->at_return || (code_map_holds_code(walk->code, caller->rip, walk->snapshot->time_ns) &&
                                 is_preemption(walk, frame->rip));
}

static StepResult step(Walk *walk, const UnwindFrame *frame, UnwindFrame *caller) {
    *caller = *frame;
    bool is_unwound = unwind_step(&walk->source, caller);
    bool is_generated = walk->last_base == 0;
    bool is_leaf = is_unwound && caller->registers[UNWIND_RSP] == frame->registers[UNWIND_RSP] + 8;
    LeafClaim claim = is_leaf ? leaf_claim(walk, frame->rip) : LEAF_FOR_CERTAIN;
    /* A table of generated code may have been replaced since it was read. */
    if (is_unwound && claim == LEAF_FOR_CERTAIN && (!is_generated || is_caller(walk, caller))) {
        return STEP_KNOWN;
    }
    if (is_goroutine_root(walk, frame)) {
        caller->rip = 0;
        return STEP_KNOWN;
    }
    UnwindFrame found;
    if (step_by_code(walk, frame, &found)) {
        bool agrees =
            claim == LEAF_BY_CONVENTION && found.registers[UNWIND_RSP] == caller->registers[UNWIND_RSP];
        *caller = agrees ? *caller : found;
        return agrees ? STEP_KNOWN : STEP_GUESSED;
    }
    if (claim == LEAF_BY_CONVENTION && is_caller(walk, caller)) {
        return STEP_KNOWN;
    }
    *caller = *frame;
    bool has_frame =
        unwind_has_frame_pointer(&walk->plain, frame->rip) ||
        (is_generated && frame->at_return && unwind_uses_frame_pointer(&walk->plain, frame->rip));
    return has_frame && unwind_follow_frame_pointer(&walk->plain, caller) && is_caller(walk, caller)
               ? STEP_GUESSED
               : STEP_FAILED;
}

/* For the frame that switched from a goroutine's stack, where rbp still points. From Go 1.21 that frame is
 * its own. Before, rbp is its caller's, and the return address lies below it: after a call to this very
 * function, and in a frame that ends at rbp. */
static bool step_to_goroutine(Walk *walk, const UnwindFrame *frame, UnwindFrame *caller) {
    const Snapshot *snapshot = walk->snapshot;
    uint64_t rbp = frame->registers[UNWIND_RBP];
    if (!holds(snapshot->second_address, snapshot->second_size, rbp) ||
        holds(snapshot->second_address, snapshot->second_size, frame->registers[UNWIND_RSP])) {
        return false;
    }
    *caller = *frame;
    caller->at_return = true;
    for (uint64_t slot = rbp + 8; read_stack(walk, slot, &caller->rip); slot -= 8) {
        UnwindFrame outer;
        caller->registers[UNWIND_RSP] = slot + 8;
        caller->registers[UNWIND_RBP] = rbp;
        if (!calls_just_before(walk, caller->rip, frame->rip)) {
            continue;
        }
        if (slot > rbp
                ? unwind_has_frame_pointer(&walk->plain, frame->rip) &&
                      read_stack(walk, rbp, &caller->registers[UNWIND_RBP])
                : step(walk, caller, &outer) != STEP_FAILED && outer.registers[UNWIND_RSP] == rbp + 16) {
            return true;
        }
    }
    return false;
}

/* Wine's system calls begin in Linux code that has taken its own return address off the stack. What lies on
 * top is then that of the stub in ntdll, which a direct call names. */
static void leave_wine_dispatcher(Walk *walk, UnwindFrame *frame) {
    enum { DISPATCHER_POINTER = 0x7FFE1000, ENTRY_SIZE = 0x140 };
    uint64_t dispatcher, caller, stub;
    if (!native()->wine_version || code_map_find(walk->code, frame->rip, walk->snapshot->time_ns) ||
        !code_map_read(walk->code, 0, DISPATCHER_POINTER, &dispatcher, sizeof dispatcher) ||
        frame->rip - dispatcher >= ENTRY_SIZE || !read_stack(walk, frame->registers[UNWIND_RSP], &caller) ||
        !unwind_follows_call(&walk->plain, caller, &stub)) {
        return;
    }
    frame->rip = stub ? stub : caller;
    frame->at_return = !stub;
    frame->registers[UNWIND_RSP] += stub ? 0 : 8;
}

static bool walk_x64(Walk *walk, FrameList *list) {
    UnwindFrame frame = walk->snapshot->frame, caller;
    StepResult result = STEP_KNOWN;
    leave_wine_dispatcher(walk, &frame);
    do {
        /* All but the first are looked up a byte earlier, as return addresses. */
        frame_list_add(list,
                       result == STEP_GUESSED ? (frame.rip + !frame.at_return) | FRAME_GUESSED : frame.rip);
        result = step(walk, &frame, &caller);
        result = result == STEP_FAILED && step_to_goroutine(walk, &frame, &caller) ? STEP_GUESSED : result;
        frame = caller;
    } while (result != STEP_FAILED && frame.rip && list->added < MOST_STEPS);
    return result != STEP_FAILED && !frame.rip;
}

static void walk_stack(Walk *walk, SpoolSample *sample, uint64_t *addresses) {
    FrameList list = {.capacity = SNAPSHOT_MOST_FRAMES};
    list.addresses = addresses;
    sample->truncated =
        !(walk->snapshot->is_x86 ? x86_stack_walk(walk->snapshot, walk->code, &list) : walk_x64(walk, &list));
    sample->depth = (uint32_t)frame_list_finish(&list);
}

static void begin_walk(Walk *walk, const Snapshot *snapshot, CodeMap *code) {
    *walk = (Walk){.source = {walk, read_stack, read_image, find_function, false},
                   .plain = {walk, read_stack, read_code, NULL, false},
                   .snapshot = snapshot,
                   .code = code};
}

bool snapshot_find_frame(const Snapshot *snapshot, CodeMap *code,
                         bool (*is_wanted)(const void *user, uint64_t rip), const void *user,
                         SnapshotFrame *found) {
    enum { MOST_PASSED = 64 };
    Walk walk;
    begin_walk(&walk, snapshot, code);
    UnwindFrame frame = snapshot->frame, caller;
    for (int passed = 0; passed < MOST_PASSED && frame.rip && step(&walk, &frame, &caller) == STEP_KNOWN;
         passed++) {
        if (is_wanted(user, frame.rip)) {
            *found = (SnapshotFrame){frame.rip, frame.registers[UNWIND_RSP], caller.registers[UNWIND_RSP]};
            return true;
        }
        frame = caller;
    }
    return false;
}

void snapshot_stack(const Snapshot *snapshot, CodeMap *code, SpoolSample *sample, uint64_t *addresses) {
    Walk walk;
    begin_walk(&walk, snapshot, code);
    bool is_fresh = code_map_forget_generated(code, snapshot->time_ns, GENERATED_CODE_LASTS_NS);
    walk_stack(&walk, sample, addresses);
    if (sample->truncated && walk.met_generated && !is_fresh) {
        code_map_forget_generated(code, snapshot->time_ns, 0);
        walk_stack(&walk, sample, addresses);
    }
    sample->time_ns = snapshot->time_ns;
    sample->stack_base = snapshot->stack_base;
}
