/* unwind_info.h: UNWIND_INFO, after Microsoft's "x64 exception handling":
 *
 *   byte 0  version (3 bits), flags (5 bits)     byte 2  number of 2-byte slots
 *   byte 1  size of the prolog                   byte 3  frame register (4 bits), its offset / 16
 *
 * The slots describe the prolog, last instruction first: the offset just past the instruction, an operation
 * (4 bits) and its argument (4 bits), with larger operands in the next slots. A chained record ends, at an
 * even slot, in the RUNTIME_FUNCTION of the code whose frame it shares. Version 2 starts with slots that
 * locate the epilogs. No version says how far an epilog has got, so its instructions are read. */
#ifndef SYMBOLS_UNWIND_UNWIND_INFO_H
#define SYMBOLS_UNWIND_UNWIND_INFO_H

enum {
    OP_PUSH,
    OP_ALLOCATE_LARGE,
    OP_ALLOCATE_SMALL,
    OP_SET_FRAME,
    OP_SAVE,
    OP_SAVE_FAR,
    OP_EPILOG,
    OP_SPARE,
    OP_SAVE_XMM,
    OP_SAVE_XMM_FAR,
    OP_MACHINE_FRAME,
};

enum { FLAG_HANDLERS = 3, FLAG_CHAINED = 4, INDIRECT_ENTRY = 1, MAX_CHAIN_LENGTH = 32 };

#endif
