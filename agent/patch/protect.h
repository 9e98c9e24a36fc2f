/* protect.h: changing the protection of a module's code without weakening Control Flow Guard. */
#ifndef AGENT_PATCH_PROTECT_H
#define AGENT_PATCH_PROTECT_H

#include <stdbool.h>
#include <windows.h>

typedef BOOL WINAPI ProtectPages(void *address, SIZE_T size, DWORD protection, DWORD *old);

/* `protect_pages` is VirtualProtect(). Without PAGE_TARGETS_NO_UPDATE, making private pages executable lets
 * Control Flow Guard allow a call to any address in them. No document says that the flag is accepted for an
 * image's pages, whose call targets come from the image's own table. So where Windows rejects the flag as an
 * invalid argument, the change is made without it. */
static inline bool protect_code(ProtectPages *protect_pages, bool uses_cfg, void *address, size_t size,
                                DWORD protection, DWORD *old) {
    bool is_executable =
        protection & (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY);
    if (uses_cfg && is_executable) {
        if (protect_pages(address, size, protection | PAGE_TARGETS_NO_UPDATE, old)) {
            return true;
        }
        if (GetLastError() != ERROR_INVALID_PARAMETER) {
            return false;
        }
    }
    return protect_pages(address, size, protection, old);
}

#endif
