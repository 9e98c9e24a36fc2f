/* Random programs, run as machine code and by the interpreter, which must agree unless the code gives up. */
#include "base/map.h"
#include "probes/run/bytecode.h"
#include "probes/x64/native.h"
#include "tests/probes/language/fake_call.h"
#include "tests/support/support.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

enum { PROGRAMS = 3000, CALLS = 8, SLOTS = 6, MOST_STEPS = 14, CODE_SIZE = 1 << 14, CODE_START = 64 };
enum {
    LONGEST_ITEM = 2 + 2 * 21,
    OUT_SIZE = (MOST_STEPS + SLOTS) * LONGEST_ITEM,
    CARRIED = 4,
    UNTOUCHED = 0xA5
};

typedef struct {
    ProbeProgram head;
    Instruction code[SLOTS + MOST_STEPS + SLOTS + 1];
} Program;

static uint64_t seed;
static uint64_t memory[32];

static uint64_t below(uint64_t bound) {
    return hash_mix(++seed, 1) % bound;
}

static uint64_t any_value(void) {
    static const uint64_t edges[] = {0,          1,   2, 63, 64, UINT64_MAX, INT64_MAX, UINT64_C(1) << 63,
                                     0x80000000, 0xFF};
    switch (below(4)) {
    case 0:
        return edges[below(COUNT_OF(edges))];
    case 1:
        return below(40);
    default:
        return below(UINT64_MAX);
    }
}

/* Nothing here handles a fault, so one that is bad is bad at a glance. Texts may run past the end of memory.
 */
static uint64_t any_address(void) {
    static const uint64_t bad[] = {0, 0x1000, UINT64_C(1) << 48, UINT64_MAX};
    return below(30) ? (uintptr_t)memory + 8 + below(sizeof memory - 48) : bad[below(COUNT_OF(bad))];
}

/* Slot 0 keeps an address, so that most reads succeed. */
static Instruction any_instruction(size_t left, uint16_t *carried) {
    static const uint8_t opcodes[] = {OP_REQUIRE, OP_CONSTANT,  OP_REGISTER,   OP_LOAD,       OP_EXTRACT,
                                      OP_OFFSET,  OP_BITS,      OP_INTEGER,    OP_INTEGER,    OP_INTEGER,
                                      OP_TEST,    OP_IS_NULL,   OP_SKIP_IF,    OP_LOGIC,      OP_SELECT,
                                      OP_CARRY,   OP_EMIT_TEXT, OP_EMIT_SLOTS, OP_EMIT_MEMORY};
    Instruction made = {opcodes[below(COUNT_OF(opcodes))], (uint8_t)(1 + below(SLOTS - 1)),
                        (uint8_t)below(SLOTS - 1),         (uint8_t)(1 + below(8)),
                        below(2) ? FLAG_SIGNED : 0,        .value = any_value()};
    switch (made.opcode) {
    case OP_REGISTER:
        made.value = below(offsetof(CallState, entry_sp));
        break;
    case OP_LOAD:
    case OP_EMIT_MEMORY:
        made.from = 0;
        made.size = (uint8_t)(1 << below(4));
        made.value = below(24) - 8;
        made.count = (uint16_t)(1 + below(20));
        break;
    case OP_EXTRACT:
    case OP_EMIT_SLOTS:
        made.from = (uint8_t)below(SLOTS - 3);
        made.value = below(9);
        made.count = (uint16_t)(1 + below(20));
        break;
    case OP_BITS:
        made.size = (uint8_t)(1 + below(64));
        made.count = (uint16_t)below(64);
        break;
    case OP_INTEGER:
        made.count = (uint16_t)below(OPERATOR_GREATER_EQUAL + 1);
        break;
    case OP_SKIP_IF: /* what is carried comes in order, and is never skipped */
        made.value = below(2);
        made.count = (uint16_t)below(left + 1);
        *carried = CARRIED;
        break;
    case OP_CARRY:
        made.opcode = *carried < CARRIED ? OP_CARRY : OP_TEST;
        made.count = *carried < CARRIED ? (*carried)++ : 0;
        break;
    case OP_EMIT_TEXT:
        made =
            (Instruction){OP_EMIT_TEXT, .size = (uint8_t)(1 + below(2)), .flags = below(2) ? FLAG_COUNTED : 0,
                          .count = (uint16_t)below(21), .limit = (uint32_t)below(40)};
        break;
    default:
        break;
    }
    return made;
}

