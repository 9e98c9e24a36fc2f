/* The input is all of memory, and also picks the words of a frame data program. Every step must go up the
 * stack. */
#include "base/memory.h"
#include "base/text.h"
#include "tests/support/fuzz.h"
#include "tests/symbols/unwind/x86_memory.h"

static void make_program(Text *program, const uint8_t *data, size_t size) {
    static const char *const words[] = {"$eip",
                                        "$esp",
                                        "$ebp",
                                        "$T0",
                                        ".raSearch",
                                        ".cbLocals",
                                        "4",
                                        "0",
                                        "-8",
                                        "99999999999",
                                        "+",
                                        "-",
                                        "*",
                                        "/",
                                        "%",
                                        "@",
                                        "^",
                                        "=",
                                        "",
                                        "$eip $esp ^ =",
                                        "$esp $esp 4 + =",
                                        "$T0 .raSearch ="};
    for (size_t i = 1; i < MIN(size, data[0] % 48u); i++) {
        text_printf(program, "%s ", words[data[i] % COUNT_OF(words)]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { STARTS = 4, MOST_STEPS = 4, LONGEST_INPUT = 1024 };
    if (size < STARTS || size > LONGEST_INPUT) {
        return 0;
    }
    Text program = {0};
    make_program(&program, data, size);
    X86Memory memory = {span_of(data, size),
                        {text_cstr(&program), .locals_size = data[1], .has_registers = data[2] % 2},
                        0,
                        (uint32_t)size / 2,
                        data[3]};
    X86Source source = x86_memory_source(&memory);
    for (size_t start = 0; start < STARTS; start++) {
        X86Frame at = {
            .frame = {.rip = size * start / STARTS, .registers = {[UNWIND_RSP] = 8, [UNWIND_RBP] = 16}}};
        UnwindFrame ruled = at.frame;
        frame_data_apply(&(FrameData){.program = memchr(data, 0, size) ? (const char *)data : ""},
                         &source.memory, 12, &ruled);
        for (int steps = 0; steps < MOST_STEPS; steps++) {
            uint64_t esp = at.frame.registers[UNWIND_RSP];
            X86Step step = x86_step(&source, &at);
            if ((step == X86_STEP_KNOWN || step == X86_STEP_GUESSED) &&
                at.frame.registers[UNWIND_RSP] <= esp) {
                abort();
            }
        }
    }
    text_free(&program);
    return 0;
}
