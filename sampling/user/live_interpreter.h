/* live_interpreter.h: the interpreter in a watched process, if it has one, and the interpreted frames of its
 * threads. Their names go to the spool. Every function accepts NULL. */
#ifndef SAMPLING_USER_LIVE_INTERPRETER_H
#define SAMPLING_USER_LIVE_INTERPRETER_H

#include "sampling/user/code_map.h"
#include "sampling/user/thread_hold.h"
#include "symbols/search/symbol_search.h"

typedef struct LiveInterpreter LiveInterpreter;

/* For a process that has an interpreter already, this waits until its PDB has been read. */
LiveInterpreter *live_interpreter_open(CodeMap *code, SymbolSearch *search);
/* Looks for one among the modules. Its PDB is then read on another thread. */
void live_interpreter_update(LiveInterpreter *live);
void live_interpreter_close(LiveInterpreter *live);

/* Reads the frames of a thread that is still held. They serve the next two until it is read again. */
void live_interpreter_read(LiveInterpreter *live, const HeldThread *thread, const Snapshot *snapshot);
uint64_t live_interpreter_hash(const LiveInterpreter *live, uint32_t tid);
/* Adds them to what snapshot_stack() made of the same snapshot. */
void live_interpreter_weave(LiveInterpreter *live, SpoolSample *sample, uint64_t *addresses);
void live_interpreter_forget_thread(LiveInterpreter *live, uint32_t tid);

#endif
