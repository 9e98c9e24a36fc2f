/* Code that runs before main(), here and in early_library.c. */
#include "scenario.h"

extern IMAGE_DOS_HEADER __ImageBase;
void library_report(void);

PROBED void program_step(const char *where) {
    __asm__ volatile("" : : "r"(where) : "memory");
}

static void NTAPI on_tls(void *module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        program_step("tls");
    }
}

__attribute__((section(".CRT$XLF"), used)) static const PIMAGE_TLS_CALLBACK tls_callback = on_tls;

int main(void) {
    program_step("main");
    library_report();
    const IMAGE_NT_HEADERS *headers = (const void *)((const char *)&__ImageBase + __ImageBase.e_lfanew);
    for (size_t i = 0; i < IMAGE_NUMBEROF_DIRECTORY_ENTRIES; i++) {
        printf("%lx ", headers->OptionalHeader.DataDirectory[i].VirtualAddress);
    }
    MEMORY_BASIC_INFORMATION page;
    VirtualQuery(headers, &page, sizeof page);
    printf("protection %lx\n", page.Protect);
    return SCENARIO_DONE;
}
