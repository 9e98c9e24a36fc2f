/* Copied into the target and called there with a Bootstrap (agent_link.c). Loads the agent and jumps to
 * its start routine, so that no frame of this stays on the stack; or reports why it could not. */
#include "probes/shared/teb.h"

.intel_syntax noprefix
.section .rdata, "dr"

#define ERROR 0x00
#define REQUESTED 0x08
#define LOAD_LIBRARY 0x40
#define GET_PROC_ADDRESS 0x48
#define SET_EVENT 0x50
#define START_NAME 0x58
#define PATH 0x78

.globl bootstrap_begin, bootstrap_end
bootstrap_begin:
    push rbx
    sub rsp, 0x20
    mov rbx, rcx
    lea rcx, [rbx + PATH]
    call [rbx + LOAD_LIBRARY]
    test rax, rax
    jz 1f
    mov rcx, rax
    lea rdx, [rbx + START_NAME]
    call [rbx + GET_PROC_ADDRESS]
    mov rcx, rbx
    test rax, rax
    jnz 2f
1:  mov eax, gs:[TEB_LAST_ERROR]
    mov rcx, [rbx + REQUESTED]
    mov [rbx + ERROR], eax
    mov rax, [rbx + SET_EVENT]
2:  add rsp, 0x20
    pop rbx
    jmp rax
bootstrap_end:
