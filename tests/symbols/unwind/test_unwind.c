/* The unwinder against the truth (single-stepping) and against RtlVirtualUnwind (whole DLLs). */
#include "base/memory.h"
#include "symbols/unwind/unwind.h"
#include "tests/support/support.h"

#include <Zydis/Zydis.h>
#include <malloc.h>
#include <windows.h>

typedef void Shape(void);
void step_through(Shape *shape);
extern Shape shape_leaf, shape_pushes, shape_rbp_frame, shape_r12_frame, shape_tail_call,
    shape_register_tail_call, shape_import_tail_call, shape_cold_part, shape_machine_frame, shape_chained,
    shape_version_2;
extern const char stepped_call_return[];

enum { TRAP_FLAG = 0x100 };
static const unsigned preserved[] = {3, 5, 6, 7, 12, 13, 14, 15};

static bool read_own_stack(void *user, uint64_t address, uint64_t *value) {
    (void)user;
    *value = *(const uint64_t *)address;
    return true;
}

static bool read_own_image(void *user, uint64_t address, void *bytes, size_t size) {
    (void)user;
    memcpy(bytes, (const void *)address, size);
    return true;
}

static const UnwindSource own;

static bool find_own_function(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    (void)user;
    if (!RtlPcToFileHeader((void *)address, (void **)base)) {
        return false;
    }
    const IMAGE_NT_HEADERS64 *headers = (void *)(*base + (uint32_t)((IMAGE_DOS_HEADER *)*base)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXCEPTION];
    return unwind_search_table(&own, *base + table.VirtualAddress, table.Size / sizeof *function,
                               (uint32_t)(address - *base), function);
}

static const UnwindSource own = {NULL, read_own_stack, read_own_image, find_own_function, false};

static UnwindFrame frame_of(const CONTEXT *context) {
    UnwindFrame frame = {.rip = context->Rip};
    memcpy(frame.registers, (const char *)context + offsetof(CONTEXT, Rax), sizeof frame.registers);
    return frame;
}

static struct {
    unsigned steps;
    uint64_t first_wrong;
} stepping;

static LONG CALLBACK check_step(EXCEPTION_POINTERS *exception) {
    CONTEXT *context = exception->ContextRecord;
    if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_SINGLE_STEP) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    context->EFlags &= ~(DWORD)TRAP_FLAG;
    if (context->Rip == (uint64_t)stepped_call_return) {
        return EXCEPTION_CONTINUE_EXECUTION;
    }
    UnwindFrame frame = frame_of(context);
    bool right = true;
    while (right && frame.rip != (uint64_t)stepped_call_return) {
        right = unwind_step(&own, &frame);
    }
    for (size_t i = 0; i < COUNT_OF(preserved); i++) {
        right = right && frame.registers[preserved[i]] == preserved[i];
    }
    stepping.steps++;
    stepping.first_wrong = right || stepping.first_wrong ? stepping.first_wrong : context->Rip;
    context->EFlags |= TRAP_FLAG;
    return EXCEPTION_CONTINUE_EXECUTION;
}

static void every_instruction_of_every_shape_unwinds_to_its_caller(void **state) {
    (void)state;
    Shape *const shapes[] = {shape_leaf,
                             shape_pushes,
                             shape_rbp_frame,
                             shape_r12_frame,
                             shape_tail_call,
                             shape_register_tail_call,
                             shape_import_tail_call,
                             shape_cold_part,
                             shape_machine_frame,
                             shape_chained,
                             shape_version_2};
    void *handler = AddVectoredExceptionHandler(1, check_step);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        stepping.steps = 0;
        step_through(shapes[i]);
        assert_true(stepping.steps >= 2);
        if (stepping.first_wrong) {
            fail_msg("shape %u is wrong at offset %d", (unsigned)i,
                     (int)(stepping.first_wrong - (uint64_t)shapes[i]));
        }
    }
    RemoveVectoredExceptionHandler(handler);
}

