#include "sampling/observer.h"

#include "base/console.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/system.h"
#include "sampling/hangs/hang_watch.h"
#include "sampling/kernel/session.h"
#include "sampling/user/watcher.h"

enum { DEFAULT_RATE_HZ = 1000, MOST_RATE_HZ = 8000 };

typedef enum { SAMPLER_AUTO, SAMPLER_ETW, SAMPLER_USER, SAMPLER_OFF } Sampler;
static const char *const sampler_names[] = {"auto", "etw", "user", "off"};

struct Observer {
    Arena arena;
    Watcher *watcher;
    HangWatch *hangs;
    EtwSession *session;
    SymbolSearch *search;
};

static bool parse_sampler(const char *word, Sampler *sampler, Error *error) {
    Suggestions nearest = suggest_for(str_from(word));
    for (*sampler = SAMPLER_AUTO; *sampler <= SAMPLER_OFF; (*sampler)++) {
        if (!word || str_equal_nocase(str_from(word), str_from(sampler_names[*sampler]))) {
            return true;
        }
        suggest_offer(&nearest, str_from(sampler_names[*sampler]));
    }
    return error_usage(error, "--sample takes auto, etw, user or off, not `%s`%s", word,
                       suggest_phrase(&nearest));
}

static bool make_request(const ObserverOptions *options, Arena *arena, EtwRequest *request, Error *error) {
    const char *trace = file_absolute_path(arena, options->trace_path);
    *request = (EtwRequest){.rate_hz = options->rate_hz ? options->rate_hz : DEFAULT_RATE_HZ,
                            .whole_machine = options->system,
                            .last_ns = options->last_ns,
                            .folder = arena_printf(arena, "%s" KERNEL_FOLDER_EXTENSION, trace)};
    if (request->rate_hz > MOST_RATE_HZ) {
        return error_usage(error, "--rate takes 1 to %d samples a second", MOST_RATE_HZ);
    }
    if (options->keep_etl) {
        size_t extension_size = str_ends_with_nocase(str_from(trace), STR(".sonde")) ? strlen(".sonde") : 0;
        request->kept_path = arena_printf(arena, "%.*s.etl", (int)(strlen(trace) - extension_size), trace);
        if (!options->force && file_exists(request->kept_path)) {
            return error_set(error, "%s exists. Add --force to replace it, or choose another name with -o.",
                             request->kept_path);
        }
    }
    return etw_events_parse(options->events, arena, &request->events, error) &&
           etw_counters_parse(options->pmc, arena, &request->counters, error);
}

/* Without a kernel session some options have no effect. This says so, on the console and in the trace. */
static void warn_of_kernel_only_options(const EtwRequest *request, const Error *why, Spool *spool) {
    const EtwEvents *events = &request->events;
    const struct {
        bool asked;
        const char *flag, *source;
    } options[] = {{events->files, "--events files", "file_io"},
                   {events->disk, "--events disk", "disk_io"},
                   {events->memory, "--events memory", "memory"},
                   {events->dotnet, "--events dotnet", "all"},
                   {events->provider_count > 0, "--events PROVIDER", "events"},
                   {request->counters.count > 0, "--pmc", "counters"},
                   {request->whole_machine, "--system", "all"},
                   {request->kept_path != NULL, "--keep-etl", NULL}};
    Text flags = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].asked) {
            text_printf(&flags, "%s%s", flags.size ? ", " : "", options[i].flag);
        }
        if (options[i].asked && options[i].source) {
            spool_note(spool, options[i].source, "%s had no effect: %s", options[i].flag, why->message);
        }
    }
    if (flags.size > 0) {
        console_say("recording without %s: no kernel events or hardware counters; %s", flags.data,
                    why->message);
    }
    text_free(&flags);
}

