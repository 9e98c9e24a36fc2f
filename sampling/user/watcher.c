#include "sampling/user/watcher.h"

#include "base/system.h"
#include "base/thread.h"
#include "base/units.h"
#include "sampling/process/native.h"
#include "sampling/user/blocked_stacks.h"
#include "sampling/user/fine_timer.h"
#include "sampling/user/nudges.h"
#include "sampling/user/sampler.h"
#include "sampling/user/x86_stack.h"

#include <stdatomic.h>

/* How often processes are looked at, at least. */
#define UPKEEP_PERIOD_NS (5 * NS_PER_MS)

struct Watcher {
    Spool *spool;
    UserSampler *sampler;
    BlockedStacks *blocked; /* in place of the sampler; visited only if the kernel logs waits */
    bool kernel_logs_waits;
    Thread *thread;
    HANDLE timer;
    Nudges *nudges;
    atomic_bool stopping;
    Lock turnstile; /* passed on the way to `lock`, so that a busy sampler cannot starve callers */
    Lock lock;      /* over all that follows */
    VECTOR(WatchedProcess *) processes;
    IntMap ignored_threads;
    Inspection inspection;
    bool begun, sampling;
    int64_t sample_due_ns, wake_ns;
};

static void watcher_lock(Watcher *watcher) {
    lock_acquire(&watcher->turnstile);
    lock_acquire(&watcher->lock);
    lock_release(&watcher->turnstile);
}

void watcher_unlock(Watcher *watcher) {
    lock_release(&watcher->lock);
}

static void remove_process(Watcher *watcher, size_t index) {
    WatchedProcess *process = watcher->processes.items[index];
    if (watcher->sampler) {
        user_sampler_leave(watcher->sampler, process);
    }
    watched_process_close(process, system_now_ns());
    watcher->processes.items[index] = *vector_last(&watcher->processes);
    watcher->processes.count--;
}

static Holder *holder_of(Watcher *watcher) {
    return watcher->sampler ? &watcher->sampler->holder : blocked_stacks_holder(watcher->blocked);
}

static void visit_blocked(Watcher *watcher, bool is_last) {
    for (size_t i = 0; watcher->kernel_logs_waits && watcher->begun && i < watcher->processes.count; i++) {
        blocked_stacks_visit(watcher->blocked, watcher->processes.items[i], is_last);
    }
    const Inspection *inspection = &watcher->inspection;
    if (watcher->begun && inspection->inspect && (is_last || inspection->is_due(inspection->context)) &&
        (watcher->sampler || blocked_stacks_open_holder(watcher->blocked))) {
        inspection->inspect(inspection->context, holder_of(watcher), watcher->processes.items,
                            watcher->processes.count);
    }
}

/* Returns when the next tick is due. */
static int64_t tick(Watcher *watcher) {
    bool takes_samples =
        watcher->sampling && watcher->sample_due_ns <= MAX(watcher->wake_ns, system_now_ns());
    for (size_t i = 0; i < watcher->processes.count; i++) {
        watched_process_update(watcher->processes.items[i], &watcher->ignored_threads, system_now_ns());
    }
    if (takes_samples) {
        watcher->sample_due_ns =
            user_sampler_tick(watcher->sampler, watcher->processes.items, watcher->processes.count);
    }
    visit_blocked(watcher, false);
    for (size_t i = watcher->processes.count; i-- > 0;) {
        if (takes_samples || !watcher->sampling) {
            watched_process_drop_ended(watcher->processes.items[i], &watcher->ignored_threads,
                                       system_now_ns());
        }
        if (watcher->processes.items[i]->ended) {
            remove_process(watcher, i);
        }
    }
    int64_t now_ns = system_now_ns();
    bool samples_next = watcher->sampling && watcher->sample_due_ns < now_ns + 2 * UPKEEP_PERIOD_NS;
    watcher->wake_ns = samples_next ? watcher->sample_due_ns : now_ns + UPKEEP_PERIOD_NS;
    return watcher->wake_ns;
}

static void run(void *context) {
    Watcher *watcher = context;
    /* Being preempted while holding a thread would stop that one too. */
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    while (!watcher->stopping) {
        watcher_lock(watcher);
        int64_t due_ns = tick(watcher);
        watcher_unlock(watcher);
        nudges_rest_until(watcher->nudges, due_ns);
        fine_timer_sleep_until(watcher->timer, due_ns);
    }
    watcher_lock(watcher);
    visit_blocked(watcher, true);
    watcher_unlock(watcher);
}

static void recover(void *context) {
    watcher_unlock(context);
}

static void supervise(void *context) {
    Watcher *watcher = context;
    if (!holder_supervise(holder_of(watcher), (HoldingLoop){run, recover, watcher})) {
        spool_note(watcher->spool, "all",
                   "Sampling ended early, since Windows would start no thread for it.");
    }
}

Watcher *watcher_start(Spool *spool, uint64_t rate_hz, bool keeps_waits, Error *error) {
    Watcher *watcher = NEW(Watcher);
    watcher->spool = spool;
    watcher->sampler = rate_hz ? user_sampler_open(spool, rate_hz, keeps_waits, error) : NULL;
    if (rate_hz && !watcher->sampler) {
        watcher_stop(watcher);
        return NULL;
    }
    watcher->nudges = watcher->sampler ? nudges_start() : NULL;
    watcher->blocked = rate_hz ? NULL : blocked_stacks_new(spool);
    watcher->kernel_logs_waits = !rate_hz && keeps_waits;
    watcher->timer = fine_timer_create();
    watcher->thread = watcher->timer ? thread_start(supervise, watcher) : NULL;
    if (!watcher->thread) {
        error_system(error, "cannot start the sampling thread");
        watcher_stop(watcher);
        return NULL;
    }
    return watcher;
}

void watcher_guide_sampler(Watcher *watcher, double most_held_share, Sightings *sightings) {
    watcher_lock(watcher);
    if (watcher->sampler) {
        watcher->sampler->most_held_share = most_held_share;
        watcher->sampler->sightings = sightings;
    }
    watcher_unlock(watcher);
}

int64_t watcher_held_ns(Watcher *watcher) {
    watcher_lock(watcher);
    int64_t held_ns = watcher->sampler ? watcher->sampler->holder.held_ns : 0;
    watcher_unlock(watcher);
    return held_ns;
}

void watcher_add_inspection(Watcher *watcher, Inspection inspection) {
    watcher_lock(watcher);
    watcher->inspection = inspection;
    watcher_unlock(watcher);
}

void watcher_begin_sampling(Watcher *watcher) {
    watcher_lock(watcher);
    watcher->begun = true;
    watcher->sampling = watcher->sampler != NULL;
    watcher_unlock(watcher);
}

void watcher_stop(Watcher *watcher) {
    if (!watcher) {
        return;
    }
    watcher->stopping = true;
    thread_join(watcher->thread);
    nudges_stop(watcher->nudges);
    while (watcher->processes.count > 0) {
        remove_process(watcher, 0);
    }
    user_sampler_close(watcher->sampler);
    blocked_stacks_free(watcher->blocked);
    vector_free(&watcher->processes);
    int_map_free(&watcher->ignored_threads);
    native_close(watcher->timer);
    free(watcher);
}

void watcher_add_process(Watcher *watcher, HANDLE handle, SymbolSearch *search) {
    WatchedProcess *process = watched_process_open(
        handle,
        watcher->sampler || watcher->kernel_logs_waits || watcher->inspection.inspect ? holder_thread_access()
                                                                                      : 0,
        watcher->spool);
    if (process->threads.count == 0 && watcher->sampler && WaitForSingleObject(handle, 0) == WAIT_TIMEOUT) {
        spool_note(watcher->spool, "samples",
                   "Windows lets Sonde open no thread of process %u. Try an elevated prompt.", process->pid);
    }
    if (watcher->sampler || watcher->blocked) {
        x86_stack_prepare(&process->code, search);
    }
    process->interpreter = watcher->sampler && search && !process->is_wow64
                               ? live_interpreter_open(&process->code, search)
                               : NULL;
    watcher_lock(watcher);
    vector_push(&watcher->processes, process);
    watcher_unlock(watcher);
}

void watcher_ignore_thread(Watcher *watcher, uint32_t tid) {
    watcher_lock(watcher);
    int_map_slot(&watcher->ignored_threads, tid);
    watcher_unlock(watcher);
}

CodeMap *watcher_lock_code(Watcher *watcher, uint32_t pid) {
    watcher_lock(watcher);
    for (size_t i = 0; i < watcher->processes.count; i++) {
        if (watcher->processes.items[i]->pid == pid) {
            return &watcher->processes.items[i]->code;
        }
    }
    watcher_unlock(watcher);
    return NULL;
}
