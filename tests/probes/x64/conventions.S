/* Functions with private conventions, which the assembler draws from SEED. They take inputs and leave results
 * in any register, flag or slot of their caller's, look at the stack's alignment, and share their tails. Each
 * is named private_NNN and has a row in `private_functions`. conventions_main.c calls them. */
#include "functions.inc"

#define SLOTS 40 /* of the caller's, upwards from the first home slot */
#define RED_SLOTS 16
#define FRAME 0x28
#define REGISTERS rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define SIXTEEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

    .set seed, SEED

    /* Sets `drawn` to a number below `count`. */
    .macro draw count
    .set seed, (seed * 1103515245 + 12345) & 0x7FFFFFFF
    .set drawn, (seed >> 8) % (\count)
    .endm

    /* Runs `action CHOICE, other` for one of the choices. */
    .macro one_of action, other, choices:vararg
    .set left\@, 0
    .irp choice, \choices
    .set left\@, left\@ + 1
    .endr
    draw left\@
    .set left\@, drawn
    .irp choice, \choices
    .if left\@ == 0
    \action \choice, \other
    .endif
    .set left\@, left\@ - 1
    .endr
    .endm

    .macro any_register action, other=none
    one_of \action, \other, REGISTERS
    .endm

    .macro run action, unused
    any_register \action
    .endm

    /* Sets `slot` to the offset from rsp of one of the first `count` slots of the caller's. */
    .macro draw_slot count
    draw \count
    .set slot, depth + 8 + 8 * drawn
    .endm

/* The steps of a body. Each is given a register. */

    .macro combine_two source, target
    draw 6
    .if drawn == 0
    add \target, \source
    .elseif drawn == 1
    adc \target, \source
    .elseif drawn == 2
    cmp \target, \source
    .elseif drawn == 3
    cmovo \target, \source
    .elseif drawn == 4
    cmovp \target, \source
    .else
    lea \target, [\target + \source * 2 + 1]
    .endif
    .endm

    .macro combine register, unused
    any_register combine_two, \register
    .endm

    .macro swap_with_vector number, register
    paddq xmm\number, xmm0
    movq xmm0, \register
    movq \register, xmm\number
    .endm

    .macro use_vector register, unused
    one_of swap_with_vector, \register, SIXTEEN
    .endm

    .macro read_slot register, unused
    draw_slot SLOTS
    add \register, [rsp + slot]
    .endm

    .macro write_home register, unused
    draw_slot 4
    mov [rsp + slot], \register
    .endm

    .macro update_home register, unused
    draw_slot 4
    add [rsp + slot], \register
    .endm

    .macro loop_a_little register, unused
    and \register, 15
1:  paddq xmm1, xmm2
    sub \register, 6
    jg 1b
    .endm

    .macro return_early register, unused
    bt \register, 4
    jc 1f
    close_frame
    ret
1:
    .endm

    .macro write_slot register, unused
    draw_slot SLOTS
    mov [rsp + slot], \register
    .endm

    .macro write_by_pointer register, unused
    draw_slot SLOTS
    lea \register, [rsp + slot]
    .if depth
    xchg \register, rcx
    call helper_fill
    xchg \register, rcx
    .else
    not qword ptr [\register]
    .endif
    mov \register, 1
    .endm

    .macro write_by_index register, unused
    and \register, 31
    not qword ptr [rsp + \register * 8 + depth + 8]
    .endm

    .macro use_red_zone register, unused
    .if !depth
    draw RED_SLOTS
    .set slot, -8 - 8 * drawn
    add \register, [rsp + slot]
    mov [rsp + slot], \register
    .set uses_red_zone, 1
    .endif
    .endm

    .macro read_alignment register, unused
    draw 5
    .set mask, (16 << drawn) - 1
    mov \register, rsp
    and \register, mask
    .endm

    .macro call_helper register, unused
    .if depth
    bt \register, 0
    jc 1f
    draw 2
    .if drawn
    call helper_peek
    .else
    call helper_peek_further
    .endif
1:
    .endif
    .endm

    .macro use_mmx register, unused
    movq mm1, \register
    paddq mm0, mm1
    .endm

    .macro set_direction register, unused
    std
    .endm

#define USUAL_STEPS combine, combine, use_vector, read_slot, write_home, update_home, loop_a_little, return_early
#define ODD_STEPS write_slot, write_by_pointer, write_by_index, use_red_zone, read_alignment, call_helper, use_mmx

    .macro close_frame
    .if depth
    lea rsp, [rsp + FRAME]
    .endif
    .endm

    /* A function begins at the label 7, and the tail that an earlier one may share at 8. */
    .macro generate name
    draw 4
    .if drawn
    .p2align 4, 0xCC
    .endif
    packed \name
