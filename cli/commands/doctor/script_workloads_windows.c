/* What the self-test records with the bundled scripts; script_trials.c has the answers. Each workload takes
 * the ways in which Windows differs from Wine, since only a self-test on Windows can check those. */
#include "base/arena.h"
#include "base/process.h"
#include "base/system.h"
#include "base/thread.h"
#include "cli/commands/doctor/workload.h"

#include <winsock2.h>

#include "sampling/process/native.h"

#include <stdio.h>

PROBED void self_test_files(void);
PROBED void self_test_allocations(void);
PROBED void self_test_locks(void);
PROBED void self_test_contend(void *section);
PROBED void self_test_exceptions(void);
PROBED void self_test_registry(void);
PROBED void self_test_libraries(void);
PROBED void self_test_processes(void);
PROBED void self_test_sockets(void);
PROBED void self_test_lookups(void);
PROBED void self_test_lookup(size_t key);

static void *volatile kept;

/* Relative paths, through three functions that do not call each other. */
void self_test_files(void) {
    static char bytes[1 << 16];
    FILE *stream = fopen("known.bin", "wb");
    if (!stream) {
        return;
    }
    fwrite(bytes, 1, 1000, stream);
    fclose(stream);
    CloseHandle(CreateFile2(L"known.bin", GENERIC_READ, 0, OPEN_EXISTING, NULL));
    HANDLE file = CreateFileW(L"known.bin", GENERIC_READ, 0, NULL, OPEN_EXISTING, FILE_FLAG_OVERLAPPED, NULL);
    OVERLAPPED overlapped = {0};
    DWORD size = 0;
    ReadFile(file, bytes, sizeof bytes, NULL, &overlapped);
    GetOverlappedResult(file, &overlapped, &size, TRUE);
    CloseHandle(file);
}

/* So many blocks of one size turn on the low-fragmentation heap. */
void self_test_allocations(void) {
    for (int i = 0; i < 5000; i++) {
        kept = HeapAlloc(GetProcessHeap(), 0, 100);
    }
    kept = VirtualAllocEx(GetCurrentProcess(), NULL, 8 << 20, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    VirtualFree(kept, 1 << 20, MEM_DECOMMIT);
}

void self_test_contend(void *section) {
    EnterCriticalSection(section);
    LeaveCriticalSection(section);
}

/* A thread changes the section's count as it starts to wait. */
void self_test_locks(void) {
    CRITICAL_SECTION section;
    InitializeCriticalSection(&section);
    EnterCriticalSection(&section);
    volatile LONG *state = &section.LockCount;
    LONG unwanted = *state;
    Thread *thread = thread_start(self_test_contend, &section);
    while (thread && *state == unwanted) {
        Sleep(1);
    }
    Sleep(200);
    LeaveCriticalSection(&section);
    thread_join(thread);
    DeleteCriticalSection(&section);
}

#define OWN_EXCEPTION 0xE0001234

static LONG WINAPI go_on(EXCEPTION_POINTERS *exception) {
    return exception->ExceptionRecord->ExceptionCode == OWN_EXCEPTION ? EXCEPTION_CONTINUE_EXECUTION
                                                                      : EXCEPTION_CONTINUE_SEARCH;
}

void self_test_exceptions(void) {
    AddVectoredExceptionHandler(TRUE, go_on);
    for (int i = 0; i < 3; i++) {
        RaiseException(OWN_EXCEPTION, 0, 0, NULL);
    }
}

/* Windows tags the handle of a key under HKCR. */
void self_test_registry(void) {
    HKEY key = NULL;
    if (RegOpenKeyExW(HKEY_CLASSES_ROOT, L"exefile", 0, KEY_READ, &key) == ERROR_SUCCESS) {
        RegQueryValueExW(key, L"SondeAbsent", NULL, NULL, NULL, NULL);
        RegCloseKey(key);
    }
}

static DWORD own_rva(const void *address) {
    return (DWORD)((uintptr_t)address - (uintptr_t)GetModuleHandleW(NULL));
}

/* The tables are those that a linker writes for one function of a delay-loaded DLL. */
void self_test_libraries(void) {
    static const char dll[] = "version.dll", function[] = "\0\0GetFileVersionInfoSizeW";
    static HMODULE handle;
    static uintptr_t slots[2], names[2];
    static IMAGE_DELAYLOAD_DESCRIPTOR descriptor;
    names[0] = own_rva(function);
    descriptor = (IMAGE_DELAYLOAD_DESCRIPTOR){.Attributes.RvaBased = 1,
                                              .DllNameRVA = own_rva(dll),
                                              .ModuleHandleRVA = own_rva(&handle),
                                              .ImportAddressTableRVA = own_rva(slots),
                                              .ImportNameTableRVA = own_rva(names)};
    void *(*resolve)(HMODULE, const void *, void *, void *, void *, ULONG) =
        native_function(GetModuleHandleW(L"ntdll.dll"), "LdrResolveDelayLoadedAPI");
    kept = resolve(GetModuleHandleW(NULL), &descriptor, NULL, NULL, slots, 0);
    kept = LoadLibraryExW(L"sonde-absent.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
}

void self_test_processes(void) {
    enum { TIMEOUT_MS = 60000 };
    Arena arena = {0};
    const char *words[] = {system_program_path(&arena), "--version", NULL};
    Process *process = process_start(&(ProcessOptions){.arguments = words}, NULL);
    if (process) {
        ProcessResult result = process_finish(process, TIMEOUT_MS);
        process_result_free(&result);
    }
    arena_free(&arena);
}

/* Winsock is loaded only here, so that no other command pays for it. */
#define WINSOCK(function) ((__typeof__(&(function)))native_function(winsock, #function))

/* One socket on the loopback address, which sends to itself. */
void self_test_sockets(void) {
    HMODULE winsock = LoadLibraryExW(L"ws2_32.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    WSADATA version;
    if (!winsock || WINSOCK(WSAStartup)(MAKEWORD(2, 2), &version) != 0) {
        return;
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.S_un.S_un_b = {127, 0, 0, 1}};
    struct sockaddr *own = (struct sockaddr *)&address;
    int size = sizeof address;
    char bytes[100] = {0};
    SOCKET self = WINSOCK(socket)(AF_INET, SOCK_DGRAM, 0);
    if (WINSOCK(bind)(self, own, size) == 0 && WINSOCK(getsockname)(self, own, &size) == 0 &&
        WINSOCK(connect)(self, own, size) == 0 && WINSOCK(send)(self, bytes, 70, 0) > 0) {
        WINSOCK(recv)(self, bytes, sizeof bytes, 0);
    }
    WINSOCK(closesocket)(self);
}

void self_test_lookup(size_t key) {
    kept = (void *)key;
}

void self_test_lookups(void) {
    for (size_t i = 0; i < 40; i++) {
        self_test_lookup(i % 4);
    }
}
