/* Callers and callees that know more about each other's registers than the calling convention says. */
#include "../../probes/x64/functions.inc"

leaf touches_nothing
    nop dword ptr [rax + rax + 0]
    ret

/* void call_with_all_registers(const uint8_t *before, uint8_t *after, bool avx): 7 integer registers, then at
 * offset 64 the 16 vector registers, 32 bytes apart. */
framed call_with_all_registers
    save rbx
    save rsi
    save rdi
    sub rsp, 0xC0
    .seh_stackalloc 0xC0
    .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps [rsp + 0x20 + (\n - 6) * 16], xmm\n
    .seh_savexmm xmm\n, 0x20 + (\n - 6) * 16
    .endr
    .seh_endprologue
    mov rsi, rcx
    mov rdi, rdx
    mov ebx, r8d
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups xmm\n, [rsi + 64 + \n * 32]
    .endr
    test bl, bl
    jz 1f
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovups ymm\n, [rsi + 64 + \n * 32]
    .endr
1:
    .set offset_in_block, 0
    .irp register, rax, rcx, rdx, r8, r9, r10, r11
    mov \register, [rsi + offset_in_block]
    .set offset_in_block, offset_in_block + 8
    .endr

    call touches_nothing

    .set offset_in_block, 0
    .irp register, rax, rcx, rdx, r8, r9, r10, r11
    mov [rdi + offset_in_block], \register
    .set offset_in_block, offset_in_block + 8
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups [rdi + 64 + \n * 32], xmm\n
    .endr
    test bl, bl
    jz 2f
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovups [rdi + 64 + \n * 32], ymm\n
    .endr
    vzeroupper
2:
    .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps xmm\n, [rsp + 0x20 + (\n - 6) * 16]
    .endr
    add rsp, 0xC0
    pop rdi
    pop rsi
    pop rbx
    ret
    .seh_endproc
