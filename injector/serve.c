#include "base/console.h"
#include "base/system.h"
#include "injector/process/remote_memory.h"
#include "injector/recorder_state.h"
#include "sampling/process/calls.h"
#include "sampling/process/native.h"
#include "sampling/user/raised_name.h"

static void fail(Recorder *recorder, const Error *error) {
    *recorder->error = *error;
    recorder->has_failed = true;
}

static void spool_own_code(Recorder *recorder, const Target *target, const SpoolOwnCode *ranges,
                           size_t count) {
    SpoolCounted counted = {target->facts.pid, (uint32_t)count};
    SPOOL_BLOCK(recorder->spool, SPOOL_OWN_CODE, SPOOL_PART(counted),
                span_of(ranges, count * sizeof *ranges));
}

static void greet(Recorder *recorder, Target *target, const Mailbox *request) {
    memcpy(&target->published, request, sizeof *request);
    observer_ignore_thread(recorder->observer, request->service_tid);
    SpoolLife service = {system_now_ns(), target->facts.pid, request->service_tid};
    SPOOL_BLOCK(recorder->spool, SPOOL_OWN_THREAD, SPOOL_PART(service));
    const SpoolOwnCode agent[] = {
        {.begin = request->image_base, .end = request->forwarders_begin},
        {.begin = request->forwarders_begin, .end = request->forwarders_end, .kind = OWN_FORWARDER},
        {.begin = request->forwarders_end, .end = request->image_base + request->image_size}};
    spool_own_code(recorder, target, agent, COUNT_OF(agent));
    target->agent_deadline_ns = INT64_MAX;
    ByteSpan plan =
        recorder->requested_probes.scripts ? scripts_plan(recorder->requested_probes.scripts) : (ByteSpan){0};
    uint64_t address = plan.size ? remote_fill(target->process, remote_reserve(target->process, plan.size),
                                               plan, PAGE_READWRITE)
                                 : 0;
    if (plan.size && !address) {
        target_forgo_probes(recorder, target, "its scripts could not be written to it.");
        SetEvent(target->link.detach);
        return;
    }
    agent_link_answer(&target->link, 0, address, plan.size);
}

static uint64_t layout_of(PlannedSite *const *sites, size_t count) {
    const TargetModule *module = sites[0]->module;
    uint64_t layout = hash_mix(module->base, symbol_module_identity(module->symbols)->timestamp);
    for (size_t i = 0; i < count; i++) {
        const ProloguePlan *prologue = &sites[i]->prologue;
        layout = hash_mix(layout + sites[i]->probe, (uint64_t)prologue->relocated_size << 32 | prologue->rva);
        layout = hash_mix(layout, prologue->status + 1u);
    }
    return layout;
}

/* A trace knows thunks by address alone, so only the same thunks may come to lie where others did. */
static uint64_t vacant_block(const Target *target, uint64_t layout) {
    for (size_t i = target->code_blocks.count; i-- > 0;) {
        CodeBlock block = target->code_blocks.items[i];
        MEMORY_BASIC_INFORMATION region;
        if (block.layout == layout && process_query_memory(target->process, block.address, &region) &&
            region.State == MEM_RESERVE && (uint64_t)region.AllocationBase == block.address) {
            return block.address;
        }
    }
    return 0;
}