/* Every word differs, so that a wrong offset shows. */
static uint64_t made_up_stack[1 << 18];

static CONTEXT made_up_context(uint64_t rip) {
    CONTEXT context = {.Rip = rip};
    uint64_t *registers = (uint64_t *)((char *)&context + offsetof(CONTEXT, Rax));
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        registers[i] = (uint64_t)&made_up_stack[i == UNWIND_RSP ? 512 : 1024 + 2 * i];
    }
    return context;
}

static void check_rule(uint64_t return_address, const UnwindFrame *expected) {
    UnwindRule rule = unwind_rule_for(&own, return_address);
    CONTEXT context = made_up_context(return_address);
    if (rule.kind != UNWIND_RULE_FULL) {
        assert_int_not_equal(rule.kind, UNWIND_RULE_STOP);
        assert_true(unwind_rule_apply(rule, (uint64_t)&made_up_stack[COUNT_OF(made_up_stack)], &context.Rip,
                                      &context.Rsp, &context.Rbp));
        assert_int_equal(context.Rip, expected->rip);
        assert_int_equal(context.Rsp, expected->registers[UNWIND_RSP]);
        assert_int_equal(context.Rbp, expected->registers[UNWIND_RBP]);
    }
}

static void compare_at(uint64_t base, RUNTIME_FUNCTION *function, uint64_t rip, bool at_return) {
    CONTEXT context = made_up_context(rip);
    UnwindFrame ours = frame_of(&context);
    void *handler_data;
    uint64_t establisher;
    RtlVirtualUnwind(0, base, rip, function, &context, &handler_data, &establisher, NULL);
    UnwindFrame theirs = frame_of(&context);
    if (!unwind_step(&own, &ours) || ours.rip != theirs.rip ||
        memcmp(ours.registers, theirs.registers, sizeof ours.registers) != 0) {
        fail_msg("RtlVirtualUnwind differs at RVA %x", (unsigned)(rip - base));
    }
    if (at_return) {
        check_rule(rip, &theirs);
    }
}

/* Epilogs that end in a jump, or lie in a prolog, are left to the test above: Wine does not know them. */
static unsigned compare_function(const ZydisDecoder *decoder, uint64_t base, RUNTIME_FUNCTION *function) {
    unsigned compared = 0;
    uint64_t rip = base + function->BeginAddress, end = base + function->EndAddress;
    uint64_t prolog_end = rip + ((const uint8_t *)(base + function->UnwindData))[1], run[64];
    size_t run_length = 0;
    bool after_call = false;
    ZydisDecodedInstruction instruction;
    for (; rip < end &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, (void *)rip, end - rip, &instruction));
         rip += instruction.length) {
        ZydisMnemonic kind = instruction.mnemonic;
        if (after_call && kind != ZYDIS_MNEMONIC_ADD && kind != ZYDIS_MNEMONIC_LEA &&
            kind != ZYDIS_MNEMONIC_JMP) {
            compare_at(base, function, rip, true);
        }
        after_call = kind == ZYDIS_MNEMONIC_CALL;
        run[run_length++] = rip;
        if ((kind == ZYDIS_MNEMONIC_POP || kind == ZYDIS_MNEMONIC_ADD || kind == ZYDIS_MNEMONIC_LEA) &&
            run_length < COUNT_OF(run)) {
            continue;
        }
        bool comparable = kind != ZYDIS_MNEMONIC_JMP && (kind != ZYDIS_MNEMONIC_RET || rip >= prolog_end);
        for (size_t i = 0; comparable && i < run_length; i++, compared++) {
            compare_at(base, function, run[i], false);
        }
        run_length = 0;
        /* A switch's table may follow the code. */
        if (kind == ZYDIS_MNEMONIC_RET || kind == ZYDIS_MNEMONIC_INT3) {
            break;
        }
    }
    return compared;
}

