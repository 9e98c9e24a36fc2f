#include "base/console.h"
#include "base/exit_code.h"
#include "base/system.h"
#include "base/units.h"
#include "injector/control.h"
#include "injector/preflight.h"
#include "injector/process/launch.h"
#include "injector/recorder_state.h"
#include "report/analysis/why/why.h"
#include "sampling/process/native.h"

enum { POLL_MS = 50, KILLED_EXIT_CODE = 1 };
#define DETACH_TIMEOUT_NS (15 * NS_PER_SECOND)

/* In 32-bit code the kernel follows only frame pointers, and so skips the callers of functions without one.
 */
static ObserverOptions choose_sampler(ObserverOptions options, bool prefers_user_mode) {
    bool is_automatic = !options.sample || str_equal_nocase(str_from(options.sample), STR("auto"));
    if (prefers_user_mode && is_automatic && !options.system) {
        options.sample = "user";
        console_say("sampling from user mode (threads pause briefly, waits are estimates, no kernel frames); "
                    "in a 32-bit program the kernel's stacks can lack callers.");
    }
    return options;
}

static bool open_outputs(Recorder *recorder, bool prefers_user_mode) {
    const RecordOptions *options = recorder->options;
    recorder->has_outputs = true;
    SPOOL_BLOCK(recorder->spool, SPOOL_CLOCK, SPOOL_PART(recorder->clock.first));
    write_machine_facts(recorder->spool);
    for (size_t i = 0; i < options->labels.count; i++) {
        Str value = str_from(options->labels.items[i]);
        Str key = str_next(&value, '=');
        spool_meta(recorder->spool, arena_printf(&recorder->arena, "label.%.*s", STR_ARG(key)), "%.*s",
                   STR_ARG(value));
    }
    if (options->budget > 0) {
        spool_meta(recorder->spool, META_BUDGET, "%.0f", options->budget * 1e6);
    }
    if (recorder->requested_probes.has_probes) {
        recorder_note_probes(recorder);
    }
    if (options->locks) {
        spool_source(recorder->spool, "locks");
    }
    probe_table_init(&recorder->probes, recorder->spool, options);
    recorder->drain = (Drain){.spool = recorder->spool,
                              .clock = &recorder->clock,
                              .probes = &recorder->probes,
                              .stop_recording = recorder->events->stop,
                              .is_live = options->live,
                              .has_trigger = options->stop_on != NULL,
                              .keeps_only_window = options->observer.last_ns != 0,
                              .live = {.probes = &recorder->probes, .json = options->json}};
    ObserverOptions observed = choose_sampler(options->observer, prefers_user_mode);
    recorder->observer = observer_open(&observed, recorder->spool, recorder->error);
    return recorder->observer && drain_start(&recorder->drain, recorder->error);
}

static bool check_probes(Recorder *recorder, HANDLE process) {
    int64_t started_ns = system_now_ns();
    bool is_sound = preflight_check(&recorder->requested_probes, &recorder->symbols, recorder->options,
                                    recorder->program, process, recorder->error);
    recorder->checking_ns = system_now_ns() - started_ns;
    return is_sound;
}

static bool start_program(Recorder *recorder) {
    const RecordOptions *options = recorder->options;
    PROCESS_INFORMATION started;
    recorder->program = launch_find_program(&recorder->arena, options->program.items[0], recorder->error);
    bool is_32_bit = recorder->program && launch_is_32_bit(recorder->program);
    if (!recorder->program || (!is_32_bit && !check_probes(recorder, NULL)) ||
        !open_outputs(recorder, is_32_bit) ||
        !launch_suspended(recorder->program, launch_command_line(&recorder->arena, &options->program),
                          options->elevated, &started, recorder->error)) {
        return false;
    }
    children_watch(&recorder->children, started.hProcess, true, recorder->requested);
    bool added = target_add(recorder, native_duplicate(started.hProcess, GetCurrentProcess()),
                            started.hThread, NULL, recorder->error);
    if (added && recorder->state == RING_DELAYED && !options->delay_ns) {
        recorder_begin(recorder); /* so that the DLLs' initialisers are sampled too */
    }
    if (added) {
        children_let_run(&recorder->children);
        ResumeThread(started.hThread);
    } else {
        TerminateProcess(started.hProcess, KILLED_EXIT_CODE);
    }
    CloseHandle(started.hThread);
    CloseHandle(started.hProcess);
    return added;
}

