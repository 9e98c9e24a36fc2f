/* All of the recorder's state belongs to its main thread, so other threads hand it jobs, one at a time. */
#include "base/system.h"
#include "base/units.h"
#include "injector/recorder_state.h"
#include "sampling/process/native.h"
#include "trace/spool/build.h"

struct Steering {
    Recorder *recorder;
    Lock turn; /* held by the thread whose job it is */
    bool (*_Atomic step)(Recorder *recorder, void *job);
    void *job;
    HANDLE done, ended;
    Thread *pilot;
    bool has_started;
    int64_t snapshot_ns; /* when the last was taken */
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
}

void steering_free(Steering *steering) {
    thread_join(steering->pilot);
    native_close(steering->done);
    native_close(steering->ended);
    free(steering);
}

bool steering_wait(Steering *steering, unsigned milliseconds) {
    return WaitForSingleObject(steering->ended, milliseconds) == WAIT_TIMEOUT;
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

bool steering_snapshot(Steering *steering, const char *path, SymbolSearch *search, Error *error) {
    const int64_t lag_ns = 50 * NS_PER_MS; /* the sampler writes a sample only once it knows its weight */
    int64_t since_ns = steering->snapshot_ns - lag_ns;
    steering->snapshot_ns = system_now_ns();
    return steering_catch_up(steering, error) &&
           spool_build_glimpse(steering->recorder->options->observer.trace_path, path, since_ns, search,
                               error);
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
