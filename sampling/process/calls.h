/* calls.h: the system calls on another process's address space, each as Windows has it. Wine hands
 * such a call to a thread of that process, and never returns if the process ends meanwhile; these then fail
 * with ERROR_PROCESS_ABORTED. */
#ifndef SAMPLING_PROCESS_CALLS_H
#define SAMPLING_PROCESS_CALLS_H

#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

bool process_query_memory(HANDLE process, uint64_t address, MEMORY_BASIC_INFORMATION *memory);
/* Anywhere if `address` is 0. Returns 0 on failure. */
uint64_t process_allocate_memory(HANDLE process, uint64_t address, size_t size, DWORD type, DWORD protection);
bool process_protect_memory(HANDLE process, uint64_t address, size_t size, DWORD protection);
void process_free_memory(HANDLE process, uint64_t address);
/* The kernel's name of the file mapped at `address`, or an empty one. The caller frees it. */
wchar_t *process_mapped_name(HANDLE process, uint64_t address);
bool process_start_thread(HANDLE process, uint64_t code, uint64_t argument, size_t stack_size);

#endif
