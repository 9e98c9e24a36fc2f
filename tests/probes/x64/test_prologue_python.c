/* Properties of the plans for every function of real modules built by MSVC. */
#include "base/map.h"
#include "base/memory.h"
#include "symbols/compiled.h"
#include "tests/probes/x64/relocation_check.h"
#include "tests/support/support.h"

enum { SEED = 20240402, REACH = 1 << 30 };

typedef struct {
    size_t functions, by_status[PROLOGUE_REFUSED + 1];
    uint32_t *owners;       /* for each byte that a patch overwrites, the RVA at which the patch is entered */
    IntMap relocated_sizes; /* by that RVA */
} Census;

static void census_free(Census *census) {
    free(census->owners);
    int_map_free(&census->relocated_sizes);
}

static void claim(Census *census, const ProloguePlan *plan, uint32_t begin, uint32_t size) {
    for (uint32_t rva = begin; rva < begin + size; rva++) {
        if (census->owners[rva] && census->owners[rva] != plan->rva) {
            fail_msg("functions 0x%X and 0x%X both patch 0x%X", census->owners[rva], plan->rva, rva);
        }
        census->owners[rva] = plan->rva;
    }
}

static Census relocate_everything(const Subject *subject) {
    Census census = {.owners = NEW_ARRAY(uint32_t, subject->bytes.size)};
    const SymbolFunctionList *functions = symbol_all_functions(subject->module);
    for (size_t i = 0; i < functions->count; i++) {
        ProloguePlan plan = prologue_plan(subject->survey, functions->items[i].rva);
        if (functions->items[i].kind == SYMBOL_FUNCTION && (!i || functions->items[i - 1].rva != plan.rva)) {
            census.functions++;
            census.by_status[plan.status]++;
        }
        assert_true((plan.reason == NULL) == (plan.status == PROLOGUE_ACTIVE && !plan.is_transparent));
        if (plan.status == PROLOGUE_REFUSED) {
            continue;
        }
        uint64_t distance = subject->bytes.size + hash_mix(SEED, i) % REACH;
        check_relocation(subject, &plan, i % 2 ? subject->base + distance : subject->base - distance);
        claim(&census, &plan, plan.rva, 2);
        claim(&census, &plan, plan.jump_rva, PROLOGUE_JUMP_SIZE);
        for (const ExitPlan *exit = plan.exits; exit && exit < plan.exits + plan.exit_count; exit++) {
            claim(&census, &(ProloguePlan){.rva = exit->rva}, exit->rva, 2);
            claim(&census, &(ProloguePlan){.rva = exit->rva}, exit->jump_rva, PROLOGUE_JUMP_SIZE);
            *int_map_slot(&census.relocated_sizes, exit->rva) = exit->relocated_size;
        }
        *int_map_slot(&census.relocated_sizes, plan.rva) = plan.relocated_size;
        assert_true(plan.jump_rva == plan.rva || plan.jump_rva - (plan.rva + 2) + 128 < 256);
    }
    return census;
}

/* Disassembles from end to end, as the survey itself never does, up to any switch table. */
static void check_branches_in(const Subject *subject, const Census *census, uint32_t begin, uint32_t end) {
    Decoded decoded;
    for (uint32_t rva = begin; rva < end && decode_at(subject->bytes, 0, rva, &decoded);
         rva += decoded.info.length) {
        const ZydisDecodedInstructionRaw *raw = &decoded.info.raw;
        if (raw->sib.scale == 2 && raw->disp.value > rva && raw->disp.value < end) {
            end = (uint32_t)raw->disp.value;
        }
        uint64_t target = branch_target(&decoded);
        uint32_t owner = target < subject->bytes.size ? census->owners[target] : 0;
        if (owner && target != owner && rva - owner >= int_map_get(&census->relocated_sizes, owner)) {
            fail_msg("0x%X branches into the patch of 0x%X", rva, owner);
        }
    }
}

static void check_branches(const Subject *subject, const Census *census) {
    const PeImage *image = symbol_module_image(subject->module);
    const SymbolFunctionList *functions = symbol_all_functions(subject->module);
    PeRuntimeFunction range;
    for (size_t i = 0; i < pe_runtime_function_count(image); i++) {
        range = pe_runtime_function(image, i);
        check_branches_in(subject, census, range.begin, range.end);
        assert_true(!census->owners[range.begin] || census->owners[range.begin] == range.begin ||
                    pe_runtime_function_root(image, range).begin == census->owners[range.begin]);
    }
    for (size_t i = 0; i < functions->count; i++) {
        SymbolFunction function = functions->items[i];
        assert_true(!census->owners[function.rva] || census->owners[function.rva] == function.rva);
        if (!pe_runtime_function_at(image, function.rva, &range)) {
            check_branches_in(subject, census, function.rva, function.rva + function.size);
        }
    }
}

