#include "sampling/kernel/session.h"

#include "base/console.h"
#include "base/file.h"
#include "base/system.h"
#include "base/units.h"
#include "sampling/kernel/advice.h"
#include "sampling/kernel/control.h"
#include "sampling/kernel/intervals.h"
#include "sampling/kernel/kernel_events.h"
#include "sampling/kernel/log.h"
#include "sampling/kernel/memory_latency.h"
#include "sampling/kernel/schemas.h"
#include "sampling/kernel/session_guard.h"
#include "sampling/kernel/timer_trial.h"
#include "sampling/process/native.h"
#include "trace/store/counter_aliases.h"

enum { BRANCH_FILTER_KERNEL = 1, BRANCH_FILTER_RETURNS = 1 << 5, BRANCH_FILTER_FAR = 1 << 8 };
enum { COUNTER_SAMPLE_HOOK = 0x0F2F };
/* A closing console allows five seconds in all. */
enum { PROVIDER_TIMEOUT_MS = 3000, PROVIDER_WITH_STACKS = 4 };

/* Keywords: loader 0x8, JIT 0x10, exceptions 0x8000; end-of-trace rundown 0x100. */
static const EtwProvider dotnet_runtime = {
    "dotnet",
    true,
    {0xe13c0d23, 0xccbc, 0x4e12, {0x93, 0x1b, 0xd9, 0xcc, 0x2e, 0xee, 0x27, 0xe4}},
    0x8018,
    5};
static const EtwProvider dotnet_rundown = {
    "dotnet rundown",
    true,
    {0xa669021c, 0xc450, 0x4609, {0xa0, 0x35, 0x5a, 0xf5, 0x9a, 0xf4, 0xdf, 0x18}},
    0x118,
    5};

struct EtwSession {
    const EtwApi *api;
    Spool *spool;
    EtwRequest request;
    Arena arena;
    EtwLogFile file;
    HANDLE claim;
    TRACEHANDLE handle;
    Guard *guard;
    EtwIntervals *intervals; /* in the guard's notes */
    EtwKernelSampling sampling;
    EtwKernelEvents kernel;
    bool made_folder, running, begun;
    ULONG begin_result;
    uint32_t timer_interval;
    int64_t begun_ns;
};

static void go_without(EtwSession *session, const char *source, const Error *why) {
    console_say("%s Recording the rest.", why->message);
    spool_note(session->spool, source, "Not all was recorded: %s", why->message);
}

static void drop_counters(EtwSession *session, bool sampled, const Error *why) {
    EtwCounters *counters = &session->request.counters;
    size_t kept = 0;
    for (size_t i = 0; i < counters->count; i++) {
        if ((counters->items[i].interval != 0) != sampled) {
            counters->items[kept++] = counters->items[i];
        }
    }
    counters->count = kept;
    counters->branch_records = counters->branch_records && !sampled;
    go_without(session, "counters", why);
}

static bool find_counters(EtwSession *session, Error *error) {
    EtwCounters *counters = &session->request.counters;
    ProfileSources sources;
    Error why = {0};
    if (counters->count > 0 && !etw_list_sources(session->api, &session->arena, &sources, &why)) {
        *counters = (EtwCounters){0};
        go_without(session, "counters", &why);
    }
    return counters->count == 0 || etw_counters_resolve(&sources, counters, error);
}

static bool start_guard(EtwSession *session, Error *error) {
    session->guard = session_guard_start(session->claim, error);
    session->intervals = session->guard ? guard_notes(session->guard) : NULL;
    return session->guard != NULL;
}

/* Holding the claim makes a session of our name an orphan, whose guard was killed too. Nobody put the timer
 * back, so that gets Windows' own setting. */
static bool remove_orphan(EtwSession *session, Error *error) {
    EtwEnding ending;
    if (!etw_is_running(session->api)) {
        return true;
    }
    console_say("stopping the kernel session that an earlier recording left running");
    session->intervals->saved[session->intervals->count++] =
        (EtwInterval){ETW_TIMER_SOURCE, ETW_USUAL_TIMER_INTERVAL};
    return etw_stop(session->api, &ending, error) &&
           etw_intervals_restore(session->api, session->intervals, error);
}

