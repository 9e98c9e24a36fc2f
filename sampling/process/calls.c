#include "sampling/process/calls.h"

#include "base/memory.h"
#include "sampling/process/native.h"

#include <psapi.h>
#include <stdatomic.h>

enum { LONGEST_PATH = 32768 };

/* It holds all that the call writes, since a call that was given up on may yet return. */
typedef struct Call {
    uint64_t (*make)(struct Call *call);
    HANDLE process;
    void *address, *argument;
    size_t size, output_size;
    DWORD type, protection;

    uint64_t result;
    DWORD error;
    HANDLE returned;
    atomic_bool has_one_owner;
    uint64_t output[];
} Call;

static void let_go(Call *call) {
    if (atomic_exchange(&call->has_one_owner, true)) {
        native_close(call->returned);
        free(call);
    }
}

static void CALLBACK make_in_pool(TP_CALLBACK_INSTANCE *instance, void *context) {
    (void)instance;
    Call *call = context;
    call->result = call->make(call);
    call->error = GetLastError();
    SetEvent(call->returned);
    let_go(call);
}

static bool has_returned(const Call *call) {
    const HANDLE awaited[] = {call->returned, call->process};
    DWORD first = WaitForMultipleObjects(COUNT_OF(awaited), awaited, FALSE, INFINITE);
    /* The wait fails for a handle without the right to wait. */
    return (first == WAIT_FAILED ? WaitForSingleObject(call->returned, INFINITE) : first) == WAIT_OBJECT_0;
}

/* Returns the call's result, which is 0 for a failure. */
static uint64_t make_call(const Call *wanted, void *output) {
    Call *call = memory_new(1, sizeof *call + wanted->output_size);
    memcpy(call, wanted, sizeof *call);
    call->returned = native()->wine_version ? CreateEventW(NULL, TRUE, FALSE, NULL) : NULL;
    if (!call->returned || !TrySubmitThreadpoolCallback(make_in_pool, call, NULL)) {
        call->result = call->make(call);
        call->error = GetLastError();
        call->has_one_owner = true;
    } else if (!has_returned(call)) {
        let_go(call);
        SetLastError(ERROR_PROCESS_ABORTED);
        return 0;
    }
    uint64_t result = call->result;
    DWORD error = call->error;
    if (result && output) {
        memcpy(output, call->output, call->output_size);
    }
    let_go(call);
    SetLastError(error);
    return result;
}

static uint64_t query_memory(Call *call) {
    return VirtualQueryEx(call->process, call->address, (void *)call->output, call->output_size);
}

bool process_query_memory(HANDLE process, uint64_t address, MEMORY_BASIC_INFORMATION *memory) {
    return make_call(&(Call){query_memory, process, (void *)address, .output_size = sizeof *memory}, memory);
}

static uint64_t allocate(Call *call) {
    return (uint64_t)VirtualAllocEx(call->process, call->address, call->size, call->type, call->protection);
}

uint64_t process_allocate_memory(HANDLE process, uint64_t address, size_t size, DWORD type,
                                 DWORD protection) {
    return make_call(
        &(Call){allocate, process, (void *)address, .size = size, .type = type, .protection = protection},
        NULL);
}

static uint64_t protect(Call *call) {
    return VirtualProtectEx(call->process, call->address, call->size, call->protection, &(DWORD){0}) != FALSE;
}

bool process_protect_memory(HANDLE process, uint64_t address, size_t size, DWORD protection) {
    return make_call(&(Call){protect, process, (void *)address, .size = size, .protection = protection},
                     NULL);
}

static uint64_t release(Call *call) {
    return VirtualFreeEx(call->process, call->address, 0, MEM_RELEASE) != FALSE;
}

void process_free_memory(HANDLE process, uint64_t address) {
    make_call(&(Call){release, process, .address = (void *)address}, NULL);
}

static uint64_t mapped_name(Call *call) {
    return K32GetMappedFileNameW(call->process, call->address, (wchar_t *)call->output, LONGEST_PATH - 1);
}

wchar_t *process_mapped_name(HANDLE process, uint64_t address) {
    wchar_t *name = NEW_ARRAY(wchar_t, LONGEST_PATH);
    make_call(&(Call){mapped_name, process, (void *)address, .output_size = LONGEST_PATH * sizeof *name},
              name);
    return name;
}

static uint64_t start_thread(Call *call) {
    HANDLE thread = CreateRemoteThread(call->process, NULL, call->size, (LPTHREAD_START_ROUTINE)call->address,
                                       call->argument, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread && CloseHandle(thread);
}

bool process_start_thread(HANDLE process, uint64_t code, uint64_t argument, size_t stack_size) {
    return make_call(&(Call){start_thread, process, (void *)code, (void *)argument, .size = stack_size},
                     NULL);
}
