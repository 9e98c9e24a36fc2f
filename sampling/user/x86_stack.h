/* x86_stack.h: the call stack in a snapshot of a 32-bit thread. */
#ifndef SAMPLING_USER_X86_STACK_H
#define SAMPLING_USER_X86_STACK_H

#include "sampling/user/code_map.h"
#include "sampling/user/thread_hold.h"
#include "symbols/unwind/frame_list.h"

/* Says where PDBs are, and reads the program's own before it runs on. Does nothing for a 64-bit process. */
void x86_stack_prepare(CodeMap *code, SymbolSearch *search);
/* Adds the frames, and returns whether they reach the thread's start. */
bool x86_stack_walk(const Snapshot *snapshot, CodeMap *code, FrameList *list);

#endif
