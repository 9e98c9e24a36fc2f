/* The two ways in which the agent reads the target's memory (probes/shared/call_state.h). After a fault between
 * stub_read_begin and stub_read_end, the agent's handler points rdx at 16 zero bytes and clears rax, and the
 * read is tried again. So no thread is ever sent to another address, which shadow stacks could forbid. */
#include "agent/runtime/stubs.inc"

/* Sets rax to 1, and goes on if Windows could map anything at rdx: null is common, and a fault is slow. */
.macro check_address otherwise
    lea r10, [rdx - 0x10000]
    shr r10, 47
    mov eax, 1
    jnz \otherwise
.endm

/* NAME_checked is in checked_read.c, and ends by calling NAME_unchecked. */
.macro begin_read name
    begin \name
    .seh_endprologue
    cmp dword ptr [rip + threads_held], 0
    jne \name\()_checked
    .globl \name\()_unchecked
\name\()_unchecked:
.endm

.globl stub_read_begin, stub_read_end
stub_read_begin:

/* rcx: out, rdx: address, r8: size. */
begin_read target_read
    check_address 6f
    cmp r8, 8
    jb 2f
1:  mov r9, [rdx]
    mov [rcx], r9
    sub r8, 8
    jz 5f
    test eax, eax
    jz 5f
    add rcx, 8
    add rdx, 8
    cmp r8, 8
    jae 1b
2:  test r8b, 4
    jz 4f
    mov r9d, [rdx]
    mov [rcx], r9d
    sub r8, 4
    jnz 3f
5:  ret
3:  add rcx, 4
    add rdx, 4
4:  test r8, r8
    jz 5b
    mov r9b, [rdx]
    mov [rcx], r9b
    inc rcx
    inc rdx
    dec r8
    jmp 4b
6:  xor eax, eax
    ret
    .seh_endproc

/* rcx: out, rdx: address, r8: most characters, r9: their width. r10 counts the bytes of text. A fault
 * reads as the NUL. */
begin_read target_read_text
    check_address .Lunreadable
    imul r8, r9
.Lnext_block: /* within its page, so that reading past the NUL cannot fail where the text is whole */
    lea r11, [r10 + 16]
    cmp r11, r8
    ja .Lone_character
    mov r11d, edx
    and r11d, 4095
    cmp r11d, 4096 - 16
    ja .Lone_character
    movdqu xmm0, [rdx]
    movdqu [rcx + r10], xmm0
    pxor xmm1, xmm1
    pcmpeqb xmm1, xmm0
    cmp r9d, 1
    je 1f
    pxor xmm1, xmm1
    pcmpeqw xmm1, xmm0
1:  pmovmskb r11d, xmm1
    test r11d, r11d
    jnz .Lfound_nul
    add r10, 16
    add rdx, 16
    jmp .Lnext_block
.Lone_character:
    cmp r10, r8
    jae .Lcount
    cmp r9d, 1
    je 1f
    movzx r11d, word ptr [rdx]
    mov [rcx + r10], r11w
    jmp 2f
1:  movzx r11d, byte ptr [rdx]
    mov [rcx + r10], r11b
2:  test r11d, r11d
    jz .Lcount
    add r10, r9
    add rdx, r9
    jmp .Lnext_block
.Lfound_nul:
    rep bsf r11d, r11d
    add r10, r11
.Lcount:
    or rax, r10
    jz .Lunreadable
    lea ecx, [r9 - 1]
    mov rax, r10
    shr rax, cl
    ret
.Lunreadable:
    mov rax, -1
    ret
    .seh_endproc

stub_read_end:
