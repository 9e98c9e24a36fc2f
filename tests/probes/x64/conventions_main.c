/* Calls each function of conventions.S with random values everywhere, and prints a hash of all it leaves. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 12, STATUS_FLAGS = 0x8D5, DIRECTION_FLAG = 0x400 };

struct {
    uint64_t flags, vectors[16][2], mm0, registers[15];
    uint64_t red_zone[16], return_address, slots[40];
} machine;

extern const struct {
    const void *code;
    uint64_t keeps_red_zone;
} private_functions[];

void call_private(const void *function, size_t misalignment);

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15U;
    return value ^ value >> 29;
}

int main(void) {
    uint64_t words[sizeof machine / sizeof(uint64_t)], drawn = 0;
    for (size_t i = 0; private_functions[i].code; i++) {
        uint64_t hash = 0;
        for (int round = 0; round < ROUNDS; round++) {
            for (size_t j = 0; j < sizeof words / sizeof *words; j++) {
                words[j] = mix(mix(++drawn));
            }
            memcpy(&machine, words, sizeof machine);
            machine.flags &= STATUS_FLAGS | DIRECTION_FLAG;
            call_private(private_functions[i].code, mix(++drawn) & 0xF8);
            if (!private_functions[i].keeps_red_zone) {
                memset(machine.red_zone, 0, sizeof machine.red_zone);
            }
            machine.return_address = 0;
            memcpy(words, &machine, sizeof machine);
            for (size_t j = 0; j < sizeof words / sizeof *words; j++) {
                hash = mix(hash + words[j]);
            }
        }
        printf("%03zu %016llX\n", i, hash);
    }
    return 0;
}
