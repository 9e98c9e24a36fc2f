/* Loads a DLL, then another in its place, then the first again. */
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

int main(void) {
    HMODULE first = use_plugin("harm_plugin.dll", FALSE);
    printf("same base %d\n", use_plugin("harm_other_plugin.dll", TRUE) == first);
    use_plugin("harm_plugin.dll", FALSE);
    return SCENARIO_DONE;
}
