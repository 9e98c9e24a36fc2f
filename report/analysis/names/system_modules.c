#include "report/analysis/names/system_modules.h"

#include "base/memory.h"
#include "base/str.h"

bool module_is_system(const char *name, const char *path) {
    static const char *const names[] = {
        "ntdll.dll",      "kernel32.dll", "kernelbase.dll", "ucrtbase*.dll",      "msvc*.dll",
        "vcruntime*.dll", "ntoskrnl.exe", "libstdc++*.dll", "libwinpthread*.dll", "clr.dll",
        "coreclr.dll",    "clrjit.dll",   "clrgc*.dll",     "mscoree*.dll",       "mscorwks.dll"};
    static const char *const paths[] = {"*\\windows\\system32\\*", "*\\windows\\syswow64\\*",
                                        "*\\windows\\winsxs\\*", "\\systemroot\\*"};
    bool is_program = str_ends_with(str_from(name), STR(".exe"));
    return wildcard_match_any(name, names, COUNT_OF(names)) ||
           (!is_program && wildcard_match_any(path, paths, COUNT_OF(paths)));
}
