// Does a known amount of each thing that a bundled script asks about. The argument names the script.
#include <winsock2.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <windows.h>

#define SEPARATE __attribute__((noinline, disable_tail_calls))

extern "C" int throw_as_microsoft_does();

namespace json {
struct parse_error {};
} // namespace json

static void *volatile kept;

static CRITICAL_SECTION section;
static SRWLOCK slim;
static HANDLE holding;

// Returns a while after another thread has changed the lock by starting to wait for it.
template <typename Word> static void hold_until_wanted(const volatile Word &word, Word unwanted) {
    while (word == unwanted) {
        Sleep(1);
    }
    Sleep(200);
}

static DWORD WINAPI hold_locks(void *) {
    EnterCriticalSection(&section);
    AcquireSRWLockExclusive(&slim);
    LONG section_state = section.LockCount;
    void *slim_state = slim.Ptr;
    SetEvent(holding);
    hold_until_wanted(section.LockCount, section_state);
    LeaveCriticalSection(&section);
    hold_until_wanted(slim.Ptr, slim_state);
    ReleaseSRWLockExclusive(&slim);
    return 0;
}

SEPARATE void enter_section() {
    EnterCriticalSection(&section);
}

SEPARATE void take_slim_lock() {
    AcquireSRWLockExclusive(&slim);
}

SEPARATE void enter_own_section() {
    EnterCriticalSection(&section);
    kept = &section;
}

SEPARATE void nap() {
    Sleep(30);
}

SEPARATE void wait_in_vain() {
    WaitForSingleObject(holding, 30);
}

SEPARATE void locks() {
    InitializeCriticalSection(&section);
    holding = CreateEventA(nullptr, FALSE, FALSE, nullptr);
    CreateThread(nullptr, 0, hold_locks, nullptr, 0, nullptr);
    WaitForSingleObject(holding, INFINITE);
    enter_section();
    enter_own_section();
    take_slim_lock();
    nap();
    nap();
    wait_in_vain();
}

SEPARATE DWORD WINAPI doze(void *) {
    Sleep(600);
    return 0;
}

SEPARATE DWORD WINAPI work_slowly(void *) {
    Sleep(601);
    return 0;
}

SEPARATE void idlers() {
    HANDLE threads[] = {CreateThread(nullptr, 0, doze, nullptr, 0, nullptr),
                        CreateThread(nullptr, 0, work_slowly, nullptr, 0, nullptr)};
    WaitForMultipleObjects(ARRAYSIZE(threads), threads, TRUE, INFINITE);
}

static LONG WINAPI repair_pointer(EXCEPTION_POINTERS *exception) {
    static int valid;
    if (exception->ExceptionRecord->ExceptionCode == EXCEPTION_ACCESS_VIOLATION) {
        exception->ContextRecord->Rcx = reinterpret_cast<DWORD64>(&valid);
        return EXCEPTION_CONTINUE_EXECUTION;
    }
    return exception->ExceptionRecord->ExceptionCode == 0xE0001234 ? EXCEPTION_CONTINUE_EXECUTION
                                                                   : EXCEPTION_CONTINUE_SEARCH;
}

SEPARATE void parse() {
    throw json::parse_error();
}

SEPARATE void follow_null() {
    int *pointer = nullptr;
    __asm__ volatile("movl (%0), %%eax" : "+c"(pointer) : : "eax", "memory");
}

SEPARATE void exceptions() {
    for (int i = 0; i < 5; i++) {
        try {
            parse();
        } catch (const json::parse_error &) {
            puts("caught");
        }
    }
    try {
        throw "text";
    } catch (const char *text) {
        puts(text);
    }
    throw_as_microsoft_does();
    AddVectoredExceptionHandler(TRUE, repair_pointer);
    follow_null();
    follow_null();
    RaiseException(0xE0001234, 0, 0, nullptr);
}

SEPARATE void registry() {
    HKEY key = nullptr;
    DWORD value = 1, size = sizeof value;
    RegCreateKeyExA(HKEY_CURRENT_USER, "SondeTestKey", 0, nullptr, REG_OPTION_VOLATILE, KEY_ALL_ACCESS,
                    nullptr, &key, nullptr);
    RegSetValueExA(key, "Volume", 0, REG_DWORD, reinterpret_cast<BYTE *>(&value), size);
    for (int i = 0; i < 12; i++) {
        RegQueryValueExW(key, L"Volume", nullptr, nullptr, reinterpret_cast<BYTE *>(&value), &size);
    }
    RegQueryValueExW(key, L"Absent", nullptr, nullptr, nullptr, nullptr);
    // With the bit that Windows sets in the handle of a key under HKCR, once it is open.
    RegQueryValueExW(reinterpret_cast<HKEY>(reinterpret_cast<ULONG_PTR>(key) | 2), L"Tagged", nullptr,
                     nullptr, nullptr, nullptr);
    RegDeleteKeyW(key, L"");
    RegCloseKey(key);
}

using Resolver = void *(char *base, const IMAGE_DELAYLOAD_DESCRIPTOR *, void *, void *, void *slot, ULONG);

