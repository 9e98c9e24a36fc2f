#include "report/analysis/waits/contention.h"

#include "base/units.h"
#include "report/analysis/stacks/blame.h"
#include "report/analysis/waits/idle.h"

/* A busy program has waits under way at any moment, and their holders change too fast to be sure of. */
#define SHORTEST_HANG_NS (100 * NS_PER_MS)

typedef struct {
    Contentions found;
    Histories *histories;
    bool spans_processes; /* of one program */
    StrMap places;
    IntMap pair_places;
    Text key;
} Finder;

static const ThreadWait *unfinished_wait(const ThreadHistory *history) {
    const ThreadWait *last = history && history->waits.count ? vector_last(&history->waits) : NULL;
    if (!last || !last->is_unfinished) {
        return NULL;
    }
    /* A critical section gives up now and then, and starts to wait again. */
    const ThreadWait *first = last;
    while (first > history->waits.items && first->object && first[-1].object == first->object &&
           !first[-1].waker) {
        first--;
    }
    return last->woken_ns - first->start_ns >= SHORTEST_HANG_NS ? last : NULL;
}

static bool is_deadlocked(const Contentions *found, const ThreadWait *wait) {
    for (size_t i = 0; wait->is_unfinished && i < found->deadlocks.count; i++) {
        for (size_t j = 0; j < found->deadlocks.items[i].count; j++) {
            if (found->deadlocks.items[i].items[j] == wait) {
                return true;
            }
        }
    }
    return false;
}

/* Each thread waits for at most one other, so a walk that meets its own trail has found a cycle. */
static void find_deadlocks(Scope *scope, Histories *histories, Contentions *found) {
    uint64_t earlier = histories->last_mark;
    HistoryRange threads = histories_of_group(scope, histories);
    for (size_t i = 0; i < threads.count; i++) {
        uint64_t trail = ++histories->last_mark;
        const ThreadWait *first = unfinished_wait(threads.items[i]), *wait = first;
        if (!first || !scope_keeps_thread(scope, first->thread->thread->id)) {
            continue;
        }
        for (; wait && wait->thread->mark <= earlier; wait = unfinished_wait(wait->waker)) {
            wait->thread->mark = trail;
        }
        Deadlock cycle = {0};
        for (; wait && wait->thread->mark == trail && !(cycle.count && wait == cycle.items[0]);
             wait = unfinished_wait(wait->waker)) {
            vector_push(&cycle, wait);
        }
        if (cycle.count) {
            vector_push(&found->deadlocks, cycle);
        }
        if (wait_is_for_lock(first->kind) && !is_deadlocked(found, first)) {
            vector_push(&found->stuck, first);
        }
    }
}

/* A thread that ends, or that never lets go, leaves no stack of a release. */
static const CatalogStack *holder_stack_of(const ThreadWait *wait) {
    const ThreadHistory *holder = wait->waker;
    if (!holder || wait->waker_stack) {
        return holder ? wait->waker_stack : NULL;
    }
    int64_t middle_ns = wait->start_ns + (wait->woken_ns - wait->start_ns) / 2;
    size_t waits = history_waits_before(holder, middle_ns),
           samples = history_samples_before(holder, middle_ns);
    if (waits && holder->waits.items[waits - 1].woken_ns >= middle_ns) {
        return holder->waits.items[waits - 1].stack;
    }
    while (samples < holder->samples.count && !holder->samples.items[samples].stack) {
        samples++;
    }
    return samples < holder->samples.count && holder->samples.items[samples].time_ns <= wait->woken_ns
               ? holder->samples.items[samples].stack
               : NULL;
}

static bool is_idle(const ThreadWait *wait) {
    return !wait_is_for_lock(wait->kind) && wait->kind != WAIT_THREAD && !wait->waker &&
           wait_is_idle(wait->thread->thread, wait->stack, "UserRequest", false);
}

static size_t place_of(Finder *finder, const ThreadWait *wait) {
    bool idle = is_idle(wait);
    /* A name means the same in every process of a program, and an address does not. */
    bool is_shared = finder->spans_processes && !(wait->object && strcmp(wait->object, wait->address) == 0);
    bool has_address = !is_shared && !wait->is_one_of_many;
    text_truncate(&finder->key, 0);
    text_printf(&finder->key, "%lld %d %d ", is_shared ? 0 : (long long)wait->thread->thread->process->id,
                wait->kind, idle);
    text_add(&finder->key, wait->object ? wait->object : blamed_function(wait->stack)->label);
    text_add(&finder->key, has_address ? wait->address : NULL);
    StrMapEntry *entry = str_map_slot(&finder->places, text_str(&finder->key));
    if (!entry->value) {
        vector_push(&finder->found.objects, (Contention){.object = wait->object,
                                                         .address = has_address ? wait->address : NULL,
                                                         .kind = wait->kind,
                                                         .cause = idle ? CAUSE_IDLE : CAUSE_WORK});
        entry->value = finder->found.objects.count;
    }
    return (size_t)entry->value - 1;
}

