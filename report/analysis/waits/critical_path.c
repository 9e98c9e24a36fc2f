/* The path is walked backwards from its end. At a wait, it moves to the thread that ended the wait. After a
 * join or a signal it stays there, since whatever the waiter did before could have been slower at no cost.
 * After a lock it comes back as the wait begins, since the holder's earlier work was in nobody's way. */
#include "report/analysis/waits/critical_path.h"

#include "report/analysis/stacks/blame.h"

/* A thread's time on the path outside its waits. Many stretches are too short to hold a sample, so they are
 * added up first, and then shared among the samples of all of them. */
typedef struct {
    const CatalogThread *thread;
    int64_t time_ns, cpu_ns, ready_ns;
    IntMap weights; /* by CatalogStack */
} Run;

/* A thread that the path is on, until it has gone back to `floor_ns`. */
typedef struct {
    ThreadHistory *history;
    int64_t floor_ns;
} Visit;

typedef struct {
    CriticalPath *path;
    Histories *histories;
    VECTOR(Visit) visits;
    int64_t now_ns;
} Walk;

static uint64_t group_of(const GroupKeys *keys, const CatalogThread *thread, const CatalogStack *stack) {
    const CatalogFunction *function = stack ? blamed_function(stack) : NULL;
    uint64_t code = 0;
    if (function && (!keys->count || group_keys_have(keys, BY_FUNCTION))) {
        code = function->index + UINT64_C(1);
    } else if (function && function->module && group_keys_have(keys, BY_MODULE)) {
        code = hash_bytes(function->module->label, strlen(function->module->label));
    }
    return hash_mix(code, thread ? group_keys_owner(keys, thread, CPU_UNKNOWN) : 0);
}

static void add_step(CriticalPath *path, StepKind kind, const CatalogThread *thread,
                     const CatalogStack *stack, int64_t time_ns) {
    if (time_ns <= 0 || (stack && path->excluding && scope_excludes_stack(path->excluding, stack->id))) {
        return;
    }
    uint64_t *place = int_map_slot(&path->step_places, hash_mix(group_of(&path->keys, thread, stack), kind));
    if (!*place) {
        vector_push(&path->steps, (PathStep){.kind = kind, .thread = thread, .member = thread});
        *place = path->steps.count;
    }
    PathStep *step = &path->steps.items[*place - 1];
    step->thread = step->thread == thread ? thread : NULL;
    step->stack = time_ns > step->heaviest_ns ? stack : step->stack;
    step->heaviest_ns = MAX(step->heaviest_ns, time_ns);
    amount_add(&step->time_ns, time_ns);
}

static void add_run(CriticalPath *path, const ThreadHistory *history, int64_t from_ns, int64_t to_ns) {
    uint64_t *slot = int_map_slot(&path->runs, (uint64_t)history->thread->id);
    *slot = *slot ? *slot : (uint64_t)NEW(Run);
    Run *run = (Run *)*slot;
    run->thread = history->thread;
    amount_add(&run->time_ns, to_ns - from_ns);
    for (size_t i = history_samples_before(history, from_ns);
         i < history->samples.count && history->samples.items[i].time_ns < to_ns; i++) {
        const ThreadSample *sample = &history->samples.items[i];
        amount_add(sample->stack ? &run->cpu_ns : &run->ready_ns, sample->weight_ns);
        if (sample->stack) {
            amount_add((int64_t *)int_map_slot(&run->weights, (uint64_t)sample->stack), sample->weight_ns);
        }
    }
}

static void add_link(CriticalPath *path, const ThreadWait *wait, int64_t time_ns) {
    uint64_t waker = wait->waker_stack ? blamed_function(wait->waker_stack)->index + UINT64_C(1) : 0;
    uint64_t *place =
        int_map_slot(&path->link_places, hash_mix(hash_mix(blamed_function(wait->stack)->index, waker),
                                                  (uint64_t)wait->object_id));
    if (!*place) {
        vector_push(&path->links, (PathLink){.wait = wait});
        *place = path->links.count;
    }
    PathLink *link = &path->links.items[*place - 1];
    link->wait =
        wait->woken_ns - wait->start_ns > link->wait->woken_ns - link->wait->start_ns ? wait : link->wait;
    link->count++;
    amount_add(&link->time_ns, time_ns);
}

