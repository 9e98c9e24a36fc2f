#include "agent/call/lock_objects.h"

#include "agent/runtime/recording.h"
#include "agent/runtime/shield.h"
#include "base/map.h"
#include "base/memory.h"
#include "probes/shared/call_state.h"

#include <string.h>
#include <windows.h>
#include <winternl.h>

/* By handle: the recording's id, then the kind, and in the lower half a thread's id. */
static _Atomic uint64_t handles[1 << 14];
enum { KIND_SHIFT = 32, RECORDING_SHIFT = 40 };

typedef struct {
    uint64_t address;
    bool is_readable;
} Page;

static void query_page(void *context) {
    Page *page = context;
    MEMORY_BASIC_INFORMATION region;
    page->is_readable = VirtualQuery((void *)page->address, &region, sizeof region) &&
                        region.State == MEM_COMMIT &&
                        (region.Protect == PAGE_READWRITE || region.Protect == PAGE_WRITECOPY);
}

/* A guess must not fault: the exception would take locks of Windows', which this thread may be queued for. */
static bool may_read(uint64_t address, uint64_t known_good) {
    enum { PAGE_BYTES = 4096 };
    Page page = {address, address / PAGE_BYTES == known_good / PAGE_BYTES};
    if (!page.is_readable) {
        shield_call(query_page, &page);
    }
    return page.is_readable;
}

/* Asking about a page is slow, so the answers are kept: each is its question, plus 1 for yes. */
static bool points_back(uint64_t debug, uint64_t section) {
    static _Atomic uint64_t answers[256];
    uint64_t question = hash_mix(debug, section) & ~UINT64_C(1);
    _Atomic uint64_t *slot = &answers[question / 2 % COUNT_OF(answers)];
    uint64_t answer = *slot;
    if (answer - question > 1) {
        uint64_t field = debug + offsetof(RTL_CRITICAL_SECTION_DEBUG, CriticalSection), named = 0;
        answer = question +
                 (may_read(field, section) && target_read(&named, field, sizeof named) && named == section);
        *slot = answer;
    }
    return answer & 1;
}

/* `inside` is where the thread waits. */
static bool is_critical_section(uint64_t address, uint64_t inside, RTL_CRITICAL_SECTION *section) {
    enum { DEEPEST_RECURSION = 1 << 16, LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 47 };
    if (address % 8 || !may_read(address, inside) || !may_read(address + sizeof *section - 1, inside) ||
        !target_read(section, address, sizeof *section)) {
        return false;
    }
    uint64_t debug = (uint64_t)section->DebugInfo, owner = (uint64_t)section->OwningThread;
    return (uint32_t)section->RecursionCount < DEEPEST_RECURSION && owner <= UINT32_MAX && owner % 4 == 0 &&
           debug % 8 == 0 && debug >= LOWEST_ADDRESS && debug >> ADDRESS_BITS == 0 &&
           points_back(debug, address);
}

/* A critical section is waited for at one of its fields. Its debug record points back to it. */
LockObject lock_object_at(uint64_t address) {
    static const uint8_t fields[] = {0, offsetof(RTL_CRITICAL_SECTION, LockCount),
                                     offsetof(RTL_CRITICAL_SECTION, LockSemaphore)};
    RTL_CRITICAL_SECTION section;
    for (size_t i = 0; address && i < COUNT_OF(fields); i++) {
        if (is_critical_section(address - fields[i], address, &section)) {
            return (LockObject){address - fields[i], 0, OBJECT_CRITICAL_SECTION,
                                (uint32_t)(uint64_t)section.OwningThread};
        }
    }
    return (LockObject){.value = address, .kind = OBJECT_ADDRESS};
}

static _Atomic uint64_t *slot_of(uint64_t handle) {
    return handle / 4 < COUNT_OF(handles) ? &handles[handle / 4] : NULL;
}

static uint64_t pack(uint32_t kind, uint32_t tid) {
    return (uint64_t)recording.id << RECORDING_SHIFT | (uint64_t)kind << KIND_SHIFT | tid;
}

/* 0 if nothing is known of it. */
static uint64_t recall(uint64_t handle) {
    uint64_t known = slot_of(handle) ? *slot_of(handle) : 0;
    return known >> RECORDING_SHIFT == pack(0, 0) >> RECORDING_SHIFT ? known : 0;
}

static void ask_windows(void *context) {
    static const struct {
        const wchar_t *name;
        LockObjectKind kind;
    } types[] = {{L"Event", OBJECT_EVENT},
                 {L"Mutant", OBJECT_MUTEX},
                 {L"Semaphore", OBJECT_SEMAPHORE},
                 {L"Thread", OBJECT_THREAD}};
    LockObject *object = context;
    HANDLE handle = (HANDLE)object->value;
    union {
        UNICODE_STRING name;
        uint8_t room[256];
    } type;
    if (NtQueryObject(handle, ObjectTypeInformation, &type, sizeof type, NULL) < 0) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (type.name.Length == wcslen(types[i].name) * sizeof(wchar_t) &&
            memcmp(type.name.Buffer, types[i].name, type.name.Length) == 0) {
            object->kind = types[i].kind;
        }
    }
    if (object->kind == OBJECT_THREAD && GetProcessIdOfThread(handle) == GetCurrentProcessId()) {
        object->tid = GetThreadId(handle);
    }
    if (slot_of(object->value)) {
        *slot_of(object->value) = pack(object->kind, object->tid);
    }
}

LockObject lock_object_of_handle(uint64_t handle) {
    uint64_t known = recall(handle);
    LockObject object = {handle, 0, known ? (uint8_t)(known >> KIND_SHIFT) : OBJECT_HANDLE, (uint32_t)known};
    if (!known) {
        shield_call(ask_windows, &object);
    }
    return object;
}

void lock_handle_closed(uint64_t handle) {
    if (recall(handle)) {
        *slot_of(handle) = 0;
    }
}

void lock_mutex_owned(uint64_t handle, uint32_t tid) {
    if ((uint8_t)(recall(handle) >> KIND_SHIFT) == OBJECT_MUTEX) {
        *slot_of(handle) = pack(OBJECT_MUTEX, tid);
    }
}

/* Searching the program's data for the handle would also find stale copies, since handles are reused. */
void lock_find_variable(LockObject *object, size_t index, const uint64_t *stack, size_t depth) {
    enum { FRAMES = 6, CODE_BYTES = 48, INSTRUCTION_SIZE = 7, REX_W = 0x48, MOV = 0x8B, LEA = 0x8D };
    for (size_t frame = 1; frame < MIN(depth, FRAMES) && !object->variable; frame++) {
        uint8_t code[CODE_BYTES];
        uint64_t from = stack[frame] - sizeof code;
        if (!target_read(code, from, sizeof code)) {
            continue;
        }
        for (size_t end = sizeof code; end >= INSTRUCTION_SIZE && !object->variable; end--) {
            /* mov REGISTER, [rip + offset] loads a handle, and lea an array of them. */
            const uint8_t *at = code + end - INSTRUCTION_SIZE;
            if ((at[0] & 0xFB) != REX_W || (at[1] != MOV && at[1] != LEA) || (at[2] & 0xC7) != 5) {
                continue;
            }
            int32_t offset = 0;
            memcpy(&offset, at + 3, sizeof offset);
            uint64_t address = from + end + (uint64_t)offset + (at[1] == LEA ? index * sizeof(HANDLE) : 0);
            uint64_t value = 0;
            if (address % 8 == 0 && target_read(&value, address, sizeof value) && value == object->value) {
                object->variable = address;
            }
        }
    }
}

typedef struct {
    const LockObject *objects;
    size_t count, last;
} Threads;

static void compare_ends(void *context) {
    Threads *threads = context;
    uint64_t latest = 0;
    for (size_t i = 0; i < threads->count; i++) {
        FILETIME created, ended, kernel, user;
        if (threads->objects[i].kind != OBJECT_THREAD ||
            !GetThreadTimes((HANDLE)threads->objects[i].value, &created, &ended, &kernel, &user)) {
            threads->last = threads->count;
            return;
        }
        uint64_t time = (uint64_t)ended.dwHighDateTime << 32 | ended.dwLowDateTime;
        threads->last = time >= latest ? i : threads->last;
        latest = MAX(latest, time);
    }
}

size_t lock_last_thread_to_end(const LockObject *objects, size_t count) {
    Threads threads = {objects, count, count};
    shield_call(compare_ends, &threads);
    return threads.last;
}
