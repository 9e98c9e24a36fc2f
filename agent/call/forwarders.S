/* The forwarders of forward.h. Each leaves every register and flag as it finds them, on the way in and on the
 * way out, and the stack aligned as it was. A frame holds, upwards: the copy of the arguments; if they are to be
 * written back, a second copy, which shows what the function changed; and the saved registers. */
#include "agent/call/offsets.h"
#include "agent/runtime/stubs.inc"

.p2align 5
.globl forwarders_begin, forwarders_end
forwarders_begin:

/* These are called, so the forwarder's frame begins at rsp + 8. r8 has the address of the Forwarding. */
begin copy_arguments_in
    .seh_endprologue
    mov rdx, [r8 + FORWARDING_ARGUMENTS]
    mov ecx, [r8 + FORWARDING_SIZE]
1:  movups xmm0, [rdx + rcx - 16]
    movups [rsp + 8 + rcx - 16], xmm0
    sub ecx, 16
    jnz 1b
    cmp [r8 + FORWARDING_WRITES_BACK], cl
    je 2f
    mov ecx, [r8 + FORWARDING_SIZE]
    lea rdx, [rsp + 8 + rcx]
1:  movups xmm0, [rsp + 8 + rcx - 16]
    movups [rdx + rcx - 16], xmm0
    sub ecx, 16
    jnz 1b
    /* The copying is no part of the call's time. The ring is there for as long as its recording is. */
2:  mov rcx, [r8 + FORWARDING_START]
    jrcxz 3f
    mov eax, [r8 + FORWARDING_RECORDING]
    cmp eax, [rip + recording + RECORDING_ID]
    jne 3f
    lfence
    rdtsc
    shl rdx, 32
    or rax, rdx
    mov [rcx], rax
    lfence
3:  ret
    .seh_endproc

/* Only the bytes that changed: the function may have written to the others through a pointer. */
begin copy_changes_out
    .seh_endprologue
    cmp byte ptr [r8 + FORWARDING_WRITES_BACK], 0
    je 3f
    mov ecx, [r8 + FORWARDING_SIZE]
    lea rdx, [rsp + 8 + rcx]
    mov r8, [r8 + FORWARDING_ARGUMENTS]
1:  mov rax, [rsp + 8 + rcx - 8]
    xor rax, [rdx + rcx - 8]
    jz 2f
    xor [r8 + rcx - 8], rax
2:  sub ecx, 8
    jnz 1b
3:  ret
    .seh_endproc

.macro call_keeping_all routine, capacity
    mov [rsp + \capacity], rax
    mov [rsp + \capacity + 8], rcx
    mov [rsp + \capacity + 16], rdx
    mov [rsp + \capacity + 24], r8
    movups [rsp + \capacity + 32], xmm0
    lahf
    seto al
    mov [rsp + \capacity + 48], eax
    lea r8, [rsp + \capacity + FORWARDER_EXTRA]
    call \routine
    mov eax, [rsp + \capacity + 48]
    add al, 127 /* overflows if al is 1 */
    sahf
    movups xmm0, [rsp + \capacity + 32]
    mov r8, [rsp + \capacity + 24]
    mov rdx, [rsp + \capacity + 16]
    mov rcx, [rsp + \capacity + 8]
    mov rax, [rsp + \capacity]
.endm

.section .rdata, "dr"
.p2align 3
.globl forwarders
forwarders:

.set capacity, SMALLEST_FORWARDER
.macro forwarder
.section .rdata, "dr"
    .quad forwarder_\@
.text
begin forwarder_\@
    lea rsp, [rsp - (capacity + FORWARDER_EXTRA - 8)]
    .seh_stackalloc capacity + FORWARDER_EXTRA - 8
    .seh_endprologue
    call_keeping_all copy_arguments_in, capacity
    call [rsp + capacity + FORWARDER_EXTRA + FORWARDING_BODY]
    call_keeping_all copy_changes_out, capacity
    lea rsp, [rsp + capacity + FORWARDER_EXTRA - 8]
    ret
    .seh_endproc
.set capacity, capacity * 2
.endm

.rept FORWARDER_COUNT
    forwarder
.endr
forwarders_end:
