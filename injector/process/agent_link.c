#include "injector/process/agent_link.h"

#include "base/file.h"
#include "base/path.h"
#include "base/system.h"
#include "injector/process/remote_memory.h"
#include "sampling/process/calls.h"
#include "sampling/process/native.h"

enum { USUAL_HEAP_SIZE = 192 << 20, LARGEST_HEAP_SIZE = 1 << 30 };

typedef struct {
    AgentStart start;
    void *load_library, *get_proc_address, *set_event;
    char start_name[32];
} Bootstrap; /* the agent's path follows */

_Static_assert(offsetof(Bootstrap, load_library) == 0x40 && sizeof(Bootstrap) == 0x78,
               "as bootstrap.S has them");

extern const uint8_t bootstrap_begin[], bootstrap_end[];

/* Beside the ring, for lanes, scripts' aggregates, and a tally for each probe that each thread meets. Pages
 * take memory only once used, but all count against the machine's commit limit. */
static size_t heap_size(const AgentSetup *setup) {
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    size_t affordable =
        setup->expects_many_probes && GlobalMemoryStatusEx(&memory) ? memory.ullAvailPageFile / 8 : 0;
    return MIN(MAX(affordable, USUAL_HEAP_SIZE), LARGEST_HEAP_SIZE);
}

/* The section has no name, so nothing but the two processes can open it. */
static HANDLE create_ring(AgentLink *link, const AgentSetup *setup) {
    link->section_size = sizeof(RingHeader) + setup->ring_size + heap_size(setup);
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                        (DWORD)(link->section_size >> 32), (DWORD)link->section_size, NULL);
    RingHeader *ring = link->ring =
        section ? MapViewOfFile(section, FILE_MAP_READ | FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (ring) {
        ring->state = setup->state;
        ring->is_lossless = setup->is_lossless;
        ring->uses_tsc = setup->uses_tsc;
        ring->size = link->section_size;
        ring->start_ticks = setup->start_ticks;
        ring->ns_per_tick = setup->ns_per_tick;
        ring->heap_used = sizeof *ring;
        ring->unmade_chunks = (int64_t)(setup->ring_size / sizeof(Chunk));
    }
    return section;
}

/* With no more rights than the agent needs, since the recorder may be elevated and the target not. */
static bool hand_over(HANDLE own, HANDLE process, DWORD rights, HANDLE *theirs) {
    return DuplicateHandle(GetCurrentProcess(), own, process, theirs, rights, FALSE, 0);
}

static bool hand_over_all(const AgentLink *link, const AgentSetup *setup, HANDLE section, AgentStart *start) {
    HANDLE process = link->process;
    return hand_over(setup->requested, process, EVENT_MODIFY_STATE, &start->requested) &&
           hand_over(link->answered, process, SYNCHRONIZE, &start->answered) &&
           hand_over(link->detach, process, SYNCHRONIZE | EVENT_MODIFY_STATE, &start->detach) &&
           hand_over(link->changed, process, SYNCHRONIZE, &start->changed) &&
           hand_over(section, process, FILE_MAP_READ | FILE_MAP_WRITE, &start->section) &&
           hand_over(GetCurrentProcess(), process, SYNCHRONIZE, &start->recorder);
}

static bool place_bootstrap(AgentLink *link, const AgentStart *start, const char *agent_path) {
    /* kernel32.dll is at the same address in every 64-bit process. */
    HMODULE kernel = GetModuleHandleW(L"kernel32.dll");
    Bootstrap bootstrap = {*start, native_function(kernel, "LoadLibraryW"),
                           native_function(kernel, "GetProcAddress"), native_function(kernel, "SetEvent"),
                           AGENT_START_NAME};
    HANDLE process = link->process;
    Text data = {0};
    wchar_t *path = file_wide_path(agent_path);
    text_bytes(&data, &bootstrap, sizeof bootstrap);
    text_bytes(&data, path, (wcslen(path) + 1) * sizeof *path);
    ByteSpan code = span_of(bootstrap_begin, (size_t)(bootstrap_end - bootstrap_begin));
    link->start_address = remote_fill(process, remote_reserve(process, data.size),
                                      span_of(data.data, data.size), PAGE_READWRITE);
    link->bootstrap_code = link->start_address ? remote_fill(process, remote_reserve(process, code.size),
                                                             code, PAGE_EXECUTE_READ)
                                               : 0;
    free(path);
    text_free(&data);
    return link->bootstrap_code != 0;
}

