#include "agent/call/interpreted_frames.h"

#include "agent/call/services.h"
#include "agent/runtime/recording.h"
#include "base/memory.h"
#include "probes/shared/call_state.h"
#include "probes/shared/interpreted.h"

enum { TOLD_SIZE = 1 << 16, MOST_TRIES = 16, TEB_SELF = 0x30 };

/* The made-up addresses whose names are in the section, each mixed with its recording's id. */
static _Atomic uint64_t told[TOLD_SIZE];

static bool read_target(void *user, uint64_t address, void *out, size_t size) {
    (void)user;
    return size == 0 || target_read(out, address, size);
}

static const InterpreterMemory memory = {NULL, read_target};

static RingInterpreter *shared(void) {
    return (RingInterpreter *)recording.ring->interpreter;
}

static bool tell_name(const InterpretedCode *code, int64_t position, uint64_t address) {
    const InterpreterLayout *layout = &shared()->layout;
    uint32_t line = 0;
    /* The last quarter of the section is left for what matters more. */
    if (recording.ring->heap_used > recording.ring->size - recording.ring->size / 4 ||
        !interpreter_of(layout)->line_at(layout, &memory, code, position, &line)) {
        return false;
    }
    InterpretedName facts = interpreted_name(address, code, line);
    InterpretedName *name = agent_shared_allocate(sizeof facts + interpreted_text_size(&facts));
    if (!name || !interpreted_copy_text(&memory, code, (uint8_t *)(name + 1))) {
        return false;
    }
    *name = facts;
    name->older = shared()->newest_name;
    while (!atomic_compare_exchange_weak(&shared()->newest_name, &name->older,
                                         (uint64_t)((uint8_t *)name - agent_shared_base()))) {
    }
    return true;
}

static bool name_frame(void *user, const InterpretedFrame *frame, uint64_t *address) {
    (void)user;
    const InterpreterLayout *layout = &shared()->layout;
    InterpretedCode code;
    uint64_t hash = 0;
    if (!interpreter_of(layout)->read_code(layout, &memory, frame->code, &code) ||
        !interpreted_code_hash(&memory, &code, &hash)) {
        return false;
    }
    if (!interpreted_frame_has_begun(frame, &code)) {
        return true;
    }
    *address = interpreted_address(hash, frame->position);
    uint64_t key = hash_mix(*address, recording.id);
    size_t slot = key % TOLD_SIZE;
    for (int tries = 0; tries < MOST_TRIES && told[slot] && told[slot] != key; tries++) {
        slot = (slot + 1) % TOLD_SIZE;
    }
    if (told[slot] != key) { /* to tell a name twice does no harm */
        if (!tell_name(&code, frame->position, *address)) {
            return false;
        }
        told[slot] = key;
    }
    return true;
}

static NOINLINE size_t add_frames(uint64_t *addresses, size_t count, size_t most, bool *truncated) {
    uint64_t entries[RING_DEEPEST_STACK];
    InterpretedStack stack = {.entries = entries, .capacity = COUNT_OF(entries)};
    InterpretedThread thread = {.block = TEB_FIELD(uint64_t, TEB_SELF),
                                .tid = TEB_FIELD(uint32_t, TEB_THREAD_ID)};
    interpreter_read_stack(&shared()->layout, &memory, &thread, name_frame, &stack);
    return interpreter_weave(&shared()->layout, &stack, addresses, count, most, truncated);
}

size_t interpreted_frames_add(uint64_t *addresses, size_t count, size_t most, bool *truncated) {
    if (LIKELY(!shared()->has_layout)) {
        return count;
    }
    bool may_have_some = *truncated && count < most;
    for (size_t i = 0; i < count && !may_have_some; i++) {
        may_have_some = interpreter_evaluates_at(&shared()->layout, addresses[i]);
    }
    return may_have_some ? add_frames(addresses, count, most, truncated) : count;
}
