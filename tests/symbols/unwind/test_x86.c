/* The x86 unwinder on frames as Microsoft's compiler makes and describes them, which no compiler here does.
 */
#include "base/memory.h"
#include "symbols/frames.h"
#include "tests/support/support.h"
#include "tests/symbols/edited_pdb.h"
#include "tests/symbols/unwind/x86_memory.h"

enum {
    CALLER = 0x100,
    OTHER = 0x180,
    FUNCTION = 0x200,
    HELPER = 0x300,
    STACK = 0x800,
    EBX = 3,
    SAVED_EBP = 0xABC0
};
/* After the caller's call to the function, its call to `other`, and its call through a pointer. */
enum { RETURN = CALLER + 5, STALE_RETURN = CALLER + 10, INDIRECT_RETURN = CALLER + 12 };

static uint8_t bytes[0x1000];
static X86Memory memory;
static X86Frame at;

#define PUT(address, code) memcpy(bytes + (address), code, sizeof(code) - 1)
#define STACK_HOLDS(...) memcpy(bytes + STACK, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static int set_up(void **state) {
    (void)state;
    memset(bytes, 0xCC, STACK);
    memset(bytes + STACK, 0, sizeof bytes - STACK);
    PUT(CALLER, "\xE8\xFB\0\0\0\xE8\x76\0\0\0\xFF\xD0\xEB\xF2");
    PUT(OTHER, "\xC3");
    memory =
        (X86Memory){.bytes = span_of(bytes, sizeof bytes), .described = FUNCTION, .described_end = HELPER};
    return 0;
}

static X86Step step_from(uint32_t eip, uint32_t ebp) {
    X86Source source = x86_memory_source(&memory);
    at = (X86Frame){.frame = {.rip = eip, .registers = {[UNWIND_RSP] = STACK, [UNWIND_RBP] = ebp}}};
    return x86_step(&source, &at);
}

static void assert_caller(uint32_t eip, uint32_t slot, uint32_t ebp) {
    assert_int_equal(at.frame.rip, eip);
    assert_int_equal(at.frame.registers[UNWIND_RSP], STACK + 4 * slot + 4);
    assert_int_equal(at.frame.registers[UNWIND_RBP], ebp);
}

static void programs_restore_the_callers_registers(void **state) {
    (void)state;
    static const char *const programs[] = {
        "$T0 $ebp = $eip $T0 4 + ^ = $ebp $T0 ^ = $esp $T0 8 + = $L $T0 .cbSavedRegs - = $ebx $L ^ = ",
        "$T0 .raSearch = $eip $T0 ^ = $esp $T0 4 + = $ebp $T0 4 - ^ = $ebx $T0 12 - ^ = ",
        "$T2 $esp = $T0 .raSearchStart = $eip $T0 ^ = $esp $T0 4 + = $ebp $T0 4 - ^ = $ebx $T2 ^ =",
        "$T1 $ebp 4 + = $T0 $T1 8 - 16 @ = $eip $T1 ^ = $esp $T1 4 + = $ebp $T1 4 - ^ = $ebx $T0 ^ ="};
    PUT(FUNCTION, "\xEB\xFE"); /* never returns, so only the PDB can tell */
    STACK_HOLDS(77, 0, SAVED_EBP, RETURN);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        memory.data =
            (FrameData){programs[i], .locals_size = 4, .saved_registers_size = 8, .has_registers = true};
        assert_int_equal(step_from(FUNCTION, STACK + 8), X86_STEP_KNOWN);
        assert_caller(RETURN, 3, SAVED_EBP);
        assert_int_equal(at.frame.registers[EBX], 77);
    }
    for (const char *const *bad =
             WORDS("$eip =", "$eip $T9 ^ = $esp $ebp 8 + =", "$eip $ebp 4 + ^ =",
                   "$eip $ebp 0 / = $esp $ebp 8 + =", "$eip $ebp 4 + ^ = $esp $ebp 8 + = 1");
         *bad; bad++) {
        UnwindFrame frame = {.registers = {[UNWIND_RSP] = STACK, [UNWIND_RBP] = STACK + 8}};
        X86Source source = x86_memory_source(&memory);
        assert_false(frame_data_apply(&(FrameData){.program = *bad}, &source.memory, 0, &frame));
    }
}

static void a_search_passes_over_what_an_earlier_call_left(void **state) {
    (void)state;
    PUT(FUNCTION, "\xEB\xFE");
    memory.data = (FrameData){"$eip .raSearch ^ = $esp .raSearch 4 + =", .locals_size = 4};
    STACK_HOLDS(1, STALE_RETURN, 2, RETURN);
    assert_int_equal(step_from(FUNCTION, SAVED_EBP), X86_STEP_KNOWN);
    assert_caller(RETURN, 3, SAVED_EBP);
    STACK_HOLDS(1, STALE_RETURN, 2, INDIRECT_RETURN);
    assert_int_equal(step_from(FUNCTION, SAVED_EBP), X86_STEP_GUESSED);
    assert_caller(INDIRECT_RETURN, 3, SAVED_EBP);
}

static void an_epilog_is_left_by_its_code(void **state) {
    (void)state;
    PUT(FUNCTION, "\x5D\xC2\x08\0"); /* pop ebp; ret 8 */
    memory.data = (FrameData){"$eip .raSearch ^ = $esp .raSearch 4 + =", .locals_size = 8};
    STACK_HOLDS(SAVED_EBP, RETURN, INDIRECT_RETURN);
    assert_int_equal(step_from(FUNCTION, 0), X86_STEP_KNOWN);
    assert_caller(RETURN, 1, SAVED_EBP);
    assert_int_equal(at.popped, 8);
}

