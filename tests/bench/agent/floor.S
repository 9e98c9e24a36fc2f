/* The least that a timed and kept call can cost: a bare detour, two TSC reads and one 32-byte store.
 * It saves no register and counts nothing. */
.intel_syntax noprefix
.text

.globl floor_entry
.p2align 5
floor_entry:
    jmp detour

.p2align 5
.seh_proc detour
detour:
    sub rsp, 0x28
    .seh_stackalloc 0x28
    .seh_endprologue
    rdtsc
    shl rdx, 32
    or rax, rdx
    mov [rsp + 0x20], rax
    call work
    mov r8, rax
    rdtsc
    shl rdx, 32
    or rax, rdx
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
    mov rax, r8
    add rsp, 0x28
    ret
.seh_endproc

.lcomm cursor, 4, 4
.lcomm records, 0x100000, 64
