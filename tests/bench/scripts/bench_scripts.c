/* What a handler that counts by one argument adds to a timed call. The program records itself. */
#include "agent/runtime/shield.h"
#include "base/memory.h"
#include "base/system.h"
#include "scripts/guest/jump.h"
#include "tests/bench/bench.h"

#include <stdio.h>

enum { ROUNDS = 5, BATCHES = 40, CALLS_IN_BATCH = 20000 };

static volatile int64_t total;

__declspec(dllexport) void counted_function(int64_t kind);

__attribute__((noinline)) void counted_function(int64_t kind) {
    total += kind;
}

/* The best batch is one that was not interrupted, and that came after the calls that are kept one by one. */
static double cost_of_a_call(void (*volatile function)(int64_t)) {
    int64_t best = INT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start = system_now_ns();
        for (int i = 0; i < CALLS_IN_BATCH; i++) {
            function(i % 16);
        }
        int64_t elapsed = system_now_ns() - start;
        best = MIN(best, elapsed);
    }
    return (double)best / (double)CALLS_IN_BATCH;
}

static void do_nothing(void *first, void *second) {
    (void)first, (void)second;
}

static void under_guard(void *jump) {
    guest_try(NULL, NULL, do_nothing, jump, NULL);
}

/* All that keeps a handler from harming the program: its floating-point and vector state, and a way out. */
static void protect_nothing(int64_t unused) {
    (void)unused;
    shield_call(under_guard, &(GuestJump){0});
}

static double cost_with(const char *program, const char *flag, const char *value) {
    Run result = SONDE_OK("record", "--sample", "off", "--max-calls", "100", "--force", "-o", "bench.sonde",
                          flag, value, "--", program, "calls");
    const char *counted =
        strcmp(flag, "-s") == 0 ? "SELECT sum(count) FROM aggregates" : "SELECT calls FROM probes";
    assert_int_equal(query_integer("bench.sonde", counted), BATCHES * CALLS_IN_BATCH);
    return strtod(result.out, NULL);
}

int main(int count, char **arguments) {
    if (count == 2 && strcmp(arguments[1], "calls") == 0) {
        printf("%f\n", cost_of_a_call(counted_function));
        return 0;
    }
    support_start(count, arguments);
    Arena arena = {0};
    const char *program = system_program_path(&arena);
    scratch_write("count.c", "ON_ENTER(\"counted_function\") { count(\"calls\", call->arg0); }");
    scratch_write("count.lua", "on_enter('counted_function', function(call) count('calls', call.arg0) end)");
    Rounds plain = {0}, in_c = {0}, in_lua = {0}, added = {0}, protection = {0};
    shield_prepare();
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&plain, cost_with(program, "-p", "counted_function"));
        rounds_add(&in_c, cost_with(program, "-s", "count.c"));
        rounds_add(&in_lua, cost_with(program, "-s", "count.lua"));
        rounds_add(&added, in_c.values[round] - plain.values[round]);
        rounds_add(&protection, cost_of_a_call(protect_nothing));
    }
    bench_section("Scripts");
    bench_row("a call with a counting C handler", &in_c, "a timed probe", &plain, "ns", "at most +20 ns");
    bench_row("what that handler adds", &added, "saving the program's state around an empty function",
              &protection, "ns", "none");
    bench_row("a call with a counting Lua handler", &in_lua, "a timed probe", &plain, "ns", "at most +90 ns");
    arena_free(&arena);
    return support_finish(0);
}
