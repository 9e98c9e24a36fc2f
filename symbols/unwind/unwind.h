/* unwind.h: the x64 stack unwinder, for this process or another.
 * It calls no library, allocates nothing, uses no vector register and under 1 KB of stack, and trusts
 * neither the stack nor the unwind data: all memory is reached through an UnwindSource. */
#ifndef SYMBOLS_UNWIND_UNWIND_H
#define SYMBOLS_UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Registers go by their machine numbers, which is also their order in a CONTEXT, from Rax on. */
enum { UNWIND_RSP = 4, UNWIND_RBP = 5, UNWIND_REGISTER_COUNT = 16 };

/* A RUNTIME_FUNCTION: offsets from the base of its image or table. */
typedef struct {
    uint32_t begin, end, info;
} UnwindFunction;

/* Each callback returns false for what is not there. */
typedef struct {
    void *user;
    bool (*read_stack)(void *user, uint64_t address, uint64_t *value);
    /* Code, function tables and unwind data, at most 12 bytes at a time. */
    bool (*read_image)(void *user, uint64_t address, void *bytes, size_t size);
    bool (*find_function)(void *user, uint64_t address, uint64_t *base, UnwindFunction *function);
    bool is_x86; /* the code is 32-bit, and read_stack reads 4 bytes; not for the functions of this file */
} UnwindSource;

typedef struct {
    uint64_t rip;
    uint64_t registers[UNWIND_REGISTER_COUNT];
    bool at_return; /* rip is a return address, rather than where the thread was interrupted */
} UnwindFrame;

/* Turns a frame into its caller's; rip is 0 past the outermost one. False if it cannot. */
bool unwind_step(const UnwindSource *source, UnwindFrame *frame);

/* Stores frame->rip and the return addresses above it, and gives their number. `complete` says whether
 * they reach the thread's start. */
uint32_t unwind_walk(const UnwindSource *source, UnwindFrame *frame, uint64_t *addresses, uint32_t capacity,
                     bool *complete);

/* For a find_function callback: looks `offset` up among `count` sorted entries at the address `table`. */
bool unwind_search_table(const UnwindSource *source, uint64_t table, uint32_t count, uint32_t offset,
                         UnwindFunction *function);

/* The fast way. Nearly every frame can be left knowing only rsp and rbp, by a rule that depends on the
 * return address alone; cache it for as long as that code stays loaded. No rule is all zeros. */
typedef enum {
    UNWIND_RULE_FROM_RSP = 1,
    UNWIND_RULE_FROM_RBP,
    UNWIND_RULE_FULL, /* rules drop the other registers, so start again from the top with unwind_walk() */
    UNWIND_RULE_STOP, /* no usable unwind data: the stack is cut here */
} UnwindRuleKind;

typedef struct {
    int32_t return_offset; /* of the next return address, from the register that `kind` names */
    int16_t rbp_offset;    /* of the caller's rbp, from that return address; 0 if rbp is unchanged */
    uint16_t kind;
} UnwindRule;

/* Never calls read_stack. */
UnwindRule unwind_rule_for(const UnwindSource *source, uint64_t return_address);

/* Applies a FROM_RSP or FROM_RBP rule to the calling thread's own stack, which ends at `stack_base`.
 * `rsp` is as it will be once the call has returned. False if that would leave the stack. */
static inline bool unwind_rule_apply(UnwindRule rule, uint64_t stack_base, uint64_t *rip, uint64_t *rsp,
                                     uint64_t *rbp) {
    uint64_t slot = (rule.kind == UNWIND_RULE_FROM_RBP ? *rbp : *rsp) + (uint64_t)rule.return_offset;
    if (slot < *rsp || slot > stack_base - 8) {
        return false;
    }
    if (rule.rbp_offset != 0) {
        uint64_t saved = slot + (uint64_t)rule.rbp_offset;
        if (saved < *rsp || saved > stack_base - 8) {
            return false;
        }
        *rbp = *(const uint64_t *)(uintptr_t)saved;
    }
    *rip = *(const uint64_t *)(uintptr_t)slot;
    *rsp = slot + 8;
    return true;
}

#endif
