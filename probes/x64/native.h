/* native.h: the enter half of a program (probes/run/bytecode.h) as machine code: a NativeEnter.
 *
 * The code handles only the usual call, in which no value is null. At anything else, such as memory that
 * cannot be read, it gives up, and the interpreter runs the call from the start. So the interpreter alone
 * defines what a program means.
 *
 * It reads small values itself, so a fault in it must be handled as one of target_read()'s is, and it may not
 * run while that function would check memory first (agent/runtime/held_threads.h).
 *
 * It uses no vector register, and the reads that it calls use only xmm0 and xmm1. The stub saves no others.
 */
#ifndef PROBES_X64_NATIVE_H
#define PROBES_X64_NATIVE_H

#include "base/text.h"
#include "probes/run/evaluate.h"

/* Offsets in the block of code, each of a pointer to that function of call_state.h. */
typedef struct {
    uint32_t read_pointer, read_text_pointer;
} NativeLinks;

/* No program takes more bytes than this many for each of its own. */
enum { NATIVE_GROWTH = 8 };

/* Appends the function. False, with nothing appended, if the program does what only the interpreter can. */
bool native_emit(Text *block, const ProbeProgram *program, const NativeLinks *links);
/* Whether that function reads a vector register's value, of a function's entry or of a hit. */
bool native_reads_vectors(const ProbeProgram *program);
/* Appends the UNWIND_INFO of any such function. */
void native_emit_unwind(Text *block);

#endif
