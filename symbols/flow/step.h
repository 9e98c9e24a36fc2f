/* step.h: what one x64 instruction does to the registers and to the stack slots of the arguments. */
#ifndef SYMBOLS_FLOW_STEP_H
#define SYMBOLS_FLOW_STEP_H

#include "symbols/flow/flow.h"

/* The registers that hold an address in the stack, each as an offset from RSP at the function's entry. */
typedef struct {
    int32_t offsets[FLOW_INTEGER_REGISTERS];
    Places known;
    uint32_t eax; /* the last constant put there: a large frame is made by __chkstk and `sub rsp, rax` */
} StackAddresses;

typedef enum {
    STEP_GOES_ON,
    STEP_BRANCHES,
    STEP_JUMPS,
    STEP_JUMPS_INDIRECTLY,
    STEP_CALLS,
    STEP_RETURNS,
    STEP_TRAPS
} StepKind;

typedef struct {
    StepKind kind;
    uint32_t next, target;
    Places read, written;
    Places copy_from, copy_to; /* of a plain move between two places; else 0 */
    /* The register that it is there to write. A load or a by-product has none: the load may be of a volatile
     * variable, and a division writes both RAX and RDX whichever is wanted. */
    Places computed;
    bool reads_flags, writes_flags;
} FlowStep;

/* False if there is no instruction at `rva`. Brings `stack` up to date. */
bool flow_step(const PeImage *image, uint32_t rva, StackAddresses *stack, FlowStep *step);

#endif
