/* The routine that the thunk of a probe that only counts calls. A count belongs to one lane, so adding to it needs
 * no lock, and threads share no cache line. */
#include "agent/call/stub_macros.inc"

/* The thunk's home slots, above the return address. */
#define KEPT_RAX 8
#define KEPT_RCX 16
#define KEPT_RDX 24

/* rax: the Site. This is find_lane in two registers, and without regard to the clock. */
begin stub_count
    .seh_endprologue
    mov [rsp + KEPT_RCX], rcx
    mov [rsp + KEPT_RDX], rdx
    mov ecx, [rax + SITE_RECORDING]
    cmp ecx, [rip + recording + RECORDING_ID]
    jne .Ldone
    mov rcx, [rip + recording + RECORDING_STATE]
    test byte ptr [rcx], 1 /* of the states, only that of recording is odd */
    jz .Ldone
    mov rdx, gs:[TEB_STACK_BASE]
    imul ecx, edx, LANE_HASH
    shr ecx, 32 - LANE_BUCKET_BITS
    lea rdx, [rip + lane_buckets]
    mov rcx, [rdx + rcx * 8]
    mov rdx, gs:[TEB_STACK_BASE]
.Lcheck_lane:
    test rcx, rcx
    jz .Lin_c
    cmp rdx, [rcx + LANE_STACK_BASE]
    jne .Lnext_lane
    mov rdx, gs:[TEB_THREAD_ID]
    cmp rdx, [rcx + LANE_TID] /* and `is_busy`, which follows it */
    jne .Lin_c
    mov edx, [rax + SITE_PROBE]
    cmp edx, [rcx + LANE_COUNT_CAPACITY]
    jae .Lin_c
    mov rcx, [rcx + LANE_COUNTS]
    inc qword ptr [rcx + rdx * 8 + COUNTS_CALLS]
.Ldone:
    mov rax, [rsp + KEPT_RAX]
    mov rcx, [rsp + KEPT_RCX]
    mov rdx, [rsp + KEPT_RDX]
    ret
.Lnext_lane:
    mov rcx, [rcx + LANE_NEXT_IN_BUCKET]
    jmp .Lcheck_lane
.Lwithout_lane:
    imul edx, [rax + SITE_PROBE], RING_PROBE_SIZE
    add rdx, [rip + recording + RECORDING_RING]
    lock inc qword ptr [rdx + RING_COUNTED_APART]
    jmp .Ldone
.Lin_c:
    cmp byte ptr [rax + SITE_IS_ON_SMALL_STACK], 0
    jne .Lwithout_lane
    mov rcx, [rsp + KEPT_RCX]
    mov rdx, [rsp + KEPT_RDX]
    jmp count_in_c
    .seh_endproc

open_stub count_in_c
    save r10, SAVED_R10
    mov rcx, rax
    hand_over call_count
    .seh_endproc
