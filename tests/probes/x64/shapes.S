/* One function for each way in which an entry can be awkward. All take and return integers.
 * Names that begin with shape_ are there to be probed; those with neighbour_ must be left alone. */
#include "functions.inc"

leaf neighbour_double
    lea rax, [rcx + rcx]
    add rax, 0
    ret

/* Shorter than a jump. */

leaf shape_tiny_first
    mov eax, ecx
    ret
packed neighbour_tiny
    mov eax, edx
    ret
leaf shape_tiny_before_int3
    mov eax, ecx
    ret
leaf shape_tiny_before_nops
    mov eax, ecx
    ret
    .p2align 4
packed shape_only_return
    ret
leaf neighbour_wall
    wall
packed shape_tiny_walled_in
    mov eax, ecx
    ret
packed neighbour_starts_with_nop
    nop
    nop
    wall

/* Loops. Each turns 1,000 times. */

leaf shape_loop_at_0
    inc edx
    add ecx, 3
    cmp edx, 1000
    jb shape_loop_at_0
    mov eax, ecx
    ret
leaf shape_loop_at_2
    xor eax, eax
1:  add eax, 3
    dec ecx
    jnz 1b
    ret
leaf neighbour_wall_2
    wall
packed shape_loop_walled_in
    xor eax, eax
1:  add eax, 3
    test cl, 1
    jz 2f
    inc eax
2:  dec ecx
    jnz 1b
    ret
packed shape_loop_with_call_walled_in
    .seh_proc shape_loop_with_call_walled_in
    allocate 0x28
1:  call neighbour_count_down
    test eax, eax
    jnz 1b
    add rsp, 0x28
    ret
    .seh_endproc
packed shape_call_walled_in
    .seh_proc shape_call_walled_in
    allocate 0x28
    call rcx
    inc eax
    add rsp, 0x28
    ret
    .seh_endproc
packed shape_guarded_call_walled_in
    .seh_proc shape_guarded_call_walled_in
    .seh_handler neighbour_pass_on, @except
    allocate 0x28
    call rcx
    nop
    add rsp, 0x28
    ret
    .seh_endproc
packed shape_own_address_walled_in
    call 1f
1:  pop rax
    ret
packed neighbour_wall_3
    wall
framed shape_loop_with_call
    allocate 0x28
1:  call neighbour_count_down
    test eax, eax
    jnz 1b
    add rsp, 0x28
    ret
    .seh_endproc
leaf neighbour_count_down
    dec dword ptr [rip + turns_left]
    mov eax, [rip + turns_left]
    ret
leaf neighbour_pass_on
    mov eax, 1
    ret
leaf shape_switch_to_entry_2
    xor eax, eax
1:  inc eax
    dec ecx
    xor edx, edx
    test ecx, ecx
    setz dl
    lea r8, [rip + switch_table]
    movsxd rdx, dword ptr [r8 + rdx * 4]
    add rdx, r8
    jmp rdx
2:  ret
    .p2align 2, 0xCC
switch_table:
    .long 1b - switch_table, 2b - switch_table, 0x7FFFFFFF
framed shape_self_tail_call
    save rbx
    .seh_endprologue
    add edx, ecx
    mov eax, edx
    dec ecx
    pop rbx
    jz 1f
    jmp shape_self_tail_call
1:  ret
    .seh_endproc

/* Branches from elsewhere. */

leaf shape_entered_at_3
    add ecx, 100
entered_at_3:
    lea eax, [rcx + 1]
    ret
leaf shape_entered_at_1
    cdq
entered_at_1:
    lea eax, [rcx + 1]
    add eax, 1
    ret
leaf neighbour_enters_near
    jmp entered_at_1
leaf shape_entered_by_pointer
    add ecx, 100
entered_by_pointer:
    lea eax, [rcx + 2]
    ret
leaf neighbour_wall_4
    wall
leaf neighbour_enters_far
    jmp entered_at_3
leaf neighbour_enters_by_pointer
    jmp qword ptr [rip + pointer_to_middle]
    /* These bytes hold two jumps into shape_after_lookalike, which are no instructions. */
leaf neighbour_lookalike
    lea esi, [rax + 7]
    mov eax, 0x03EB
    ret
packed shape_after_lookalike
    lea rax, [rcx + 7]
    inc eax
    ret

/* RIP-relative operands. */

leaf shape_rip_compare
    cmp dword ptr [rip + global], 7
    sete al
    movzx eax, al
    ret
leaf shape_rip_store
    mov dword ptr [rip + global], 0x12345678
    mov eax, [rip + global]
    ret
leaf shape_rip_lea
    lea rax, [rip + global]
    mov eax, [rax]
    ret
leaf shape_rip_vector
    pshufd xmm0, xmmword ptr [rip + lanes], 2
    movd eax, xmm0
    ret
leaf shape_rip_jump
    rex64 jmp qword ptr [rip + pointer_to_double]

/* Branches and calls among the relocated instructions. */

leaf shape_branch_short
    test ecx, ecx
    jz 1f
    mov eax, 11
    ret
1:  mov eax, 22
    ret
leaf shape_branch_long
    test ecx, ecx
    jz 1f
    mov eax, 33
    ret
    .fill 200, 1, 0xCC
1:  mov eax, 44
    ret
leaf shape_branch_inside
    xchg eax, ecx
    jrcxz 1f
    nop
1:  add eax, 5
    ret
leaf shape_jrcxz
    mov eax, edx
    jrcxz 1f
    add eax, 5
