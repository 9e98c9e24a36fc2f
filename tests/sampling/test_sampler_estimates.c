/* The user-mode sampler's figures beside the truth, on a model of Windows' scheduler and of Wine's clocks. */
#include "base/memory.h"
#include "base/units.h"
#include "tests/sampling/scheduler_model.h"
#include "tests/support/support.h"

#define FOR_EVER_NS (1000 * NS_PER_SECOND)

static Machine machine;

static void build(bool is_wine, size_t cores, int64_t seconds) {
    memset(&machine, 0, sizeof machine);
    machine.is_wine = is_wine;
    machine.cores = cores;
    machine.length_ns = seconds * NS_PER_SECOND;
}

static void add(size_t count, Actor actor) {
    for (size_t i = 0; i < count; i++) {
        machine.actors[machine.count++] = actor;
    }
}

static const Actor *play(void) {
    model_run(&machine);
    return machine.actors;
}

#define assert_within(estimate, truth, percent)                                                              \
    assert_in_range(estimate, (truth) * (100 - (percent)) / 100, (truth) * (100 + (percent)) / 100)
#define assert_right(actor, figure, percent)                                                                 \
    assert_within((actor)->sampled.figure, (actor)->truth.figure, percent)

static void running_and_waiting_add_up_however_they_alternate(void **state) {
    (void)state;
    const struct {
        int64_t work_us, wait_us;
        size_t sleepers, cores;
    } cases[] = {{313, 4700, 0, 8},  {7310, 3170, 100, 8}, {20130, 229870, 100, 8},
                 {5130, 9170, 0, 1}, {900, 50000, 0, 8},   {800, 10000, 0, 8}};
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            build(is_wine, cases[i].cores, cases[i].work_us == 900 ? 40 : 10);
            add(1, (Actor){.work_ns = cases[i].work_us * NS_PER_US, .wait_ns = cases[i].wait_us * NS_PER_US});
            add(cases[i].sleepers, (Actor){.wait_ns = FOR_EVER_NS});
            const Actor *actor = play();
            assert_right(actor, cpu_ns, is_wine ? 10 : 2);
            assert_right(actor, waited_ns, 5);
            assert_right(actor, waits, 5);
        }
    }
}

static void work_that_repeats_keeps_its_share_at_any_period(void **state) {
    (void)state;
    static const int64_t cycles_us[] = {100, 250, 500, 1000, 2000, 4000, 16000};
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        for (size_t i = 0; i < COUNT_OF(cycles_us); i++) {
            build(is_wine, 8, 4);
            add(1, (Actor){.work_ns = FOR_EVER_NS, .cycle_ns = cycles_us[i] * NS_PER_US});
            const Actor *actor = play();
            assert_in_range(1000 * actor->sampled.quarter_ns / actor->sampled.cpu_ns, 220, 280);
            assert_within(actor->samples, 4000, 5);
        }
    }
}

/* The thread wakes on the very interrupts that wake the sampler. */
static void work_just_after_a_timer_is_not_seen_too_often(void **state) {
    (void)state;
    build(false, 8, 10);
    add(1, (Actor){.work_ns = 50 * NS_PER_US, .wait_ns = 1900 * NS_PER_US});
    const Actor *actor = play();
    assert_right(actor, cpu_ns, 3);
    assert_within(actor->samples, actor->truth.cpu_ns / NS_PER_MS, 40);
}

static void more_threads_than_cores_get_their_cpu_time_and_the_rest_is_ready_time(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        for (size_t threads = 8; threads <= 64; threads *= 2) {
            build(is_wine, 8, 2);
            add(threads, (Actor){.work_ns = FOR_EVER_NS});
            int64_t samples = 0, cpu_ns = 0;
            for (const Actor *actor = play(); actor < machine.actors + threads; actor++) {
                assert_right(actor, cpu_ns, is_wine ? 10 : 1);
                assert_true(llabs(actor->sampled.ready_ns - actor->truth.ready_ns) < machine.length_ns / 25);
                assert_true(actor->truth.cpu_ns >
                            8 * machine.length_ns / (int64_t)threads / 2); /* none is starved */
                samples += actor->samples;
                cpu_ns += actor->truth.cpu_ns;
            }
            assert_true(samples > cpu_ns / NS_PER_MS * (is_wine ? 1 : 3) / 4);
            assert_true(cpu_ns > 8 * machine.length_ns * 2 / 3);
        }
    }
}

static void a_call_that_only_gives_up_the_core_gets_none_of_a_crowds_time(void **state) {
    (void)state;
    build(true, 2, 2);
    add(16, (Actor){.work_ns = FOR_EVER_NS, .yield_ns = 3300 * NS_PER_US});
    int64_t yield_ns = 0, cpu_ns = 0;
    for (const Actor *actor = play(); actor < machine.actors + machine.count; actor++) {
        assert_right(actor, cpu_ns, 10);
        yield_ns += actor->sampled.yield_ns;
        cpu_ns += actor->sampled.cpu_ns;
    }
    assert_in_range(yield_ns, 1, cpu_ns * 3 / 100);
}

