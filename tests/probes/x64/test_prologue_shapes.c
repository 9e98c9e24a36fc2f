#include "tests/probes/x64/relocation_check.h"
#include "tests/support/support.h"

enum { NEARBY = 64 << 20 };

static int open_shapes(void **state) {
    static Subject subject;
    subject = subject_open(built_target("prologue_shapes.exe"));
    *state = &subject;
    return 0;
}

static int close_shapes(void **state) {
    subject_close(*state);
    return 0;
}

static ProloguePlan plan_with_status(const Subject *subject, const char *name, PrologueStatus status) {
    ProloguePlan plan = prologue_plan(subject->survey, subject_rva(subject, name));
    if (plan.status != status) {
        fail_msg("%s is %s (%s)", name, prologue_status_name(plan.status),
                 plan.reason ? plan.reason : "no reason");
    }
    if (status != PROLOGUE_REFUSED) {
        check_relocation(subject, &plan, subject->base + NEARBY);
        check_relocation(subject, &plan, subject->base - NEARBY);
    }
    return plan;
}

static void expect_in_place(const Subject *subject, const char *name, uint32_t relocated_size) {
    ProloguePlan plan = plan_with_status(subject, name, PROLOGUE_ACTIVE);
    if (plan.jump_rva != plan.rva || plan.relocated_size != relocated_size) {
        fail_msg("%s moves %u bytes and has its jump at %+d", name, plan.relocated_size,
                 (int)(plan.jump_rva - plan.rva));
    }
}

static ProloguePlan expect_by_padding(const Subject *subject, const char *name, uint32_t relocated_size) {
    ProloguePlan plan = plan_with_status(subject, name, PROLOGUE_ACTIVE);
    if (plan.jump_rva == plan.rva || plan.relocated_size != relocated_size) {
        fail_msg("%s moves %u bytes and has its jump at %+d", name, plan.relocated_size,
                 (int)(plan.jump_rva - plan.rva));
    }
    assert_memory_equal(subject->bytes.data + plan.jump_rva, "\xCC\xCC\xCC\xCC\xCC", PROLOGUE_JUMP_SIZE);
    return plan;
}

static void expect_refused(const Subject *subject, const char *name, const char *reason) {
    assert_contains(plan_with_status(subject, name, PROLOGUE_REFUSED).reason, reason);
}

static void expect_entry_only(const Subject *subject, const char *name, const char *reason) {
    assert_contains(plan_with_status(subject, name, PROLOGUE_ENTRY_ONLY).reason, reason);
}

static void expect_timed_at_exits(const Subject *subject, const char *name, const char *reason) {
    ProloguePlan plan = plan_with_status(subject, name, PROLOGUE_ACTIVE);
    assert_true(plan.is_transparent);
    assert_contains(plan.reason, "timed at its exits");
    assert_contains(plan.reason, reason);
}

static ThunkNeeds thunk_of(const Subject *subject, const char *name) {
    ProloguePlan plan = plan_with_status(subject, name, PROLOGUE_ACTIVE);
    if (plan.is_transparent) {
        fail_msg("%s is %s", name, plan.reason);
    }
    return plan.thunk;
}

static uint32_t slots_of(const Subject *subject, const char *name) {
    ThunkNeeds thunk = thunk_of(subject, name);
    assert_false(thunk.forwards);
    return thunk.stack_slots;
}

static void short_functions_use_padding_and_never_a_neighbour(void **state) {
    expect_in_place(*state, "shape_tiny_before_int3", 3);
    expect_in_place(*state, "shape_tiny_before_nops", 3);
    expect_in_place(*state, "shape_only_return", 1);
    expect_by_padding(*state, "shape_tiny_first", 2);
    expect_refused(*state, "shape_tiny_walled_in", "shorter than a jump");
}

static void loops_are_relocated_whole_or_left_alone(void **state) {
    expect_in_place(*state, "shape_loop_at_0", 17);
    expect_in_place(*state, "shape_loop_walled_in", 16);
    expect_by_padding(*state, "shape_loop_at_2", 2);
    expect_by_padding(*state, "shape_loop_with_call", 4);
    expect_by_padding(*state, "shape_switch_to_entry_2", 2);
    expect_refused(*state, "shape_loop_with_call_walled_in", "loop cannot be moved");
    expect_in_place(*state, "shape_self_tail_call", 5);
}

