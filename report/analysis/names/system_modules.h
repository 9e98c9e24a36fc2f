/* system_modules.h: the code that is not a program's own, which reports skip to find who is to blame. */
#ifndef REPORT_ANALYSIS_NAMES_SYSTEM_MODULES_H
#define REPORT_ANALYSIS_NAMES_SYSTEM_MODULES_H

#include <stdbool.h>

/* Part of Windows, of a C or C++ runtime, or the native half of .NET's. `path` may be NULL. */
bool module_is_system(const char *name, const char *path);

#endif