// Stands for the function of Windows, which loads the DLL without a call of LdrLoadDll.
extern "C" __declspec(dllexport) SEPARATE void *
LdrResolveDelayLoadedAPI(char *base, const IMAGE_DELAYLOAD_DESCRIPTOR *descriptor, void *, void *, void *slot,
                         ULONG) {
    *reinterpret_cast<void **>(base + descriptor->ModuleHandleRVA) = base;
    return slot;
}

// What the linker generates for two functions of a delay-loaded DLL. Only the first call loads it.
SEPARATE void call_delayed(Resolver *volatile resolve) {
    static const char dll[] = "VERSION.dll", function[] = "\0\0GetFileVersionInfoSizeW";
    static HMODULE handle;
    static ULONG_PTR slots[3], names[3];
    static IMAGE_DELAYLOAD_DESCRIPTOR descriptor;
    char *base = reinterpret_cast<char *>(GetModuleHandleA(nullptr));
    auto rva = [base](const void *address) {
        return static_cast<DWORD>(static_cast<const char *>(address) - base);
    };
    names[0] = names[1] = rva(function);
    descriptor = {{1}, rva(dll), rva(&handle), rva(slots), rva(names), 0, 0, 0};
    kept = resolve(base, &descriptor, nullptr, nullptr, &slots[0], 0);
    kept = resolve(base, &descriptor, nullptr, nullptr, &slots[1], 0);
}

SEPARATE void delayed() {
    call_delayed(LdrResolveDelayLoadedAPI);
}

SEPARATE void libraries() {
    call_delayed(reinterpret_cast<Resolver *>(
        reinterpret_cast<void *>(GetProcAddress(GetModuleHandleA("ntdll"), "LdrResolveDelayLoadedAPI"))));
    for (int i = 0; i < 3; i++) {
        FreeLibrary(LoadLibraryA("script_plugin.dll"));
    }
    kept = LoadLibraryW(L"absent_plugin.dll");
}

SEPARATE void start(const char *command) {
    char line[100];
    STARTUPINFOA startup = {};
    PROCESS_INFORMATION process;
    startup.cb = sizeof startup;
    snprintf(line, sizeof line, "%s", command);
    if (CreateProcessA(nullptr, line, nullptr, nullptr, FALSE, 0, nullptr, nullptr, &startup, &process)) {
        printf("%lu\n", process.dwProcessId);
        WaitForSingleObject(process.hProcess, INFINITE);
    }
}

SEPARATE void processes() {
    start("script_everyday.exe nothing");
    start("absent_program.exe");
}

// Talks to itself, on a port of the system's choosing.
SEPARATE void sockets() {
    WSADATA version;
    WSAStartup(MAKEWORD(2, 2), &version);
    sockaddr_in address = {}, peer = {};
    int size = sizeof address;
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    SOCKET server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, reinterpret_cast<sockaddr *>(&address), size) || listen(server, 1) ||
        getsockname(server, reinterpret_cast<sockaddr *>(&address), &size) ||
        connect(client, reinterpret_cast<sockaddr *>(&address), size)) {
        exit(1);
    }
    SOCKET accepted = accept(server, reinterpret_cast<sockaddr *>(&peer), &size);
    char bytes[100] = {};
    for (int i = 0; i < 4; i++) {
        send(client, bytes, sizeof bytes, 0);
        recv(accepted, bytes, sizeof bytes, MSG_WAITALL);
    }
    WSABUF reply = {7, bytes};
    DWORD sent = 0;
    WSASend(accepted, &reply, 1, &sent, 0, nullptr, nullptr);
    recv(client, bytes, 7, MSG_WAITALL);

    WSABUF room = {sizeof bytes, bytes};
    WSAOVERLAPPED overlapped = {};
    DWORD flags = 0;
    overlapped.hEvent = WSACreateEvent();
    WSARecv(accepted, &room, 1, nullptr, &flags, &overlapped, nullptr);
    send(client, "late", 4, 0);
    WSAGetOverlappedResult(accepted, &overlapped, &sent, TRUE, &flags);
    printf("127.0.0.1:%d\n", ntohs(address.sin_port));
}

extern "C" __declspec(dllexport) SEPARATE void render(const char *page, int milliseconds) {
    kept = const_cast<char *>(page);
    if (milliseconds) {
        Sleep(milliseconds);
    }
}

SEPARATE void pages() {
    for (int i = 0; i < 40; i++) {
        char page[16];
        snprintf(page, sizeof page, "page%d", i % 4);
        render(page, i == 25 ? 400 : 0);
    }
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)();
    } scenes[] = {{"idlers", idlers},         {"delayed", delayed},   {"locks", locks},
                  {"exceptions", exceptions}, {"registry", registry}, {"libraries", libraries},
                  {"processes", processes},   {"sockets", sockets},   {"latency", pages},
                  {"repeats", pages}};
    for (const auto &scene : scenes) {
        if (count == 2 && strcmp(arguments[1], scene.name) == 0) {
            scene.run();
        }
    }
}
