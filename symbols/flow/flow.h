/* flow.h: what x64 code does with the values that it is given, and whether it gives one back. This tells
 * a parameter or result that is really passed from one that an optimiser dropped. The code is untrusted. */
#ifndef SYMBOLS_FLOW_FLOW_H
#define SYMBOLS_FLOW_FLOW_H

#include "symbols/pe/pe.h"

/* A set with a bit for each general register, in the processor's order, then for the first vector registers,
 * then for the first argument slots on the stack. Slots 0 to 3 there are the homes of the registers. */
typedef uint64_t Places;

enum { FLOW_INTEGER_REGISTERS = 16, FLOW_VECTOR_REGISTERS = 6, FLOW_STACK_SLOTS = 42 };

#define FLOW_RAX ((Places)0x1)
#define FLOW_RSP ((Places)0x10)
#define FLOW_VOLATILE ((Places)0x3F0F07) /* RAX, RCX, RDX, R8 to R11, XMM0 to XMM5 */

static inline Places flow_vector(uint64_t number) {
    return number < FLOW_VECTOR_REGISTERS ? (Places)1 << (FLOW_INTEGER_REGISTERS + number) : 0;
}

static inline Places flow_stack_slot(uint64_t slot) {
    return slot < FLOW_STACK_SLOTS ? (Places)1 << (FLOW_INTEGER_REGISTERS + FLOW_VECTOR_REGISTERS + slot) : 0;
}

/* Where the argument of this slot is at entry; 0 if that is beyond the set. */
Places flow_argument(uint32_t slot, bool in_xmm);

/* What became of some values, on any path, before they were overwritten. */
typedef struct {
    Places read;
    Places handed_on; /* still there at a call or at a jump that was not followed, so perhaps read */
    Places returned;  /* still there at a return */
} FlowUse;

/* Of the arguments. One that is stored in its home counts as read only if that is. */
FlowUse flow_of_arguments(const PeImage *image, PeRange function);
/* Of what is in `places` before the instruction at `rva`, in the middle of some function. */
FlowUse flow_from(const PeImage *image, uint32_t rva, Places places);
/* Whether the function computes something in the register that serves no purpose but to be returned. */
bool flow_computes_result(const PeImage *image, PeRange function, Places result);
/* Whether it returns in RAX what it was given in `argument`, as it must the address of a large result. */
bool flow_returns_argument(const PeImage *image, PeRange function, Places argument);

#endif