/* Returns the list of plans, in the target. */
static uint64_t upload_planning(Recorder *recorder, Target *target) {
    /* A process can tighten its policies at any time. */
    const char *refusal = protections_of(&recorder->protections, target->process).no_probes;
    PlannedSite **sites = ARENA_ARRAY(&target->planning.arena, PlannedSite *, target->planning.sites.count);
    size_t count = 0;
    for (size_t i = 0; i < target->planning.sites.count; i++) {
        if (!target->planning.sites.items[i]->is_reused) {
            sites[count++] = target->planning.sites.items[i];
        }
    }
    for (size_t i = 0; refusal && i < count; i++) {
        site_refuse(sites[i], arena_printf(&target->planning.arena, "the process %s", refusal));
    }
    uint64_t plans = 0;
    for (size_t first = 0, end = 0; !refusal && first < count; first = end) {
        while (end < count && sites[end]->module == sites[first]->module) {
            end++;
        }
        uint64_t layout = layout_of(sites + first, end - first);
        uint64_t vacant = vacant_block(target, layout);
        Upload upload = upload_sites(target->process, &target->published, sites + first, end - first, plans,
                                     vacant, &target->bindings);
        if (!upload.plan_address) {
            upload_free(&upload);
            continue;
        }
        plans = upload.plan_address;
        /* Stacks are the program's own, except for `why`, which needs to know whose a tail call was. */
        for (size_t i = 0; i < upload.own_code.count && !recorder->events->steer; i++) {
            upload.own_code.items[i].function_size = 0;
        }
        if (!vacant) {
            vector_push(&target->code_blocks, (CodeBlock){layout, (uint64_t)upload.plan.code});
            spool_own_code(recorder, target, upload.own_code.items, upload.own_code.count);
        }
        observer_add_code(recorder->observer, target->facts.pid, (uint64_t)upload.plan.code,
                          upload.plan.code_size, (uint64_t)upload.plan.functions, upload.plan.function_count);
        vector_push(&target->uploads, upload);
    }
    return plans;
}

static void send_planning(Recorder *recorder, Target *target, PatchSwitches *switches) {
    patched_sites_reuse(&target->planning);
    uint64_t plans = target->planning.sites.count ? upload_planning(recorder, target) : 0;
    patched_sites_switch(&target->planning, switches);
    ByteSpan bytes = span_of(switches->items, switches->count * sizeof *switches->items);
    uint64_t address = bytes.size ? remote_fill(target->process, remote_reserve(target->process, bytes.size),
                                                bytes, PAGE_READWRITE)
                                  : 0;
    if (bytes.size && !address) {
        recorder_warn(recorder, "calls",
                      "A change of probes could not be written to %s, so its probes are not as listed.",
                      target->facts.name);
    }
    agent_link_switch(&target->link, address, address ? switches->count : 0);
    agent_link_answer(&target->link, plans, 0, 0);
}

static void send_probes(Recorder *recorder, Target *target, unsigned flags) {
    Error error;
    Planning *planning = &target->planning;
    PatchSwitches switches = {0};
    bool is_planned = plan_modules(&recorder->requested_probes, &target->modules, flags, planning, &error);
    if (is_planned) {
        patched_sites_merge(&recorder->requested_probes, &target->modules,
                            flags & PLAN_CHOSEN ? target->known_change : UINT64_MAX, planning, &switches);
    }
    if (!is_planned || (planning->sites.count && !probe_table_add(&recorder->probes, planning, &error))) {
        planning_free(planning);
        if (flags & PLAN_STRICT) {
            vector_free(&switches);
            fail(recorder, &error); /* unanswered, so that the program does not get to run */
            return;
        }
        recorder_warn(recorder, "calls", "%s", error.message);
    }
    target_describe_interpreter(recorder, target);
    for (size_t i = 0; i < planning->warnings.count; i++) {
        recorder_warn(recorder, "calls", "%s", planning->warnings.items[i]);
    }
    for (size_t i = 0; i < planning->notices.count; i++) {
        console_say("%s", planning->notices.items[i]);
    }
    send_planning(recorder, target, &switches);
    vector_free(&switches);
}

static void send_change(Recorder *recorder, Target *target) {
    for (size_t i = 0; i < recorder->requested_probes.list.count; i++) {
        RequestedProbe *requested = &recorder->requested_probes.list.items[i];
        requested->is_chosen = !requested->is_removed && requested->changed_in > target->known_change;
    }
    target->sent_change = recorder->requested_probes.changes;
    send_probes(recorder, target, PLAN_CHOSEN);
}

static void send_first_probes(Recorder *recorder, Target *target) {
    Error error;
    recorder->planning_since_ns = system_now_ns();
    if (module_set_refresh(&target->modules, &error)) {
        target->sent_change = recorder->requested_probes.changes;
        send_probes(recorder, target, target->is_root && !recorder->ready_ns ? PLAN_STRICT : 0);
    } else {
        target_forgo_probes(recorder, target, error.message);
        SetEvent(target->link.detach);
    }
}