/* It sets every slot first, and writes every slot last. */
static Program any_program(void) {
    Program program = {.head.size = sizeof program};
    Instruction *next = program.code;
    uint16_t carried = 1;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        *next++ = (Instruction){OP_REGISTER, (uint8_t)slot, .value = slot * 8};
    }
    for (size_t left = 1 + below(MOST_STEPS); left-- > 0;) {
        *next++ = any_instruction(left, &carried);
    }
    for (size_t slot = 0; slot < SLOTS; slot++) {
        *next++ = (Instruction){OP_EMIT_SLOTS, .from = (uint8_t)slot, .count = 8};
    }
    return program;
}

static CallState any_call(void) {
    uint64_t words[sizeof(CallState) / 8];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = i ? any_value() : any_address();
    }
    for (size_t i = 0; i < COUNT_OF(memory); i++) {
        memory[i] = any_value();
    }
    CallState call = {0};
    memcpy(&call, words, offsetof(CallState, result));
    return call;
}

static WINDOWS_ABI bool read_block(void *out, uint64_t address, size_t size) {
    return target_read(out, address, size);
}

static WINDOWS_ABI ptrdiff_t read_text(void *out, uint64_t address, size_t most, size_t width) {
    return target_read_text(out, address, most, width);
}

/* NULL if the program has no machine code. */
static NativeEnter *translated(const Program *program) {
    static uint8_t *page;
#ifdef _WIN32
    page = page ? page : VirtualAlloc(NULL, CODE_SIZE, MEM_RESERVE | MEM_COMMIT, PAGE_EXECUTE_READWRITE);
#else
    page =
        page ? page
             : mmap(NULL, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#endif
    const uintptr_t pointers[CODE_START / 8] = {(uintptr_t)read_block, (uintptr_t)read_text};
    Text block = {0};
    text_bytes(&block, pointers, sizeof pointers);
    bool is_translated = native_emit(&block, &program->head, &(NativeLinks){0, 8});
    assert_int_equal(is_translated, block.size > CODE_START);
    memcpy(page, block.data, block.size);
    text_free(&block);
    return is_translated ? (NativeEnter *)(page + CODE_START) : NULL;
}

static int32_t compare_on_a_call(const Program *program, NativeEnter *native) {
    CallState call = any_call();
    uint8_t expected[OUT_SIZE], out[OUT_SIZE];
    uint64_t expected_carried[CARRIED], carried[CARRIED];
    memset(out, UNTOUCHED, sizeof out);
    memset(carried, UNTOUCHED, sizeof carried);
    memset(expected_carried, UNTOUCHED, sizeof carried);
    ProbeOutcome outcome = probe_enter(&program->head, &call, expected_carried, expected);
    int32_t size = native(&call, carried, out);
    if (size != NATIVE_GAVE_UP) {
        assert_int_equal(size, outcome.keep ? (int32_t)outcome.size : NATIVE_DROPPED);
    }
    if (size >= 0) {
        assert_memory_equal(out, expected, outcome.size);
        assert_memory_equal(carried, expected_carried, sizeof carried);
    }
    return size;
}

static void machine_code_agrees_with_the_interpreter(void **state) {
    (void)state;
    int kept = 0, dropped = 0, given_up = 0;
    fake_memory(memory, sizeof memory);
    for (int i = 0; i < PROGRAMS; i++) {
        Program program = any_program();
        NativeEnter *native = translated(&program);
        assert_non_null(native);
        for (int call = 0; call < CALLS; call++) {
            int32_t size = compare_on_a_call(&program, native);
            ++*(size >= 0 ? &kept : size == NATIVE_DROPPED ? &dropped : &given_up);
        }
    }
    assert_true(kept > PROGRAMS * CALLS / 2 && dropped > PROGRAMS / 10 && given_up > PROGRAMS / 10);
}

static void a_program_that_needs_the_interpreter_gets_no_code(void **state) {
    (void)state;
    Program program = any_program();
    program.code[SLOTS].opcode = OP_REAL;
    assert_null(translated(&program));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machine_code_agrees_with_the_interpreter),
        cmocka_unit_test(a_program_that_needs_the_interpreter_gets_no_code),
    };
    return RUN_TESTS(tests, count, arguments);
}
