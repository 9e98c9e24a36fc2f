#include "report/analysis/why/moments.h"

#include "report/analysis/stacks/blame.h"
#include "report/analysis/stacks/profile.h"
#include "report/analysis/waits/idle.h"

/* A thread with less of the CPU time than this is taken to sleep because it has nothing to do. */
#define WORKER_SHARE 0.05
/* A program that runs for less of its life than this is slow because it waits. */
#define MOSTLY_WAITING 0.2

static const struct {
    Doing doing;
    const char *names;
} functions_by_doing[] = {
    {DOING_EXCEPTION, "_CxxThrowException __cxa_throw __cxa_rethrow __cxa_*_catch __cxa_*_exception "
                      "_Unwind_R* RtlRestoreContext RtlRaiseException "
                      "RaiseException RtlDispatchException RtlUnwind* KiUserExceptionDispatch*"},
    {DOING_FILE, "??CreateFile ??OpenFile ??ReadFile ??WriteFile ??FlushBuffersFile CreateFile? ReadFile "
                 "WriteFile fopen* _wfopen* _fsopen fclose fflush _close _open _read _write CloseHandle "
                 "??Close ??*InformationFile GetFileType GetFileInformation* SetFilePointer*"},
    {DOING_ALLOCATION, "Rtl*AllocateHeap* Rtl*FreeHeap* HeapAlloc HeapFree malloc calloc realloc free "
                       "_malloc_base _free_base operator?new* operator?delete* VirtualAlloc* VirtualFree*"},
    {DOING_LOCK, "*EnterCriticalSection* RtlpWait*CriticalSection *AcquireSRWLock* _Mtx_lock "
                 "pthread_mutex_lock pthread_rwlock_??lock pthread_spin_lock"},
    {DOING_SLEEP, "Sleep SleepEx ??DelayExecution nanosleep"},
    {DOING_SIGNAL_WAIT, "*SleepConditionVariable* *WaitForSingleObject* *WaitForMultipleObjects* "
                        "*WaitOnAddress pthread_cond_*wait"},
};

static Doing doing_of(Moments *moments, const CatalogFunction *function) {
    uint64_t *known = int_map_slot(&moments->functions, function->index);
    for (size_t i = 0; !*known && function->name && i < COUNT_OF(functions_by_doing); i++) {
        for (Str names = str_from(functions_by_doing[i].names); !*known && names.size;) {
            if (wildcard_match(str_next(&names, ' '), str_from(function->name))) {
                *known = functions_by_doing[i].doing + 1u;
            }
        }
    }
    *known = MAX(*known, DOING_OTHER + 1u);
    return (Doing)(*known - 1);
}

/* The unwinder calls back into the program, so a throw is blamed on what lies outside all of it. */
static uint32_t depth_of_throw(Moments *moments, const CatalogStack *stack) {
    uint32_t found = 0;
    for (uint32_t depth = 0; depth + 1 < stack->depth; depth++) {
        found = doing_of(moments, stack->frames[depth]->function) == DOING_EXCEPTION ? depth + 1 : found;
    }
    return found;
}

static void locate(Moments *moments, Whereabouts *at) {
    const CatalogStack *stack = at->stack;
    uint32_t own = depth_of_throw(moments, stack), host = blamed_from(stack, own);
    /* Code that was inlined from a header is a helper of many functions, and says less than they do. */
    Str file = str_from(stack->frames[host]->file);
    while (own < host &&
           !(frame_is_own(stack->frames[own]) && str_equal(file, str_from(stack->frames[own]->file)))) {
        own++;
    }
    at->place.frame = stack->frames[own];
    at->host = stack->frames[host]->function;
    for (uint32_t depth = own + 1; depth < stack->depth && !at->place.caller; depth++) {
        const CatalogFrame *frame = stack->frames[depth];
        bool is_caller = frame_is_own(frame) && frame->function != at->place.frame->function;
        at->place.caller = is_caller ? frame->function : NULL;
    }
    for (uint32_t depth = 0; depth < own; depth++) {
        const CatalogFrame *frame = stack->frames[depth];
        Doing doing = doing_of(moments, frame->function);
        at->doing = MAX(at->doing, doing);
        at->inside =
            frame->function->name && !frame->inlined && !frame_is_own(frame) ? frame->function : at->inside;
    }
}

