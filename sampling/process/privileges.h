/* privileges.h: an administrator's privileges are off until a program enables them, and a process that it
 * starts inherits those that are on. Use these from one thread. */
#ifndef SAMPLING_PROCESS_PRIVILEGES_H
#define SAMPLING_PROCESS_PRIVILEGES_H

#include <stdbool.h>
#include <windows.h>

#define DEBUG_PRIVILEGE L"SeDebugPrivilege"

/* Returns a Win32 error code: ERROR_NOT_ALL_ASSIGNED if this account does not have it. */
DWORD privilege_enable(const wchar_t *name);
/* Turns those that privilege_enable() turned on off, or on again. Keeps the last error. */
void privileges_switch(bool on);

#endif
