/* x86_memory.h: a 32-bit process in one array, for the unwinder to walk. An address is an index. */
#ifndef TESTS_X86_MEMORY_H
#define TESTS_X86_MEMORY_H

#include "base/byte_reader.h"
#include "symbols/unwind/x86.h"

typedef struct {
    ByteSpan bytes;
    FrameData data; /* for the code from `described` up to `described_end` */
    uint32_t described, described_end;
    uint32_t entry; /* of that code, or 0 */
} X86Memory;

X86Source x86_memory_source(X86Memory *memory);

#endif
