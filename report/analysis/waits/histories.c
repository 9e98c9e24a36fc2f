#include "report/analysis/waits/histories.h"

/* With more than this many instances, a field's waits say more added up than one by one. */
enum { FEW_INSTANCES = 8 };

typedef struct {
    const char *name, *address, *kind;
    bool is_one_of_many;
} Object;

typedef struct {
    Histories *histories;
    Scope *scope;
    IntMap kinds;   /* by stack, plus one */
    IntMap objects; /* by id */
} Loader;

static ThreadHistory *history_of(Loader *loader, int64_t thread_id) {
    uint64_t *slot = int_map_slot(&loader->histories->by_id, (uint64_t)thread_id);
    if (!*slot) {
        ThreadHistory *history = ARENA_NEW(&loader->histories->arena, ThreadHistory);
        history->thread = catalog_thread(loader->scope->catalog, thread_id);
        vector_push(&loader->histories->threads, history);
        *slot = (uint64_t)history;
    }
    return (ThreadHistory *)*slot;
}

static void load_samples(Loader *loader) {
    for (Cursor row =
             trace_select(loader->scope->trace,
                          "SELECT thread_id, time_ns, weight_ns, stack_id, 1 FROM t_sample WHERE thread_id "
                          "UNION ALL SELECT thread_id, start_ns, ready_ns, 0, 0 FROM t_wait "
                          "WHERE thread_id AND estimated AND ready_ns");
         cursor_next(&row);) {
        ThreadHistory *history = history_of(loader, cursor_integer(&row, 0));
        ThreadSample sample = {cursor_amount(&row, 1), cursor_amount(&row, 2), NULL};
        if (cursor_integer(&row, 4)) {
            sample.stack = catalog_stack(loader->scope->catalog, cursor_integer(&row, 3));
            amount_add(&history->cpu_ns, sample.weight_ns);
        }
        vector_push(&history->samples, sample);
    }
}

static void load_objects(Loader *loader) {
    Arena *arena = &loader->histories->arena;
    for (Cursor row = trace_select(loader->scope->trace,
                                   "SELECT id, coalesce(name, label), label, kind, name NOT NULL AND "
                                   "count(*) OVER (PARTITION BY name) > %d FROM t_object",
                                   FEW_INSTANCES);
         cursor_next(&row);) {
        Object object = {arena_str(arena, cursor_str(&row, 1)), arena_str(arena, cursor_str(&row, 2)),
                         arena_str(arena, cursor_str(&row, 3)), cursor_integer(&row, 4) != 0};
        *int_map_slot(&loader->objects, (uint64_t)cursor_integer(&row, 0)) =
            (uint64_t)arena_copy(arena, &object, sizeof object);
    }
}

static void describe_wait(Loader *loader, const Cursor *row, ThreadWait *wait) {
    enum { REASON = 9, OBJECT_ID };
    const Object *object =
        (const Object *)int_map_get(&loader->objects, (uint64_t)cursor_integer(row, OBJECT_ID));
    uint64_t *kind = int_map_slot(&loader->kinds, wait->stack->index);
    *kind = *kind ? *kind : (uint64_t)wait_kind_of_stack(wait->stack) + 1;
    wait->kind = wait_kind_of((WaitKind)(*kind - 1), object ? object->kind : NULL, cursor_text(row, REASON));
    if (object) {
        wait->object_id = cursor_integer(row, OBJECT_ID);
        wait->object = object->name;
        wait->address = object->address;
        wait->is_one_of_many = object->is_one_of_many;
    }
}

static void load_waits(Loader *loader) {
    Catalog *catalog = loader->scope->catalog;
    for (Cursor row = trace_select(
             loader->scope->trace,
             "SELECT thread_id, start_ns, start_ns + duration_ns, ready_ns, stack_id, "
             "coalesce(waker_thread_id, holder_thread_id), waker_stack_id, estimated, unfinished, reason, "
             "object_id FROM t_wait "
             "WHERE thread_id AND (duration_ns OR NOT estimated)");
         cursor_next(&row);) {
        int64_t waker_id = cursor_integer(&row, 5), waker_stack_id = cursor_integer(&row, 6);
        ThreadWait wait = {.thread = history_of(loader, cursor_integer(&row, 0)),
                           .start_ns = cursor_amount(&row, 1),
                           .woken_ns = MAX(cursor_amount(&row, 1), cursor_amount(&row, 2)),
                           .stack = catalog_stack(catalog, cursor_integer(&row, 4)),
                           .waker_stack = waker_stack_id ? catalog_stack(catalog, waker_stack_id) : NULL,
                           .is_estimated = cursor_integer(&row, 7) != 0,
                           .is_unfinished = cursor_integer(&row, 8) != 0};
        loader->histories->has_wakers |= waker_id != 0;
        wait.end_ns = wait.woken_ns + cursor_amount(&row, 3);
        describe_wait(loader, &row, &wait);
        /* A timer or a device wakes a thread from whichever thread happens to be running. */
        bool has_waker = wait.kind != WAIT_SLEEP && catalog_thread(catalog, waker_id)->tid &&
                         (waker_id != wait.thread->thread->id || wait.is_unfinished);
        wait.waker = has_waker ? history_of(loader, waker_id) : NULL;
        vector_push(&wait.thread->waits, wait);
    }
}

