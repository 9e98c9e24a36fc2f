/* Functions that no thunk may call, since they keep data below the stack pointer, and so are timed at their exits. */
#include "../../probes/x64/functions.inc"

/* int watched_call(int (*callee)(int), int argument): the callee's result, plus 1000. */
framed watched_call
    mov [rsp - 8], rcx
    allocate 0x28
    mov ecx, edx
    call [rsp + 0x20]
    add eax, 1000
    add rsp, 0x28
    ret
    .seh_endproc

/* The same, by way of a function that a thunk could call. */
leaf watched_jump
    mov [rsp - 8], rcx
    jmp ordinary_call

framed ordinary_call
    allocate 0x28
    mov rax, rcx
    mov ecx, edx
    call rax
    add eax, 1000
    add rsp, 0x28
    ret
    .seh_endproc
