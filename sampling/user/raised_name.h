/* raised_name.h: the name that a thread gave itself by raising exception 0x406D1388, which is how programs
 * told debuggers before Windows had SetThreadDescription().
 *
 * Windows keeps no such name, and the agent, which hears the exception, is only there with probes. But the
 * exception's record stays on the thread's stack until deeper calls overwrite it. */
#ifndef SAMPLING_USER_RAISED_NAME_H
#define SAMPLING_USER_RAISED_NAME_H

#include "base/text.h"
#include "sampling/user/thread_hold.h"

/* Appends the name at `address`. False if that is empty or cannot be read. */
bool raised_name_read(HANDLE process, uint64_t address, Text *name);
/* Looks for the record on the stack of a thread that has been held before. Only a name that is a constant of
 * a module is taken, since any other may have been overwritten too. */
bool raised_name_find(HANDLE process, const HeldThread *thread, Text *name);

#endif