static void brief_threads_add_up(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        build(is_wine, 8, 3);
        for (int64_t i = 1; i <= 400; i++) {
            add(1, (Actor){.work_ns = 3 * NS_PER_MS, .born_ns = i * 7130 * NS_PER_US});
        }
        int64_t sampled_ns = 0;
        for (const Actor *actor = play(); actor < machine.actors + machine.count; actor++) {
            sampled_ns += actor->sampled.cpu_ns;
        }
        assert_within(sampled_ns, 3 * NS_PER_MS * 400, is_wine ? 6 : 1);
    }
}

static void waits_that_follow_at_once_are_told_apart(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        build(is_wine, 8, 10);
        add(1, (Actor){.wait_ns = 62500000});
        const Actor *actor = play();
        assert_right(actor, waits, 3);
        assert_right(actor, waited_ns, 2);
    }
}

static void totals_hold_when_the_sampler_is_late(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        build(is_wine, 8, 20);
        machine.most_delay_ns = 30 * NS_PER_MS;
        add(1, (Actor){.wait_ns = 62500000});
        add(1, (Actor){.work_ns = 40 * NS_PER_MS, .wait_ns = 60 * NS_PER_MS});
        const Actor *actors = play();
        assert_right(&actors[0], waited_ns, 2);
        assert_right(&actors[1], cpu_ns, 3);
        assert_right(&actors[1], waited_ns, 6);
    }
}

static void bursts_that_keep_the_sampler_from_a_core_still_add_up(void **state) {
    (void)state;
    build(true, 8, 10);
    machine.is_starved = true;
    machine.copy_ns = 200 * NS_PER_US;
    add(1, (Actor){.work_ns = 800 * NS_PER_US, .wait_ns = 10 * NS_PER_MS});
    const Actor *actor = play();
    assert_in_range(actor->samples, 1, actor->truth.cpu_ns / NS_PER_MS / 2);
    assert_right(actor, cpu_ns, 10);
}

static void a_slow_answer_is_no_ready_time(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        build(is_wine, 8, 4);
        machine.slow_answer_ns = 6 * NS_PER_MS;
        add(1, (Actor){.work_ns = FOR_EVER_NS});
        const Actor *actor = play();
        assert_right(actor, cpu_ns, 2);
        assert_in_range(actor->sampled.ready_ns, 0, machine.length_ns / 50);
    }
}

static void a_limit_on_holds_lowers_the_rate_and_keeps_the_totals(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        build(is_wine, 8, 4);
        machine.copy_ns = 200 * NS_PER_US;
        machine.most_held_share = 0.05;
        add(2, (Actor){.work_ns = FOR_EVER_NS});
        const Actor *actor = play();
        /* At 250 Hz, 300 holds take 1.2 s. The next 300 take 1.8 s as the rate halves, which leaves 1 s at
         * 125 Hz. */
        assert_within(actor->holds, 725, 10);
        assert_right(actor, cpu_ns, 2);
    }
}

static void idle_threads_are_seldom_held(void **state) {
    (void)state;
    for (int is_wine = 0; is_wine <= 1; is_wine++) {
        build(is_wine, 8, 10);
        add(1, (Actor){.work_ns = FOR_EVER_NS});
        add(100, (Actor){.wait_ns = FOR_EVER_NS});
        const Actor *actors = play();
        assert_within(actors[0].holds, 10000, 3);
        assert_in_range(actors[50].holds, 1, 20);
        assert_int_equal(actors[50].sampled.waits, 1);
        assert_true(actors[50].sampled.cpu_ns <= actors[50].truth.cpu_ns + (is_wine ? NS_PER_MS : 0));
        assert_right(&actors[50], waited_ns, 1);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_and_waiting_add_up_however_they_alternate),
        cmocka_unit_test(work_that_repeats_keeps_its_share_at_any_period),
        cmocka_unit_test(work_just_after_a_timer_is_not_seen_too_often),
        cmocka_unit_test(more_threads_than_cores_get_their_cpu_time_and_the_rest_is_ready_time),
        cmocka_unit_test(a_call_that_only_gives_up_the_core_gets_none_of_a_crowds_time),
        cmocka_unit_test(brief_threads_add_up),
        cmocka_unit_test(waits_that_follow_at_once_are_told_apart),
        cmocka_unit_test(idle_threads_are_seldom_held),
        cmocka_unit_test(totals_hold_when_the_sampler_is_late),
        cmocka_unit_test(bursts_that_keep_the_sampler_from_a_core_still_add_up),
        cmocka_unit_test(a_slow_answer_is_no_ready_time),
        cmocka_unit_test(a_limit_on_holds_lowers_the_rate_and_keeps_the_totals),
    };
    return RUN_TESTS(tests, count, arguments);
}
