#include "symbols/interpreter/interpreter.h"

#include "base/memory.h"
#include "symbols/unwind/frame_list.h"

enum { DEEPEST_STACK = 1 << 16 };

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
                        InterpretedNamer *name, FrameList *list, bool *is_cut) {
    InterpretedFrame frame = {.caller = innermost, .ends_run = true};
    /* Frames that lead round in a circle come back to the one at the last power of two. */
    for (uint64_t steps = 1, landmark = 0; frame.caller; steps++) {
        uint64_t at = frame.caller, address = 0;
        if (steps > DEEPEST_STACK) {
            *is_cut = true;
            return true;
        }
        if (at == landmark || !interpreter_of(layout)->read_frame(layout, memory, at, &frame) ||
            (frame.code && !name(memory->user, &frame, &address))) {
            return false;
        }
        landmark = steps & (steps - 1) ? landmark : at;
        if (address) {
            frame_list_add(list, address);
        }
        if (frame.ends_run) {
            frame_list_add(list, INTERPRETER_END_OF_RUN);
        }
    }
    return frame.ends_run;
}

void interpreter_read_stack(const InterpreterLayout *layout, const InterpreterMemory *memory,
                            InterpretedThread *thread, InterpretedNamer *name, InterpretedStack *stack) {
    const Interpreter *interpreter = interpreter_of(layout);
    if (interpreter && !thread->anchor) {
        thread->anchor = interpreter->find_anchor(layout, memory, thread);
    }
    FrameList list = {.addresses = stack->entries, .capacity = stack->capacity};
    uint64_t innermost = 0;
    stack->is_cut = false;
    bool is_sound = interpreter && thread->anchor &&
                    memory->read(memory->user, thread->anchor, &innermost, sizeof innermost) &&
                    read_frames(layout, memory, innermost, name, &list, &stack->is_cut);
    stack->count = is_sound ? frame_list_finish(&list) : 0;
}
