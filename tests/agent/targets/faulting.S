/* Functions whose first instructions fault when rcx is null. The label after each such instruction, and where a
 * handler may send the thread instead, are given to faults.c as offsets, so that no code refers to them. */
.intel_syntax noprefix
.text

.macro function name
    .p2align 4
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
    push rbx
    .seh_pushreg rbx
    .seh_endprologue
    mov eax, [rcx]
    add eax, 1
    mov ebx, eax
    pop rbx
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

/* Each gets another displacement in its patch. Some of those bytes read as the end of an epilog. */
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
