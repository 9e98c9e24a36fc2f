/* Functions with every shape of frame, which test_unwind.c runs one instruction at a time. Each spoils the
 * registers that it saves. Chained and version 2 records are written out, as no assembler here makes them. */
    .intel_syntax noprefix
    .text

/* step_through(function): calls it with the trap flag set and each preserved register holding its number. */
    .globl step_through, stepped_call_return
    .seh_proc step_through
step_through:
    .irp name, rbx, rbp, rsi, rdi, r12, r13, r14, r15
    push \name
    .seh_pushreg \name
    .endr
    sub rsp, 40
    .seh_stackalloc 40
    .seh_endprologue
    mov ebx, 3
    mov ebp, 5
    mov esi, 6
    mov edi, 7
    .irp number, 12, 13, 14, 15
    mov r\number, \number
    .endr
    pushfq
    or dword ptr [rsp], 0x100
    popfq
    call rcx
stepped_call_return:
    add rsp, 40
    .irp name, r15, r14, r13, r12, rdi, rsi, rbp, rbx
    pop \name
    .endr
    ret
    .seh_endproc

    .globl shape_leaf
shape_leaf:
    nop
    ret

    .globl shape_pushes
    .seh_proc shape_pushes
shape_pushes:
    push rbp
    .seh_pushreg rbp
    push r12
    .seh_pushreg r12
    sub rsp, 0x1008
    .seh_stackalloc 0x1008
    mov [rsp + 0x800], rsi
    .seh_savereg rsi, 0x800
    movaps [rsp + 0x20], xmm6
    .seh_savexmm xmm6, 0x20
    .seh_endprologue
    not rbp
    not r12
    not rsi
    jmp 1f /* within the function, so no tail call */
1:  call shape_leaf
    mov rsi, [rsp + 0x800]
    add rsp, 0x1008
    pop r12
    pop rbp
    rep ret
    .seh_endproc

.macro framed name, register
    .globl \name
    .seh_proc \name
\name:
    push \register
    .seh_pushreg \register
    sub rsp, 64
    .seh_stackalloc 64
    lea \register, [rsp + 32]
    .seh_setframe \register, 32
    mov [rsp + 48], rdi
    .seh_savereg rdi, 48
    .seh_endprologue
    not rdi
    sub rsp, 0x230
    call shape_pushes
    mov rdi, [\register + 16]
    lea rsp, [\register + 32]
    pop \register
    ret
    .seh_endproc
.endm
    framed shape_rbp_frame, rbp
    framed shape_r12_frame, r12

.macro tail_caller name, jump:vararg
    .globl \name
    .seh_proc \name
\name:
    push rbx
    .seh_pushreg rbx
    sub rsp, 32
    .seh_stackalloc 32
    .seh_endprologue
    not rbx
    lea rax, [rip + shape_pushes]
    add rsp, 32
    pop rbx
    \jump
    .seh_endproc
.endm
    tail_caller shape_tail_call, jmp shape_pushes
    tail_caller shape_register_tail_call, .byte 0x48, 0xFF, 0xE0
    tail_caller shape_import_tail_call, jmp qword ptr [rip + leaf_pointer]

/* As GCC splits a function: the cold part has a record of its own, with an empty prolog. */
    .globl shape_cold_part
    .seh_proc shape_cold_part
shape_cold_part:
    push rbx
    .seh_pushreg rbx
    .seh_endprologue
    not rbx
    jmp cold
warm_again:
    pop rbx
    ret
    .seh_endproc
    .seh_proc cold
cold:
    .seh_pushreg rbx
    .seh_endprologue
    nop
    jmp warm_again
    .seh_endproc

/* Builds the frame that an interrupt would, and goes on in a function whose record says so. */
    .globl shape_machine_frame
    .seh_proc shape_machine_frame
shape_machine_frame:
    sub rsp, 56
    .seh_stackalloc 56
    .seh_endprologue
    lea rax, [rip + interrupted]
    mov [rsp + 8], rax
    mov [rsp + 32], rsp
    lea rax, [rip + interrupt_handler]
    jmp rax
interrupted:
    add rsp, 56
    ret
    .seh_endproc
    .seh_proc interrupt_handler
interrupt_handler:
    .seh_pushframe @code
    .seh_endprologue
    mov rax, [rsp + 8]
    jmp rax
    .seh_endproc

    .globl shape_chained
shape_chained:
    push rbx
    sub rsp, 48
    not rbx
    jmp fragment
fragment:
    mov [rsp + 32], rsi
    not rsi
    jmp inner_fragment
inner_fragment:
    mov [rsp + 40], rdi
    not rdi
    call shape_leaf
    mov rdi, [rsp + 40]
    mov rsi, [rsp + 32]
    add rsp, 48
    pop rbx
    ret

/* Its epilog ends in a jump that only the record can tell from a switch. */
    .globl shape_version_2
shape_version_2:
    push rbx
    sub rsp, 32
    not rbx
    call shape_leaf
    lea rax, [rip + shape_leaf]
    add rsp, 32
    pop rbx
    jmp rax
    int3
version_2_end:

    .section .pdata, "dr"
    .rva shape_chained, fragment, chained_info
    .rva fragment, inner_fragment, fragment_info
    .rva inner_fragment, shape_version_2, inner_fragment_info
    .rva shape_version_2, version_2_end, version_2_info

    .section .xdata, "dr"
    .balign 4
chained_info:
    .byte 1, 5, 2, 0, 5, 0x52, 1, 0x30
fragment_info:
    .byte 0x21, 5, 2, 0, 5, 0x64, 4, 0
    .rva shape_chained, fragment, chained_info
inner_fragment_info:
    .byte 0x21, 5, 2, 0, 5, 0x74, 5, 0
    .rva fragment, inner_fragment, fragment_info
version_2_info:
    .byte 2, 5, 4, 0, 3, 0x06, 4, 0x06, 5, 0x32, 1, 0x30

    .section .rdata, "dr"
    .balign 8
leaf_pointer:
    .quad shape_leaf
