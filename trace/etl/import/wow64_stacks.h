/* wow64_stacks.h: what the kernel's stacks of a 32-bit process are worth. After the kernel's own frames come
 * those of the 64-bit layer, if the thread is in it, and then the 32-bit ones. Windows finds these by frame
 * pointers alone: a function without one hides its caller, or ends the stack. */
#ifndef TRACE_ETL_IMPORT_WOW64_STACKS_H
#define TRACE_ETL_IMPORT_WOW64_STACKS_H

#include "base/map.h"
#include "trace/store/writer.h"

/* A zeroed one is ready. */
typedef struct {
    IntMap by_process;
    Arena arena;
} Wow64Stacks;

void wow64_stacks_note_image(Wow64Stacks *stacks, TraceId process, const ModuleIdentity *image,
                             uint64_t base);
/* Marks the callers of 32-bit code as guessed. Returns whether the stack ends in such code, short of the
 * thread's start. */
bool wow64_stacks_mark(const Wow64Stacks *stacks, TraceId process, uint64_t *addresses, size_t count);
void wow64_stacks_free(Wow64Stacks *stacks);

#endif