const Whereabouts *moments_locate(Moments *moments, int64_t stack_id) {
    uint64_t *known = int_map_slot(&moments->stacks, (uint64_t)stack_id);
    if (!*known) {
        Whereabouts *at = ARENA_NEW(&moments->arena, Whereabouts);
        at->stack = catalog_stack(moments->scope->catalog, stack_id);
        if (stack_id) {
            locate(moments, at);
        }
        *known = (uintptr_t)at;
    }
    return (const Whereabouts *)(uintptr_t)*known;
}

Occupancy *occupancy_new(const Moments *moments) {
    Occupancy *occupancy = NEW(Occupancy);
    occupancy->slice_ns = ((double)moments->end_ns + 1) / (double)TIME_SLICES;
    return occupancy;
}

static size_t slice_at(const Occupancy *occupancy, int64_t time_ns) {
    return (size_t)MIN((double)time_ns / occupancy->slice_ns, TIME_SLICES - 1);
}

static double ns_in_slice(const Occupancy *occupancy, const Moment *moment, size_t slice) {
    double from_ns = (double)slice * occupancy->slice_ns, start_ns = (double)moment->start_ns;
    return MIN(from_ns + occupancy->slice_ns, start_ns + (double)moment->duration_ns) -
           MAX(from_ns, start_ns);
}

void occupancy_add(Occupancy *occupancy, const Moment *moment) {
    size_t last = slice_at(occupancy, moment->start_ns + moment->duration_ns);
    for (size_t slice = slice_at(occupancy, moment->start_ns); slice <= last; slice++) {
        occupancy->threads[slice] += (float)(ns_in_slice(occupancy, moment, slice) / occupancy->slice_ns);
    }
}

double occupancy_during(const Occupancy *occupancy, const Moment *moment, double most) {
    double sum = 0;
    size_t last = slice_at(occupancy, moment->start_ns + moment->duration_ns);
    for (size_t slice = slice_at(occupancy, moment->start_ns); slice <= last; slice++) {
        sum += ns_in_slice(occupancy, moment, slice) * MIN(occupancy->threads[slice], most);
    }
    return sum / (double)MAX(moment->duration_ns, 1);
}

static void add(Moments *moments, Moment moment) {
    moments->end_ns = MAX(moments->end_ns, moment.start_ns + moment.duration_ns);
    vector_push(&moments->list, moment);
}

static void add_sample(void *context, const ProfileEvent *sample) {
    Moments *moments = context;
    const Whereabouts *at = moments_locate(moments, sample->stack_id);
    if (!stack_is_probe_overhead(at->stack)) {
        add(moments, (Moment){.thread_id = sample->thread_id,
                              .start_ns = amount_within_bounds(sample->time_ns),
                              .duration_ns = sample->weight,
                              .weight_ns = sample->weight,
                              .at = at});
    }
}

/* Waiting for a CPU is the machine's doing, and is left out. */
static void add_waits(Moments *moments) {
    Scope *scope = moments->scope;
    for (Cursor row =
             trace_select(scope->trace, "SELECT thread_id, start_ns, duration_ns, stack_id, reason, "
                                        "waker_stack_id FROM t_wait WHERE reason IS NOT 'Preempted'");
         cursor_next(&row);) {
        ProfileEvent wait = {.thread_id = cursor_integer(&row, 0),
                             .time_ns = cursor_amount(&row, 1),
                             .duration_ns = cursor_amount(&row, 2),
                             .stack_id = cursor_integer(&row, 3)};
        if (!wait.stack_id || !profile_clip_wait(scope, &wait)) {
            continue;
        }
        const Whereabouts *at = moments_locate(moments, wait.stack_id);
        bool is_idle = at->doing < DOING_SLEEP && wait_is_idle(catalog_thread(scope->catalog, wait.thread_id),
                                                               at->stack, cursor_text(&row, 4), false);
        if (!is_idle && !stack_is_probe_overhead(at->stack)) {
            add(moments, (Moment){.thread_id = wait.thread_id,
                                  .start_ns = wait.time_ns,
                                  .duration_ns = wait.duration_ns,
                                  .weight_ns = wait.weight,
                                  .at = at,
                                  .waker_stack_id = cursor_integer(&row, 5),
                                  .is_wait = true});
        }
    }
}