static void compare_module(HMODULE module) {
    assert_non_null(module);
    for (size_t i = 0; i < COUNT_OF(made_up_stack); i++) {
        made_up_stack[i] = (uint64_t)&made_up_stack[4096] + i;
    }
    uint64_t base = (uint64_t)module;
    const IMAGE_NT_HEADERS64 *headers = (void *)(base + (uint32_t)((IMAGE_DOS_HEADER *)module)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXCEPTION];
    RUNTIME_FUNCTION *functions = (void *)(base + table.VirtualAddress);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    unsigned compared = 0;
    for (size_t i = 0; i < table.Size / sizeof *functions; i++) {
        compared += compare_function(&decoder, base, &functions[i]);
    }
    print_message("compared at %u instructions\n", compared);
    assert_true(compared > 10000);
}

static void agrees_with_the_system_on_its_own_code(void **state) {
    (void)state;
    compare_module(GetModuleHandleW(L"kernelbase.dll"));
}

static void agrees_with_the_system_on_msvc_code(void **state) {
    (void)state;
    compare_module(LoadLibraryExA(outside_path("cpython/python311.dll"), NULL, DONT_RESOLVE_DLL_REFERENCES));
}

static __attribute__((noinline)) void walk_from_depth(unsigned depth) {
    volatile char *room = _alloca(16 + depth);
    if (depth > 0) {
        walk_from_depth(depth - 1);
        *room = 0;
        return;
    }
    CONTEXT context;
    void *expected[61] = {0};
    uint64_t addresses[60];
    bool complete;
    RtlCaptureContext(&context);
    RtlCaptureStackBackTrace(0, COUNT_OF(addresses), expected, NULL);
    size_t count = 0;
    while (expected[count]) { /* Wine's goes on past the null that ends a stack */
        count++;
    }
    UnwindFrame frame = frame_of(&context);
    assert_int_equal(unwind_walk(&own, &frame, addresses, COUNT_OF(addresses), &complete), count);
    assert_true(complete && count > 20);
    assert_memory_equal(addresses + 1, expected + 1, (count - 1) * sizeof *addresses);

    for (size_t i = 1; i < count; i++) {
        UnwindRule rule = unwind_rule_for(&own, context.Rip);
        assert_true(rule.kind == UNWIND_RULE_FROM_RSP || rule.kind == UNWIND_RULE_FROM_RBP);
        assert_true(unwind_rule_apply(rule, (uint64_t)((NT_TIB *)NtCurrentTeb())->StackBase, &context.Rip,
                                      &context.Rsp, &context.Rbp));
        assert_int_equal(context.Rip, addresses[i]);
    }
}

static void a_walk_and_rules_give_the_systems_back_trace(void **state) {
    (void)state;
    walk_from_depth(20);
}

static void rules_say_when_they_cannot_serve(void **state) {
    (void)state;
    assert_int_equal(unwind_rule_for(&own, (uint64_t)shape_r12_frame + 20).kind, UNWIND_RULE_FULL);
    assert_int_equal(unwind_rule_for(&own, (uint64_t)shape_leaf).kind, UNWIND_RULE_STOP);
    uint64_t rip = 0, rsp = 0x1000, rbp = 0;
    assert_false(unwind_rule_apply((UnwindRule){64, 0, UNWIND_RULE_FROM_RSP}, 0x1040, &rip, &rsp, &rbp));
    assert_false(unwind_rule_apply((UnwindRule){8, 0, UNWIND_RULE_FROM_RBP}, 0x2000, &rip, &rsp, &rbp));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_every_shape_unwinds_to_its_caller),
        cmocka_unit_test(agrees_with_the_system_on_its_own_code),
        cmocka_unit_test(agrees_with_the_system_on_msvc_code),
        cmocka_unit_test(a_walk_and_rules_give_the_systems_back_trace),
        cmocka_unit_test(rules_say_when_they_cannot_serve),
    };
    return RUN_TESTS(tests, count, arguments);
}
