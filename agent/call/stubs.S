/* The two routines that every thunk calls. Each handles the usual call here, in five registers, and hands
 * any other to C, which can handle them all: so a check that fails may only come before the first
 * store that C would not repeat. Only SSE moves are used, which leave the upper vector halves alone. */
#include "agent/call/stub_macros.inc"

#define PREFETCH_AHEAD 512 /* the recorder has had the chunk in its own cache */

/* rax: the Site. The fence after `start` is in the thunk, so the return runs while the clock is being read. */
open_stub stub_enter
    cmp byte ptr [rip + recording + RECORDING_HAS_NESTING], 0
    je 1f
    lfence
1:  mov qword ptr [rsp + HOME + SAVED_TICKS], 0
    find_lane rax, .Lenter_in_c
    cmp word ptr [r8 + CALL_DEPTH], 0
    je 1f
    cmp byte ptr [rip + recording + RECORDING_HAS_NESTING], 0
    je .Lenter_in_c
    mov rcx, rax
    read_clock fence=nop
    save rax, SAVED_TICKS
    mov rax, rcx
1:  cmp byte ptr [rax + SITE_FORWARDS], 0
    jne .Lenter_in_c

    /* The top call must be a caller whose frame is still there, on a stack with room to spare: thunks
     * have taken less than half of what their budget would be if the free part were the whole stack. */
    movzx ecx, word ptr [rax + SITE_FRAME_SIZE]
    lea rdx, [rsp + rcx + THUNK_SP + 8]
    cmp rdx, [r8 + CALL_SP]
    jae .Lenter_in_c
    cmp rdx, [r9 + LANE_STACK_BASE]
    jae .Lenter_in_c
    mov edx, [r8 + CALL_THUNK_BYTES]
    lea ecx, [rcx + rdx + 8]
    shl edx, STACK_BUDGET_SHIFT + 1
    add edx, gs:[TEB_STACK_GUARANTEE]
    add rdx, gs:[TEB_STACK_END]
    add rdx, STACK_TO_SPARE
    cmp rsp, rdx
    jbe .Lenter_in_c
    cmp word ptr [r8 + CALL_DEPTH], 0
    je 1f
    mov rdx, [r8 + CALL_SP]
    mov rdx, [rdx - 8]
    cmp rdx, [r8 + CALL_THUNK_RETURN]
    jne .Lenter_in_c
1:  mov r8, [r8 + CALL_INNER]
    test r8, r8
    jz .Lenter_in_c
    mov [r8 + CALL_THUNK_BYTES], rcx /* its upper half clears `payload_size` */
    cmp word ptr [rax + SITE_STACK_SLOTS], 0
    jne .Lcopy_stack_arguments

.Lfill_call:
    find_tally .Lenter_in_c
    mov [r8 + CALL_TALLY], rcx
    mov [r8 + CALL_SITE], rax
    restore rdx, SAVED_TICKS
    mov [r8 + CALL_ARRIVAL], rdx
    lea rdx, [rsp + THUNK_SP]
    mov [r8 + CALL_SP], rdx
    mov rdx, [rax + SITE_THUNK_RETURN]
    mov [r8 + CALL_THUNK_RETURN], rdx
    mov rdx, [rcx + TALLY_TOTAL]
    mov [r8 + CALL_TOTAL_BEFORE], rdx
    mov rdx, [rcx + TALLY_OVERHEAD]
    mov [r8 + CALL_OVERHEAD_BEFORE], rdx
    mov edx, [r9 + LANE_TID]
    mov [r8 + CALL_TID], edx
    mov edx, 0x100
    mov [r8 + CALL_TAIL_DEPTH], dx /* `tail_depth` = 0, and `is_wanted` = true after it */
    xor edx, edx
    mov [r8 + CALL_CHILDREN], rdx
    mov [r8 + CALL_CHILDREN_OVERHEAD], rdx
    mov [r8 + CALL_NESTED_OVERHEAD], rdx
    cmp [rax + SITE_ACTION_COUNT], dl
    jne .Lact

.Lstart_call:
    movzx edx, byte ptr [rcx + TALLY_IS_OPEN]
    mov [r8 + CALL_IS_RECURSIVE], dl
    mov byte ptr [rcx + TALLY_IS_OPEN], 1
    read_clock
    mov [r8 + CALL_START], rax
    inc qword ptr [rcx + TALLY_CALLS] /* also clears ZF, which tells the thunk to time the call */
    mov [r9 + LANE_TOP], r8
    return fence=nop

