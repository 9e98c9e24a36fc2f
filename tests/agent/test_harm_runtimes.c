/* Programs that stop their own threads, and that replace generated code. */
#include "tests/agent/harm.h"

#define RUNTIME(scenario) WORDS(built_target("harm_runtime.exe"), scenario)
#define FAILED_HANDLERS "SELECT count(*) FROM notes WHERE text LIKE '%handler%'"

/* All threads add to the same keys, and each also fills and empties thousands of its own. */
static const char SHARING[] = "local totals, own, turn = shared('totals'), shared('own'), 0\n"
                              "on_enter('harm_runtime!touch', function(call)\n"
                              "  add(totals, call.args.key)\n"
                              "  turn = turn + 1\n"
                              "  own[call.tid << 32 | turn] = turn\n"
                              "  if turn > 20000 then\n"
                              "    local old = call.tid << 32 | turn - 20000\n"
                              "    count('found', own[old] == turn - 20000)\n"
                              "    own[old] = nil\n"
                              "  end\n"
                              "end)\n"
                              "on_end(function()\n"
                              "  for _, total in pairs(totals) do sum('added', total) end\n"
                              "  for _ in pairs(own) do count('left') end\n"
                              "end)\n";

static void no_handler_waits_for_a_suspended_thread(void **state) {
    (void)state;
    record_unharmed(
        WORDS("--sample", "off", "--max-calls", "100", "-s", scratch_write("sharing.lua", SHARING)),
        RUNTIME("stop-the-world"));
    assert_query(FAILED_HANDLERS, "0");
    int64_t calls = query_integer(TRACE, "SELECT calls FROM probes");
    assert_query("SELECT count, sum FROM aggregates WHERE name = 'added'", formatted("64|%lld", calls));
    assert_query("SELECT count(*) FROM aggregates WHERE name = 'found' AND key != 'true'", "0");
    assert_int_equal(
        query_integer(TRACE, "SELECT sum(count) FROM aggregates WHERE name IN ('found', 'left')"), calls);
}

static void suspension_does_not_count_against_a_handler(void **state) {
    (void)state;
    const char *script =
        scratch_write("slow.c", "ON_ENTER(\"harm_runtime!handled_slowly\") {\n"
                                "    volatile int *flags = (volatile int *)call->args.flags;\n"
                                "    for (flags[0] = 1; !flags[1];) {}\n"
                                "    count(\"finished\");\n"
                                "}\n");
    record_unharmed(WORDS("--sample", "off", "-s", script), RUNTIME("many-pauses"));
    assert_query("SELECT name, count FROM aggregates", "finished|1");
}

static void stacks_pass_through_code_that_was_replaced(void **state) {
    (void)state;
    record_unharmed(WORDS("-p", "called_from_generated { stack }"), RUNTIME("replace-code"));
    assert_query(
        "SELECT count(*) FROM calls c JOIN frames f USING (stack_id) WHERE f.function = 'run_generated' "
        "AND f.depth = 2",
        "6");
}

static void no_capture_waits_for_a_lock_of_windows_in_a_pause(void **state) {
    (void)state;
    record_unharmed(WORDS("--sample", "off", "-p", "given_pointer { pointer, value=*pointer, stack }"),
                    RUNTIME("collect"));
    assert_query("SELECT count(fields ->> 'pointer'), count(fields ->> 'value') FROM calls", "151|0");
    /* Only the last call comes after the pauses. */
    assert_query("SELECT count(*) FROM calls JOIN frames USING (stack_id) WHERE frames.function = 'main'",
                 "1");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_handler_waits_for_a_suspended_thread),
        cmocka_unit_test(suspension_does_not_count_against_a_handler),
        cmocka_unit_test(no_capture_waits_for_a_lock_of_windows_in_a_pause),
        cmocka_unit_test(stacks_pass_through_code_that_was_replaced),
    };
    return RUN_TESTS(tests, count, arguments);
}