static bool attach(Recorder *recorder) {
    const RecordOptions *options = recorder->options;
    if (options->wait && recorder->events->on_waiting) {
        recorder->events->on_waiting();
    }
    uint32_t pid = options->name ? process_find(options->name, options->wait ? recorder->events->stop : NULL,
                                                recorder->error)
                                 : (uint32_t)options->pid;
    bool is_limited = false;
    HANDLE process = pid ? process_open(pid, &is_limited, recorder->error) : NULL;
    if (!process) {
        return false;
    }
    Protections protections = protections_of(&recorder->protections, process);
    bool can_probe = !is_limited && !protections.no_recording && !protections.no_probes;
    if (can_probe) {
        process_await_loader(process);
    }
    if ((can_probe && !check_probes(recorder, process)) ||
        !open_outputs(recorder, protections.is_32_bit && !is_limited)) {
        CloseHandle(process);
        return false;
    }
    const char *no_rights = is_limited
                                ? arena_printf(&recorder->arena, "cannot be opened with Sonde's rights. %s",
                                               process_access_advice())
                                : NULL;
    if (is_limited && !observer_uses_kernel(recorder->observer)) {
        CloseHandle(process);
        return error_set(recorder->error, "process %u %s", pid,
                         protections.no_probes ? protections.no_probes : no_rights);
    }
    children_watch(&recorder->children, process, false, NULL);
    return target_add(recorder, process, NULL, no_rights, recorder->error);
}

static bool start(Recorder *recorder) {
    const RecordOptions *options = recorder->options;
    if (!probe_clock_start(&recorder->clock, &recorder->arena, recorder->error) ||
        !requested_probes_read(&recorder->requested_probes, options, recorder->error)) {
        return false;
    }
    if (recorder->events->steer && !recorder->requested_probes.has_probes) {
        requested_probes_add_hooks(&recorder->requested_probes);
    }
    if (!options->observer.no_target) {
        return options->program.count ? start_program(recorder) : attach(recorder);
    }
    if (open_outputs(recorder, false)) {
        recorder_ready(recorder);
    }
    return recorder->ready_ns != 0;
}

static void note_exit(Recorder *recorder, const Target *target, int64_t time_ns) {
    DWORD exit_code = 0;
    GetExitCodeProcess(target->process, &exit_code);
    SpoolLife life = {time_ns, target->facts.pid, exit_code};
    SPOOL_BLOCK(recorder->spool, SPOOL_PROCESS_END, SPOOL_PART(life));
    if (!target->is_root) {
        return;
    }
    spool_meta(recorder->spool, "exit_code", "%lu", exit_code);
    if (recorder->program && exit_code_start_advice(exit_code)) {
        SPOOL_BLOCK(recorder->spool, SPOOL_FAILED_START, SPOOL_PART(exit_code));
    }
    recorder->result.has_exit_code = true;
    recorder->result.exit_code = exit_code;
    if (target->agent_state == AGENT_STARTING) {
        recorder->probe_refusal =
            "the program ended before its probes were in place; is a DLL that it needs missing?";
    }
}

/* Waits for anything to happen, and deals with it. */
static void tend_targets(Recorder *recorder, DWORD timeout_ms, bool heeds_stop) {
    HANDLE awaited[MAXIMUM_WAIT_OBJECTS] = {recorder->requested, recorder->events->stop};
    DWORD count = heeds_stop ? 2 : 1;
    for (size_t i = 0; i < recorder->targets.count && count < COUNT_OF(awaited); i++) {
        awaited[count++] = recorder->targets.items[i]->process;
    }
    WaitForMultipleObjects(count, awaited, FALSE, timeout_ms);
    adopt_children(recorder);
    for (size_t i = recorder->targets.count; i-- > 0;) {
        Target *target = recorder->targets.items[i];
        if (WaitForSingleObject(target->process, 0) == WAIT_OBJECT_0) {
            adopt_children(recorder); /* a launcher's last act is to start one */
            SpoolClock now = probe_clock_read(&recorder->clock);
            note_exit(recorder, target, now.time_ns);
            target_remove(recorder, i, recorder->end_ticks ? recorder->end_ticks : now.ticks);
        } else if (target->link.ring) {
            serve_agent(recorder, target);
        }
    }
}

