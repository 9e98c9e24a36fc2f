/* target.h: how both engines look at the target, without ever faulting. */
#ifndef AGENT_SCRIPT_TARGET_H
#define AGENT_SCRIPT_TARGET_H

#include "agent/script/thread.h"

enum { SCRIPT_LONGEST_TEXT = 1024, SCRIPT_UP_TO_NUL = -1 };

/* Room for a text of the handler's. It is used in rotation: at least the last 30 are still there. */
enum { SCRIPT_SCRATCH_ITEM = 4096 };
char *script_scratch(ScriptThread *thread);
/* Keeps the first `size` bytes of the latest room, with a NUL after them. */
Str script_scratch_keep(ScriptThread *thread, size_t size);

/* Up to `count` characters of `width` bytes, in scratch; UTF-16 becomes UTF-8. Its data is NULL if the
 * memory cannot be read. */
Str script_read_text(ScriptThread *thread, uint64_t address, int64_t count, size_t width);

/* The address of what is at `place` in the current call; 0 if it cannot be found. That of a register is
 * in the CallState. */
uint64_t script_place_address(ScriptThread *thread, const Place *place);

/* The call's stack, or its nearest `depth` frames if that is above 0. NULL outside a call, or without room.
 */
const StackRecord *script_stack(ScriptThread *thread, int64_t depth);
const StackRecord *script_caller(ScriptThread *thread);

#endif
