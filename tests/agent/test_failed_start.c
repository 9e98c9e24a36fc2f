/* An agent whose thread Windows will not start. This program is its own target. */
#include "base/path.h"
#include "probes/shared/protocol.h"
#include "tests/agent/harm.h"

static HANDLE WINAPI refuse_thread(void) {
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return NULL;
}

static void replace_import(HMODULE module, const void *old, const void *replacement) {
    uint8_t *base = (uint8_t *)module;
    const IMAGE_NT_HEADERS *headers = (const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    const void **imports = (const void **)(base + table.VirtualAddress);
    assert_true(VirtualProtect((void *)imports, table.Size, PAGE_READWRITE, &(DWORD){0}));
    for (size_t i = 0; i < table.Size / sizeof *imports; i++) {
        imports[i] = imports[i] == old ? replacement : imports[i];
    }
}

static HANDLE empty_ring(void) {
    enum { SIZE = 16 << 20 };
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, SIZE, NULL);
    RingHeader *ring = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0);
    assert_non_null(ring);
    ring->size = SIZE;
    ring->heap_used = sizeof *ring;
    UnmapViewOfFile(ring);
    return section;
}

static void a_later_attach_works(void **state) {
    (void)state;
    HMODULE agent =
        LoadLibraryA(formatted("%.*s\\" AGENT_FILE_NAME, STR_ARG(path_folder(str_from(sonde_path())))));
    DWORD (*start_agent)(AgentStart *) =
        (DWORD(*)(AgentStart *))(void *)GetProcAddress(agent, AGENT_START_NAME);
    const void *create_thread = (void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "CreateThread");
    replace_import(agent, create_thread, (void *)refuse_thread);
    AgentStart start = {.size = AGENT_START_SIZE, .section = empty_ring()};
    assert_int_equal(start_agent(&start), AGENT_ERROR_NO_THREAD);
    replace_import(agent, (void *)refuse_thread, create_thread);

    expect_status(
        run(WORDS(sonde_path(), "record", "-o", TRACE, "--sample", "off", "--duration", "100ms", "--pid",
                  formatted("%lu", GetCurrentProcessId()), "-p", "kernelbase!GetSystemTimes")),
        0);
    assert_string_equal(probe_state("GetSystemTimes"), "active|0");
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_later_attach_works)};
    return RUN_TESTS(tests, count, arguments);
}