static void go_back_to(Walk *walk, int64_t time_ns) {
    walk->now_ns = time_ns;
    walk->histories->last_mark++;
}

/* A thread's mark says that the path has been on it at this very time, as happens in a deadlock. */
static bool follow_waker(Walk *walk, const ThreadWait *wait, int64_t from_ns) {
    ThreadHistory *waker = wait->waker;
    wait->thread->mark = walk->histories->last_mark;
    if (!waker || waker->mark == walk->histories->last_mark || waker->start_ns >= walk->now_ns ||
        !(waker->waits.count || waker->samples.count)) {
        return false;
    }
    /* The kernel and its drivers wake threads too, but only for a moment's work on their behalf. */
    bool comes_back = wait_is_for_lock(wait->kind) || !wait_is_for_object(wait->kind) || wait->is_unfinished;
    Visit visit = {waker, MAX(comes_back ? from_ns : vector_last(&walk->visits)->floor_ns, waker->start_ns)};
    add_link(walk->path, wait, walk->now_ns - MAX(from_ns, waker->start_ns));
    vector_push(&walk->visits, visit);
    return true;
}

static void take_step(Walk *walk) {
    const Visit visit = *vector_last(&walk->visits);
    const ThreadHistory *history = visit.history;
    size_t before = history_waits_before(history, walk->now_ns);
    const ThreadWait *wait = before ? &history->waits.items[before - 1] : NULL;
    if (!wait || wait->end_ns < walk->now_ns) {
        int64_t from_ns = MAX(wait ? wait->end_ns : 0, visit.floor_ns);
        add_run(walk->path, history, from_ns, walk->now_ns);
        go_back_to(walk, from_ns);
    } else if (wait->woken_ns < walk->now_ns) {
        int64_t from_ns = MAX(wait->woken_ns, visit.floor_ns);
        add_step(walk->path, STEP_READY, history->thread, NULL, walk->now_ns - from_ns);
        go_back_to(walk, from_ns);
    } else {
        int64_t from_ns = MAX(wait->start_ns, visit.floor_ns);
        /* A disk's completion can come by way of another thread, whose own doings explain nothing. */
        if (wait->kind == WAIT_IO || !follow_waker(walk, wait, from_ns)) {
            StepKind kind = wait->kind == WAIT_SLEEP ? STEP_SLEEP
                            : wait->kind == WAIT_IO  ? STEP_IO
                                                     : STEP_WAIT;
            add_step(walk->path, kind, history->thread, wait->stack, walk->now_ns - from_ns);
            walk->path->is_estimated |= wait->is_estimated;
            go_back_to(walk, from_ns);
        }
    }
}

void critical_path_follow(CriticalPath *path, Histories *histories, Span span) {
    ThreadHistory *history = (ThreadHistory *)int_map_get(&histories->by_id, (uint64_t)span.thread_id);
    int64_t length_ns = MAX(span.end_ns - span.start_ns, 0);
    amount_add(&path->total_ns, length_ns);
    if (!history) {
        add_step(path, STEP_UNSEEN, NULL, NULL, length_ns);
        return;
    }
    Walk walk = {.path = path, .histories = histories};
    go_back_to(&walk, span.end_ns);
    vector_push(&walk.visits, (Visit){history, span.start_ns});
    while (walk.visits.count) {
        if (walk.now_ns <= vector_last(&walk.visits)->floor_ns) {
            walk.visits.count--;
        } else {
            take_step(&walk);
        }
    }
    vector_free(&walk.visits);
}

