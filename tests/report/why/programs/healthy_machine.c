/* A virtual machine whose instructions differ in cost, with its state in globals, and a cache that works. */
#include "planted.h"

typedef enum { OP_ADD, OP_LOAD, OP_STORE, OP_JUMP, OP_MULTIPLY, OP_DIVIDE } Opcode;

static uint32_t accumulator = 1, cache[64];

SEPARATE int execute(Opcode opcode, int operand) {
    accumulator = churn(accumulator + (uint32_t)operand, opcode == OP_DIVIDE     ? 2400
                                                         : opcode == OP_MULTIPLY ? 1200
                                                                                 : 600);
    return opcode == OP_JUMP ? 4 : 2;
}

SEPARATE uint32_t constant(int index) {
    if (!cache[index]) {
        cache[index] = churn((uint32_t)index, 100000) | 1;
    }
    return cache[index];
}

SEPARATE void collect_garbage(const char *reason) {
    accumulator = churn(accumulator + (uint32_t)reason[0], 300000);
}

int main(void) {
    const char *volatile reason = "periodic";
    for (uint32_t step = 0, position = 0; step < 250000; step++) {
        position += (uint32_t)execute((Opcode)pick(position % 400, 6), (int)(position % 400 % 7));
        accumulator += constant(pick(step, 64));
        if (step % 1000 == 0) {
            collect_garbage(reason);
        }
    }
    printf("%u\n", accumulator);
    return 0;
}
