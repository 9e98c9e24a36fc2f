/* arithmetic.h: C's operators for the interpreter, defined for every operand: nothing here traps. */
#ifndef PROBES_RUN_ARITHMETIC_H
#define PROBES_RUN_ARITHMETIC_H

#include "probes/run/bytecode.h"

typedef struct {
    uint64_t value;
    bool null;
} Number;

/* Widens the low `bits` (1 to 64) of a value. */
static inline uint64_t extend_bits(uint64_t value, unsigned bits, bool is_signed) {
    unsigned spare = 64 - bits;
    return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

static inline bool comparison_holds(Operator operation, bool less, bool equal, bool greater) {
    switch (operation) {
    case OPERATOR_EQUAL:
        return equal;
    case OPERATOR_NOT_EQUAL:
        return !equal;
    case OPERATOR_LESS:
        return less;
    case OPERATOR_LESS_EQUAL:
        return less || equal;
    case OPERATOR_GREATER:
        return greater;
    default:
        return greater || equal;
    }
}

static inline uint64_t integer_divide(uint64_t a, uint64_t b, bool is_signed) {
    if (!is_signed) {
        return a / b;
    }
    return b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
}

static inline uint64_t integer_result(Operator operation, uint64_t a, uint64_t b, bool is_signed) {
    switch (operation) {
    case OPERATOR_ADD:
        return a + b;
    case OPERATOR_SUBTRACT:
        return a - b;
    case OPERATOR_MULTIPLY:
        return a * b;
    case OPERATOR_DIVIDE:
        return integer_divide(a, b, is_signed);
    case OPERATOR_REMAINDER:
        return a - integer_divide(a, b, is_signed) * b;
    case OPERATOR_BIT_AND:
        return a & b;
    case OPERATOR_BIT_OR:
        return a | b;
    case OPERATOR_BIT_XOR:
        return a ^ b;
    case OPERATOR_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case OPERATOR_SHIFT_RIGHT:
        return is_signed ? (uint64_t)((int64_t)a >> (b < 64 ? b : 63)) : b < 64 ? a >> b : 0;
    default: {
        bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
        return comparison_holds(operation, less, a == b, !less && a != b);
    }
    }
}

static inline Number integer_operation(const Instruction *instruction, uint64_t a, uint64_t b) {
    Operator operation = (Operator)instruction->count;
    bool is_signed = instruction->flags & FLAG_SIGNED;
    if (!b && (operation == OPERATOR_DIVIDE || operation == OPERATOR_REMAINDER)) {
        return (Number){0, true};
    }
    uint64_t result = integer_result(operation, a, b, is_signed);
    return (Number){extend_bits(result, instruction->size * 8u, is_signed), false};
}

typedef union {
    uint64_t bits;
    double real;
    float single;
} RealBits;

static inline Number real_conversion(Conversion conversion, RealBits a, bool is_signed) {
    RealBits result = {0};
    switch (conversion) {
    case CONVERT_FLOAT_TO_DOUBLE:
        result.real = a.single;
        break;
    case CONVERT_DOUBLE_TO_FLOAT:
        result.single = (float)a.real;
        break;
    case CONVERT_INTEGER_TO_DOUBLE:
        result.real = is_signed ? (double)(int64_t)a.bits : (double)a.bits;
        break;
    case CONVERT_DOUBLE_TO_INTEGER:
        if (!(a.real >= -0x1p63 && a.real < 0x1p64)) {
            return (Number){0, true};
        }
        result.bits = a.real < 0 ? (uint64_t)(int64_t)a.real : (uint64_t)a.real;
        break;
    }
    return (Number){result.bits, false};
}

/* Out of line, so that the compiler cannot move its work outside the guard around it. */
__attribute__((noinline)) static void real_result(const Instruction *instruction, RealBits a, RealBits b,
                                                  volatile Number *number) {
    RealBits result = {0};
    if (instruction->opcode == OP_CONVERT) {
        Number converted =
            real_conversion((Conversion)instruction->count, b, instruction->flags & FLAG_SIGNED);
        number->value = converted.value;
        number->null = converted.null;
        return;
    }
    switch (instruction->count) {
    case OPERATOR_ADD:
        result.real = a.real + b.real;
        break;
    case OPERATOR_SUBTRACT:
        result.real = a.real - b.real;
        break;
    case OPERATOR_MULTIPLY:
        result.real = a.real * b.real;
        break;
    case OPERATOR_DIVIDE:
        result.real = a.real / b.real;
        break;
    default:
        number->value = comparison_holds((Operator)instruction->count, a.real < b.real, a.real == b.real,
                                         a.real > b.real);
        return;
    }
    result.real = instruction->size == 4 ? (double)(float)result.real : result.real;
    number->value = result.bits;
}

/* OP_REAL or OP_CONVERT. The target may have unmasked exceptions or another rounding mode, and may look at
 * the sticky flags, so this runs under the default MXCSR and then puts the target's back. */
static inline Number real_operation(const Instruction *instruction, uint64_t a, uint64_t b) {
    volatile Number number = {0, false};
#ifdef __x86_64__
    uint32_t saved = 0;
    const uint32_t standard = 0x1F80;
    __asm__ volatile("stmxcsr %0\n\tldmxcsr %1" : "=m"(saved) : "m"(standard) : "memory");
#endif
    real_result(instruction, (RealBits){a}, (RealBits){b}, &number);
#ifdef __x86_64__
    __asm__ volatile("ldmxcsr %0" : : "m"(saved) : "memory");
#endif
    return (Number){number.value, number.null};
}

#endif