static bool set_timer(EtwSession *session, Error *error) {
    if (session->request.rate_hz == 0) {
        return true;
    }
    EtwInterval timer = {ETW_TIMER_SOURCE, (uint32_t)(ETW_TIMER_UNITS_PER_SECOND / session->request.rate_hz)};
    session->sampling.timer_samples = etw_interval_change(session->api, session->intervals, &timer, error);
    session->timer_interval = MAX(timer.interval, 1);
    return session->sampling.timer_samples;
}

static ULONG list_source_ids(const EtwCounters *counters, bool sampled, uint32_t *ids) {
    ULONG count = 0;
    for (size_t i = 0; i < counters->count; i++) {
        if ((counters->items[i].interval != 0) == sampled) {
            ids[count++] = counters->items[i].source;
        }
    }
    return count;
}

/* The list is the machine's, and Windows can neither tell nor empty it. It is refused while another session
 * samples counters, so it goes before their intervals, and it has no effect once no session does. */
static void choose_sampled_counters(EtwSession *session) {
    EtwCounters *counters = &session->request.counters;
    uint32_t ids[ETW_MOST_COUNTERS];
    ULONG count = list_source_ids(counters, true, ids);
    if (count == 0) {
        return;
    }
    Error why = {0};
    bool chosen = etw_check(&why, "sample hardware counters",
                            session->api->set(0, ETW_SAMPLED_SOURCES, ids, count * sizeof *ids));
    for (size_t i = 0; chosen && i < counters->count; i++) {
        EtwInterval interval = {counters->items[i].source, counters->items[i].interval};
        chosen =
            interval.interval == 0 || etw_interval_change(session->api, session->intervals, &interval, &why);
    }
    session->sampling.counter_samples = chosen;
    if (!chosen) {
        drop_counters(session, true, &why);
    }
}

static void count_at_switches(EtwSession *session) {
    uint32_t ids[ETW_MOST_COUNTERS];
    ULONG count = list_source_ids(&session->request.counters, false, ids);
    if (count == 0) {
        return;
    }
    EtwEventId event = etw_context_switch_event();
    ULONG result = session->api->set(session->handle, ETW_COUNTED_SOURCES, ids, count * sizeof *ids);
    if (result == ERROR_SUCCESS) {
        result = session->api->set(session->handle, ETW_COUNTED_EVENTS, &event, sizeof event);
    }
    Error why = {0};
    session->sampling.switch_counters = etw_check(&why, "count cycles and instructions", result);
    if (!session->sampling.switch_counters) {
        drop_counters(session, false, &why);
    }
}

static void record_branches(EtwSession *session) {
    if (!session->request.counters.branch_records) {
        return;
    }
    uint32_t left_out = BRANCH_FILTER_KERNEL | BRANCH_FILTER_RETURNS | BRANCH_FILTER_FAR,
             hook = COUNTER_SAMPLE_HOOK;
    ULONG result = session->api->set(session->handle, ETW_BRANCH_FILTER, &left_out, sizeof left_out);
    if (result == ERROR_SUCCESS) {
        result = session->api->set(session->handle, ETW_BRANCH_EVENTS, &hook, sizeof hook);
    }
    Error why = {0};
    if (!etw_check(&why, "read last-branch records, which Hyper-V and most virtual machines hide", result)) {
        go_without(session, "counters", &why);
    }
}

static bool make_folder(EtwSession *session, Error *error) {
    folder_remove(session->request.folder);
    session->made_folder = folder_create_private(session->request.folder, error);
    return session->made_folder;
}

static bool try_timer(const EtwSession *session, Error *error) {
    return session->request.rate_hz == 0 ||
           etw_try_timer(session->api, session->request.folder, session->intervals, error);
}