static void branches_from_elsewhere_shorten_the_patch_or_forbid_it(void **state) {
    expect_by_padding(*state, "shape_entered_at_3", 3);
    expect_by_padding(*state, "shape_entered_by_pointer", 3);
    expect_refused(*state, "shape_entered_at_1", "branches into");
    expect_in_place(*state, "shape_after_lookalike", 6);
}

static void rip_relative_operands_keep_their_targets(void **state) {
    expect_in_place(*state, "shape_rip_compare", 7);
    expect_in_place(*state, "shape_rip_store", 10);
    expect_in_place(*state, "shape_rip_lea", 7);
    expect_in_place(*state, "shape_rip_vector", 9);
    expect_in_place(*state, "shape_rip_jump", 7);
}

static void an_operand_out_of_reach_is_refused(void **state) {
    const Subject *subject = *state;
    ProloguePlan plan = plan_with_status(subject, "shape_rip_store", PROLOGUE_ACTIVE);
    RelocatedPrologue relocated = {0};
    assert_contains(prologue_relocate(subject->survey, &plan, subject->base + (3ULL << 30), NULL, &relocated),
                    "2 GB");
    text_free(&relocated.code);
    text_free(&relocated.unwind);
    vector_free(&relocated.origins);
}

static void branches_are_relocated(void **state) {
    expect_in_place(*state, "shape_branch_short", 9);
    expect_in_place(*state, "shape_branch_long", 8);
    expect_in_place(*state, "shape_branch_inside", 7);
    expect_in_place(*state, "shape_jrcxz", 7);
    expect_in_place(*state, "shape_branch_with_frame", 6);
    expect_in_place(*state, "shape_cut_epilog", 5);
}

static void calls_are_relocated_only_when_they_must_and_can_be(void **state) {
    expect_by_padding(*state, "shape_call", 4);
    expect_in_place(*state, "shape_call_walled_in", 6);
    expect_in_place(*state, "shape_large_frame", 5);
    expect_refused(*state, "shape_guarded_call_walled_in", "exception handler");
    expect_refused(*state, "shape_own_address_walled_in", "its own address");
}

static void a_link_table_is_followed_but_a_wrapper_is_not(void **state) {
    assert_int_equal(plan_with_status(*state, "table_linked", PROLOGUE_ACTIVE).rva,
                     subject_rva(*state, "shape_linked"));
    assert_int_equal(plan_with_status(*state, "shape_wrapper", PROLOGUE_ACTIVE).rva,
                     subject_rva(*state, "shape_wrapper"));
}

static void another_tools_hook_is_kept(void **state) {
    const Subject *subject = *state;
    ProloguePlan plan = expect_by_padding(subject, "shape_hot_patched", 2);
    assert_true(plan.jump_rva + PROLOGUE_JUMP_SIZE <= plan.rva - PROLOGUE_JUMP_SIZE ||
                plan.jump_rva > plan.rva);

    uint32_t rva = subject_rva(subject, "typed_with_two");
    const uint8_t far_below[] = {0xE9, 0, 0, 0, 0x81};
    memcpy((uint8_t *)subject->bytes.data + rva, far_below, sizeof far_below);
    plan = prologue_plan(subject->survey, rva);
    assert_int_equal(plan.status, PROLOGUE_ACTIVE);
    RelocatedPrologue relocated = {0};
    assert_null(prologue_relocate(subject->survey, &plan, subject->base + (1 << 30), NULL, &relocated));
    uint64_t hook = subject->base + rva + sizeof far_below - 0x7F000000;
    assert_int_equal(relocated.code.size, 14);
    assert_memory_equal(relocated.code.data, "\xFF\x25\0\0\0\0", 6);
    assert_memory_equal(relocated.code.data + 6, &hook, sizeof hook);
    text_free(&relocated.code);
    text_free(&relocated.unwind);
    vector_free(&relocated.origins);
}

static void stack_arguments_are_counted_from_code_and_types(void **state) {
    assert_int_equal(slots_of(*state, "typed_with_two"), 0);
    assert_int_equal(slots_of(*state, "typed_with_seven"), 3);
    assert_true(thunk_of(*state, "typed_variadic").forwards);
    assert_int_equal(slots_of(*state, "shape_wrapped"), 0);
    assert_int_equal(slots_of(*state, "shape_large_frame"), 1);
    assert_int_equal(slots_of(*state, "shape_frame_pointer"), 2);
    assert_int_equal(slots_of(*state, "shape_reads_by_copy"), 2);
    assert_int_equal(slots_of(*state, "shape_reads_seventh"), 3);
    assert_int_equal(slots_of(*state, "shape_jumps_to_seventh"), 3);
    assert_true(thunk_of(*state, "shape_rip_jump").forwards);
    assert_int_equal(slots_of(*state, "shape_system_call"), 32);
}

