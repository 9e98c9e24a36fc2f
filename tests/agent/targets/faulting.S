/* Functions whose first instructions fault when rcx is null. faults.c knows each such instruction
 * by its offset, so that no code refers to it. */
.intel_syntax noprefix
.text

.macro function name
    .p2align 4
    .fill 24, 1, 0xCC
    .globl \name
    .def \name; .scl 2; .type 32; .endef
\name:
.endm

/* The load is at offset 0, and is 2 bytes long. */
function load_first
    mov eax, [rcx]
    add eax, 1
    ret

/* The load is at offset 1, and the instruction after it at offset 3. */
.macro load_after_push name
function \name
    .seh_proc \name
    push rdx
    .seh_stackalloc 8
    .seh_endprologue
    mov eax, [rcx]
    add eax, 1
    mov edx, eax
    pop rdx
    ret
    .seh_endproc
.endm

load_after_push load_second

/* A breakpoint at offset 2. */
function trap_third
    mov eax, edx
    int3
    add eax, 1
    ret

/* Each gets another displacement in its patch. With functions 48 bytes apart and 8 off alignment, some
 * begin with 0xC3, which reads as a `ret`. */
.macro unwound_load
    load_after_push unwound_load_\@
    .section .rdata, "dr"
    .quad unwound_load_\@
    .text
.endm

.section .rdata, "dr"
.p2align 3
.globl unwound_loads
unwound_loads:
.text
.rept 64
    unwound_load
.endr
