/* A caller with known values in the registers that callees must keep, and callees whose first instructions
 * build a frame in different ways. */
#include "../../probes/x64/functions.inc"

/* int call_stepping(int (*callee)(int (*)(void)), int (*inner)(void), bool trap) */
framed call_stepping
    .irp register, rbx, rbp, rsi, rdi, r12, r13, r14, r15
    save \register
    .endr
    allocate 0x28
    .set marker, 0x1001
    .irp register, rbx, rbp, rsi, rdi, r12, r13, r14, r15
    mov \register, marker
    .set marker, marker + 1
    .endr
    mov [rip + stepping_rsp], rsp
    mov rax, rcx
    mov rcx, rdx
    movzx r8d, r8b
    shl r8d, 8
    pushfq
    or [rsp], r8
    popfq
    call rax
    .globl stepping_return
stepping_return:
    nop
    add rsp, 0x28
    .irp register, r15, r14, r13, r12, rdi, rsi, rbp, rbx
    pop \register
    .endr
    ret
    .seh_endproc

framed stepped_pushes
    save rbx
    save rsi
    save r12
    allocate 0x20
    xor ebx, ebx
    xor esi, esi
    xor r12d, r12d
    call rcx
    add rsp, 0x20
    pop r12
    pop rsi
    pop rbx
    ret
    .seh_endproc

framed stepped_frame_pointer
    save rbp
    mov rbp, rsp
    .seh_setframe rbp, 0
    allocate 0x20
    call rcx
    nop
    lea rsp, [rbp + 0]
    pop rbp
    ret
    .seh_endproc

framed stepped_early_branch
    save rdi
    .seh_endprologue
    xor edi, edi
    jz 1f
    ud2
1:  mov eax, 5
    pop rdi
    ret
    .seh_endproc

/* It reads its return address, so it is timed at its exit. */
framed stepped_watched
    save rbx
    allocate 0x20
    mov rbx, [rsp + 0x28]
    call rcx
    nop
    add rsp, 0x20
    pop rbx
    ret
    .seh_endproc

/* It hands on the address of a home slot, so the agent copies all of its caller's frame. */
framed stepped_forwarded
    allocate 0x28
    lea rdx, [rsp + 0x38]
    call rcx
    nop
    add rsp, 0x28
    ret
    .seh_endproc
    wall

packed stepped_relocated_call
    .seh_proc stepped_relocated_call
    allocate 0x28
    call rcx
    inc eax
    add rsp, 0x28
    ret
    .seh_endproc
    wall

    .data
    .globl stepping_rsp
stepping_rsp:
    .quad 0