/* Settles `sampler`, and opens the kernel session if there is a use for one and Windows grants it. */
static bool try_kernel(Observer *observer, const ObserverOptions *options, EtwRequest request,
                       Sampler *sampler, Spool *spool, Error *error) {
    bool samples = *sampler == SAMPLER_AUTO || *sampler == SAMPLER_ETW;
    if (!samples) {
        request.rate_hz = 0;
        request.events.waits = request.events.waits && *sampler == SAMPLER_OFF;
    }
    if (!samples && !etw_events_need_kernel(&request.events) && request.counters.count == 0 &&
        !options->system && !options->keep_etl) {
        return true;
    }
    Error why = {0};
    observer->session = etw_session_open(etw_api(), &request, spool, &why);
    if (observer->session) {
        *sampler = samples ? SAMPLER_ETW : *sampler;
        return true;
    }
    if (why.usage || options->no_target || *sampler == SAMPLER_ETW) {
        *error = why;
        return !why.usage &&
               error_append(error, "\n%s",
                            options->no_target
                                ? "Without the kernel, name one program and record it with --sample user."
                                : "--sample user needs no kernel session.");
    }
    if (samples) {
        console_say(
            "sampling from user mode (threads pause briefly, waits are estimates, no kernel frames); %s",
            why.message);
        *sampler = SAMPLER_USER;
        /* Perhaps only the timer is at fault, and the kernel's other events can still be had. */
        bool is_settled = try_kernel(observer, options, request, sampler, spool, error);
        if (observer->session && options->system) {
            spool_note(spool, "all", "Only the program has samples and waits, despite --system: %s",
                       why.message);
        }
        return is_settled;
    }
    warn_of_kernel_only_options(&request, &why, spool);
    return true;
}

static void describe(Sampler sampler, const EtwRequest *request, Spool *spool) {
    spool_meta(spool, "sampler", "%s", sampler_names[sampler]);
    if (sampler != SAMPLER_OFF) {
        spool_meta(spool, "sampler.rate_hz", "%llu", (unsigned long long)request->rate_hz);
        spool_source(spool, "samples");
    }
    if (sampler == SAMPLER_USER && request->events.waits) {
        spool_source(spool, "waits");
    }
}

Observer *observer_open(const ObserverOptions *options, Spool *spool, Error *error) {
    Observer *observer = NEW(Observer);
    Sampler sampler;
    EtwRequest request;
    if (parse_sampler(options->sample, &sampler, error) &&
        make_request(options, &observer->arena, &request, error) &&
        try_kernel(observer, options, request, &sampler, spool, error)) {
        bool has_waits = request.events.waits && (sampler == SAMPLER_USER || observer->session);
        observer->watcher =
            watcher_start(spool, sampler == SAMPLER_USER ? request.rate_hz : 0, has_waits, error);
    }
    if (!observer->watcher) {
        observer_close(observer, NULL);
        return NULL;
    }
    watcher_guide_sampler(observer->watcher, options->most_held_share, options->sightings);
    describe(sampler, &request, spool);
    return observer;
}

bool observer_uses_kernel(const Observer *observer) {
    return observer->session != NULL;
}

void observer_begin(Observer *observer) {
    if (observer->session) {
        etw_session_begin(observer->session);
    }
    watcher_begin_sampling(observer->watcher);
}

bool observer_close(Observer *observer, Error *error) {
    if (!observer) {
        return true;
    }
    /* The watcher first, so that the kernel's log covers its last look at the blocked threads. */
    watcher_stop(observer->watcher);
    hang_watch_free(observer->hangs);
    bool whole = etw_session_close(observer->session, error);
    arena_free(&observer->arena);
    free(observer);
    return whole;
}

void observer_read_interpreters(Observer *observer, SymbolSearch *search) {
    observer->search = search;
}

void observer_watch_for_hangs(Observer *observer) {
    if (!observer->hangs) {
        observer->hangs = hang_watch_new();
        watcher_add_inspection(observer->watcher,
                               (Inspection){observer->hangs, hang_watch_is_due, hang_watch_look});
    }
}

void observer_add_process(Observer *observer, HANDLE process) {
    watcher_add_process(observer->watcher, process, observer->search);
}

void observer_module_loaded(Observer *observer, uint32_t pid, uint64_t base) {
    CodeMap *code = watcher_lock_code(observer->watcher, pid);
    if (code) {
        code_map_load(code, base, system_now_ns());
        watcher_unlock(observer->watcher);
    }
}

void observer_module_unloaded(Observer *observer, uint32_t pid, uint64_t base) {
    CodeMap *code = watcher_lock_code(observer->watcher, pid);
    if (code) {
        code_map_unload(code, base, system_now_ns());
        watcher_unlock(observer->watcher);
    }
}

void observer_add_code(Observer *observer, uint32_t pid, uint64_t base, uint32_t size, uint64_t table,
                       uint32_t count) {
    CodeMap *code = watcher_lock_code(observer->watcher, pid);
    if (code) {
        code_map_add_generated(code, base, size, table, count);
        watcher_unlock(observer->watcher);
    }
}

int64_t observer_held_ns(Observer *observer) {
    return watcher_held_ns(observer->watcher);
}

void observer_ignore_thread(Observer *observer, uint32_t tid) {
    watcher_ignore_thread(observer->watcher, tid);
}