/* A sleep in a thread's outermost function only paces it. */
static bool may_wait_for_others(const Moment *moment) {
    const Whereabouts *at = moment->at;
    return moment->is_wait && (at->doing < DOING_SLEEP || (at->doing == DOING_SLEEP && !at->place.caller));
}

/* A thread that waits for another to finish is not a cause: what the other does is. `busy` is who worked. */
static void discount_waits_for_others(Moments *moments, const Occupancy *busy) {
    enum { MOST_THREADS = 4 };
    const double gap_share = 0.5; /* samples come at random, so even steady work leaves gaps */
    for (size_t i = 0; i < moments->list.count; i++) {
        Moment *moment = &moments->list.items[i];
        if (may_wait_for_others(moment) && occupancy_during(busy, moment, MOST_THREADS) > gap_share) {
            moment->weight_ns = 0;
        }
    }
}

static void discount_idle_waits(Moments *moments) {
    IntMap cpu_ns = {0};
    int64_t all_cpu_ns = 0;
    for (size_t i = 0; i < moments->list.count && !moments->list.items[i].is_wait; i++) {
        *int_map_slot(&cpu_ns, (uint64_t)moments->list.items[i].thread_id) +=
            (uint64_t)moments->list.items[i].weight_ns;
        amount_add(&all_cpu_ns, moments->list.items[i].weight_ns);
    }
    bool mostly_waits = (double)all_cpu_ns < MOSTLY_WAITING * (double)moments->end_ns;
    Occupancy *busy = occupancy_new(moments);
    for (size_t i = 0; i < moments->list.count; i++) {
        Moment *moment = &moments->list.items[i];
        bool works =
            (double)int_map_get(&cpu_ns, (uint64_t)moment->thread_id) >= WORKER_SHARE * (double)all_cpu_ns;
        if (moment->is_wait && moment->at->doing == DOING_SLEEP && !works && !mostly_waits) {
            moment->weight_ns = 0;
        } else if (!may_wait_for_others(moment)) {
            occupancy_add(busy, moment);
        }
    }
    /* On a busy machine, a worker spends much of its time ready to run. */
    for (Cursor row =
             trace_select(moments->scope->trace, "SELECT start_ns, duration_ns, ready_ns FROM t_wait "
                                                 "WHERE ready_ns > 0");
         cursor_next(&row);) {
        occupancy_add(busy, &(Moment){.start_ns = cursor_amount(&row, 0) + cursor_amount(&row, 1),
                                      .duration_ns = cursor_amount(&row, 2)});
    }
    discount_waits_for_others(moments, busy);
    free(busy);
    int_map_free(&cpu_ns);
}

static void add_calls(Moments *moments) {
    for (Cursor row = trace_select(moments->scope->trace, "SELECT id, thread_id, start_ns, duration_ns, "
                                                          "overhead_ns, callees_ns, weight FROM t_call");
         cursor_next(&row);) {
        Moment moment = {.thread_id = cursor_integer(&row, 1),
                         .start_ns = cursor_amount(&row, 2),
                         .at = moments_locate(moments, 0)};
        int64_t weight = scope_call_weight(moments->scope, cursor_integer(&row, 0), moment.thread_id,
                                           moment.start_ns, cursor_weight(&row, 6));
        moment.weight_ns = weighted(MAX(corrected_duration(&row, 3) - cursor_amount(&row, 5), 0), weight);
        add(moments, moment);
    }
}

Moments moments_load(Scope *scope) {
    Moments moments = {.scope = scope};
    profile_each(scope, PROFILE_CPU, NULL, add_sample, &moments);
    add_waits(&moments);
    moments.is_sampled = trace_has_source(scope->trace, "samples") || moments.list.count;
    if (moments.is_sampled) {
        discount_idle_waits(&moments);
    } else {
        add_calls(&moments);
    }
    for (size_t i = 0; i < moments.list.count; i++) {
        amount_add(&moments.total_ns, moments.list.items[i].weight_ns);
    }
    return moments;
}

void moments_free(Moments *moments) {
    vector_free(&moments->list);
    int_map_free(&moments->stacks);
    int_map_free(&moments->functions);
    arena_free(&moments->arena);
}