/* Two at a time from the last, so an odd count also copies a home slot. */
.Lcopy_stack_arguments:
    movzx ecx, word ptr [rax + SITE_STACK_SLOTS]
    movzx edx, word ptr [rax + SITE_FRAME_SIZE]
    lea rdx, [rdx + rcx * 8 + THUNK_SP + 8 + HOME]
    add rdx, rsp
    cmp rdx, [r9 + LANE_STACK_BASE]
    ja .Lenter_in_c
    save_vector xmm0, SAVED_XMM0
1:  sub rdx, 16
    movups xmm0, [rdx]
    movups [rsp + rcx * 8 + THUNK_SP + HOME - 16], xmm0
    sub ecx, 2
    jg 1b
    restore_vector xmm0, SAVED_XMM0
    jmp .Lfill_call

.Lact:
    test spl, 15
    jnz .Lenter_in_c
    save r10, SAVED_R10
    save_for_native
    save r9, SAVED_SPARE
    save r8, SAVED_SPARE + 8
    mov dword ptr [r9 + LANE_IS_BUSY], 1
    mov r10, [rax + SITE_SOLE_NATIVE]
    test r10, r10
    jz .Lact_in_c

    /* actions_enter() for one program, on a call that is not to be measured and has its staging memory. */
    mov rdx, [rcx + TALLY_CALLS]
    cmp rdx, MEASURED_AT_FIRST
    jb .Lact_in_c
    test dl, MEASURE_EVERY - 1
    jz .Lact_in_c
    cmp dword ptr [rip + threads_held], 0
    jne .Lact_in_c
    mov edx, [rax + SITE_PAYLOAD_CAPACITY]
    cmp edx, [r8 + CALL_STAGING_CAPACITY]
    jae .Lact_in_c
    cmp byte ptr [rax + SITE_IGNORES_VECTORS], 0
    jne 1f
    save_other_vectors
1:  movzx edx, word ptr [rax + SITE_FRAME_SIZE]
    lea rdx, [rsp + rdx + THUNK_SP]
    save rdx, SAVED_ENTRY_SP
    mov edx, [r9 + LANE_TID]
    save edx, SAVED_TID
    mov edx, gs:[TEB_LAST_ERROR]
    save edx, SAVED_LAST_ERROR
    lea rcx, [rsp + HOME]
    mov r8, [r8 + CALL_STAGING]
    add r8, PART_SIZE
    call r10
    restore r8, SAVED_SPARE + 8
    mov r10, [r8 + CALL_SITE]
    test eax, eax
    jns .Lcaptured
    inc eax
    jnz .Lgiven_up
    movzx edx, byte ptr [r10 + SITE_KEEPS_ALL]
    mov [r8 + CALL_IS_WANTED], dl
.Lran_native:
    mov dword ptr [r8 + CALL_LIVE_ACTIONS], 0
    mov rcx, [r8 + CALL_TALLY]
    mov rdx, [rcx + TALLY_TYPICAL_COST]
    add [rcx + TALLY_ACTION_COST], rdx
.Lacted:
    restore r9, SAVED_SPARE
    mov dword ptr [r9 + LANE_IS_BUSY], 0
    restore_after_native
    jmp .Lstart_call

.Lcaptured:
    mov edx, [r10 + SITE_SOLE_LAYOUT]
    test edx, edx
    jz .Lran_native
    mov rcx, [r8 + CALL_STAGING]
    mov [rcx], edx
    mov [rcx + 4], eax
    add eax, PART_SIZE + 7
    and eax, -8
    mov [r8 + CALL_PAYLOAD_SIZE], eax
    jmp .Lran_native

.Lgiven_up:
    mov rax, r10
.Lact_in_c:
    save_other_vectors
    cmp byte ptr [rax + SITE_WALKS_STACK], 0
    je 1f
    save_for_stack_walk
1:  restore rcx, SAVED_SPARE
    mov rdx, r8
    lea r8, [rsp + HOME]
    mov r9, rax
    call actions_enter
    restore_other_vectors
    restore r8, SAVED_SPARE + 8
    mov rcx, [r8 + CALL_TALLY]
    jmp .Lacted

.Lenter_in_c:
    save r10, SAVED_R10
    mov rcx, rax
    hand_over call_enter, fence=nop
    .seh_endproc

