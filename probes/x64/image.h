/* image.h: a module's code as the prologue analysis reads it: instructions, and where functions begin and
 * end. The bytes are untrusted. */
#ifndef PROBES_X64_IMAGE_H
#define PROBES_X64_IMAGE_H

#include "probes/x64/prologue.h"
#include "symbols/symbols.h"
#include "symbols/unwind/unwind.h"

#include <Zydis/Zydis.h>

typedef struct {
    uint32_t begin, end;
} RvaRange;

static inline bool range_has(RvaRange range, uint32_t rva) {
    return rva >= range.begin && rva < range.end;
}

typedef struct {
    SymbolModule *module;
    ByteSpan bytes;        /* by RVA; empty if the module cannot be read as x64 code */
    uint64_t base;         /* where it runs */
    uint64_t pointer_base; /* what the pointers in `bytes` take the base to be */
    PeImage pe;
    ByteSpan function_table, relocations;
    VECTOR(RvaRange) code;
    ZydisDecoder decoder;
    void *owned;
} CodeImage;

/* The arguments are those of prologue_survey_open(). */
void image_open(CodeImage *image, SymbolModule *module, ByteSpan memory, uint64_t base);
void image_close(CodeImage *image);

/* The executable section that holds `rva`, or an empty range. */
RvaRange image_code_around(const CodeImage *image, uint32_t rva);
bool image_is_code(const CodeImage *image, uint32_t rva);

/* The last entry of the function table that begins at or before `rva`. */
bool image_range_before(const CodeImage *image, uint32_t rva, UnwindFunction *function);
/* Empty unless a symbol of known size holds `rva`. */
RvaRange image_symbol_extent(const CodeImage *image, uint32_t rva);
bool image_symbol_starts(const CodeImage *image, uint32_t rva);
/* The next place after `rva` where other code may begin. */
uint32_t image_next_start(const CodeImage *image, uint32_t rva);
/* The end of the code that is known to hold `rva`, or else of the last that is known to come before it. */
uint32_t image_declared_end_before(const CodeImage *image, uint32_t rva);
/* A place from which decoding is in step with the real instructions by the time it comes to `rva`. */
uint32_t image_boundary_before(const CodeImage *image, uint32_t rva);

typedef struct {
    uint32_t rva;
    ZydisDecoderContext context;
    ZydisDecodedInstruction info;
} Instruction;

bool image_decode(const CodeImage *image, uint32_t rva, Instruction *instruction);
/* Returns how many, the hidden ones included. */
size_t image_decode_operands(const CodeImage *image, const Instruction *instruction,
                             ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);

/* Of a relative jump or call, and of a RIP-relative operand. */
bool instruction_branch_target(const Instruction *instruction, uint32_t *rva);
bool instruction_memory_target(const Instruction *instruction, uint32_t *rva);
bool instruction_may_fault(const CodeImage *image, const Instruction *instruction);
/* Valid, but what zeros, text and tables decode to rather than anything a program runs. */
bool instruction_is_implausible(const Instruction *instruction);

#endif
