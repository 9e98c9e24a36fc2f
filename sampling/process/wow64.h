/* wow64.h: what differs in a 32-bit process. Windows runs it inside a 64-bit one, so it has two of each:
 * ntdll, list of modules, block for each thread, stack and set of registers. */
#ifndef SAMPLING_PROCESS_WOW64_H
#define SAMPLING_PROCESS_WOW64_H

#include "base/arena.h"

#include <windows.h>

bool wow64_is_process(HANDLE process);
/* The 32-bit PEB, given the 64-bit one; 0 for a 64-bit process. */
uint64_t wow64_process_block(HANDLE process, uint64_t native_block);
/* Of a thread's 32-bit stack, given its 64-bit TEB. */
bool wow64_stack_bounds(HANDLE process, uint64_t native_block, uint64_t *base, uint64_t *limit);
/* The 32-bit registers of a stopped thread, in the fields of their 64-bit namesakes. For one that waits or
 * runs in the 64-bit layer, they are those with which it went there. */
bool wow64_thread_context(HANDLE thread, CONTEXT *context);
/* The 32-bit loader's System32 is, to Sonde, SysWOW64. Returns `path` itself if it lies elsewhere. */
const char *wow64_true_path(Arena *arena, const char *path);

#endif