static int by_start(const void *left, const void *right) {
    const ThreadWait *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a->end_ns, b->end_ns);
}

static int by_time(const void *a, const void *b) {
    return COMPARE(((const ThreadSample *)a)->time_ns, ((const ThreadSample *)b)->time_ns);
}

/* Where two waits overlap, the estimate gives way. */
static void put_in_order(ThreadHistory *history) {
    vector_sort(&history->samples, by_time);
    vector_sort(&history->waits, by_start);
    for (size_t i = 1; i < history->waits.count; i++) {
        ThreadWait *wait = &history->waits.items[i], *before = wait - 1;
        if (before->is_estimated && !wait->is_estimated) {
            before->end_ns = MAX(MIN(before->end_ns, wait->start_ns), before->start_ns);
            before->woken_ns = MIN(before->woken_ns, before->end_ns);
        }
        wait->start_ns = MAX(wait->start_ns, before->end_ns);
        wait->woken_ns = MAX(wait->woken_ns, wait->start_ns);
        wait->end_ns = MAX(wait->end_ns, wait->start_ns);
    }
}

static void load_lifetimes(Loader *loader) {
    Trace *trace = loader->scope->trace;
    for (Cursor row = trace_select(
             trace,
             "SELECT t.id, max(coalesce(t.start_ns, p.start_ns, 0), %lld), coalesce(t.end_ns, "
             "p.end_ns, %lld) FROM t_thread t LEFT JOIN t_process p ON p.id = t.process_id",
             (long long)trace_meta_number(trace, "window_start_ns", 0), (long long)trace_duration_ns(trace));
         cursor_next(&row);) {
        ThreadHistory *history =
            (ThreadHistory *)int_map_get(&loader->histories->by_id, (uint64_t)cursor_integer(&row, 0));
        if (history) {
            history->start_ns = cursor_amount(&row, 1);
            history->end_ns = MAX(cursor_amount(&row, 2), history->start_ns);
        }
    }
}

static Histories *read_histories(Scope *scope) {
    Loader loader = {.histories = NEW(Histories), .scope = scope};
    load_samples(&loader);
    load_objects(&loader);
    load_waits(&loader);
    load_lifetimes(&loader);
    for (size_t i = 0; i < loader.histories->threads.count; i++) {
        put_in_order(loader.histories->threads.items[i]);
    }
    int_map_free(&loader.kinds);
    int_map_free(&loader.objects);
    return loader.histories;
}

Histories *histories_load(Scope *scope) {
    if (!scope->histories) {
        scope->histories = read_histories(scope);
        scope->histories->users = 1;
        for (size_t i = 0; i < scope->histories->threads.count; i++) {
            amount_add(&scope->histories->cpu_ns, scope->histories->threads.items[i]->cpu_ns);
        }
    }
    scope->histories->users++;
    return scope->histories;
}

static int compare_owners(const CatalogThread *a, const CatalogThread *b, GroupExtent extent) {
    int order = extent >= GROUP_PROGRAM ? strcmp(a->process->name, b->process->name) : 0;
    order = order || extent < GROUP_PROCESS ? order : COMPARE(a->process->id, b->process->id);
    return order || extent < GROUP_THREAD ? order : COMPARE(a->id, b->id);
}

static int by_owner(const void *left, const void *right) {
    return compare_owners((*(ThreadHistory *const *)left)->thread, (*(ThreadHistory *const *)right)->thread,
                          GROUP_THREAD);
}

HistoryRange histories_of_group(const Scope *scope, Histories *histories) {
    const ScopeGroup *group = scope->group;
    size_t count = histories->threads.count, first = 0;
    if (!group || group->extent == GROUP_EVERYONE || !count) {
        return (HistoryRange){histories->threads.items, count};
    }
    if (!histories->by_owner) {
        histories->by_owner = (ThreadHistory **)arena_copy(
            &histories->arena, (const void *)histories->threads.items, count * sizeof(ThreadHistory *));
        qsort((void *)histories->by_owner, count, sizeof(ThreadHistory *), by_owner);
    }
    for (size_t high = count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (compare_owners(histories->by_owner[middle]->thread, group->member, group->extent) < 0) {
            first = middle + 1;
        } else {
            high = middle;
        }
    }
    size_t end = first;
    while (end < count &&
           compare_owners(histories->by_owner[end]->thread, group->member, group->extent) == 0) {
        end++;
    }
    return (HistoryRange){histories->by_owner + first, end - first};
}

void histories_free(Histories *histories) {
    if (!histories || --histories->users) {
        return;
    }
    for (size_t i = 0; i < histories->threads.count; i++) {
        vector_free(&histories->threads.items[i]->waits);
        vector_free(&histories->threads.items[i]->samples);
    }
    vector_free(&histories->threads);
    int_map_free(&histories->by_id);
    arena_free(&histories->arena);
    free(histories);
}

/* Each item begins with its time. */
static size_t count_before(const void *items, size_t count, size_t size, int64_t time_ns) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (*(const int64_t *)((const char *)items + middle * size) < time_ns) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

size_t history_waits_before(const ThreadHistory *history, int64_t time_ns) {
    return count_before(history->waits.items, history->waits.count, sizeof(ThreadWait), time_ns);
}

size_t history_samples_before(const ThreadHistory *history, int64_t time_ns) {
    return count_before(history->samples.items, history->samples.count, sizeof(ThreadSample), time_ns);
}
