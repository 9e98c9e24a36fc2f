#include "base/system.h"
#include "base/utf.h"
#include "injector/recorder_state.h"
#include "sampling/process/native.h"

#include <cpuid.h>

static void write_processor(Spool *spool) {
    unsigned brand[13] = {0};
    for (unsigned i = 0; i < 3; i++) {
        __get_cpuid(0x80000002 + i, &brand[i * 4], &brand[i * 4 + 1], &brand[i * 4 + 2], &brand[i * 4 + 3]);
    }
    spool_meta(spool, "machine.cpu", "%.*s", STR_ARG(str_trim(str_from((const char *)brand))));
    spool_meta(spool, "machine.cpus", "%u", system_cpu_count());
}

static void write_windows_version(Spool *spool) {
    /* GetVersionEx reports Windows 8 to a program without a manifest. */
    LONG (*get_version)(OSVERSIONINFOW *) = native_function(native()->ntdll, "RtlGetVersion");
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    if (get_version && get_version(&version) >= 0) {
        spool_meta(spool, "machine.os", "Windows %lu.%lu.%lu%s%s", version.dwMajorVersion,
                   version.dwMinorVersion, version.dwBuildNumber, native()->wine_version ? " on Wine " : "",
                   native()->wine_version ? native()->wine_version() : "");
    }
}

void write_machine_facts(Spool *spool) {
    wchar_t name[MAX_COMPUTERNAME_LENGTH + 1] = L"";
    DWORD length = COUNT_OF(name);
    GetComputerNameW(name, &length);
    Text text = {0};
    utf8_from_wide(&text, name);
    spool_meta(spool, "machine", "%s", text_cstr(&text));
    text_free(&text);
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    if (GlobalMemoryStatusEx(&memory)) {
        spool_meta(spool, "machine.memory_bytes", "%llu", memory.ullTotalPhys);
    }
    write_processor(spool);
    write_windows_version(spool);
}