7:  draw 4
    .set is_described, drawn == 0
    .set depth, (drawn < 2) & FRAME
    .set uses_red_zone, 0
    .if is_described
    .seh_proc \name
    .endif
    .if depth
    lea rsp, [rsp - FRAME] /* `sub` would leave the parity of an address in the flags */
    .endif
    .if is_described
    .seh_stackalloc FRAME
    .seh_endprologue
    .endif
    draw 5
    .rept drawn + 1
    draw 24
    .if drawn == 0
    set_direction
    .elseif drawn < 7
    one_of run, none, ODD_STEPS
    .else
    one_of run, none, USUAL_STEPS
    .endif
    .endr
    close_frame
    draw 12
    .set ending, drawn
    /* Code that is jumped to may build a frame over the red zone. */
    .if uses_red_zone || ending > 2
8:  any_register combine
    ret
    .elseif ending == 0
    jmp 7f
    .elseif ending == 1
    jmp 8f
    .else
    jmp qword ptr [rip + 6f]
    .data
6:  .quad 8f
    .text
    .endif
    .if is_described
    .seh_endproc
    .endif
    .section .rdata$functions, "dr"
    .quad \name, !depth && (uses_red_zone || ending > 0)
    .text
    .endm

    .section .rdata$functions, "dr"
    .p2align 3
    .globl private_functions
private_functions:
    .text
    .irpc hundreds, 0123
    .irpc tens, 0123456789
    .irpc ones, 0123456789
    generate private_\hundreds\tens\ones
    .endr
    .endr
    .endr
    .section .rdata$functions, "dr"
    .quad 0, 0
    .text

leaf helper_last
7:
8:  ret

leaf helper_fill
    not qword ptr [rcx]
    ret

/* These reach over their caller's frame, into the slots of its caller. */
leaf helper_peek
    add rax, [rsp + 8 + FRAME + 8 + 0x30]
    ret
framed helper_peek_further
    allocate FRAME
    call helper_poke
    nop
    add rsp, FRAME
    cmp rax, rax
    ret
    .seh_endproc
leaf helper_poke
    mov [rsp + 2 * (8 + FRAME) + 8 + 0x48], rax
    ret

/* Moves between the processor and `machine`, whose layout conventions_main.c has. */
    .macro each_part move
    .set part, 8
    .irp n, SIXTEEN
    \move movups, xmm\n, part
    .set part, part + 16
    .endr
    \move movq, mm0, part
    .set part, part + 8
    .irp register, REGISTERS
    \move mov, \register, part
    .set part, part + 8
    .endr
    .endm

    .macro load instruction, register, part
    \instruction \register, [rip + machine + \part]
    .endm

    .macro store instruction, register, part
    \instruction [rip + machine + \part], \register
    .endm

#define STACK_PART (8 + 16 * 16 + 8 + 15 * 8)

/* Calls the function in rcx with all of `machine` in place, and stores all of it afterwards. */
framed exchange
    allocate (SLOTS*8+8)
    mov [rip + callee], rcx
    push qword ptr [rip + machine]
    popfq
    .set index, 0
    .rept RED_SLOTS + 1 + SLOTS
    mov rax, [rip + machine + STACK_PART + 8 * index]
    mov [rsp + 8 * (index - RED_SLOTS - 1)], rax
    .set index, index + 1
    .endr
    each_part load
    call qword ptr [rip + callee]
    each_part store
    .set index, 0
    .rept RED_SLOTS + 1 + SLOTS
    mov rax, [rsp + 8 * (index - RED_SLOTS - 1)]
    mov [rip + machine + STACK_PART + 8 * index], rax
    .set index, index + 1
    .endr
    pushfq
    pop qword ptr [rip + machine]
    cld
    emms
    add rsp, SLOTS * 8 + 8
    ret
    .seh_endproc

/* void call_private(const void *function, size_t misalignment) */
framed call_private
    .irp register, rbx, rbp, rsi, rdi, r12, r13, r14, r15
    save \register
    .endr
    allocate 0xA8
    .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups [rsp + (\n - 6) * 16], xmm\n
    .endr
    mov [rip + saved_rsp], rsp
    and rsp, -256
    sub rsp, rdx
    call exchange
    mov rsp, [rip + saved_rsp]
    .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movups xmm\n, [rsp + (\n - 6) * 16]
    .endr
    add rsp, 0xA8
    .irp register, r15, r14, r13, r12, rdi, rsi, rbp, rbx
    pop \register
    .endr
    ret
    .seh_endproc

    .data
callee:
    .quad 0
saved_rsp:
    .quad 0
