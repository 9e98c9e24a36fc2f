/* machine.h: steps through x64 code without running it, from a state of which only a part is known. It
 * follows what moves addresses about: loads, stores, additions and the stack. Any other result is unknown. */
#ifndef SYMBOLS_FLOW_MACHINE_H
#define SYMBOLS_FLOW_MACHINE_H

#include "symbols/flow/listing.h"

typedef struct {
    void *user;
    /* Returns how many bytes from `address` on could be read. */
    size_t (*read)(void *user, uint64_t address, void *bytes, size_t size);
} MachineMemory;

typedef struct {
    uint64_t value;
    uint64_t loaded_from; /* the address, if it came straight from memory; else 0 */
    bool is_known;
} MachineValue;

typedef struct {
    uint64_t address, size;
    MachineValue content;
} MachineStore;

enum { MACHINE_REGISTERS = 16, MACHINE_MOST_STORES = 96 };

/* It can be copied, to follow both ways of a branch. */
typedef struct {
    const MachineMemory *memory;
    uint64_t rip;
    MachineValue registers[MACHINE_REGISTERS];
    MachineValue zero_flag;
    MachineStore stores[MACHINE_MOST_STORES]; /* they hide what is in the memory, which never changes */
    size_t store_count;
} Machine;

typedef enum {
    MACHINE_WENT_ON,
    MACHINE_MAY_BRANCH, /* it went on, but might as well have gone to `other_rip` */
    MACHINE_CALLED,     /* `rip` is the callee, or 0 if that is not known */
    MACHINE_JUMPED,
    MACHINE_RETURNED,
    MACHINE_TRAPPED, /* no program goes on from here */
    MACHINE_IS_LOST
} MachineStep;

/* As a call returns: of `registers`, only those that a callee must keep are taken. */
void machine_start(Machine *machine, const MachineMemory *memory, uint64_t rip, const uint64_t *registers);
void machine_forget(Machine *machine, uint32_t registers);
MachineStep machine_step(Machine *machine, uint64_t *other_rip);
/* At a function's entry: goes back to its caller as if it had run. */
MachineStep machine_skip_function(Machine *machine);

#endif