static void share_out(CriticalPath *path, const Run *run) {
    double seen_ns = (double)run->cpu_ns + (double)run->ready_ns;
    double scale = seen_ns > (double)run->time_ns ? (double)run->time_ns / seen_ns : 1;
    int64_t ready_ns = (int64_t)((double)run->ready_ns * scale), left_ns = run->time_ns - ready_ns;
    add_step(path, STEP_READY, run->thread, NULL, ready_ns);
    for (size_t i = 0; i < run->weights.capacity; i++) {
        const IntMapEntry *entry = &run->weights.entries[i];
        int64_t time_ns = entry->used ? (int64_t)((double)entry->value * scale) : 0;
        add_step(path, STEP_CPU, run->thread, (const CatalogStack *)entry->key, time_ns);
        left_ns -= time_ns;
    }
    /* What rounding leaves over is not worth a row. */
    add_step(path, STEP_UNSEEN, run->thread, NULL, scale < 1 ? 0 : left_ns);
}

static int by_step_time(const void *left, const void *right) {
    const PathStep *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
           : a->stack && b->stack ? strcmp(blamed_function(a->stack)->label, blamed_function(b->stack)->label)
                                  : COMPARE(a->kind, b->kind);
}

static int by_link_time(const void *left, const void *right) {
    const PathLink *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                    : COMPARE(a->wait->start_ns, b->wait->start_ns);
}

static void drain_runs(CriticalPath *path, bool is_wanted) {
    for (size_t i = 0; i < path->runs.capacity; i++) {
        Run *run = path->runs.entries[i].used ? (Run *)path->runs.entries[i].value : NULL;
        if (run && is_wanted) {
            share_out(path, run);
        }
        if (run) {
            int_map_free(&run->weights);
            free(run);
        }
    }
    int_map_free(&path->runs);
    int_map_free(&path->step_places);
    int_map_free(&path->link_places);
}

void critical_path_finish(CriticalPath *path) {
    drain_runs(path, true);
    vector_sort(&path->steps, by_step_time);
    vector_sort(&path->links, by_link_time);
}

void critical_path_free(CriticalPath *path) {
    drain_runs(path, false);
    vector_free(&path->steps);
    vector_free(&path->links);
}

static const ThreadHistory *main_thread(Scope *scope, HistoryRange threads) {
    IntMap cpu_by_process = {0};
    for (size_t i = 0; i < threads.count; i++) {
        const ThreadHistory *history = threads.items[i];
        amount_add((int64_t *)int_map_slot(&cpu_by_process, (uint64_t)history->thread->process->id),
                   history->cpu_ns);
    }
    const ThreadHistory *best = NULL;
    uint64_t best_ns = 0;
    for (size_t i = 0; i < threads.count; i++) {
        const ThreadHistory *history = threads.items[i];
        uint64_t process_ns = int_map_get(&cpu_by_process, (uint64_t)history->thread->process->id);
        int order = !best ? 1 : COMPARE(process_ns, best_ns);
        order = order ? order : COMPARE(history->thread->is_first, best->thread->is_first);
        order = order ? order : COMPARE(history->cpu_ns, best->cpu_ns);
        if (order > 0 && history->thread->tid && (history->waits.count || history->samples.count) &&
            scope_keeps_thread(scope, history->thread->id)) {
            best = history;
            best_ns = process_ns;
        }
    }
    int_map_free(&cpu_by_process);
    return best;
}

bool critical_path_span(Scope *scope, Histories *histories, Span *span) {
    const Filters *filters = scope->filters;
    *span = (Span){0};
    if (filters->call) {
        for (Cursor row = trace_select(
                 scope->trace,
                 "SELECT thread_id, start_ns, start_ns + duration_ns FROM t_call WHERE id = %lld",
                 (long long)filters->call);
             cursor_next(&row);) {
            *span = (Span){cursor_integer(&row, 0), cursor_amount(&row, 1), cursor_amount(&row, 2), 0};
        }
    } else {
        const ThreadHistory *history = main_thread(scope, histories_of_group(scope, histories));
        *span = history ? (Span){history->thread->id, history->start_ns, history->end_ns, 0} : *span;
    }
    span->start_ns = MAX(span->start_ns, filters->from_ns);
    span->end_ns = MAX(filters->to_ns ? MIN(span->end_ns, filters->to_ns) : span->end_ns, span->start_ns);
    return span->thread_id != 0;
}
