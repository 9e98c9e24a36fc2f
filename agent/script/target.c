#include "agent/script/target.h"

#include "agent/script/results.h"

char *script_scratch(ScriptThread *thread) {
    if (thread->scratch_used > SCRIPT_SCRATCH_SIZE - SCRIPT_SCRATCH_ITEM) {
        thread->scratch_used = 0;
    }
    return thread->scratch + thread->scratch_used;
}

Str script_scratch_keep(ScriptThread *thread, size_t size) {
    char *text = thread->scratch + thread->scratch_used;
    text[size] = 0;
    thread->scratch_used += size + 1;
    return (Str){text, size};
}

/* Half a surrogate pair is encoded like a character, for the recorder to escape (base/escape.h). */
static size_t utf8_from_units(char *out, const uint16_t *units, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t c = units[i];
        if (c >> 10 == 0xD800 >> 10 && i + 1 < count && units[i + 1] >> 10 == 0xDC00 >> 10) {
            c = 0x10000 + ((c & 0x3FF) << 10 | (units[++i] & 0x3FFu));
        }
        int following = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
        out[size++] = (char)(following ? 0xFF80u >> following | c >> 6 * following : c);
        while (following--) {
            out[size++] = (char)(0x80 | (c >> 6 * following & 0x3F));
        }
    }
    return size;
}

Str script_read_text(ScriptThread *thread, uint64_t address, int64_t count, size_t width) {
    char *text = script_scratch(thread);
    uint16_t units[SCRIPT_LONGEST_TEXT + 1];
    size_t most = count < 0 || count > SCRIPT_LONGEST_TEXT ? SCRIPT_LONGEST_TEXT + 1 : (size_t)count;
    ptrdiff_t got = most ? target_read_text(width == 1 ? (void *)text : units, address, most, width) : 0;
    if (got < 0) {
        return (Str){0};
    }
    size_t size = (size_t)MIN(got, SCRIPT_LONGEST_TEXT);
    size = width == 1 ? size : utf8_from_units(text, units, size);
    if (got > SCRIPT_LONGEST_TEXT) {
        memcpy(text + size, CUT_MARK, sizeof CUT_MARK);
        size += strlen(CUT_MARK);
    }
    return script_scratch_keep(thread, size);
}

uint64_t script_place_address(ScriptThread *thread, const Place *place) {
    uint64_t address = place->offset;
    if (place->kind == PLACE_STATE) {
        address += (uintptr_t)thread->call->state;
    } else if (place->kind == PLACE_STACK) {
        address += thread->call->state->entry_sp;
    } else if (place->kind == PLACE_BINDING) {
        address += (uintptr_t)thread->binding;
    } else if (place->kind != PLACE_MEMORY) {
        return 0;
    }
    return !place->indirect || target_read(&address, address, sizeof address)
               ? address + (uint64_t)place->displacement
               : 0;
}

static size_t walk_stack(ScriptThread *thread, uint64_t *addresses, size_t most, bool *truncated) {
    if (thread->exception) {
        return agent_exception_stack(thread->exception, addresses, most, truncated);
    }
    size_t depth = thread->call ? target_stack(thread->call->state, addresses, MAX(most, 2), truncated) : 0;
    return MIN(depth, most);
}

const StackRecord *script_stack(ScriptThread *thread, int64_t depth) {
    uint64_t addresses[STACK_DEEPEST];
    bool truncated = false;
    size_t most = depth > 0 && depth < STACK_DEEPEST ? (size_t)depth : STACK_DEEPEST;
    size_t found = walk_stack(thread, addresses, most, &truncated);
    bool cut_as_asked = (int64_t)found == depth;
    uint64_t flags = truncated && !cut_as_asked ? STACK_IS_TRUNCATED : 0;
    return found ? script_intern_stack(thread, addresses, found, flags) : NULL;
}

const StackRecord *script_caller(ScriptThread *thread) {
    uint64_t addresses[2];
    bool truncated = false;
    size_t found = walk_stack(thread, addresses, COUNT_OF(addresses), &truncated);
    return found == 2 ? script_intern_stack(thread, &addresses[1], 1, STACK_IS_CALLER) : NULL;
}
