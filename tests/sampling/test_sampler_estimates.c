/* The user-mode sampler's arithmetic, on threads whose every moment is known and on a clock of the test's
 * own. It runs both where the system tells a thread's state, as Windows does, and where it does not. */
#include "base/units.h"
#include "sampling/user/sampler.h"
#include "sampling/user/thread_state.h"
#include "tests/support/support.h"

#define START_NS NS_PER_SECOND
#define LENGTH_NS (10 * NS_PER_SECOND)

/* It runs and then waits, over and over. */
typedef struct {
    int64_t run_ns, wait_ns;
    bool shares_our_core; /* so whenever we look, we have just preempted it */
    int64_t sampled_ns, waited_ns, waits, holds;
} Actor;

static struct {
    int64_t now_ns;
    int64_t most_delay_ns; /* of a tick, as on a machine with no core to spare */
    bool tells_states;
    Actor actors[101];
} world;

static int64_t turn_of(const Actor *actor) {
    return (world.now_ns - START_NS) / (actor->run_ns + actor->wait_ns);
}

static bool is_running(const Actor *actor) {
    return (world.now_ns - START_NS) % (actor->run_ns + actor->wait_ns) < actor->run_ns;
}

int64_t __wrap_system_now_ns(void);
__typeof__(holder_open) __wrap_holder_open;
__typeof__(holder_snapshot) __wrap_holder_snapshot;
__typeof__(thread_state_query) __wrap_thread_state_query;
__typeof__(thread_waiting_call) __wrap_thread_waiting_call;
__typeof__(snapshot_stack) __wrap_snapshot_stack;
__typeof__(spool_sample) __wrap_spool_sample;
__typeof__(spool_wait) __wrap_spool_wait;

int64_t __wrap_system_now_ns(void) {
    return world.now_ns;
}

bool __wrap_holder_open(Holder *holder, Error *error) {
    (void)holder;
    (void)error;
    return true;
}

bool __wrap_holder_snapshot(Holder *holder, HANDLE process, HeldThread *thread, Snapshot *snapshot) {
    (void)holder;
    (void)process;
    Actor *actor = &world.actors[thread->tid];
    *snapshot =
        (Snapshot){.time_ns = world.now_ns, .frame.rip = is_running(actor), .stack = (const uint8_t *)""};
    snapshot->frame.registers[UNWIND_RBP] = (uint64_t)turn_of(actor);
    actor->holds++;
    world.now_ns += 50 * NS_PER_US;
    return true;
}

/* A hold wakes a thread too, to stop it. */
bool __wrap_thread_state_query(HANDLE thread, ThreadState *state) {
    if (thread != GetCurrentThread()) {
        const Actor *actor = thread;
        ThreadActivity awake = actor->shares_our_core ? THREAD_IS_READY : THREAD_IS_RUNNING;
        int64_t preemptions = actor->shares_our_core && is_running(actor) ? world.now_ns / NS_PER_US : 0;
        *state = (ThreadState){is_running(actor) ? awake : THREAD_IS_WAITING,
                               (uint32_t)(turn_of(actor) + 2 * actor->holds + preemptions), "UserRequest"};
    }
    return world.tells_states;
}

WaitingCall __wrap_thread_waiting_call(CodeMap *code, uint64_t rip, int64_t time_ns) {
    (void)code;
    (void)time_ns;
    return (WaitingCall){rip ? NULL : "UserRequest", false};
}

void __wrap_snapshot_stack(const Snapshot *snapshot, CodeMap *code, SpoolSample *sample,
                           uint64_t *addresses) {
    (void)code;
    sample->time_ns = snapshot->time_ns;
    addresses[sample->depth++] = snapshot->frame.rip;
}

void __wrap_spool_sample(Spool *spool, const SpoolSample *sample, const uint64_t *addresses) {
    (void)spool;
    assert_true(addresses[0]);
    world.actors[sample->tid].sampled_ns += sample->duration_ns;
}

void __wrap_spool_wait(Spool *spool, const SpoolSample *wait, const uint64_t *addresses, const char *reason) {
    (void)spool;
    assert_true(!addresses[0] && reason);
    world.actors[wait->tid].waited_ns += wait->duration_ns;
    world.actors[wait->tid].waits++;
}