static void every_prologue_of_python_means_the_same_when_relocated(void **state) {
    (void)state;
    Subject subject = subject_open(outside_path("cpython/python311.dll"));
    Census census = relocate_everything(&subject);
    check_branches(&subject, &census);
    print_message("%zu functions: %zu active, %zu entry-only, %zu refused\n", census.functions,
                  census.by_status[PROLOGUE_ACTIVE], census.by_status[PROLOGUE_ENTRY_ONLY],
                  census.by_status[PROLOGUE_REFUSED]);
    assert_true(census.functions >= 7600);
    assert_true(census.by_status[PROLOGUE_ACTIVE] * 100 >= census.functions * 99);
    assert_in_range(census.by_status[PROLOGUE_ENTRY_ONLY], 0, 6);
    assert_in_range(census.by_status[PROLOGUE_REFUSED], 0, 10);
    census_free(&census);
    subject_close(&subject);
}

/* MASM gives its procedures records and types, as a compiler does. */
static void an_assemblers_record_proves_nothing(void **state) {
    (void)state;
    Subject subject = subject_open(outside_path("cpython/python311.dll"));
    const char *const names[] = {"PyList_New", "__chkstk", "__security_check_cookie"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        SymbolFunction function;
        assert_true(symbol_function_at(subject.module, subject_rva(&subject, names[i]), &function));
        assert_int_equal(symbol_is_compiled(subject.module, &function), i == 0);
    }
    subject_close(&subject);
}

static void no_fragment_of_python_is_taken_for_a_function(void **state) {
    (void)state;
    Subject subject = subject_open(outside_path("cpython/python311.dll"));
    const PeImage *image = symbol_module_image(subject.module);
    size_t fragments = 0;
    for (size_t i = 0; i < pe_runtime_function_count(image); i++) {
        PeRuntimeFunction range = pe_runtime_function(image, i);
        if (pe_runtime_function_root(image, range).begin != range.begin) {
            assert_int_equal(prologue_plan(subject.survey, range.begin).status, PROLOGUE_REFUSED);
            fragments++;
        }
    }
    assert_int_equal(fragments, 5504);
    subject_close(&subject);
}

static void the_c_runtime_is_relocated_without_a_pdb(void **state) {
    (void)state;
    Subject subject = subject_open(outside_path("cpython/ucrtbase.dll"));
    Census census = relocate_everything(&subject);
    check_branches(&subject, &census);
    assert_true(census.by_status[PROLOGUE_ACTIVE] > 1500);
    assert_int_equal(prologue_plan(subject.survey, subject_rva(&subject, "memcpy")).status, PROLOGUE_ACTIVE);
    assert_int_equal(prologue_plan(subject.survey, subject_rva(&subject, "setjmp")).status,
                     PROLOGUE_ENTRY_ONLY);
    assert_int_equal(prologue_plan(subject.survey, subject_rva(&subject, "longjmp")).status,
                     PROLOGUE_ENTRY_ONLY);
    assert_true(prologue_plan(subject.survey, subject_rva(&subject, "__stdio_common_vsnprintf_s"))
                    .thunk.stack_slots >= 3);
    assert_true(prologue_plan(subject.survey, subject_rva(&subject, "_wsplitpath_s")).thunk.stack_slots >= 5);
    assert_true(prologue_plan(subject.survey, subject_rva(&subject, "_spawnl")).thunk.forwards);
    census_free(&census);
    subject_close(&subject);
}

/* The sanitizers are half the judge here. */
static void damaged_code_gets_a_plan_or_a_reason(void **state) {
    (void)state;
    Subject subject = subject_open(outside_path("cpython/ucrtbase.dll"));
    for (size_t at = 0x1000; at < subject.bytes.size; at += 1 + hash_mix(SEED, at) % 64) {
        ((uint8_t *)subject.bytes.data)[at] = (uint8_t)hash_mix(at, SEED);
    }
    const SymbolFunctionList *functions = symbol_all_functions(subject.module);
    RelocatedPrologue relocated = {0};
    for (size_t i = 0; i < functions->count; i++) {
        ProloguePlan plan = prologue_plan(subject.survey, functions->items[i].rva);
        const char *failure =
            prologue_relocate(subject.survey, &plan, subject.base + REACH, NULL, &relocated);
        assert_true(failure || (plan.status != PROLOGUE_REFUSED && relocated.code.size > 0));
        assert_in_range(thunk_stack_slots(&plan.thunk), 0, THUNK_MOST_SLOTS);
    }
    text_free(&relocated.code);
    text_free(&relocated.unwind);
    vector_free(&relocated.origins);
    subject_close(&subject);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prologue_of_python_means_the_same_when_relocated),
        cmocka_unit_test(an_assemblers_record_proves_nothing),
        cmocka_unit_test(no_fragment_of_python_is_taken_for_a_function),
        cmocka_unit_test(the_c_runtime_is_relocated_without_a_pdb),
        cmocka_unit_test(damaged_code_gets_a_plan_or_a_reason),
    };
    return RUN_TESTS(tests, count, arguments);
}
