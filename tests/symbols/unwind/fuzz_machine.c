/* The input is all the memory there is, repeated at every address: code, stack and data. */
#include "symbols/flow/machine.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>

static size_t read_repeating(void *user, uint64_t address, void *bytes, size_t size) {
    const ByteSpan *input = user;
    for (size_t i = 0; input->size && i < size; i++) {
        ((uint8_t *)bytes)[i] = input->data[(address + i) % input->size];
    }
    return input->size ? size : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { STEPS = 300 };
    ByteSpan input = span_of(data, size);
    MachineMemory memory = {&input, read_repeating};
    uint64_t registers[MACHINE_REGISTERS] = {0}, other_rip = 0;
    Machine machine;
    read_repeating(&input, 0, registers, sizeof registers);
    machine_start(&machine, &memory, 1, registers);
    for (uint64_t i = 0; i < STEPS; i++) {
        MachineStep step = machine_step(&machine, &other_rip);
        step = step == MACHINE_CALLED && i % 2 ? machine_skip_function(&machine) : step;
        machine.rip = step == MACHINE_IS_LOST ? i : machine.rip;
    }
    Listing listing = listing_read(input);
    size_t call = listing_call_before(&listing, (uint32_t)size / 2);
    if (machine.store_count > MACHINE_MOST_STORES || (call < listing.count && !listing.items[call].is_call)) {
        abort();
    }
    vector_free(&listing);
    return 0;
}