static void add_wait(Finder *finder, const ThreadWait *wait, int64_t time_ns, const Filters *filters) {
    size_t index = place_of(finder, wait);
    Contention *contention = &finder->found.objects.items[index];
    contention->waits++;
    amount_add(&contention->total_ns, time_ns);
    contention->longest_ns = MAX(contention->longest_ns, time_ns);
    contention->cause = is_deadlocked(&finder->found, wait) ? CAUSE_DEADLOCK : contention->cause;

    const CatalogStack *holder = holder_stack_of(wait);
    uint64_t *place = int_map_slot(&finder->pair_places,
                                   hash_mix(hash_mix(index, blamed_function(wait->stack)->index),
                                            holder ? blamed_function(holder)->index + UINT64_C(1) : 0));
    if (!*place) {
        vector_push(&contention->pairs, (ContentionPair){.longest = wait, .holder_stack = holder});
        *place = contention->pairs.count;
    }
    ContentionPair *pair = &contention->pairs.items[*place - 1];
    if (wait->woken_ns - wait->start_ns > pair->longest->woken_ns - pair->longest->start_ns) {
        pair->longest = wait;
        pair->holder_stack = holder;
    }
    pair->waits++;
    amount_add(&pair->total_ns, time_ns);
    if (wait->waker) {
        critical_path_follow(&contention->meanwhile, finder->histories,
                             (Span){wait->thread->thread->id, MAX(wait->start_ns, filters->from_ns),
                                    filters->to_ns ? MIN(wait->woken_ns, filters->to_ns) : wait->woken_ns,
                                    0});
    }
}

static ContentionCause cause_of(const Contention *contention) {
    int64_t by_kind[STEP_UNSEEN + 1] = {0};
    for (size_t i = 0; i < contention->meanwhile.steps.count; i++) {
        amount_add(&by_kind[contention->meanwhile.steps.items[i].kind],
                   contention->meanwhile.steps.items[i].time_ns);
    }
    if (contention->cause != CAUSE_WORK) {
        return contention->cause;
    }
    if (by_kind[STEP_SLEEP] + by_kind[STEP_IO] > contention->total_ns / 2) {
        return by_kind[STEP_SLEEP] > by_kind[STEP_IO] ? CAUSE_HOLDER_SLEEPS : CAUSE_HOLDER_DOES_IO;
    }
    return wait_is_for_lock(contention->kind) ? CAUSE_CONTENDED : CAUSE_WORK;
}

static int by_pair_time(const void *left, const void *right) {
    const ContentionPair *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : COMPARE(a->longest->start_ns, b->longest->start_ns);
}

static int by_cost(const void *left, const void *right) {
    const Contention *a = left, *b = right;
    int order = COMPARE(contention_is_finding(b), contention_is_finding(a));
    order = order ? order : COMPARE(b->total_ns, a->total_ns);
    return order ? order : by_pair_time(a->pairs.items, b->pairs.items);
}

Contentions contentions_find(Scope *scope, Histories *histories) {
    Finder finder = {.histories = histories,
                     .spans_processes = scope->group && scope->group->extent == GROUP_PROGRAM};
    find_deadlocks(scope, histories, &finder.found);
    HistoryRange threads = histories_of_group(scope, histories);
    for (size_t i = 0; i < threads.count; i++) {
        const ThreadHistory *history = threads.items[i];
        for (size_t j = 0; scope_keeps_thread(scope, history->thread->id) && j < history->waits.count; j++) {
            const ThreadWait *wait = &history->waits.items[j];
            int64_t time_ns = scope_overlap(scope, history->thread->id, wait->start_ns,
                                            wait->woken_ns - wait->start_ns, wait->stack->id);
            if (time_ns && wait_is_for_object(wait->kind) && scope_keeps_stack(scope, wait->stack->id)) {
                add_wait(&finder, wait, time_ns, scope->filters);
            }
        }
    }
    for (size_t i = 0; i < finder.found.objects.count; i++) {
        Contention *contention = &finder.found.objects.items[i];
        vector_sort(&contention->pairs, by_pair_time);
        critical_path_finish(&contention->meanwhile);
        contention->cause = cause_of(contention);
    }
    vector_sort(&finder.found.objects, by_cost);
    str_map_free(&finder.places);
    int_map_free(&finder.pair_places);
    text_free(&finder.key);
    return finder.found;
}

void contentions_free(Contentions *contentions) {
    for (size_t i = 0; i < contentions->objects.count; i++) {
        vector_free(&contentions->objects.items[i].pairs);
        critical_path_free(&contentions->objects.items[i].meanwhile);
    }
    for (size_t i = 0; i < contentions->deadlocks.count; i++) {
        vector_free(&contentions->deadlocks.items[i]);
    }
    vector_free(&contentions->objects);
    vector_free(&contentions->deadlocks);
    vector_free(&contentions->stuck);
}
