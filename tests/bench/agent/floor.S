/* The least that each kind of probe can cost. None of these saves a register or finds its thread. */
.intel_syntax noprefix
.text

.macro begin name
    .globl \name
    .p2align 5
\name:
    jmp 1f
    .p2align 5
1:
.endm

.macro read_clock fence
    \fence
    rdtsc
    shl rdx, 32
    or rax, rdx
.endm

/* A jump out and a jump back. */
begin floor_detour
    jmp work

/* A bare detour, two TSC reads and one 32-byte store; with the fences that agent/call/calibrate.c explains, and
 * with the two more reads of a call that has a probed caller. */
.macro timed name, fence, is_nested
begin \name
    .seh_proc \name\()_body
\name\()_body:
    sub rsp, 0x28
    .seh_stackalloc 0x28
    .seh_endprologue
    .if \is_nested
    read_clock \fence
    .endif
    read_clock \fence
    mov [rsp + 0x20], rax
    \fence
    call work
    mov r8, rax
    read_clock \fence
    mov ecx, [rip + cursor]
    lea rdx, [rip + records]
    add rdx, rcx
    add ecx, 32
    and ecx, 0xFFFFF
    mov [rip + cursor], ecx
    mov rcx, [rsp + 0x20]
    mov [rdx], rcx
    mov [rdx + 8], rax
    mov [rdx + 16], r8
    mov [rdx + 24], rsp
    .if \is_nested
    read_clock \fence
    \fence
    .endif
    mov rax, r8
    add rsp, 0x28
    ret
    .seh_endproc
.endm

timed floor_timed, , 0
timed floor_fenced, lfence, 0
timed floor_nested, lfence, 1

.lcomm cursor, 4, 4
.lcomm records, 0x100000, 64
