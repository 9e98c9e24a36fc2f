#include "sampling/hangs/still_process.h"

#include "sampling/process/calls.h"
#include "sampling/process/native.h"

enum { PAGE_SIZE = 4096 };

/* The address may be any number, and reading a guard page would use it up. */
static const uint8_t *copy_page(StillProcess *process, uint64_t address) {
    HANDLE handle = process->code->process;
    MEMORY_BASIC_INFORMATION region;
    if (!process_query_memory(handle, address, &region) || region.State != MEM_COMMIT ||
        (region.Protect & (PAGE_GUARD | PAGE_NOACCESS))) {
        return NULL;
    }
    uint8_t *page = ARENA_ARRAY(&process->arena, uint8_t, PAGE_SIZE);
    return native_read(handle, address, page, PAGE_SIZE) ? page : NULL;
}

static size_t read_some(void *user, uint64_t address, void *bytes, size_t size) {
    StillProcess *process = user;
    size_t done = 0;
    while (done < size) {
        uint64_t offset = (address + done) % PAGE_SIZE, start = address + done - offset;
        if (!int_map_find(&process->pages, start)) {
            *int_map_slot(&process->pages, start) = (uint64_t)copy_page(process, start);
        }
        const uint8_t *page = (const uint8_t *)int_map_get(&process->pages, start);
        if (!page) {
            break;
        }
        size_t part = MIN(size - done, PAGE_SIZE - offset);
        memcpy((uint8_t *)bytes + done, page + offset, part);
        done += part;
    }
    return done;
}

bool still_read(StillProcess *process, uint64_t address, void *bytes, size_t size) {
    return read_some(process, address, bytes, size) == size;
}

static bool read_stack(void *process, uint64_t address, uint64_t *value) {
    return still_read(process, address, value, sizeof *value);
}

/* The map keeps its copies from one look to the next. */
static bool read_image(void *user, uint64_t address, void *bytes, size_t size) {
    StillProcess *process = user;
    return code_map_find(process->code, address, process->time_ns) &&
           code_map_read(process->code, address, address, bytes, size);
}

static bool find_function(void *user, uint64_t address, uint64_t *base, UnwindFunction *function) {
    StillProcess *process = user;
    const CodeRegion *region = code_map_find(process->code, address, process->time_ns);
    *base = region ? region->base : 0;
    return region && unwind_search_table(&process->unwinding, region->table, region->function_count,
                                         (uint32_t)(address - region->base), function);
}

void still_process_open(StillProcess *process, CodeMap *code, int64_t time_ns) {
    *process = (StillProcess){.code = code,
                              .time_ns = time_ns,
                              .memory = {process, read_some},
                              .unwinding = {process, read_stack, read_image, .find_function = find_function}};
}

void still_process_close(StillProcess *process) {
    int_map_free(&process->pages);
    arena_free(&process->arena);
}

bool still_function_at(StillProcess *process, uint64_t address, uint64_t *begin, size_t *size) {
    UnwindFunction function;
    if (!find_function(process, address, begin, &function)) {
        return false;
    }
    *begin += function.begin;
    *size = function.end - function.begin;
    return true;
}

bool still_is_in_module(StillProcess *process, uint64_t address) {
    const CodeRegion *region = code_map_find(process->code, address, process->time_ns);
    return region && region->is_module;
}

bool still_is_in_ntdll(StillProcess *process, uint64_t address) {
    const CodeRegion *region = code_map_find(process->code, address, process->time_ns);
    return region && region->base == (uint64_t)native()->ntdll;
}

/* Windows loads these two DLLs at one address in every process. */
static struct {
    const wchar_t *module;
    const char *name;
    Api api;
    uint64_t address;
} apis[] = {{L"ntdll", "NtWaitForAlertByThreadId", API_WAIT_FOR_ALERT, 0},
            {L"ntdll", "RtlWaitOnAddress", API_WAIT_ON_ADDRESS, 0},
            {L"ntdll", "RtlSleepConditionVariableCS", API_SLEEP_ON_CONDITION, 0},
            {L"ntdll", "RtlSleepConditionVariableSRW", API_SLEEP_ON_CONDITION, 0},
            {L"ntdll", "RtlEnterCriticalSection", API_ENTER_SECTION, 0},
            {L"ntdll", "RtlAcquireSRWLockExclusive", API_ACQUIRE_SRW, 0},
            {L"ntdll", "RtlAcquireSRWLockShared", API_ACQUIRE_SRW, 0},
            {L"ntdll", "RtlTryAcquireSRWLockExclusive", API_ACQUIRE_SRW, 0},
            {L"ntdll", "RtlTryAcquireSRWLockShared", API_ACQUIRE_SRW, 0},
            {L"ntdll", "RtlReleaseSRWLockExclusive", API_RELEASE_SRW, 0},
            {L"ntdll", "RtlReleaseSRWLockShared", API_RELEASE_SRW, 0},
            {L"ntdll", "NtWaitForSingleObject", API_NT_WAIT_FOR_HANDLE, 0},
            {L"ntdll", "NtWaitForMultipleObjects", API_WAIT_FOR_HANDLES, 0},
            {L"ntdll", "NtReleaseMutant", API_RELEASE_MUTEX, 0},
            {L"ntdll", "RtlExitUserThread", API_EXIT_THREAD, 0},
            {L"kernelbase", "WaitForSingleObject", API_WAIT_FOR_HANDLE, 0},
            {L"kernelbase", "WaitForSingleObjectEx", API_WAIT_FOR_HANDLE, 0},
            {L"kernelbase", "WaitForMultipleObjects", API_WAIT_FOR_HANDLES, 0},
            {L"kernelbase", "WaitForMultipleObjectsEx", API_WAIT_FOR_HANDLES, 0},
            {L"kernelbase", "ReleaseMutex", API_RELEASE_MUTEX, 0}};

static BOOL CALLBACK locate_apis(INIT_ONCE *once, void *parameter, void **context) {
    (void)once;
    (void)parameter;
    (void)context;
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        apis[i].address = (uint64_t)native_function(GetModuleHandleW(apis[i].module), apis[i].name);
    }
    return TRUE;
}

Api api_at(uint64_t address) {
    static INIT_ONCE located = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&located, locate_apis, NULL, NULL);
    for (size_t i = 0; address && i < COUNT_OF(apis); i++) {
        if (apis[i].address == address) {
            return apis[i].api;
        }
    }
    return API_NONE;
}
