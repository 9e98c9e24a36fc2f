/* A call's arguments are gone from their registers, but the few instructions before the call show where they
 * came from, and the frame still has that. So those instructions are stepped through again. */
#include "sampling/hangs/awaited.h"

#include "sampling/process/native.h"

enum { MOST_FRAMES = 12 };

/* Where the run of instructions begins that always comes before the call. `written` gets what it changes. */
static size_t start_of_setup(const Listing *listing, size_t call, uint32_t *written) {
    size_t first = call;
    for (; first && !listing->items[first].is_branched_to; first--) {
        const Listed *before = &listing->items[first - 1];
        if (before->is_call || !before->goes_on || (before->written >> REGISTER_RSP & 1)) {
            break;
        }
        *written |= before->written;
    }
    return first;
}

/* Leaves the machine as the frame's call entered its callee. False if that cannot be made out. */
static bool repeat_call(StillProcess *process, const UnwindFrame *frame, Machine *machine) {
    uint64_t begin = 0, unused = 0;
    size_t size = 0;
    if (!still_function_at(process, frame->rip - 1, &begin, &size) || size > LISTING_LARGEST_FUNCTION) {
        return false;
    }
    uint8_t *code = ARENA_ARRAY(&process->arena, uint8_t, size);
    Listing listing = listing_read(span_of(code, still_read(process, begin, code, size) ? size : 0));
    size_t call = listing_call_before(&listing, (uint32_t)(frame->rip - begin));
    uint32_t written = 0;
    MachineStep step = MACHINE_IS_LOST;
    machine_start(machine, &process->memory, 0, frame->registers);
    size_t first = call < listing.count ? start_of_setup(&listing, call, &written) : call;
    machine_forget(machine, written);
    for (size_t i = first; i <= call && i < listing.count; i++) {
        machine->rip = begin + listing.items[i].offset;
        step = machine_step(machine, &unused);
    }
    vector_free(&listing);
    return step == MACHINE_CALLED;
}

/* Import stubs and the thinnest wrappers lead on to the function that does the work. */
static Api follow_to_api(Machine *machine) {
    enum { MOST_STEPS = 8 };
    uint64_t unused = 0;
    for (int i = 0; i < MOST_STEPS && !api_at(machine->rip); i++) {
        MachineStep step = machine_step(machine, &unused);
        if (step != MACHINE_WENT_ON && step != MACHINE_JUMPED) {
            return API_NONE;
        }
    }
    return api_at(machine->rip);
}

/* What the calls on a stack say. An outer one knows better than the one that it is built on. */
typedef struct {
    Api api; /* the outermost that the program called, or that says what kind of wait it is */
    MachineValue object;
    bool is_exact;    /* `object` is the lock itself, rather than an address within it */
    bool is_for_good; /* of a wait for a handle */
    bool is_on_condition;
} Calls;

static void note_call(Calls *calls, Api api, const Machine *machine, bool is_ntdlls) {
    const MachineValue *first = &machine->registers[REGISTER_RCX];
    const MachineValue *timeout =
        &machine->registers[api == API_WAIT_FOR_HANDLE ? REGISTER_RDX : REGISTER_R8];
    bool is_lock = api == API_ENTER_SECTION || api == API_ACQUIRE_SRW;
    calls->is_on_condition |= api == API_SLEEP_ON_CONDITION;
    if (calls->api == API_ENTER_SECTION || calls->api == API_ACQUIRE_SRW) {
        return;
    }
    calls->api = api == API_WAIT_ON_ADDRESS && is_ntdlls ? API_WAIT_FOR_ALERT : api;
    if (first->is_known && first->value && api != API_WAIT_FOR_HANDLES) {
        calls->object = *first;
        calls->is_exact = is_lock;
    }
    if (timeout->is_known && (api == API_WAIT_FOR_HANDLE || api == API_NT_WAIT_FOR_HANDLE)) {
        calls->is_for_good = api == API_WAIT_FOR_HANDLE ? (DWORD)timeout->value == INFINITE : !timeout->value;
    }
}