static bool start(EtwSession *session, Error *error) {
    session->file = etw_log_plan(&session->arena, session->request.folder, session->request.last_ns);
    session->running = etw_start(session->api, &session->file, &session->handle, error);
    return session->running;
}

/* A stack that Windows has seen before is then logged as a short key. Before Windows 10 21H2 this is refused,
 * and the log is only larger. */
static void cache_stacks(const EtwSession *session) {
    EtwStackCaching caching = {.enabled = true};
    session->api->set(session->handle, ETW_STACK_CACHING, &caching, sizeof caching);
}

static ULONG set_mask(const EtwSession *session, EtwGroupMask mask) {
    return session->api->set(session->handle, ETW_GROUP_MASK, &mask, sizeof mask);
}

/* Samples of counters are turned on once here, to learn before the program starts whether Windows grants
 * them. */
static bool choose_events(EtwSession *session, Error *error) {
    count_at_switches(session);
    EtwKernelEvents kernel = etw_kernel_events(&session->request.events, session->sampling);
    session->kernel = kernel;
    ULONG stacks_size = (ULONG)(kernel.stack_count * sizeof *kernel.stacks);
    if ((stacks_size > 0 &&
         !etw_check(error, "ask the kernel for stacks",
                    session->api->set(session->handle, ETW_STACK_EVENTS, kernel.stacks, stacks_size))) ||
        !etw_check(error, "turn on the kernel's events", set_mask(session, kernel.trial))) {
        return false;
    }
    cache_stacks(session);
    record_branches(session);
    return etw_check(error, "pause the kernel's events", set_mask(session, kernel.idle));
}

static void describe(const EtwSession *session) {
    const EtwEvents *events = &session->request.events;
    const struct {
        const char *name;
        bool recorded;
    } sources[] = {{"waits", events->waits},
                   {"file_io", events->files},
                   {"disk_io", events->disk},
                   {"memory", events->memory},
                   {"exceptions", events->dotnet},
                   {"events", events->provider_count > 0},
                   {"counters", session->request.counters.count > 0}};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (sources[i].recorded) {
            spool_source(session->spool, sources[i].name);
        }
    }
    if (session->sampling.timer_samples) {
        spool_meta(session->spool, "sampler.reached_hz", "%u",
                   ETW_TIMER_UNITS_PER_SECOND / session->timer_interval);
        spool_meta(session->spool, "sampler.held_ns", "0");
    }
    spool_etl(session->spool, session->file.path, session->request.whole_machine);
}

static void save_schemas(EtwSession *session) {
    Error why = {0};
    if (!etw_save_schemas(session->api, &session->request.events, session->request.folder, &why)) {
        go_without(session, "events", &why);
    }
}

static void enable_provider(EtwSession *session, const EtwProvider *provider, bool with_stacks) {
    ENABLE_TRACE_PARAMETERS parameters = {.Version = ENABLE_TRACE_PARAMETERS_VERSION_2,
                                          .EnableProperty = with_stacks ? PROVIDER_WITH_STACKS : 0};
    ULONG result =
        session->api->enable(session->handle, &provider->guid, EVENT_CONTROL_CODE_ENABLE_PROVIDER,
                             provider->level, provider->keywords, 0, PROVIDER_TIMEOUT_MS, &parameters);
    Error why = {0};
    if (!etw_check(&why, arena_printf(&session->arena, "turn on the events of %s", provider->name), result)) {
        go_without(session, "all", &why);
    }
}

/* Undoes all that was done to the machine, whatever fails on the way. The intervals come first: the rest can
 * take seconds, and a closing console may end the process meanwhile. */
static bool shut_down(EtwSession *session, EtwEnding *ending, Error *error) {
    if (session->begun) {
        set_mask(session, session->kernel.idle); /* if this fails, the stop says why */
    }
    bool restored = !session->guard || etw_intervals_restore(session->api, session->intervals, error);
    if (session->begun && session->request.events.dotnet) {
        enable_provider(session, &dotnet_rundown, false); /* names the methods compiled before the start */
    }
    bool stopped = !session->running || etw_stop(session->api, ending, error);
    guard_stop(session->guard);
    native_close(session->claim);
    return stopped && restored;
}