static void a_helper_may_take_the_frame_down(void **state) {
    (void)state;
    PUT(FUNCTION, "\xE8\xFB\0\0\0\xC3");
    PUT(HELPER,
        "\x59\x5F\x5E\x5B\x8B\xE5\x5D\x51\xC3"); /* as __SEH_epilog4: pops; mov esp, ebp; pop ebp; push ecx */
    STACK_HOLDS(INDIRECT_RETURN, 0, 0, 0, SAVED_EBP, INDIRECT_RETURN);
    assert_int_equal(step_from(FUNCTION, STACK + 16), X86_STEP_GUESSED);
    assert_caller(INDIRECT_RETURN, 5, SAVED_EBP);
}

static void a_helper_may_move_its_return_address(void **state) {
    (void)state;
    PUT(FUNCTION,
        "\x89\xE0\x89\xCC\xFF\x70\x04\xC3"); /* as _alloca: mov eax, esp; mov esp, ecx; push [eax + 4] */
    STACK_HOLDS(0, RETURN);
    assert_int_equal(step_from(FUNCTION, SAVED_EBP), X86_STEP_GUESSED);
    assert_caller(RETURN, 1, SAVED_EBP);
    assert_int_equal(at.popped, WAY_OUT_UNKNOWN_POP);
}

static void ebp_is_followed_only_if_it_is_the_functions_own(void **state) {
    (void)state;
    STACK_HOLDS(0, 0, SAVED_EBP, INDIRECT_RETURN);
    PUT(FUNCTION, "\x55\x8B\xEC\xEB\xFE");
    assert_int_equal(step_from(FUNCTION + 3, STACK + 8), X86_STEP_GUESSED);
    assert_caller(INDIRECT_RETURN, 3, SAVED_EBP);
    PUT(FUNCTION, "\x56\x57\x90");
    assert_int_equal(step_from(FUNCTION + 3, STACK + 8), X86_STEP_FAILED);
}

static void a_function_that_never_returns_is_undone_from_its_entry(void **state) {
    (void)state;
    PUT(FUNCTION, "\x55\x83\xEC\x08\x31\xED\xEB\xFE"); /* push ebp; sub esp, 8; xor ebp, ebp */
    STACK_HOLDS(RETURN, INDIRECT_RETURN, SAVED_EBP, INDIRECT_RETURN);
    memory.entry = FUNCTION;
    assert_int_equal(step_from(FUNCTION + 6, 0), X86_STEP_GUESSED);
    assert_caller(INDIRECT_RETURN, 3, SAVED_EBP);
}

static void both_tables_of_a_pdb_are_read(void **state) {
    (void)state;
    enum { FPO_STREAM = 0, FAR = 0x100000 };
    /* Start, size, words of locals, and then words of parameters | prolog | saved registers | kind. */
    const uint32_t records[][4] = {{FAR, 64, 5, 3 | 6 << 16 | 2 << 24},
                                   {FAR + 64, 64, 0, 3u << 16 | 3u << 30}};
    EditedPdb pdb = edited_pdb_read(built_target("shapes_x86.pdb"));
    edited_pdb_add_debug_stream(&pdb, FPO_STREAM, records, sizeof records);
    edited_pdb_write(&pdb, scratch_path("fpo.pdb"), 4096, 0);
    SymbolModule *module = symbol_module_open(NULL, scratch_path("fpo.pdb"), NULL);
    FrameData data;
    assert_true(symbol_frame_data(module, symbol_all_functions(module)->items[0].rva, &data));
    assert_true(data.has_registers && frame_data_searches(&data));
    assert_true(symbol_frame_data(module, FAR + 5, &data) && data.is_in_prolog);
    assert_false(symbol_frame_data(module, FAR + 128, &data));

    PUT(FUNCTION, "\xEB\xFE");
    STACK_HOLDS(0, RETURN, 0, 0, 0, 0, SAVED_EBP, INDIRECT_RETURN);
    assert_true(symbol_frame_data(module, FAR + 6, &memory.data));
    assert_int_equal(memory.data.parameters_size, 12);
    assert_int_equal(step_from(FUNCTION, 5), X86_STEP_KNOWN);
    assert_caller(INDIRECT_RETURN, 7, 5);
    assert_true(symbol_frame_data(module, FAR + 70, &memory.data));
    assert_int_equal(step_from(FUNCTION, STACK + 24), X86_STEP_KNOWN);
    assert_caller(INDIRECT_RETURN, 7, SAVED_EBP);
    symbol_module_close(module);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(programs_restore_the_callers_registers, set_up),
        cmocka_unit_test_setup(a_search_passes_over_what_an_earlier_call_left, set_up),
        cmocka_unit_test_setup(an_epilog_is_left_by_its_code, set_up),
        cmocka_unit_test_setup(a_helper_may_take_the_frame_down, set_up),
        cmocka_unit_test_setup(a_helper_may_move_its_return_address, set_up),
        cmocka_unit_test_setup(ebp_is_followed_only_if_it_is_the_functions_own, set_up),
        cmocka_unit_test_setup(a_function_that_never_returns_is_undone_from_its_entry, set_up),
        cmocka_unit_test_setup(both_tables_of_a_pdb_are_read, set_up)};
    return RUN_TESTS(tests, count, arguments);
}
