/* remote_memory.h: placing code and data in the target. Each returns 0 on failure. */
#ifndef INJECTOR_PROCESS_REMOTE_MEMORY_H
#define INJECTOR_PROCESS_REMOTE_MEMORY_H

#include "base/byte_reader.h"

#include <windows.h>

uint64_t remote_reserve(HANDLE process, size_t size);
/* Within reach of a 32-bit displacement from anywhere in [base, base + span). */
uint64_t remote_reserve_near(HANDLE process, size_t size, uint64_t base, uint64_t span);
/* The same, and after that range, so that it has an RVA. */
uint64_t remote_reserve_above(HANDLE process, size_t size, uint64_t base, uint64_t span);

/* Fills reserved memory and gives it its protection; it is never writable and executable at once.
 * Releases the reservation on failure. */
uint64_t remote_fill(HANDLE process, uint64_t address, ByteSpan bytes, DWORD protection);
void remote_release(HANDLE process, uint64_t address);

#endif
