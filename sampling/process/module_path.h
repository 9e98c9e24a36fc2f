/* module_path.h: a module's path as people write it. The loader and the kernel each have forms of their own.
 */
#ifndef SAMPLING_PROCESS_MODULE_PATH_H
#define SAMPLING_PROCESS_MODULE_PATH_H

#include "base/arena.h"
#include "base/byte_reader.h"

#include <windows.h>

/* `wide` is UTF-16, in either form. NULL if it is empty. */
const char *module_path_from_wide(Arena *arena, ByteSpan wide);
/* The file mapped at `base`, as a DOS path where it has one; NULL if there is none. */
const char *module_path_at(HANDLE process, uint64_t base, Arena *arena);

#endif
