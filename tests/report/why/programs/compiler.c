/* Three phases, one after another, each with a cause of its own. */
#include "planted.h"

typedef struct {
    const char *name;
    int id;
} Unit;

SEPARATE uint32_t parse_unit(const Unit *unit) {
    return churn((uint32_t)unit->id, unit->name[0] == 'g' ? 4000000 : 30000);
}

SEPARATE uint32_t allocate_registers(int variables, uint32_t seed) {
    return churn(seed, variables * variables);
}

SEPARATE uint32_t load_library(const char *name) {
    return churn((uint32_t)name[0], 200000);
}

int main(void) {
    LONG64 parsing = 0, allocating = 0, loading = 0;
    uint32_t sum = 0;
    for (int id = 0; id < 2000; id++) {
        Unit unit = {id % 25 == 9 ? "generated.inc" : id % 2 ? "main.c" : "util.c", id};
        TIMED(parsing, id % 25 == 9, sum += parse_unit(&unit));
    }
    for (uint32_t i = 0; i < 900; i++) {
        TIMED(allocating, 1, sum += allocate_registers(10 + pick(i, 1000), sum));
    }
    for (int i = 0; i < 1200; i++) {
        const char *volatile name = i % 2 ? "libc.a" : "math.a";
        TIMED(loading, 1, sum += load_library(name));
    }
    printf("%u\n", sum);
    planted("value", "generated.inc", parsing);
    planted("growth", "allocate_registers", allocating);
    planted("repeated", "load_library", loading);
    return 0;
}
