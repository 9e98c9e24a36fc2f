#include "base/console.h"
#include "base/system.h"
#include "base/units.h"
#include "injector/recorder_state.h"

/* A running process that does not start a new thread in this time is hung in its loader. */
#define ATTACH_TIMEOUT_NS (20 * NS_PER_SECOND)
enum { PAGE_SIZE = 4096 };

void target_forgo_probes(Recorder *recorder, Target *target, const char *reason) {
    recorder_warn(recorder, "calls", "No probes in %s: %s", target->facts.name, reason);
    if (recorder->options->locks) {
        spool_note(recorder->spool, "waits", "--locks saw nothing of %s: %s", target->facts.name, reason);
    }
    target->agent_state = AGENT_NONE;
    target->no_probes = arena_printf(&recorder->arena, "no probes in %s: %s", target->facts.name, reason);
    if (target->is_root) {
        recorder->probe_refusal = target->no_probes;
        recorder_ready(recorder);
    }
}

static void note_bootstrap(Recorder *recorder, const Target *target) {
    SpoolCounted counted = {target->facts.pid, 1};
    SpoolOwnCode bootstrap = {.begin = target->link.bootstrap_code,
                              .end = target->link.bootstrap_code + PAGE_SIZE};
    SPOOL_BLOCK(recorder->spool, SPOOL_OWN_CODE, SPOOL_PART(counted), SPOOL_PART(bootstrap));
    observer_add_code(recorder->observer, target->facts.pid, bootstrap.begin, PAGE_SIZE, 0, 0);
}

static void load_agent(Recorder *recorder, Target *target, HANDLE main_thread,
                       const Protections *protections) {
    const RecordOptions *options = recorder->options;
    AgentSetup setup = {.process = target->process,
                        .main_thread = main_thread,
                        .requested = recorder->requested,
                        .ring_size = options->ring_size,
                        .expects_many_probes = recorder->requested_probes.has_wildcard,
                        .uses_cfg = protections->uses_cfg,
                        .state = recorder->state,
                        .is_lossless = options->lossless,
                        .uses_tsc = recorder->clock.uses_tsc,
                        .start_ticks = probe_clock_read(&recorder->clock).ticks,
                        .ns_per_tick = probe_clock_ns_per_tick(&recorder->clock)};
    Error error;
    if (!agent_link_open(&target->link, &setup, &error)) {
        target_forgo_probes(recorder, target, error.message);
        return;
    }
    target->agent_state = AGENT_STARTING;
    target->was_running = !main_thread;
    target->agent_deadline_ns = main_thread ? INT64_MAX : system_now_ns() + ATTACH_TIMEOUT_NS;
    if (target->link.bootstrap_code) {
        note_bootstrap(recorder, target);
    }
    if (target->link.why_late && recorder->requested_probes.has_probes) {
        recorder_warn(recorder, "calls",
                      "Calls that %s made before its entry point, as from a DllMain, are missing: %s.",
                      target->facts.name, target->link.why_late);
    }
    drain_add(&recorder->drain, target->link.ring, target->link.section_size, target->facts.pid);
    if (protections->remark && target->is_root) {
        console_say("%s %s", target->facts.name, protections->remark);
    }
}

void target_load_agent(Recorder *recorder, Target *target) {
    Protections protections = protections_of(&recorder->protections, target->process);
    if (protections.no_probes) {
        target->no_probes = arena_printf(&recorder->arena, "no probes in %s: it %s", target->facts.name,
                                         protections.no_probes);
        return;
    }
    process_await_loader(target->process);
    load_agent(recorder, target, NULL, &protections);
}

bool target_exists(const Recorder *recorder, uint32_t pid) {
    bool exists = false;
    for (size_t i = 0; i < recorder->targets.count; i++) {
        exists |= recorder->targets.items[i]->facts.pid == pid;
    }
    return exists;
}

static Target *enter_target(Recorder *recorder, HANDLE process, const Protections *protections,
                            Error *error) {
    ProcessFacts facts = process_facts(process, &recorder->arena);
    children_forget(&recorder->children, facts.pid);
    if (protections->no_recording) {
        error_set(error, "%s %s", facts.name, protections->no_recording);
        CloseHandle(process);
        return NULL;
    }
    Target *target = NEW(Target);
    *target = (Target){.process = process, .facts = facts, .is_root = !recorder->has_root};
    if (target->is_root) {
        GetSystemTimeAsFileTime((FILETIME *)&recorder->opened_at);
    }
    recorder->has_root = true;
    module_set_of_process(&target->modules, &recorder->symbols, process);
    vector_push(&recorder->targets, target);

    SpoolLife life = {target->is_root ? SPOOL_BEFORE : system_now_ns(), facts.pid, facts.parent_pid};
    SPOOL_BLOCK(recorder->spool, SPOOL_PROCESS_START, SPOOL_PART(life), spool_string(facts.path),
                spool_string(facts.command_line));
    if (target->is_root) {
        spool_meta(recorder->spool, "command_line", "%s",
                   *facts.command_line ? facts.command_line : facts.path);
    }
    if (protections->uses_cfg) {
        spool_meta(recorder->spool, "protection.cfg", "1");
    }
    if (protections->uses_shadow_stacks) {
        spool_meta(recorder->spool, "protection.shadow_stacks", "1");
    }
    observer_read_interpreters(recorder->observer, recorder->symbols.search);
    if (recorder->options->locks) {
        observer_watch_for_hangs(recorder->observer);
    }
    observer_add_process(recorder->observer, process);
    return target;
}