static void only_a_compilers_record_spares_a_thunk_its_care(void **state) {
    assert_false(thunk_of(*state, "typed_with_two").is_careful);
    assert_true(thunk_of(*state, "typed_naked").is_careful);
    assert_true(thunk_of(*state, "shape_expects_flags").is_careful);
}

static void what_a_thunk_cannot_call_is_timed_at_its_exits(void **state) {
    expect_timed_at_exits(*state, "shape_reads_return", "return address");
    expect_timed_at_exits(*state, "shape_reads_return_framed", "return address");
    expect_timed_at_exits(*state, "shape_returns_rsp", "stack pointer");
    expect_timed_at_exits(*state, "shape_stores_rsp", "stack pointer");
    expect_timed_at_exits(*state, "typed_beyond_its_type", "stack pointer");
    expect_timed_at_exits(*state, "shape_reads_callers_frame", "caller's frame");
    expect_timed_at_exits(*state, "shape_other_convention", "calling convention");
    expect_timed_at_exits(*state, "shape_like_variadic", "caller's stack");
    expect_timed_at_exits(*state, "shape_realigns", "realigns its stack");
    expect_timed_at_exits(*state, "shape_jumps_to_realigner", "jumps to shape_realigns");
    expect_timed_at_exits(*state, "shape_uses_red_zone", "below the stack pointer");
    expect_timed_at_exits(*state, "shape_calls_peeker", "calls neighbour_peeks");
}

static void what_hides_its_exits_is_entry_only(void **state) {
    expect_entry_only(*state, "shape_switches_stack", "another stack");
    expect_entry_only(*state, "shape_jumps_to_import", "RtlCaptureContext");
    expect_entry_only(*state, "shape_optimised_import", "RtlCaptureContext");
    expect_entry_only(*state, "shape_unmarked_jump", "worked out as it runs");
    expect_entry_only(*state, "shape_exit_walled_in", "exits cannot be patched");
}

static void what_is_no_function_is_refused(void **state) {
    const Subject *subject = *state;
    expect_refused(subject, "shape_cold_part", "fragment");
    expect_refused(subject, "shape_table_in_code", "data");
    expect_refused(subject, "___chkstk_ms", "compiler helper");
    assert_contains(prologue_plan(subject->survey, subject_rva(subject, "shape_call") + 4).reason,
                    "inside a function");
    assert_contains(prologue_plan(subject->survey, 0).reason, "data");
    assert_contains(prologue_plan(subject->survey, UINT32_MAX).reason, "data");
}

static void a_bare_address_must_be_where_a_function_can_begin(void **state) {
    const Subject *subject = *state;
    uint32_t unnamed = subject_rva(subject, "before_unnamed") + 16;
    assert_contains(prologue_plan(subject->survey, unnamed + 1).reason, "inside a function");
    assert_contains(prologue_plan(subject->survey, unnamed + 5).reason, "inside a function");
    assert_int_equal(prologue_plan(subject->survey, unnamed).status, PROLOGUE_ACTIVE);
}

#define SHAPE_TEST(name) cmocka_unit_test_setup_teardown(name, open_shapes, close_shapes)

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        SHAPE_TEST(short_functions_use_padding_and_never_a_neighbour),
        SHAPE_TEST(loops_are_relocated_whole_or_left_alone),
        SHAPE_TEST(branches_from_elsewhere_shorten_the_patch_or_forbid_it),
        SHAPE_TEST(rip_relative_operands_keep_their_targets),
        SHAPE_TEST(an_operand_out_of_reach_is_refused),
        SHAPE_TEST(branches_are_relocated),
        SHAPE_TEST(calls_are_relocated_only_when_they_must_and_can_be),
        SHAPE_TEST(a_link_table_is_followed_but_a_wrapper_is_not),
        SHAPE_TEST(another_tools_hook_is_kept),
        SHAPE_TEST(stack_arguments_are_counted_from_code_and_types),
        SHAPE_TEST(only_a_compilers_record_spares_a_thunk_its_care),
        SHAPE_TEST(what_a_thunk_cannot_call_is_timed_at_its_exits),
        SHAPE_TEST(what_hides_its_exits_is_entry_only),
        SHAPE_TEST(what_is_no_function_is_refused),
        SHAPE_TEST(a_bare_address_must_be_where_a_function_can_begin),
    };
    return RUN_TESTS(tests, count, arguments);
}
