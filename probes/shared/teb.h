/* teb.h: offsets in the x64 Thread Environment Block, which the GS segment points to, for C and assembly.
 * Code in the target reads these directly, since the functions that return them may themselves be probed. */
#ifndef PROBES_SHARED_TEB_H
#define PROBES_SHARED_TEB_H

#define TEB_STACK_BASE 0x08
#define TEB_STACK_LIMIT 0x10 /* the lowest committed address of the stack */
#define TEB_FIBER 0x20
#define TEB_THREAD_ID 0x48
#define TEB_PEB 0x60
#define TEB_LAST_ERROR 0x68
#define TEB_LAST_STATUS 0x1250
#define TEB_STACK_END 0x1478       /* the lowest reserved address: DeallocationStack */
#define TEB_STACK_GUARANTEE 0x1748 /* what SetThreadStackGuarantee() keeps for handling an overflow */

#endif