/* False if it can have no agent. That is worth a warning only if the user asked for more than to follow
 * children, which goes on without one. */
static bool accept_agent(Recorder *recorder, Target *target, const char *no_probes) {
    bool is_asked_for =
        recorder->options->locks || recorder->requested_probes.scripts || recorder->events->steer;
    for (size_t i = 0; i < recorder->requested_probes.list.count; i++) {
        is_asked_for |= !requested_is_hook(&recorder->requested_probes.list.items[i]);
    }
    if (no_probes && is_asked_for) {
        target_forgo_probes(
            recorder, target,
            arena_printf(&recorder->arena, "it %s Sampling goes on where Windows allows it.", no_probes));
    } else if (no_probes) {
        target->no_probes =
            arena_printf(&recorder->arena, "no probes in %s: it %s", target->facts.name, no_probes);
    }
    return !no_probes;
}

Target *target_add(Recorder *recorder, HANDLE process, HANDLE main_thread, const char *no_probes,
                   Error *error) {
    Protections protections = protections_of(&recorder->protections, process);
    Target *target = enter_target(recorder, process, &protections, error);
    if (!target) {
        return NULL;
    }
    if (accept_agent(recorder, target, protections.no_probes ? protections.no_probes : no_probes) &&
        (recorder->requested_probes.list.count || recorder->requested_probes.scripts)) {
        load_agent(recorder, target, main_thread, &protections);
    } else {
        recorder_ready(recorder);
    }
    return target;
}

Target *target_add_running(Recorder *recorder, HANDLE process, const char *no_probes, Error *error) {
    Protections protections = protections_of(&recorder->protections, process);
    Target *target = enter_target(recorder, process, &protections, error);
    if (!target ||
        !accept_agent(recorder, target, protections.no_probes ? protections.no_probes : no_probes) ||
        !(recorder->requested_probes.has_probes || recorder->options->locks)) {
        return target;
    }
    if (!process_await_loader(process)) {
        target_forgo_probes(recorder, target,
                            "its parent keeps it suspended. Record it by itself, with --pid.");
        return target;
    }
    recorder_warn(
        recorder, "calls",
        "%s got its probes only after it had started, since its parent can have none. Its first calls "
        "are missing.",
        target->facts.name);
    load_agent(recorder, target, NULL, &protections);
    return target;
}

void target_settle_uploads(Recorder *recorder, Target *target) {
    for (size_t i = 0; i < target->uploads.count; i++) {
        upload_read_outcome(target->process, &target->uploads.items[i]);
        upload_free(&target->uploads.items[i]);
    }
    for (size_t i = 0; i < target->planning.sites.count; i++) {
        PlannedSite *site = target->planning.sites.items[i];
        if (site->is_reused) {
            upload_read_reused_outcome(target->process, site);
        }
        patched_sites_settle(site);
        probe_table_settle(&recorder->probes, site);
        for (size_t j = 0; site->prologue.status == PROLOGUE_REFUSED && j < site->requesters.count; j++) {
            RequestedProbe *requested = &recorder->requested_probes.list.items[site->requesters.items[j]];
            requested->refusal =
                requested->refusal ? requested->refusal : arena_cstr(&recorder->arena, site->prologue.reason);
        }
    }
    if (target->planning.sites.count) {
        probe_table_note_activity(&recorder->probes, &recorder->requested_probes, recorder->begin_ns);
    }
    target->known_change = target->sent_change;
    vector_free(&target->uploads);
    planning_free(&target->planning);
}

void target_remove(Recorder *recorder, size_t index, uint64_t ticks) {
    Target *target = recorder->targets.items[index];
    target_settle_uploads(recorder, target);
    if (target->link.ring) {
        drain_finish(&recorder->drain, target->link.ring, ticks);
        agent_link_close(&target->link);
    }
    module_set_free(&target->modules);
    vector_free(&target->code_blocks);
    str_map_free(&target->bindings);
    CloseHandle(target->process);
    free(target);
    recorder->targets.items[index] = recorder->targets.items[--recorder->targets.count];
}
