/* call_state.h: one probed call as the evaluator and the script engines see it, and the three things
 * they need from the process they run in. The agent defines those; tests define their own. */
#ifndef PROBES_SHARED_CALL_STATE_H
#define PROBES_SHARED_CALL_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    /* As they were at entry. A program's leave half may not use them: it carries what it needs. */
    uint64_t registers[4];  /* rcx, rdx, r8, r9 */
    uint64_t vectors[6][2]; /* xmm0 to xmm5 */
    uint64_t entry_sp;      /* the return address is here, and the fifth argument at +0x28 */

    /* Only at leave. */
    uint64_t result;               /* rax */
    uint64_t result_vectors[4][2]; /* xmm0 to xmm3 */
    uint64_t duration_ns;
    bool unwound; /* left by an exception or a long jump: there is no result */

    uint32_t tid, last_error;
} CallState;

/* The enter half of a probe's program as machine code (probes/x64/native.h). It gives the size of its output,
 * or one of these. */
enum { NATIVE_DROPPED = -1, NATIVE_GAVE_UP = -2 };
#define WINDOWS_ABI __attribute__((ms_abi))
typedef WINDOWS_ABI int32_t NativeEnter(const CallState *call, uint64_t *carried, uint8_t *out);

/* These never fault, and touch no vector register beyond xmm0 to xmm5. They make a system call only while the
 * program has one of its threads suspended. */
bool target_read(void *out, uint64_t address, size_t size);
/* Copies up to `most` characters of `width` (1 or 2) bytes, stopping before a NUL or unreadable
 * memory. Returns how many, or -1 if not even the first could be read. The rest of `out` may change. */
ptrdiff_t target_read_text(void *out, uint64_t address, size_t most, size_t width);
/* The call's stack, leaf first: an address inside the probed function, then return addresses. */
size_t target_stack(const CallState *call, uint64_t *addresses, size_t most, bool *truncated);

#endif