/* probe_tally_add() and open_call_add_child() for the call in r8, of rax ticks and with the ProbeTally in r10. Leaves
 * the outer call in r8. */
.macro add_to_tallies
    movzx ecx, byte ptr [r8 + CALL_IS_RECURSIVE]
    mov [r10 + TALLY_IS_OPEN], cl
    mov rcx, [r8 + CALL_TOTAL_BEFORE]
    add rcx, rax
    mov [r10 + TALLY_TOTAL], rcx
    mov rcx, rax
    sub rcx, [r8 + CALL_CHILDREN]
    jb 1f
    add [r10 + TALLY_SELF], rcx
1:  mov edx, [rip + recording + RECORDING_INNER_COST]
    mov rcx, [r8 + CALL_CHILDREN_OVERHEAD]
    add rcx, rdx
    add [r10 + TALLY_SELF_OVERHEAD], rcx
    add rdx, [r8 + CALL_NESTED_OVERHEAD]
    mov rcx, rax
    sub rcx, rdx
    add [r10 + TALLY_SUM], rcx
    mov rcx, [r8 + CALL_OVERHEAD_BEFORE]
    add rcx, rdx
    mov [r10 + TALLY_OVERHEAD], rcx
    mov r8, [r8 + CALL_OUTER]
    add [r8 + CALL_CHILDREN], rax
    mov ecx, [rip + recording + RECORDING_OUTER_COST]
    add [r8 + CALL_CHILDREN_OVERHEAD], rcx
    add rdx, rcx
    add [r8 + CALL_NESTED_OVERHEAD], rdx
    mov ecx, eax /* histogram_bucket() */
    shr ecx, 3
    or ecx, 1
    bsr ecx, ecx
    shr eax, cl
    lea eax, [rax + rcx * 8]
    inc qword ptr [r10 + rax * 8 + TALLY_HISTOGRAM]
.endm

/* rax: the Site. */
open_stub stub_leave
    save r10, SAVED_R10
    mov r10, rax
    save rax, SAVED_SPARE + 8
    read_clock
    save rax, SAVED_TICKS
    find_lane r10, .Lleave_in_c
    lea rcx, [rsp + THUNK_SP]
    cmp rcx, [r8 + CALL_SP]
    jne .Lleave_in_c
    mov r10, [r8 + CALL_TALLY]
    mov rcx, [r8 + CALL_SITE]
    cmp byte ptr [rcx + SITE_ACTS_AT_LEAVE], 0
    jne .Lleave_in_c

    /* The duration must be neither the shortest nor the longest so far, and be short enough that nothing needs packing or clamping. */
    sub rax, [r8 + CALL_START]
    cmp rax, [r10 + TALLY_SHORTEST]
    jb .Lleave_in_c
    cmp rax, [r10 + TALLY_LONGEST]
    ja .Lleave_in_c
    mov rcx, [r8 + CALL_NESTED_OVERHEAD]
    or rcx, rax
    shr rcx, 30
    jnz .Lleave_in_c
    cmp [r8 + CALL_IS_WANTED], cl
    je .Lunmatched
    cmp [r10 + TALLY_QUOTA], ecx
    je .Lpast_quota

    mov rcx, [r9 + LANE_CHUNK]
    mov edx, [rcx + CHUNK_USED]
    lea rcx, [rcx + rdx + CHUNK_BYTES]
    add edx, [r8 + CALL_PAYLOAD_SIZE]
    add edx, RECORD_SIZE
    cmp edx, CHUNK_CAPACITY
    ja .Lleave_in_c
    save edx, SAVED_SPARE /* what the chunk will have used */
    dec dword ptr [r10 + TALLY_QUOTA]
    prefetchw [rcx + PREFETCH_AHEAD]
    mov [rcx + RECORD_DURATION], rax
    mov rdx, [r8 + CALL_START]
    mov [rcx + RECORD_START], rdx
    mov rdx, [r8 + CALL_CHILDREN]
    add rdx, [r8 + CALL_CHILDREN_OVERHEAD]
    sub rdx, [r8 + CALL_NESTED_OVERHEAD]
    mov [rcx + RECORD_CALLEES], rdx
    mov edx, [r8 + CALL_NESTED_OVERHEAD]
    add edx, [rip + recording + RECORDING_INNER_COST]
    mov [rcx + RECORD_OVERHEAD], edx
    mov edx, [r8 + CALL_TID]
    mov [rcx + RECORD_TID], edx
    movzx edx, byte ptr [r8 + CALL_IS_RECURSIVE]
    shl edx, RECORD_RECURSIVE_BIT
    or edx, [r10 + TALLY_PROBE] /* the other bits are 0: level 0, RECORD_RETURNED, and no trigger */
    mov [rcx + RECORD_PROBE], edx
    movzx edx, word ptr [r8 + CALL_DEPTH]
    shl edx, 16
    add edx, [r8 + CALL_PAYLOAD_SIZE]
    add edx, RECORD_SIZE
    mov [rcx], edx
    mov edx, [r8 + CALL_PAYLOAD_SIZE]
    test edx, edx
    jnz .Lcopy_payload

