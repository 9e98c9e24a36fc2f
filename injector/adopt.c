/* The agent reports a child before it has run. A 32-bit or a protected parent has no agent, so its children
 * are looked for in the list of processes, and have run for a moment by then. */
#include "injector/recorder_state.h"
#include "sampling/process/native.h"

static uint64_t creation_time(HANDLE process) {
    uint64_t times[4] = {0};
    GetProcessTimes(process, (FILETIME *)&times[0], (FILETIME *)&times[1], (FILETIME *)&times[2],
                    (FILETIME *)&times[3]);
    return times[0];
}

static bool lacks_agent(const Target *target) {
    return target->agent_state == AGENT_NONE ||
           (target->agent_state == AGENT_STARTING && target->was_running);
}

/* A process keeps its parent's id when that is given to another. */
static bool is_new_child(const Recorder *recorder, const Target *parent, HANDLE process) {
    return creation_time(process) >= MAX(recorder->opened_at, creation_time(parent->process));
}

static void adopt(Recorder *recorder, const Target *parent, const ProcessEntry *entry) {
    Error error;
    Arena arena = {0};
    HANDLE seen = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, entry->pid);
    /* Wine lists a process before it knows the program. */
    bool is_ready = seen && is_new_child(recorder, parent, seen) && *process_facts(seen, &arena).path;
    bool is_limited = false;
    HANDLE process = is_ready ? process_open(entry->pid, &is_limited, &error) : NULL;
    native_close(seen);
    arena_free(&arena);
    if (process && !target_add_running(recorder, process,
                                       is_limited ? "cannot be opened with Sonde's rights." : NULL, &error)) {
        recorder_warn(recorder, "all", "A child process was not recorded: %s", error.message);
    }
}

void adopt_children(Recorder *recorder) {
    if (!recorder->options->children || recorder->state == RING_STOPPED) {
        return;
    }
    Arena arena = {0};
    ProcessList all = {0};
    for (size_t i = 0; i < recorder->targets.count; i++) {
        const Target *parent = recorder->targets.items[i];
        if (!lacks_agent(parent)) {
            continue;
        }
        recorder->has_looked_for_children = true;
        if (all.count == 0) {
            processes_list(&arena, &all);
        }
        for (const ProcessEntry *entry = all.items; entry < all.items + all.count; entry++) {
            if (entry->parent_pid == parent->facts.pid && !children_is_console_host(entry->name) &&
                !target_exists(recorder, entry->pid)) {
                adopt(recorder, parent, entry);
            }
        }
    }
    vector_free(&all);
    arena_free(&arena);
}
