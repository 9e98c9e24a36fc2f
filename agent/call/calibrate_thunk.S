#include "agent/runtime/stubs.inc"

/* The same instructions as probes/x64/thunk.c generates, and the jumps to and from them. */
begin calibration_work_probed
    .seh_endprologue
    .byte 0xE9
    .long thunk - . - 4
    .seh_endproc

begin thunk
    sub rsp, 0x28
    .seh_stackalloc 0x28
    .seh_endprologue
    mov [rsp], rax
    lea rax, [rip + calibration_site]
    call [rip + enter_pointer]
    lfence
    jz 1f
    call 2f
    .globl calibration_thunk_return
calibration_thunk_return:
    mov [rsp], rax
    lea rax, [rip + calibration_site]
    call [rip + leave_pointer]
    add rsp, 0x28
    ret
1:  add rsp, 0x28
    .seh_endproc
2:  jmp calibration_work

begin calibration_work_counted
    .seh_endprologue
    .byte 0xE9
    .long counting_thunk - . - 4
    .seh_endproc

begin counting_thunk
    sub rsp, 0x28
    .seh_stackalloc 0x28
    .seh_endprologue
    mov [rsp], rax
    lea rax, [rip + calibration_site]
    call [rip + count_pointer]
    add rsp, 0x28
    .seh_endproc
    jmp calibration_work

.section .rdata, "dr"
.p2align 3
enter_pointer: .quad stub_enter
leave_pointer: .quad stub_leave
count_pointer: .quad stub_count