static void record_until_the_end(Recorder *recorder) {
    const RecordOptions *options = recorder->options;
    int64_t next_poll_ns = 0;
    while (!recorder->has_failed && (recorder->targets.count || !recorder->has_root) &&
           WaitForSingleObject(recorder->events->stop, 0) == WAIT_TIMEOUT) {
        int64_t now_ns = system_now_ns();
        bool is_delayed = recorder->state == RING_DELAYED;
        int64_t due_ns = !recorder->ready_ns ? INT64_MAX
                         : is_delayed        ? recorder->ready_ns + options->delay_ns
                         : options->duration_ns
                             ? MAX(recorder->begin_ns, recorder->ready_ns) + options->duration_ns
                             : INT64_MAX;
        if (now_ns >= due_ns && !is_delayed) {
            return;
        }
        if (now_ns >= due_ns) {
            recorder_begin(recorder);
            continue;
        }
        if (now_ns >= next_poll_ns) {
            next_poll_ns = now_ns + NS_PER_SECOND;
            children_poll(&recorder->children);
        }
        tend_targets(recorder, (DWORD)MIN((due_ns - now_ns) / NS_PER_MS + 1, POLL_MS), true);
        steering_tend(recorder->steering);
    }
}

static bool any_agent_is_attached(const Recorder *recorder) {
    bool is_attached = false;
    for (size_t i = 0; i < recorder->targets.count; i++) {
        AgentState state = recorder->targets.items[i]->agent_state;
        is_attached |= state == AGENT_STARTING || state == AGENT_SERVING;
    }
    return is_attached;
}

static void detach(Recorder *recorder) {
    int64_t deadline_ns = system_now_ns() + DETACH_TIMEOUT_NS;
    while (any_agent_is_attached(recorder) && system_now_ns() < deadline_ns) {
        for (size_t i = 0; i < recorder->targets.count; i++) {
            SetEvent(recorder->targets.items[i]->link.detach);
        }
        console_progress("taking the probes out");
        tend_targets(recorder, POLL_MS, false);
    }
    if (any_agent_is_attached(recorder)) {
        console_say("the program is not running its threads; its probes are off, and come out when it does.");
    }
}

static void kill_targets(const Recorder *recorder) {
    enum { EXIT_TIMEOUT_MS = 10000 };
    for (size_t i = 0; i < recorder->targets.count; i++) {
        HANDLE process = recorder->targets.items[i]->process;
        if (TerminateProcess(process, KILLED_EXIT_CODE)) {
            WaitForSingleObject(process, EXIT_TIMEOUT_MS);
        }
    }
}

/* Stops the probes, and returns the time of the end: now, or the end of the call that fired --stop-on. */
static int64_t mark_the_end(Recorder *recorder) {
    recorder_set_state(recorder, RING_STOPPED);
    SpoolClock now = probe_clock_read(&recorder->clock);
    uint64_t trigger_ticks = recorder->drain.trigger_ticks;
    recorder->end_ticks = trigger_ticks && trigger_ticks < now.ticks ? trigger_ticks : now.ticks;
    SPOOL_BLOCK(recorder->spool, SPOOL_CLOCK, SPOOL_PART(now));
    return now.time_ns - probe_clock_to_ns(&recorder->clock, now.ticks - recorder->end_ticks);
}

static void write_window(Recorder *recorder, int64_t end_ns) {
    int64_t wanted_ns = end_ns - recorder->options->observer.last_ns;
    int64_t floor_ns = spool_window_floor(recorder->spool);
    int64_t window_ns = MAX(wanted_ns, floor_ns);
    SPOOL_BLOCK(recorder->spool, SPOOL_WINDOW, SPOOL_PART(window_ns));
    if (floor_ns > wanted_ns) {
        spool_note(
            recorder->spool, "all",
            "Only the last %s fitted in the 256 MB that --last may use. Probe fewer calls to keep more.",
            format_duration(end_ns - floor_ns).text);
    }
}

