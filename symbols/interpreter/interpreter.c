#include "symbols/interpreter/interpreter.h"

#include "base/memory.h"
#include "symbols/unwind/frame_list.h"

#include <string.h>

const Interpreter *interpreter_of(const InterpreterLayout *layout) {
    static const Interpreter *const by_kind[INTERPRETER_KIND_COUNT] = {[INTERPRETER_CPYTHON] =
                                                                           &cpython_interpreter};
    return layout->kind < INTERPRETER_KIND_COUNT ? by_kind[layout->kind] : NULL;
}

bool interpreter_evaluates_at(const InterpreterLayout *layout, uint64_t address) {
    for (size_t i = 0; i < layout->range_count && i < INTERPRETER_MOST_RANGES; i++) {
        if (frame_address(address) - layout->base - layout->evaluator[i].rva < layout->evaluator[i].size) {
            return true;
        }
    }
    return false;
}

static bool hash_text(const InterpreterMemory *memory, InterpretedText text, uint64_t *hash) {
    size_t size = (size_t)text.count * text.width;
    for (size_t at = 0; at < size;) {
        uint64_t words[4] = {0};
        size_t part = MIN(size - at, sizeof words);
        if (!memory->read(memory->user, text.address + at, words, part)) {
            return false;
        }
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            *hash = hash_mix(*hash, words[i]);
        }
        at += part;
    }
    return true;
}

bool interpreted_code_hash(const InterpreterMemory *memory, const InterpretedCode *code, uint64_t *hash) {
    *hash = hash_mix(code->lines, (uint64_t)code->first_line << 32 | code->lines_size);
    return hash_text(memory, code->name, hash) && hash_text(memory, code->file, hash);
}

static bool read_frames(const InterpreterLayout *layout, const InterpreterMemory *memory, uint64_t innermost,
                        InterpretedNamer *name, InterpretedStack *stack) {
    InterpretedFrame frame = {.caller = innermost, .ends_run = true};
    /* Frames that lead round in a circle come back to the one at the last power of two. */
    for (uint64_t steps = 1, landmark = 0; frame.caller; steps++) {
        uint64_t at = frame.caller, address = 0;
        if (stack->count + 2 > stack->capacity || steps > stack->capacity) {
            stack->is_cut = true;
            return true;
        }
        if (at == landmark || !interpreter_of(layout)->read_frame(layout, memory, at, &frame) ||
            (frame.code && !name(memory->user, &frame, &address))) {
            return false;
        }
        landmark = steps & (steps - 1) ? landmark : at;
        if (address) {
            stack->entries[stack->count++] = address;
        }
        if (frame.ends_run) {
            stack->entries[stack->count++] = INTERPRETER_END_OF_RUN;
        }
    }
    return frame.ends_run;
}

void interpreter_read_stack(const InterpreterLayout *layout, const InterpreterMemory *memory,
                            InterpretedThread *thread, InterpretedNamer *name, InterpretedStack *stack) {
    const Interpreter *interpreter = interpreter_of(layout);
    stack->count = 0;
    stack->is_cut = false;
    if (interpreter &&
        !read_frames(layout, memory, interpreter->innermost_frame(layout, memory, thread), name, stack)) {
        stack->count = 0;
    }
}

/* The index after the first call of the evaluator from `from` on; `count` if there is none. */
static size_t above_evaluator(const InterpreterLayout *layout, const uint64_t *addresses, size_t from,
                              size_t count) {
    while (from < count && !interpreter_evaluates_at(layout, addresses[from])) {
        from++;
    }
    return MIN(from + 1, count);
}

size_t interpreter_weave(const InterpreterLayout *layout, const InterpretedStack *stack, uint64_t *addresses,
                         size_t count, size_t capacity, bool *truncated) {
    size_t runs = 0, calls = 0;
    for (size_t i = 0; i < stack->count; i++) {
        runs += stack->entries[i] == INTERPRETER_END_OF_RUN || i + 1 == stack->count;
    }
    /* How many calls a gap in a deep stack hides is not known, so what lies above it has to go. */
    for (size_t i = 1; runs && i < count; i++) {
        if (addresses[i] == FRAME_GAP) {
            count = i;
            *truncated = true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        calls += interpreter_evaluates_at(layout, addresses[i]);
    }
    /* The innermost call has no run yet while it begins, and none any more while it ends. */
    bool is_between_runs = !stack->is_cut && calls == runs + 1;
    bool fits = calls == runs || is_between_runs || (calls < runs ? *truncated : stack->is_cut);
    if (!runs || !count || !fits) {
        return count;
    }
    size_t at = is_between_runs ? above_evaluator(layout, addresses, 0, count) : 0;
    for (size_t first = 0, end = 0; first < stack->count; first = ++end) {
        while (end < stack->count && stack->entries[end] != INTERPRETER_END_OF_RUN) {
            end++;
        }
        at = above_evaluator(layout, addresses, at, count);
        size_t added = MIN(end - first, capacity - at), moved = MIN(count - at, capacity - at - added);
        *truncated |= added + moved < end - first + count - at;
        for (size_t i = moved; i-- > 0;) {
            addresses[at + added + i] = addresses[at + i];
        }
        memcpy(addresses + at, stack->entries + first, added * sizeof *addresses);
        at += added;
        count = at + moved;
    }
    /* Native frames above the cut would seem to have called the last interpreted one. */
    *truncated |= stack->is_cut;
    return stack->is_cut ? at : count;
}