1:  ret
framed shape_branch_with_frame
    save rbx
    .seh_endprologue
    jmp 1f
    .fill 200, 1, 0xCC
1:  lea eax, [rcx + 9]
    pop rbx
    ret
    .seh_endproc
framed shape_cut_epilog
    save rbx
    save rsi
    .seh_endprologue
    mov eax, ecx
    pop rsi
    pop rbx
    ret
    .seh_endproc
framed shape_frame_pointer
    save rbp
    mov rbp, rsp
    .seh_setframe rbp, 0
    allocate 0x20
    mov rax, [rbp + 0x38]
    add rsp, 0x20
    pop rbp
    ret
    .seh_endproc
framed shape_call
    allocate 0x28
    call neighbour_double
    inc eax
    add rsp, 0x28
    ret
    .seh_endproc
framed shape_large_frame
    mov eax, 0x8008
    call ___chkstk_ms
    sub rsp, rax
    .seh_stackalloc 0x8008
    .seh_endprologue
    mov [rsp], rcx
    mov rax, [rsp + 0x8008 + 0x28]
    add rax, [rsp]
    add rsp, 0x8008
    ret
    .seh_endproc

/* Jumps: a wrapper, an incremental link's table, and other tools' hooks. */

leaf shape_wrapper
    jmp shape_wrapped
    .fill 200, 1, 0xCC
leaf shape_wrapped
    lea eax, [rcx + 1000]
    ret
leaf shape_linked
    lea eax, [rcx + 2000]
    ret
    .fill 200, 1, 0xCC
leaf table_first
    jmp neighbour_double
packed table_linked
    jmp shape_linked
packed table_third
    jmp neighbour_double
packed table_fourth
    jmp neighbour_double
    .p2align 4, 0xCC
    .fill 11, 1, 0xCC
hot_patch:
    jmp neighbour_double
packed shape_hot_patched
    jmp hot_patch
    lea eax, [rcx + 1]
    ret

/* Arguments in a flag, and on the stack. */

leaf shape_expects_flags
    setc al
    movzx eax, al
    ret
leaf shape_reads_seventh
    mov rax, [rsp + 0x38]
    ret
framed shape_reads_by_copy
    mov rax, rsp
    save rbp
    lea rbp, [rax - 0x18]
    allocate 0x20
    mov rax, [rbp + 0x18 + 0x30]
    add rsp, 0x20
    pop rbp
    ret
    .seh_endproc
leaf shape_jumps_to_seventh
    inc ecx
    jmp shape_reads_seventh
leaf shape_like_variadic
    mov [rsp + 0x20], r9
    lea rax, [rsp + 0x20]
    mov rax, [rax + rcx * 8]
    ret
leaf shape_system_call
    mov r10, rcx
    mov eax, 0x55
    syscall
    ret

/* What a thunk cannot call. */

leaf shape_reads_return
    mov rax, [rsp]
    nop
    ret
framed shape_reads_return_framed
    allocate 0x28
    mov rax, [rsp + 0x28]
    add rsp, 0x28
    ret
    .seh_endproc
leaf shape_jumps_to_reader
    inc ecx
    jmp shape_reads_return
leaf shape_returns_rsp
    lea rax, [rsp + 8]
    ret
leaf shape_stores_rsp
    mov [rcx], rsp
    nop
    ret
leaf shape_reads_callers_frame
    mov rax, [rbp + 8]
    ret
leaf shape_switches_stack
    mov rsp, [rcx]
    nop
    ret
leaf shape_other_convention
    mov rax, [rsp + 8]
    ret
leaf shape_optimised_import
    mov r10, [rip + __imp_RtlCaptureContext]
    .byte 0xE9
    .long 0x10000000
leaf shape_jumps_to_import
    jmp qword ptr [rip + __imp_RtlCaptureContext]

leaf shape_unmarked_jump
    jmp qword ptr [rip + pointer_to_double]
leaf shape_realigns
    mov rax, rsp
    and rsp, -32
    sub rsp, 32
    mov [rsp], rax
    lea eax, [rcx + 3]
    mov rsp, [rsp]
    ret
leaf shape_jumps_to_realigner
    inc ecx
    jmp shape_realigns
leaf shape_uses_red_zone
    mov [rsp - 8], rcx
    mov rax, [rsp - 8]
    ret
framed shape_calls_peeker
    allocate 0x28
    call neighbour_peeks
    inc eax
    add rsp, 0x28
    ret
    .seh_endproc
leaf neighbour_peeks
    mov rax, [rsp + 8 + 0x28 + 0x28]
    ret
leaf shape_exit_walled_in
    mov rax, [rsp]
    test ecx, ecx
    jz 1f
    .rept 48
    xor rax, rax
    .endr
1:  ret
packed neighbour_wall_5
    wall

/* What is no function. */

framed shape_cold_part
    .seh_stackalloc 0x28
    .seh_endprologue
    mov eax, 1
    add rsp, 0x28
    ret
    .seh_endproc
    .p2align 4, 0xCC
    .globl before_unnamed
before_unnamed:
    ret
    .p2align 4, 0xCC
    mov eax, 1
    add eax, ecx
    add eax, edx
    ret
leaf shape_table_in_code
    .fill 32, 1, 0
    .p2align 4, 0xCC

    .data
    .p2align 4
lanes:
    .long 10, 20, 30, 40
pointer_to_double:
    .quad neighbour_double
pointer_to_middle:
    .quad entered_by_pointer
    .globl global, turns_left
global:
    .long 7
turns_left:
    .long 0