static void write_ending(Recorder *recorder, int64_t end_ns) {
    for (const RequestedProbe *requested = recorder->requested_probes.list.items;
         requested < recorder->requested_probes.list.items + recorder->requested_probes.list.count;
         requested++) {
        if (requested->is_removed) {
            continue;
        }
        const char *unseen = requested->spec->module.size
                                 ? "its module was never loaded, or has no such function"
                                 : "no module that was loaded has such a function";
        if (!requested->has_matched && requested->miss) {
            recorder_warn(recorder, "calls", "%s", requested->miss);
        }
        if (!requested->has_matched && !requested->is_optional) {
            probe_table_add_unmatched(&recorder->probes, requested,
                                      requested->failure        ? requested->failure
                                      : recorder->probe_refusal ? recorder->probe_refusal
                                                                : unseen);
        }
    }
    Text children = {0};
    children_finish(&recorder->children, &children);
    if (children.size && !recorder->options->children) {
        spool_meta(recorder->spool, "children", "%s", children.data);
    } else if (children.size && recorder->has_looked_for_children) {
        recorder_warn(
            recorder, "all",
            "These child processes are missing, as they were older than the recording or too brief: %s.",
            children.data);
    }
    text_free(&children);
    if (recorder->options->observer.last_ns) {
        write_window(recorder, end_ns);
    }
    if (!recorder->begin_ns) {
        SPOOL_BLOCK(recorder->spool, SPOOL_BEGIN, SPOOL_PART(end_ns));
        spool_note(recorder->spool, "all",
                   "The recording ended before its --delay was over, so nothing was recorded.");
    }
    if (recorder->drain.trigger_ticks) {
        spool_meta(recorder->spool, "stopped_on", "%s", recorder->options->stop_on);
    } else if (recorder->options->stop_on) {
        spool_note(recorder->spool, "calls", "The --stop-on probe never fired.");
    }
}

/* A full disk only cuts an ordinary recording short. With --last it takes the very part that was wanted. */
static bool end_spool(Recorder *recorder, int64_t end_ns, Error *error) {
    Error disk;
    if (spool_end(recorder->spool, end_ns, &disk)) {
        return true;
    }
    if (recorder->options->observer.last_ns) {
        return error_set(error,
                         "%s\nThe window of --last was not saved whole: its latest part, or all of it, is "
                         "lost. Make room, or choose another disk with -o FILE, and record again.",
                         disk.message);
    }
    console_say("%s The recording ends here, and the program goes on.", disk.message);
    return true;
}

/* Ends the recording and detaches. False if a sampler reported an error, or the window was lost. */
static bool finish(Recorder *recorder) {
    int64_t end_ns = mark_the_end(recorder);
    if (recorder->has_failed && recorder->program) {
        kill_targets(recorder); /* it has not reached its entry point */
    }
    bool is_sound = observer_close(recorder->observer, recorder->has_failed ? NULL : recorder->error);
    recorder->observer = NULL;
    detach(recorder);
    if (recorder->options->kill && !recorder->has_failed) {
        kill_targets(recorder);
    }
    while (recorder->targets.count) {
        target_remove(recorder, 0, recorder->end_ticks);
    }
    drain_stop(&recorder->drain);
    write_ending(recorder, end_ns);
    return !recorder->has_failed && end_spool(recorder, end_ns, recorder->error) && is_sound;
}

bool recorder_run(const RecordOptions *options, Spool *spool, SymbolSearch *search,
                  const RecorderEvents *events, RecordResult *result, Error *error) {
    Recorder recorder = {.options = options,
                         .events = events,
                         .spool = spool,
                         .symbols.search = search,
                         .protections = protection_queries(),
                         .error = error};
    recorder.requested = CreateEventW(NULL, FALSE, FALSE, NULL);
    recorder.steering = steering_open(&recorder);
    Control *control = control_open(recorder.steering, options->observer.trace_path);
    recorder.has_failed = !start(&recorder);
    record_until_the_end(&recorder);
    steering_end(recorder.steering);
    bool is_sound = recorder.has_outputs && finish(&recorder);
    control_close(control);
    steering_free(recorder.steering);
    *result = recorder.result;
    result->has_spool = !recorder.has_failed;
    native_close(recorder.requested);
    vector_free(&recorder.targets);
    str_map_free(&recorder.warnings);
    text_free(&recorder.recent_warnings);
    probe_table_free(&recorder.probes);
    requested_probes_free(&recorder.requested_probes);
    symbol_cache_free(&recorder.symbols);
    arena_free(&recorder.arena);
    return is_sound;
}