static void note_installed(Recorder *recorder, Target *target, const Mailbox *request) {
    target->pause_ns = (int64_t)(request->pause_ns & INT64_MAX);
    if (target->agent_state != AGENT_STARTING) {
        return;
    }
    target->agent_state = AGENT_SERVING;
    if (target->sent_change < recorder->requested_probes.changes) {
        SetEvent(target->link.changed);
    }
    if (target->is_root && !recorder->ready_ns) {
        spool_meta(recorder->spool, "probes.pause_ns", "%llu", request->pause_ns);
        spool_meta(recorder->spool, "probes.install_ns", "%lld",
                   recorder->checking_ns + system_now_ns() - recorder->planning_since_ns);
        recorder_ready(recorder);
    }
}

static void follow_child(Recorder *recorder, const Target *parent, uint32_t pid, uint32_t tid) {
    Error error;
    bool is_limited = false;
    HANDLE process = process_open(pid, &is_limited, &error);
    HANDLE thread = OpenThread(THREAD_SET_CONTEXT | THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid);
    /* The target could name any process, and the recorder may have more rights than it has. */
    bool is_its_child = process && process_facts(process, &recorder->arena).parent_pid == parent->facts.pid &&
                        (!thread || GetProcessIdOfThread(thread) == pid);
    if (process && !is_its_child) {
        CloseHandle(process);
    } else if (!process ||
               !target_add(recorder, process, thread,
                           is_limited || !thread ? "cannot be opened with Sonde's rights." : NULL, &error)) {
        recorder_warn(recorder, "all", "A child process was not recorded: %s", error.message);
    }
    native_close(thread);
}

static void name_thread(Recorder *recorder, const Target *target, const Mailbox *request) {
    Text name = {0};
    if (raised_name_read(target->process, request->name_address, &name)) {
        spool_thread_name(recorder->spool, target->facts.pid, request->tid, system_now_ns(),
                          text_cstr(&name));
    }
    text_free(&name);
}

void serve_agent(Recorder *recorder, Target *target) {
    Mailbox request;
    Error error;
    if (!agent_link_take(&target->link, &request)) {
        if (target->agent_state == AGENT_STARTING && agent_link_has_failed(&target->link, &error)) {
            target_forgo_probes(recorder, target, error.message);
        } else if (target->agent_state == AGENT_STARTING && system_now_ns() > target->agent_deadline_ns) {
            target_forgo_probes(recorder, target,
                                "it did not start a thread for Sonde's agent in 20 seconds. Is it suspended, "
                                "or hung while loading a DLL?");
            SetEvent(target->link.detach);
        }
        return;
    }
    target_settle_uploads(recorder, target);
    if (recorder->state == RING_STOPPED && request.kind != REQUEST_DETACHED) {
        return; /* the agent stops waiting when it is told to detach */
    }
    switch (request.kind) {
    case REQUEST_SCRIPTS:
        greet(recorder, target, &request);
        return;
    case REQUEST_START:
        send_first_probes(recorder, target);
        return;
    case REQUEST_MODULE:
        observer_module_loaded(recorder->observer, target->facts.pid, request.module_base);
        module_set_add_loaded(&target->modules, request.module_base);
        send_probes(recorder, target, 0);
        return;
    case REQUEST_CHANGE:
        send_change(recorder, target);
        return;
    case REQUEST_INSTALLED:
        note_installed(recorder, target, &request);
        break;
    case REQUEST_UNLOADED:
        observer_module_unloaded(recorder->observer, target->facts.pid, request.module_base);
        module_set_remove(&target->modules, request.module_base);
        break;
    case REQUEST_CHILD:
        if (recorder->options->children && !target_exists(recorder, request.pid)) {
            follow_child(recorder, target, request.pid, request.tid);
        }
        break;
    case REQUEST_THREAD_NAME:
        name_thread(recorder, target, &request);
        break;
    case REQUEST_DETACHED:
        target->agent_state = AGENT_DETACHED;
        break;
    default:
        break;
    }
    agent_link_answer(&target->link, 0, 0, 0);
}
