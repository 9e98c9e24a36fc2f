/* What the stubs share: saving registers in a Registers (stubs.h), and finding the lane. */
#include "agent/call/offsets.h"
#include "agent/runtime/stubs.inc"

#define HOME 0x20 /* the callee's home slots, above which lie the Registers */
#define FRAME (HOME + SAVED_THUNK_RETURN)
#define THUNK_SP (HOME + SAVED_RAX)
#define STACK_FOR_C 0xC00

/* calibrate.c explains the fences, and the four readings of the clock. */
.macro read_clock fence=lfence
    \fence
    rdtsc
    shl rdx, 32
    or rax, rdx
.endm

.macro each_argument move
    \move rcx, SAVED_RCX
    \move rdx, SAVED_RDX
    \move r8, SAVED_R8
    \move r9, SAVED_R9
.endm

.macro each_vector move, numbers:vararg
    .irp n, \numbers
    \move xmm\n, (SAVED_XMM0 + 16 * \n)
    .endr
.endm

.macro save register, offset
    mov [rsp + HOME + \offset], \register
.endm
.macro save_vector register, offset
    movups [rsp + HOME + \offset], \register
.endm
.macro restore register, offset
    mov \register, [rsp + HOME + \offset]
.endm
.macro restore_vector register, offset
    movups \register, [rsp + HOME + \offset]
.endm

/* With r10 and the arguments saved: the rest that C may change. */
.macro save_for_c
    save_for_native
    save_other_vectors
.endm

/* The part of that which a probe's machine code (probes/x64/native.h) may change. */
.macro save_for_native
    cmp [rsp - STACK_FOR_C], al /* if the stack is to overflow, then before the lane is marked busy */
    each_vector save_vector, 0, 1
    save r11, SAVED_R11
.endm

.macro save_other_vectors
    each_vector save_vector, 2, 3, 4, 5
.endm

.macro save_for_stack_walk
    .set offset_, SAVED_RBX
    .irp register, rbx, rbp, rsi, rdi, r12, r13, r14, r15
    save \register, offset_
    .set offset_, offset_ + 8
    .endr
.endm

.macro restore_after_c
    restore_other_vectors
    restore_after_native
.endm

.macro restore_other_vectors
    each_vector restore_vector, 2, 3, 4, 5
.endm

.macro restore_after_native
    each_vector restore_vector, 0, 1
    restore r10, SAVED_R10
    restore r11, SAVED_R11
.endm

.macro open_stub name
begin \name
    sub rsp, FRAME
    .seh_stackalloc FRAME
    .seh_endprologue
    each_argument save
.endm

/* Leaves the flags alone. */
.macro return fence=lfence
    each_argument restore
    restore rax, SAVED_RAX
    \fence
    lea rsp, [rsp + FRAME]
    ret
.endm

/* Calls handler(rcx, registers) and returns, with ZF set if that gave false. */
.macro hand_over handler, fence=lfence
    save_for_c
    save_for_stack_walk
    lea rdx, [rsp + HOME]
    lea r8, [rip + \handler]
    call call_aligned
    test al, al
    restore_after_c
    return \fence
.endm

/* Sets r9 to this stack's Lane and r8 to its top call, if the site is being recorded and the lane is idle. */
.macro find_lane site, otherwise
    mov ecx, [\site + SITE_RECORDING]
    cmp ecx, [rip + recording + RECORDING_ID]
    jne \otherwise
    mov rcx, [rip + recording + RECORDING_STATE]
    movzx edx, byte ptr [rip + recording + RECORDING_USES_TSC]
    and edx, [rcx] /* of the states, only that of recording is odd */
    jz \otherwise
    mov rdx, gs:[TEB_STACK_BASE]
    imul ecx, edx, LANE_HASH
    shr ecx, 32 - LANE_BUCKET_BITS
    lea r9, [rip + lane_buckets - LANE_NEXT_IN_BUCKET]
    lea r9, [r9 + rcx * 8]
1:  mov r9, [r9 + LANE_NEXT_IN_BUCKET]
    test r9, r9
    jz \otherwise
    cmp rdx, [r9 + LANE_STACK_BASE]
    jne 1b
    mov rdx, gs:[TEB_THREAD_ID]
    cmp rdx, [r9 + LANE_TID] /* and `is_busy`, which follows it */
    jne \otherwise
    mov r8, [r9 + LANE_TOP]
.endm

/* Sets rcx to the tally of the Site in rax on the Lane in r9, if there is one yet. */
.macro find_tally otherwise
    mov ecx, [rax + SITE_PROBE]
    cmp ecx, [r9 + LANE_TALLY_CAPACITY]
    jae \otherwise
    mov rdx, [r9 + LANE_TALLIES]
    mov rcx, [rdx + rcx * 8]
    test rcx, rcx
    jz \otherwise
.endm

/* Saves the TSC, or 0 if the clock is another, and that no call has been opened. It changes rax and rdx. */
.macro save_ticks_for_c
    xor eax, eax
    save rax, SAVED_START
    cmp [rip + recording + RECORDING_USES_TSC], al
    je 1f
    read_clock
1:  save rax, SAVED_TICKS
.endm