/* A queued call runs on the main thread after the DLLs' initialisers and before the program's entry point. */
static bool run_bootstrap(const AgentLink *link, HANDLE main_thread) {
    if (main_thread) {
        return QueueUserAPC((PAPCFUNC)link->bootstrap_code, main_thread, link->start_address);
    }
    enum { STACK_SIZE = 1 << 20 };
    return process_start_thread(link->process, link->bootstrap_code, link->start_address, STACK_SIZE);
}

static bool start_loading(AgentLink *link, const AgentSetup *setup, HANDLE section, const char *agent_path) {
    AgentStart start = {
        .size = AGENT_START_SIZE, .has_own_thread = !setup->main_thread, .uses_cfg = setup->uses_cfg};
    if (!hand_over_all(link, setup, section, &start)) {
        return false;
    }
    if (setup->main_thread) {
        link->start_address =
            agent_import_add(link->process, agent_path, &start, &link->import, &link->why_late);
    }
    return link->start_address ||
           (place_bootstrap(link, &start, agent_path) && run_bootstrap(link, setup->main_thread));
}

bool agent_link_open(AgentLink *link, const AgentSetup *setup, Error *error) {
    Arena arena = {0};
    const char *agent_path =
        path_join(&arena, path_folder(str_from(system_program_path(&arena))), STR(AGENT_FILE_NAME));
    *link = (AgentLink){.process = setup->process,
                        .answered = CreateEventW(NULL, FALSE, FALSE, NULL),
                        .changed = CreateEventW(NULL, FALSE, FALSE, NULL),
                        .detach = CreateEventW(NULL, TRUE, FALSE, NULL)};
    HANDLE section = create_ring(link, setup);
    bool opened =
        (link->ring || error_system(error, "there is no memory for the ring; try a smaller --ring-size")) &&
        (file_exists(agent_path) ||
         error_set(error, "%s is missing. Unpack the whole of Sonde's folder again.", agent_path)) &&
        (start_loading(link, setup, section, agent_path) ||
         error_system(error, "Windows, or security software, did not let Sonde load its agent"));
    native_close(section);
    if (!opened) {
        remote_release(link->process, link->bootstrap_code);
        remote_release(link->process, link->start_address);
        agent_link_close(link);
    }
    arena_free(&arena);
    return opened;
}

void agent_link_close(AgentLink *link) {
    if (link->ring) {
        SetEvent(link->detach);
        UnmapViewOfFile(link->ring);
    }
    native_close(link->answered);
    native_close(link->changed);
    native_close(link->detach);
    *link = (AgentLink){0};
}

bool agent_link_has_failed(AgentLink *link, Error *error) {
    DWORD code = 0;
    if (link->taken || !native_read(link->process, link->start_address, &code, sizeof code) || !code) {
        return false;
    }
    agent_import_undo(link->process, &link->import);
    SetLastError(code);
    if (code == AGENT_ERROR_IN_USE) {
        error_set(error, "another recording has probes in it. End that one first.");
    } else if (code == AGENT_ERROR_OTHER_VERSION) {
        error_set(error, "it holds the agent of another release of Sonde. Restart it, or use that release.");
    } else if (code == AGENT_ERROR_NO_THREAD) {
        error_set(error, "Windows would not start a thread in it for Sonde's agent. Is memory short?");
    } else if (code == AGENT_ERROR_UNSUPPORTED) {
        error_set(error, "probes need Windows 10 or later.");
    } else {
        error_system(error, "it could not load " AGENT_FILE_NAME
                            ", which must be on a local disk that its user can read");
    }
    return true;
}

bool agent_link_take(AgentLink *link, Mailbox *request) {
    const Mailbox *mailbox = (const Mailbox *)link->ring->mailbox;
    uint32_t asked = mailbox->asked;
    if (asked == link->taken) {
        return false;
    }
    agent_import_undo(link->process, &link->import);
    if (!link->taken && link->bootstrap_code) {
        /* Its code stays, since the trace takes whatever is at that address for Sonde's own. */
        remote_release(link->process, link->start_address);
    }
    link->taken = asked;
    memcpy(request, mailbox, sizeof *request);
    return true;
}

void agent_link_switch(AgentLink *link, uint64_t switches, size_t count) {
    Mailbox *mailbox = (Mailbox *)link->ring->mailbox;
    mailbox->switches = (PatchSwitch *)switches;
    mailbox->switch_count = count;
}

void agent_link_answer(AgentLink *link, uint64_t plans, uint64_t script_plan, uint64_t script_plan_size) {
    Mailbox *mailbox = (Mailbox *)link->ring->mailbox;
    mailbox->plans = (Plan *)plans;
    mailbox->script_plan = (void *)script_plan;
    mailbox->script_plan_size = script_plan_size;
    mailbox->answered = link->taken;
    SetEvent(link->answered);
}
