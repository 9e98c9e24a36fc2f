/* The routine that the copy of a probed instruction calls (emit_hits() in probes/x64/relocate.c). To enter.c a hit
 * is the entry of a function that is not timed. One that has no action and is not the next to be kept (keep.c)
 * is only counted, here. The marks of a span go to span.c. */
#include "agent/call/stub_macros.inc"
#include "probes/shared/hit_state.h"

#define HIT_FRAME (HOME + HIT_STACK_POINTER - 8)
#define NOP_SIZE 7 /* the instruction at the return address, which ends in the distance to the Site */

.if HIT_INTEGERS < SAVED_RAX + 8 || HIT_STACK_POINTER - SAVED_RAX != HIT_FRAME_SIZE
.error "the Registers must end before the other registers, and call.c must find the program's rsp"
.endif

.macro leave_hit
    restore eax, HIT_FLAGS
    add al, 127 /* overflows if al is 1 */
    sahf
    each_argument restore
    restore rax, SAVED_RAX
    lea rsp, [rsp + HIT_FRAME]
    ret
.endm

/* Calls handler(rax, registers), with the program's registers where hit_state.h says. */
.macro call_with_registers handler
    each_argument restore
    .set offset_, HIT_INTEGERS + 8
    .irp register, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    save \register, offset_
    .set offset_, offset_ + 8
    .endr
    cmp byte ptr [rax + SITE_IGNORES_VECTORS], 0
    jne 1f
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    save_vector xmm\n, (HIT_VECTORS + 16 * \n)
    .endr
1:  restore rcx, SAVED_RAX
    save rcx, HIT_INTEGERS
    lea rcx, [rsp + HIT_FRAME + 8]
    save rcx, (HIT_INTEGERS + 8 * 4)
    mov rcx, [rax + SITE_FUNCTION]
    save rcx, (HIT_INTEGERS + 8 * 16)
    save r10, SAVED_R10
    save_for_c
    mov rcx, rax
    lea rdx, [rsp + HOME]
    lea r8, [rip + \handler]
    call call_aligned
    restore_after_c
.endm

begin stub_hit
    lea rsp, [rsp - HIT_FRAME]
    .seh_stackalloc HIT_FRAME
    .seh_endprologue
    save rax, SAVED_RAX
    each_argument save
    lahf
    seto al
    save eax, HIT_FLAGS
    mov rax, [rsp + HIT_FRAME]
    movsxd rcx, dword ptr [rax + NOP_SIZE - 4]
    lea rax, [rax + rcx + NOP_SIZE]
    cmp byte ptr [rax + SITE_ACTS_AT_LEAVE], 0
    jne .Lmark
    cmp byte ptr [rax + SITE_ACTION_COUNT], 0
    jne .Lhit_in_c
    find_lane rax, .Lhit_in_c
    find_tally .Lhit_in_c
    cmp dword ptr [rcx + TALLY_GAP], 0 /* it is 0 for as long as every hit is kept */
    je .Lhit_in_c
    dec dword ptr [rcx + TALLY_GAP]
    inc qword ptr [rcx + TALLY_CALLS]
    inc qword ptr [rcx + TALLY_UNTIMED]
    inc qword ptr [rcx + TALLY_SKIPPED]
    leave_hit

.Lhit_in_c:
    mov qword ptr [rsp + HOME + SAVED_TICKS], 0
    call_with_registers call_enter
    leave_hit

/* The clock is read as near to the span as can be: first thing at its end, and last at its start. */
.Lmark:
    mov rcx, rax
    save_ticks_for_c
    mov rax, rcx
    call_with_registers span_reach_mark
    restore rcx, SAVED_START
    jrcxz 1f
    read_clock
    mov [rcx], rax
1:  leave_hit
    .seh_endproc
