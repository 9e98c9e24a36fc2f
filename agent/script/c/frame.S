/* libtcc's functions call __chkstk in place of a prologue when they need a page of stack or more: it
 * builds a frame of eax bytes, and touches each page on the way so that the stack can grow. */
    .intel_syntax noprefix
    .text
    .globl script_c___chkstk
    .def script_c___chkstk; .scl 2; .type 32; .endef
script_c___chkstk:
    pop r11
    push rbp
    mov rbp, rsp
1:  mov r10d, 4096
    cmp rax, r10
    cmovb r10, rax
    sub rsp, r10
    push r11
    pop r11
    sub rax, r10
    jnz 1b
    push r11
    ret
