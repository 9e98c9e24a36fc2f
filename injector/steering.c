/* All of the recorder's state belongs to its main thread, so other threads hand it jobs, one at a time. */
#include "injector/recorder_state.h"
#include "sampling/process/native.h"

struct Steering {
    Recorder *recorder;
    Lock turn; /* held by the thread whose job it is */
    bool (*_Atomic step)(Recorder *recorder, void *job);
    void *job;
    HANDLE done, ended;
    /* The same as `ended`, for frequent waits: under Wine a wait for a handle takes a core for its server. */
    bool has_ended;
    SRWLOCK end_lock;
    CONDITION_VARIABLE ending;
    Thread *pilot;
    bool has_started;
};

Steering *steering_open(Recorder *recorder) {
    Steering *steering = NEW(Steering);
    steering->recorder = recorder;
    steering->done = CreateEventW(NULL, FALSE, FALSE, NULL);
    steering->ended = CreateEventW(NULL, TRUE, FALSE, NULL);
    return steering;
}

static void run_pilot(void *context) {
    Steering *steering = context;
    steering->recorder->events->steer(steering, steering->recorder->events->context);
}

void steering_tend(Steering *steering) {
    if (!steering->recorder->ready_ns) {
        return;
    }
    if (!steering->has_started && steering->recorder->events->steer) {
        steering->pilot = thread_start(run_pilot, steering);
    }
    steering->has_started = true;
    if (steering->step && steering->step(steering->recorder, steering->job)) {
        steering->step = NULL;
        SetEvent(steering->done);
    }
}

void steering_end(Steering *steering) {
    SetEvent(steering->ended);
    AcquireSRWLockExclusive(&steering->end_lock);
    steering->has_ended = true;
    ReleaseSRWLockExclusive(&steering->end_lock);
    WakeAllConditionVariable(&steering->ending);
}

void steering_free(Steering *steering) {
    thread_join(steering->pilot);
    native_close(steering->done);
    native_close(steering->ended);
    free(steering);
}

bool steering_wait(Steering *steering, unsigned milliseconds) {
    AcquireSRWLockExclusive(&steering->end_lock);
    if (milliseconds && !steering->has_ended) {
        SleepConditionVariableSRW(&steering->ending, &steering->end_lock, milliseconds, 0);
    }
    bool goes_on = !steering->has_ended;
    ReleaseSRWLockExclusive(&steering->end_lock);
    return goes_on;
}

bool steering_run(Steering *steering, bool (*step)(Recorder *recorder, void *job), void *job, Error *error) {
    const HANDLE awaited[] = {steering->done, steering->ended};
    lock_acquire(&steering->turn);
    steering->job = job;
    steering->step = step;
    SetEvent(steering->recorder->requested);
    bool is_done = WaitForMultipleObjects(COUNT_OF(awaited), awaited, FALSE, INFINITE) == WAIT_OBJECT_0;
    lock_release(&steering->turn);
    return is_done || error_set(error, "the recording has ended.");
}

static bool catch_up(Recorder *recorder, void *unused) {
    (void)unused;
    drain_catch_up(&recorder->drain);
    return true;
}

bool steering_catch_up(Steering *steering, Error *error) {
    return steering_run(steering, catch_up, NULL, error);
}

int64_t steering_cost_so_far(Steering *steering) {
    Recorder *recorder = steering->recorder;
    uint32_t count = probe_table_count(&recorder->probes);
    SpoolTotals *totals = NEW_ARRAY(SpoolTotals, count);
    uint64_t ticks = 0;
    drain_add_totals(&recorder->drain, totals, count);
    for (uint32_t id = 0; id < count; id++) {
        ticks += totals[id].cost;
    }
    free(totals);
    return probe_clock_to_ns(&recorder->clock, ticks);
}

typedef struct {
    const char *key;
    int64_t value;
} Figure;

static bool note_figure(Recorder *recorder, void *job) {
    const Figure *figure = job;
    spool_meta(recorder->spool, figure->key, "%lld", (long long)figure->value);
    return true;
}

void steering_note_figure(Steering *steering, const char *key, int64_t value) {
    Error error;
    steering_run(steering, note_figure, &(Figure){key, value}, &error);
}
