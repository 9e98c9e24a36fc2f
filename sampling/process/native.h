/* native.h: the few ntdll calls that Win32 has no cheap equal of. Each is NULL where Windows lacks it. */
#ifndef SAMPLING_PROCESS_NATIVE_H
#define SAMPLING_PROCESS_NATIVE_H

#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

/* A negative status is a failure. */
typedef LONG NativeQuery(HANDLE object, int kind, void *out, ULONG size, ULONG *needed);

typedef struct {
    HMODULE ntdll;
    NativeQuery *query_process, *query_thread;
    LONG (*next_thread)(HANDLE process, HANDLE previous, ACCESS_MASK access, ULONG attributes, ULONG flags,
                        HANDLE *next);
    LONG (*wait_for_alert)(const void *address, const LARGE_INTEGER *time);
    /* Windows 11 */
    LONG (*create_state_change)(HANDLE *change, ACCESS_MASK access, void *attributes, HANDLE thread,
                                uint64_t reserved);
    LONG (*change_state)(HANDLE change, HANDLE thread, int kind, void *extra, size_t size, uint64_t reserved);
    const char *(*wine_version)(void);
} Native;

const Native *native(void);

/* For a cast to the function's own type. */
static inline void *native_function(HMODULE module, const char *name) {
    return module ? (void *)GetProcAddress(module, name) : NULL;
}

/* False unless every byte is there. */
static inline bool native_read(HANDLE process, uint64_t address, void *out, size_t size) {
    return ReadProcessMemory(process, (const void *)address, out, size, NULL);
}

typedef struct {
    uint64_t exit_status, block, pid, tid, affinity, priorities;
} ThreadBasics; /* THREAD_BASIC_INFORMATION */

static inline bool native_thread_basics(HANDLE thread, ThreadBasics *basics) {
    return native()->query_thread(thread, 0, basics, sizeof *basics, NULL) >= 0;
}

/* Accepts NULL. */
static inline void native_close(HANDLE handle) {
    if (handle) {
        CloseHandle(handle);
    }
}

/* NULL on failure. */
static inline HANDLE native_duplicate(HANDLE handle, HANDLE into_process) {
    HANDLE copy = NULL;
    DuplicateHandle(GetCurrentProcess(), handle, into_process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return copy;
}

#endif