static void free_session(EtwSession *session) {
    arena_free(&session->arena);
    free(session);
}

EtwSession *etw_session_open(const EtwApi *api, const EtwRequest *request, Spool *spool, Error *error) {
    EtwSession *session = NEW(EtwSession);
    *session = (EtwSession){.api = api, .spool = spool, .request = *request};
    bool ready = etw_may_sample(api, error) && etw_claim(api, &session->claim, error) &&
                 start_guard(session, error) && remove_orphan(session, error) &&
                 make_folder(session, error) && try_timer(session, error) && find_counters(session, error) &&
                 set_timer(session, error);
    if (ready) {
        choose_sampled_counters(session);
    }
    if (ready && start(session, error) && choose_events(session, error) &&
        etw_events_resolve(api, &session->request.events, error)) {
        save_schemas(session);
        describe(session);
        return session;
    }
    Error also = {0};
    if (!shut_down(session, &(EtwEnding){0}, &also)) {
        error_append(error, "\n%s", also.message);
    }
    if (session->made_folder) {
        folder_remove(request->folder);
    }
    free_session(session);
    return NULL;
}

void etw_session_begin(EtwSession *session) {
    const EtwEvents *events = &session->request.events;
    for (size_t i = 0; i < events->provider_count; i++) {
        enable_provider(session, &events->providers[i], true);
    }
    if (events->dotnet) {
        enable_provider(session, &dotnet_runtime, true);
    }
    session->begin_result = set_mask(session, session->kernel.all);
    session->begun = true;
    session->begun_ns = system_now_ns();
}

/* The count of lost events reaches the trace from the .etl's header. */
static void report_losses(const EtwSession *session, const EtwEnding *ending) {
    if (ending->lost_events > 0 || ending->lost_buffers > 0) {
        spool_note(session->spool, "all",
                   "The kernel lost %s events and %s whole buffers. Lower --rate, ask for fewer --events, or "
                   "write to a faster disk.",
                   format_count(ending->lost_events).text, format_count(ending->lost_buffers).text);
    }
    if (!ending->was_running) {
        spool_note(
            session->spool, "all",
            "The kernel session ended early: its file reached %u MB, the disk filled, or another program "
            "stopped it. Record for less time, or use --last.",
            session->file.most_megabytes);
    }
}

/* Only now, so that measuring does not disturb the program. */
static void measure_memory(const EtwSession *session) {
    const EtwCounters *counters = &session->request.counters;
    for (size_t i = 0; i < counters->count; i++) {
        if (counter_kind(str_from(counters->items[i].name)) == COUNTER_LLC_MISSES) {
            spool_meta(session->spool, "memory_latency_ns", "%.1f", memory_latency_ns());
            break;
        }
    }
}

/* A session too short for a few ticks of the timer proves nothing by having no sample. */
static bool must_have_samples(const EtwSession *session, int64_t ended_ns) {
    int64_t interval_ns = session->timer_interval * (NS_PER_SECOND / ETW_TIMER_UNITS_PER_SECOND);
    return session->begun && session->sampling.timer_samples &&
           ended_ns - session->begun_ns > 4 * interval_ns;
}

bool etw_session_close(EtwSession *session, Error *error) {
    if (!session) {
        return true;
    }
    int64_t ended_ns = system_now_ns();
    EtwEnding ending = {0};
    bool whole = shut_down(session, &ending, error);
    report_losses(session, &ending);
    if (session->begun) {
        measure_memory(session);
        whole = whole && etw_check(error, "turn on the kernel's events", session->begin_result);
        whole = whole && (!session->request.kept_path ||
                          etw_log_keep(&session->file, session->request.kept_path, error));
        whole =
            whole && (!must_have_samples(session, ended_ns) || etw_log_has_samples(&session->file, error) ||
                      error_append(error, " Record with --sample user."));
    } else {
        folder_remove(session->request.folder);
    }
    free_session(session);
    return whole;
}