.Lcommit:
    add_to_tallies
    mov rcx, [r9 + LANE_CHUNK]
    restore edx, SAVED_SPARE
    mov [r9 + LANE_TOP], r8
    mov [rcx + CHUNK_USED], edx

.Ldepart:
    cmp word ptr [r8 + CALL_DEPTH], 0
    jne .Lcharge_caller
    restore r10, SAVED_R10
    return fence=nop

/* charge_caller() in open_call.h, for the call in r8. */
.Lcharge_caller:
    mov ecx, [rip + recording + RECORDING_NESTING_COST]
    add [r10 + TALLY_ACTION_COST], rcx
    restore r10, SAVED_R10
    mov r9, [r8 + CALL_INNER]
    mov rcx, [r9 + CALL_START]
    sub rcx, [r9 + CALL_ARRIVAL]
    sub rcx, [rsp + HOME + SAVED_TICKS]
    read_clock
    add rax, rcx
    js 1f
    add [r8 + CALL_CHILDREN_OVERHEAD], rax
    add [r8 + CALL_NESTED_OVERHEAD], rax
1:  return

.Lcopy_payload:
    prefetchw [rcx + PREFETCH_AHEAD + 64]
    mov r10, [r8 + CALL_STAGING]
1:  mov rax, [r10 + rdx - 8]
    mov [rcx + rdx + RECORD_SIZE - 8], rax
    sub edx, 8
    jnz 1b
    mov rax, [rcx + RECORD_DURATION]
    mov r10, [r8 + CALL_TALLY]
    jmp .Lcommit

.Lunmatched:
    inc qword ptr [r10 + TALLY_UNMATCHED]
    jmp .Lskip

/* Only a call that is not slow, has captured nothing and is not the next to be drawn is passed over here. */
.Lpast_quota:
    cmp rax, [r10 + TALLY_THRESHOLD]
    jae .Lleave_in_c
    cmp [r8 + CALL_PAYLOAD_SIZE], ecx
    jne .Lleave_in_c
    cmp [r10 + TALLY_GAP], ecx
    je .Lleave_in_c
    dec dword ptr [r10 + TALLY_GAP]
.Lskip:
    add_to_tallies
    mov [r9 + LANE_TOP], r8
    inc qword ptr [r10 + TALLY_SKIPPED]
    jmp .Ldepart

.Lleave_in_c:
    restore rcx, SAVED_SPARE + 8
    hand_over call_leave
    .seh_endproc

/* A transparent probe's routine, which always hands over to C, and keeps the flags as well as the registers. */
.macro watch name, handler
begin \name
    lea rsp, [rsp - FRAME]
    .seh_stackalloc FRAME
    .seh_endprologue
    each_argument save
    mov rcx, rax
    lahf
    seto al
    save eax, SAVED_SPARE
    save_ticks_for_c
    save r10, SAVED_R10
    save_for_c
    save_for_stack_walk
    lea rdx, [rsp + HOME]
    lea r8, [rip + \handler]
    call call_aligned
    restore_after_c
    restore rcx, SAVED_START
    jrcxz 1f
    read_clock
    mov [rcx], rax
1:  restore eax, SAVED_SPARE
    add al, 127 /* overflows if al is 1 */
    sahf
    return
    .seh_endproc
.endm

watch stub_watch_entry, call_enter
watch stub_watch_exit, call_exit

/* Hand-written code may call a leaf with the stack misaligned, which compiled code cannot take.
 * Calls r8(rcx, rdx). */
begin call_aligned
    push rbp
    .seh_pushreg rbp
    mov rbp, rsp
    .seh_setframe rbp, 0
    .seh_endprologue
    and rsp, -16
    sub rsp, 0x20
    call r8
    nop
    lea rsp, [rbp]
    pop rbp
    ret
    .seh_endproc
