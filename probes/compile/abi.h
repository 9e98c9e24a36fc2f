/* abi.h: where a call's arguments and result are to be found in its CallState. symbol_signature() numbers
 * the slots, by Microsoft's or the Itanium rules; this adds the aggregates of __vectorcall. */
#ifndef PROBES_COMPILE_ABI_H
#define PROBES_COMPILE_ABI_H

#include "probes/compile/resolve.h"

enum { ABI_MOST_PARTS = 4 };

typedef struct {
    bool by_pointer; /* what is there is the value's address */
    bool
        on_stack; /* 8 bytes at entry_sp + offsets[0]; else the parts are at these offsets of the CallState */
    uint32_t part_count, part_size; /* the value is its parts joined; with one part, its low bytes */
    uint32_t offsets[ABI_MOST_PARTS];
    int32_t displacement; /* from the address, if `by_pointer` */
} ValuePlace;

/* False if the target's types are not known. At a point, its variables are the parameters. */
bool abi_signature(const ProbeTarget *target, TypeTable *types, SymbolSignature *signature);
/* At entry. `index` counts `this`. Past the last parameter, it is one of a variadic function's extras.
 * A parameter that is VALUE_ABSENT is nowhere: check that first. */
ValuePlace abi_parameter(TypeTable *types, const SymbolSignature *signature, size_t index);
/* At leave. A hidden result pointer comes back in RAX, so it need not be carried from entry. */
ValuePlace abi_result(TypeTable *types, const SymbolSignature *signature);
/* For a function without a signature: the argument in this position, and the result. */
ValuePlace abi_slot(uint32_t slot, bool in_xmm);
ValuePlace abi_result_register(bool in_xmm);
/* At a point: any register, by its number as a location. */
ValuePlace abi_point_register(uint32_t number);

#endif
