/* Loads a DLL, then another in its place, then the first again. With an argument, only reloads the first. */
#include "scenario.h"

static HMODULE use_plugin(const char *name, BOOL spin) {
    HMODULE plugin = LoadLibraryA(name);
    int (*work)(int) = (int (*)(int))(void *)GetProcAddress(plugin, "plugin_work");
    for (int i = 0; i < 5; i++) {
        printf("%d\n", work(i));
    }
    if (spin) {
        printf("first byte %02X\n", *(const uint8_t *)(void *)work);
        ((void (*)(void))(void *)GetProcAddress(plugin, "plugin_spin"))();
    }
    FreeLibrary(plugin);
    return plugin;
}

static size_t private_allocations(void) {
    size_t count = 0;
    MEMORY_BASIC_INFORMATION region;
    for (const char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize) {
        count += region.Type == MEM_PRIVATE && region.State != MEM_FREE && region.AllocationBase == at;
    }
    return count;
}

static void reload(void) {
    enum { WARM_UP = 4, RELOADS = 24 };
    size_t before = 0;
    for (int i = 0; i < RELOADS; i++) {
        before = i == WARM_UP ? private_allocations() : before;
        use_plugin("harm_plugin.dll", FALSE);
    }
    /* The heap may grow a little, but not with every load. */
    printf("leaks %d\n", private_allocations() > before + (RELOADS - WARM_UP) / 2);
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1) {
        reload();
        return SCENARIO_DONE;
    }
    HMODULE first = use_plugin("harm_plugin.dll", FALSE);
    printf("same base %d\n", use_plugin("harm_other_plugin.dll", TRUE) == first);
    use_plugin("harm_plugin.dll", FALSE);
    return SCENARIO_DONE;
}
