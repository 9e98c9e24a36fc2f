/* What the user-mode sampler costs a program with one busy and 100 sleeping threads. The program counts turns
 * of work; each round times them alone, under a bare suspend-and-resume loop at 1 kHz, and under Sonde. */
#include "base/system.h"
#include "base/units.h"
#include "sampling/user/fine_timer.h"
#include "tests/bench/bench.h"
#include "tests/sampling/turns.h"

enum { ROUNDS = 5, SETTLING_MS = 500, MEASURED_MS = 2000 };

typedef enum { ALONE, UNDER_BARE_LOOP, UNDER_SONDE } Condition;

/* Returns the number of times that the thread was stopped. */
static int run_bare_loop(uint32_t tid) {
    HANDLE thread = OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, tid);
    HANDLE timer = fine_timer_create();
    int stops = 0;
    for (int64_t start_ns = system_now_ns(); system_now_ns() < start_ns + MEASURED_MS * NS_PER_MS; stops++) {
        CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
        context.ContextFlags |= CONTEXT_INTEGER;
        fine_timer_sleep_until(timer, start_ns + stops * NS_PER_MS);
        SuspendThread(thread);
        assert_true(GetThreadContext(thread, &context));
        ResumeThread(thread);
    }
    CloseHandle(timer);
    CloseHandle(thread);
    return stops;
}

static double samples_a_second(uint32_t tid) {
    return (double)query_integer("busy.sonde",
                                 formatted("SELECT count(*) * 1000 / %d FROM samples WHERE tid = %u AND "
                                           "time_ns > (SELECT max(time_ns) FROM samples) - %d * 1000000",
                                           MEASURED_MS, tid, MEASURED_MS));
}

/* Returns ns for each turn. */
static double measure(Condition condition, Rounds *rates) {
    const char *section;
    Turns *turns = turns_reset(&section);
    const char *target = built_target("sampled.exe");
    Process *process =
        run_start(condition == UNDER_SONDE ? WORDS(sonde_path(), "record", "--sample", "user", "--force",
                                                   "-o", "busy.sonde", "--", target, "turns", section, "100")
                                           : WORDS(target, "turns", section, "100"),
                  NULL);
    assert_true(process_await_output(process, STR("ready"), 60000));
    system_sleep_ms(SETTLING_MS);
    uint64_t first_count = turns->count;
    int64_t start_ns = system_now_ns();
    if (condition == UNDER_BARE_LOOP) {
        rounds_add(rates, run_bare_loop(turns->tid) * 1000.0 / (double)MEASURED_MS);
    } else {
        system_sleep_ms(MEASURED_MS);
    }
    double turn_ns = (double)(system_now_ns() - start_ns) / (double)(turns->count - first_count);
    turns->stop = 1;
    expect_status(run_finish(process), 0);
    if (condition == UNDER_SONDE) {
        rounds_add(rates, samples_a_second(turns->tid));
    }
    return turn_ns;
}

static void sampler(void **state) {
    (void)state;
    Rounds alone = {0}, bare = {0}, sonde = {0}, bare_rates = {0}, sonde_rates = {0};
    for (int round = 0; round < ROUNDS; round++) {
        rounds_add(&alone, measure(ALONE, NULL));
        rounds_add(&bare, measure(UNDER_BARE_LOOP, &bare_rates));
        rounds_add(&sonde, measure(UNDER_SONDE, &sonde_rates));
    }
    bench_section("User-mode sampler: one busy and 100 sleeping threads");
    bench_row("a turn of work while sampled", &sonde, "under a bare suspend-and-resume loop", &bare, "ns",
              "the same");
    bench_row("the same", &sonde, "alone", &alone, "ns", "none");
    bench_row("samples of the busy thread (\"best\" is the lowest)", &sonde_rates, "stops by the bare loop",
              &bare_rates, "a second", "950 or more");
}

int main(int count, char **arguments) {
    const struct CMUnitTest rows[] = {cmocka_unit_test(sampler)};
    return RUN_TESTS(rows, count, arguments);
}
