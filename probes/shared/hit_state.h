/* hit_state.h: where the registers are at a hit, for C and assembly. They lie in the frame of the agent's
 * stub, at these offsets from the CallState, whose `entry_sp` is then the program's rsp. */
#ifndef PROBES_SHARED_HIT_STATE_H
#define PROBES_SHARED_HIT_STATE_H

#define HIT_INTEGERS 0x200 /* the 16 general ones in the processor's order, then rip */
#define HIT_VECTORS 0x290  /* xmm0 to xmm15 */
#define HIT_FLAGS 0x390
#define HIT_STACK_POINTER 0x3A0 /* not a place: the program's rsp is this far from the CallState */
#define HIT_FRAME_SIZE 0x220    /* a Site's `frame_size`: from the end of the agent's Registers to there */

#endif
