/* The input is all of memory: code, unwind data and stack alike. A walk must end, and wherever a rule is
 * offered it must agree with the full unwinder. */
#include "symbols/unwind/unwind.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Memory;

static bool read_image(void *user, uint64_t address, void *bytes, size_t size) {
    const Memory *memory = user;
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)bytes)[i] = memory->data[(address + i) % memory->size];
    }
    return address % 251 != 250;
}

static bool read_stack(void *user, uint64_t address, uint64_t *value) {
    return read_image(user, address, value, sizeof *value);
}

static bool find_function(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    uint8_t entry[3];
    read_image(user, address / 16 * 3, entry, sizeof entry);
    *base = address & ~UINT64_C(0xFFFF);
    *function =
        (UnwindFunction){(uint16_t)address / 16U * 16, (uint16_t)address + (uint32_t)entry[0], entry[1]};
    return entry[2] % 8 != 7;
}

static void check_rule(const UnwindSource *source, UnwindFrame frame) {
    UnwindRule rule = unwind_rule_for(source, frame.rip);
    uint64_t slot = frame.registers[rule.kind == UNWIND_RULE_FROM_RBP ? UNWIND_RBP : UNWIND_RSP] +
                    (uint64_t)rule.return_offset;
    uint64_t rbp = frame.registers[UNWIND_RBP];
    if (rule.rbp_offset != 0) {
        read_stack(source->user, slot + (uint64_t)rule.rbp_offset, &rbp);
    }
    frame.at_return = true;
    if (unwind_step(source, &frame) && rule.kind != UNWIND_RULE_FULL &&
        (rule.kind == UNWIND_RULE_STOP || frame.registers[UNWIND_RSP] != slot + 8 ||
         frame.registers[UNWIND_RBP] != rbp)) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Memory memory = {data, size};
    const UnwindSource source = {&memory, read_stack, read_image, find_function, false};
    for (uint64_t rip = 0; size > 0 && rip < 24; rip++) {
        UnwindFrame frame = {.rip = rip * 5};
        for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
            frame.registers[i] = i == UNWIND_RSP ? 64 : 4096 + 8 * i;
        }
        check_rule(&source, frame);
        uint64_t addresses[8];
        bool complete;
        UnwindFunction function;
        unwind_walk(&source, &frame, addresses, sizeof addresses / sizeof *addresses, &complete);
        unwind_search_table(&source, rip, (uint32_t)frame.rip, (uint32_t)rip, &function);
    }
    return 0;
}
