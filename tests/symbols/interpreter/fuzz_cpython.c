/* Any bytes as Python's source, and as a process's memory, read as each style of CPython's frames and woven
 * into a native stack. */
#include "base/byte_reader.h"
#include "base/memory.h"
#include "symbols/interpreter/interpreter.h"
#include "symbols/interpreter/python_source.h"
#include "symbols/unwind/frame_list.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 24, EVALUATOR = 0x1000 };

static ByteSpan process;
static InterpreterLayout layout = {
    .kind = INTERPRETER_CPYTHON, .range_count = 1, .evaluator = {{EVALUATOR, 1}}};

/* Addresses wrap round, and a pointer has only its low byte, so that most of them lead somewhere. */
static bool read_process(void *user, uint64_t address, void *out, size_t size) {
    (void)user;
    memset(out, 0, size);
    for (size_t i = 0; i < (size == 8 || size == 4 ? 1 : size); i++) {
        ((uint8_t *)out)[i] = process.data[(address + i) % process.size];
    }
    return true;
}

static const InterpreterMemory memory = {NULL, read_process};

static bool name_frame(void *user, const InterpretedFrame *frame, uint64_t *address) {
    (void)user;
    InterpretedCode code = {.lines = frame->code, .lines_size = 200};
    uint64_t hash = cpython_interpreter.stamp_code(&layout, &memory, frame->code);
    uint32_t line = 0;
    if (cpython_interpreter.read_code(&layout, &memory, frame->code, &code)) {
        interpreted_code_hash(&memory, &code, &hash);
    }
    cpython_interpreter.line_at(&layout, &memory, &code, frame->position, &line);
    *address = interpreted_address(hash, line);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text qualifier = {0};
    python_source_qualifier((Str){(const char *)data, size}, (uint32_t)(size % 128), STR("<lambda>"),
                            &qualifier);
    text_free(&qualifier);
    process = span_of(data, size);
    for (uint32_t style = CPYTHON_3_8; size && style <= CPYTHON_3_13; style++) {
        layout.cpython = (CPythonLayout){.style = style,
                                         .state_frame = 1,
                                         .frame_code = 1,
                                         .frame_position = 2,
                                         .frame_is_entry = 3,
                                         .frame_owner = 3,
                                         .code_lines = 1,
                                         .code_name = 2,
                                         .text_length = 1,
                                         .text_flags = 2,
                                         .compact_bit = 3};
        uint64_t entries[MOST_FRAMES], addresses[MOST_FRAMES];
        InterpretedStack stack = {.entries = entries, .capacity = MOST_FRAMES};
        InterpretedThread thread = {.tid = data[8 % size], .state = 8};
        interpreter_read_stack(&layout, &memory, &thread, name_frame, &stack);
        size_t count = MIN(size, 1 + data[0] % (size_t)MOST_FRAMES);
        bool truncated = data[size - 1] % 2;
        for (size_t i = 0; i < count; i++) {
            addresses[i] = i && data[i] == '.' ? FRAME_GAP : EVALUATOR + data[i] % 4u;
        }
        size_t woven = interpreter_weave(&layout, &stack, addresses, count, MOST_FRAMES, &truncated);
        bool has_gap = false;
        for (size_t i = 0; i < MIN(woven, MOST_FRAMES); i++) {
            has_gap |= addresses[i] == FRAME_GAP;
        }
        if (woven > MOST_FRAMES || (woven < count && !truncated && !has_gap) ||
            address_is_interpreted(addresses[0])) {
            abort();
        }
    }
    return 0;
}
