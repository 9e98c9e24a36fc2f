/* code_path.h: what the registers and the stack hold along one path through x64 or x86 code, in terms of what
 * they held at its start. Private to this folder. */
#ifndef SYMBOLS_UNWIND_CODE_PATH_H
#define SYMBOLS_UNWIND_CODE_PATH_H

#include "symbols/unwind/way_out.h"

#include <Zydis/Zydis.h>

enum { PATH_MOST_STORES = 24 };

typedef struct {
    FrameValue place, value;
} PathStore;

typedef struct {
    uint64_t rip;
    int word; /* the size of a register */
    FrameValue registers[UNWIND_REGISTER_COUNT];
    PathStore stores[PATH_MOST_STORES]; /* to the stack */
    size_t store_count;
    uint16_t unknowns;
    uint16_t unknown_callees;    /* x86: each may have taken its arguments off the stack */
    int pushed;                  /* bytes, since anything else moved the stack pointer */
    int likely_popped;           /* by those callees in all */
    ZydisRegister case_register; /* x86: it was last loaded from the table at `case_table` */
    uint32_t case_table;
    bool took_late_case;
    bool has_called;
    FrameValue rsp_at_call; /* the highest */
} CodePath;

typedef struct {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} PathInstruction;

CodePath path_start(uint64_t rip, bool is_x86);
/* The effect of any instruction but a call or a return. It leaves rip alone. */
void path_execute(CodePath *path, const PathInstruction *instruction);
void path_leave(CodePath *path);

/* The effects of a call: on the registers, and then on x86 one of three on the stack pointer. */
void path_pass_call(CodePath *path);
void path_drop_arguments(CodePath *path, int size);
void path_drop_unknown_arguments(CodePath *path);
void path_lose_stack_pointer(CodePath *path);

bool path_has_stored(const CodePath *path, FrameValue place);
/* If what the path has stored there is a copy from elsewhere on the stack, that place; else `place` itself.
 */
FrameValue path_first_place(const CodePath *path, FrameValue place);
/* Whether both are known, from the same register without a load, and `a` is not above `b`. */
bool frame_value_is_at_most(FrameValue a, FrameValue b);

static inline bool frame_value_is(FrameValue value, int origin, int32_t offset) {
    return value.origin == origin && value.loads == 0 && value.offsets[0] == offset;
}

#endif
