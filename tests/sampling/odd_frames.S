/* Each calls its argument, from a frame that no unwind data describes. */
    .intel_syntax noprefix
    .text

    .globl pushes_registers
    .p2align 4, 0xCC
pushes_registers:
    push rbx
    push rbp
    push [rsp + 16]
    sub rsp, 32
    xor ebp, ebp
    call rcx
    test rsp, rsp
    jnz 1f
    call abort      /* it does not return, and what follows leaves another frame */
    ret
1:  add rsp, 40
    pop rbp
    pop rbx
    ret

/* As OpenSSL's assembly does. */
    .globl aligns_stack
    .p2align 4, 0xCC
aligns_stack:
    mov rax, rsp
    push rbx
    sub rsp, 200
    and rsp, -128
    mov [rsp + 40], rax
    call rcx
    mov rdx, [rsp + 40]
    mov rbx, [rdx - 8]
    lea rsp, [rdx]
    ret

/* It has no `ret`, and rbp points to a frame that is not its own. */
    .fill 16, 1, 0xCC
    .globl never_returns
never_returns:
    push rbp
    push [rsp + 8]
    push rbp
    mov rax, rsp
    mov rbp, rax
    sub rsp, 32
    call rcx
    add rsp, 48
    pop rbp
    pop rcx
    jmp rcx

/* on_goroutine(work, top) runs on another stack, and from there calls `work` on the first, as Go's runtime
 * does. */
    .fill 16, 1, 0xCC
    .globl on_goroutine
on_goroutine:
    push rbx
    push rbp
    push rsi
    mov rbx, rsp
    lea rsp, [rdx - 64]
    xor ebp, ebp
    lea rax, [rip + 1f]
    push rax
    jmp goroutine
    nop             /* the root of a goroutine */
1:  call 2f
2:  mov rsp, rbx
    pop rsi
    pop rbp
    pop rbx
    ret

    .fill 16, 1, 0xCC
    .globl goroutine
goroutine:
    push rbp
    mov rbp, rsp
    sub rsp, 48
    call system_stack
    leave
    ret

    .fill 16, 1, 0xCC
system_stack:
    mov [rip + goroutine_rsp], rsp
    lea rsp, [rbx - 32]
    call rcx
    mov rsp, [rip + goroutine_rsp]
    ret

    .lcomm goroutine_rsp, 8
