/* functions.inc: macros for test programs in assembly. */
    .intel_syntax noprefix
    .text

    .macro packed name
    .globl \name
    .def \name; .scl 2; .type 32; .endef
\name:
    .endm

    .macro leaf name
    .p2align 4, 0xCC
    packed \name
    .endm

    .macro framed name
    leaf \name
    .seh_proc \name
    .endm

    .macro allocate size
    sub rsp, \size
    .seh_stackalloc \size
    .seh_endprologue
    .endm

    /* So much code that no padding beyond it is within a short jump. */
    .macro wall
    .rept 48
    xor rax, rax
    .endr
    ret
    .endm

    .macro save register
    push \register
    .seh_pushreg \register
    .endm
