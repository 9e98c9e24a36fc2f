/* Runs code of node-pty's, which Microsoft's compiler and library made. The arguments are the folder that has
 * it, and the RVAs in pty.node of `createdHandles`' operator[] and of that map itself. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static HMODULE winpty;

#define CALL(result, name, ...) ((result(*)(void *, ...))(void *)GetProcAddress(winpty, name))(__VA_ARGS__)

static void fill_map(uint8_t *module, char **rvas) {
    static const uint32_t keys[] = {30, 10, 50, 20, 40, 10};
    void **(*item)(void *map, const uint32_t *key) = (void *)(module + atoi(rvas[0]));
    for (size_t i = 0; i < ARRAYSIZE(keys); i++) {
        *item(module + atoi(rvas[1]), &keys[i]) = (void *)(uintptr_t)(keys[i] * 16);
    }
}

int main(int count, char **arguments) {
    winpty = count == 4 && SetDllDirectoryA(arguments[1]) ? LoadLibraryA("winpty.dll") : NULL;
    HMODULE pty = winpty ? LoadLibraryA("pty.node") : NULL;
    if (!pty) {
        return 1;
    }
    fill_map((uint8_t *)pty, arguments + 2);
    void *spawn = CALL(void *, "winpty_spawn_config_new", NULL, L"app.exe", L"a line too long to be inline",
                       NULL, L"A=1\0\0", NULL);
    CALL(void, "winpty_spawn_config_free", spawn);

    /* Its helper program is not there, so this throws through several frames and catches the exception. */
    void *config = CALL(void *, "winpty_config_new", NULL, NULL), *error = NULL;
    void *opened = CALL(void *, "winpty_open", config, &error);
    printf("%p %d %.31ls\n", opened, CALL(int, "winpty_error_code", error),
           CALL(wchar_t *, "winpty_error_msg", error));
    CALL(void, "winpty_error_free", error);
    return 0;
}