/* The first actor, and `sleepers` more that never wake. */
static const Actor *play(bool tells_states, Actor first, uint32_t sleepers) {
    world.now_ns = START_NS;
    world.tells_states = tells_states;
    WatchedProcess process = {0};
    for (uint32_t i = 0; i <= sleepers; i++) {
        world.actors[i] = i ? (Actor){.wait_ns = 2 * LENGTH_NS} : first;
        vector_push(&process.threads, (WatchedThread){.held = {.handle = &world.actors[i], .tid = i}});
    }
    UserSampler *sampler = user_sampler_open(NULL, 1000, true, NULL);
    for (int64_t tick_ns = START_NS; tick_ns < START_NS + LENGTH_NS; tick_ns += NS_PER_MS) {
        tick_ns += (int64_t)(hash_mix((uint64_t)tick_ns, 0) % (uint64_t)(world.most_delay_ns + 1));
        world.now_ns = MAX(world.now_ns, tick_ns);
        user_sampler_count_tick(sampler, NS_PER_MS);
        user_sampler_visit(sampler, &process, tick_ns + NS_PER_MS);
    }
    user_sampler_leave(sampler, &process);
    vector_free(&process.threads);
    free(sampler);
    return world.actors;
}

static void assert_within(int64_t estimate, int64_t truth, int64_t percent) {
    assert_in_range(estimate, truth - truth * percent / 100, truth + truth * percent / 100);
}

static void assert_totals_are_right(bool tells_states, Actor first, uint32_t sleepers) {
    const Actor *actor = play(tells_states, first, sleepers);
    int64_t turns = LENGTH_NS / (first.run_ns + first.wait_ns);
    assert_within(actor->sampled_ns, turns * first.run_ns, 8);
    assert_within(actor->waited_ns, turns * first.wait_ns, 4);
    assert_within(actor->waits, turns, 4);
}

static void running_and_waiting_add_up_however_they_alternate(void **state) {
    (void)state;
    for (int tells_states = 0; tells_states <= 1; tells_states++) {
        assert_totals_are_right(tells_states, (Actor){.run_ns = 313000, .wait_ns = 4700000}, 0);
        assert_totals_are_right(tells_states, (Actor){.run_ns = 7310000, .wait_ns = 3170000}, 100);
        assert_totals_are_right(tells_states, (Actor){.run_ns = 20130000, .wait_ns = 229870000}, 100);
        assert_totals_are_right(tells_states,
                                (Actor){.run_ns = 5130000, .wait_ns = 9170000, .shares_our_core = true}, 0);
    }
}

static void waits_that_follow_at_once_are_told_apart(void **state) {
    (void)state;
    for (int tells_states = 0; tells_states <= 1; tells_states++) {
        const Actor *actor = play(tells_states, (Actor){.wait_ns = 62500000}, 0);
        assert_int_equal(actor->waits, 160);
        assert_within(actor->waited_ns, LENGTH_NS, 2);
    }
}

static void totals_hold_when_the_sampler_is_late(void **state) {
    (void)state;
    world.most_delay_ns = 30 * NS_PER_MS;
    for (int tells_states = 0; tells_states <= 1; tells_states++) {
        assert_within(play(tells_states, (Actor){.wait_ns = 62500000}, 0)->waited_ns, LENGTH_NS, 2);
        const Actor *actor = play(tells_states, (Actor){.run_ns = 40000000, .wait_ns = 60000000}, 0);
        assert_within(actor->sampled_ns, LENGTH_NS * 4 / 10, 6);
        assert_within(actor->waited_ns, LENGTH_NS * 6 / 10, 6);
    }
    world.most_delay_ns = 0;
}

static void idle_threads_are_seldom_held(void **state) {
    (void)state;
    for (int tells_states = 0; tells_states <= 1; tells_states++) {
        const Actor *actors = play(tells_states, (Actor){.run_ns = LENGTH_NS * 2}, 100);
        assert_within(actors[0].holds, 10000, 1);
        assert_in_range(actors[50].holds, 1, 16);
        assert_int_equal(actors[50].waits, 1);
        assert_int_equal(actors[50].sampled_ns, 0);
        assert_within(actors[50].waited_ns, LENGTH_NS, 1);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_and_waiting_add_up_however_they_alternate),
        cmocka_unit_test(waits_that_follow_at_once_are_told_apart),
        cmocka_unit_test(idle_threads_are_seldom_held),
        cmocka_unit_test(totals_hold_when_the_sampler_is_late),
    };
    return RUN_TESTS(tests, count, arguments);
}