static Calls read_calls(StillProcess *process, UnwindFrame frame, UnwindFrame *caller) {
    Calls calls = {0};
    bool has_caller = false;
    *caller = frame;
    for (int depth = 0; depth < MOST_FRAMES && unwind_step(&process->unwinding, &frame) && frame.rip;
         depth++) {
        Machine machine;
        Api api = repeat_call(process, &frame, &machine) ? follow_to_api(&machine) : API_NONE;
        bool is_ntdlls = still_is_in_ntdll(process, frame.rip);
        if (api) {
            note_call(&calls, api, &machine, is_ntdlls);
        }
        if (api || !has_caller) {
            *caller = frame;
            has_caller = !is_ntdlls && still_is_in_module(process, frame.rip);
        }
    }
    return calls;
}

/* A critical section is waited for at one of its fields, and its debug record points back to it. */
static LockObject lock_at(StillProcess *process, const Calls *calls) {
    static const uint8_t fields[] = {0, offsetof(RTL_CRITICAL_SECTION, LockCount),
                                     offsetof(RTL_CRITICAL_SECTION, LockSemaphore)};
    for (size_t i = 0; calls->api != API_ACQUIRE_SRW && i < COUNT_OF(fields); i++) {
        uint64_t address = calls->object.value - fields[i], named = 0;
        RTL_CRITICAL_SECTION section;
        if (!still_read(process, address, &section, sizeof section)) {
            continue;
        }
        still_read(process,
                   (uint64_t)section.DebugInfo + offsetof(RTL_CRITICAL_SECTION_DEBUG, CriticalSection),
                   &named, sizeof named);
        if (calls->is_exact || named == address) {
            return (LockObject){address, 0, OBJECT_CRITICAL_SECTION,
                                (uint32_t)(uint64_t)section.OwningThread};
        }
    }
    return calls->api == API_ENTER_SECTION
               ? (LockObject){0}
               : (LockObject){.value = calls->object.value & ~UINT64_C(7), .kind = OBJECT_ADDRESS};
}

static LockObject object_of_handle(const CodeMap *process, MachineValue handle) {
    enum { MUTANT_BASICS = 0, MUTANT_OWNER = 1 };
    NativeQuery *query_mutant = (NativeQuery *)native_function(native()->ntdll, "NtQueryMutant");
    LockObject object = {handle.value, handle.loaded_from, OBJECT_MUTEX, 0};
    HANDLE copy = NULL;
    uint64_t basics = 0;
    struct {
        uint64_t pid, tid;
    } owner = {0};
    DuplicateHandle(process->process, (HANDLE)handle.value, GetCurrentProcess(), &copy, 0, FALSE,
                    DUPLICATE_SAME_ACCESS);
    if (copy && GetProcessIdOfThread(copy) == process->pid) {
        object = (LockObject){handle.value, handle.loaded_from, OBJECT_THREAD, GetThreadId(copy)};
    } else if (copy && query_mutant(copy, MUTANT_BASICS, &basics, sizeof basics, NULL) >= 0) {
        bool is_told = query_mutant(copy, MUTANT_OWNER, &owner, sizeof owner, NULL) >= 0;
        object.tid = is_told && owner.pid == process->pid ? (uint32_t)owner.tid : 0;
    } else {
        object.value = 0;
    }
    native_close(copy);
    return object;
}

Awaited awaited_by(StillProcess *process, UnwindFrame frame) {
    Awaited awaited = {0};
    Calls calls = read_calls(process, frame, &awaited.caller);
    bool is_lock =
        calls.api == API_WAIT_FOR_ALERT || calls.api == API_ENTER_SECTION || calls.api == API_ACQUIRE_SRW;
    bool is_handle = calls.api == API_WAIT_FOR_HANDLE || calls.api == API_NT_WAIT_FOR_HANDLE;
    if (calls.object.is_known && (is_lock || is_handle)) {
        awaited.object = is_lock ? lock_at(process, &calls) : object_of_handle(process->code, calls.object);
    }
    bool has_timeout = is_handle && !calls.is_for_good;
    awaited.may_take_a_lock = calls.is_on_condition || calls.api == API_WAIT_FOR_HANDLES ||
                              ((is_lock || is_handle) && !calls.object.is_known) ||
                              (has_timeout && awaited.object.value && awaited.object.kind == OBJECT_MUTEX);
    awaited.object.value = has_timeout ? 0 : awaited.object.value;
    return awaited;
}
