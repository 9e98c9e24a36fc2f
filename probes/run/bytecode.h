/* bytecode.h: the instructions of a program, and the bytes that they write.
 *
 * A program is its ProbeProgram head, the enter half, the leave half (each ends in OP_END), then its
 * literal texts. It works on 64-bit slots, each of which may be null; null in gives null out. A number
 * in a slot is widened to 64 bits, and a real one is a double. A text is an address in one slot and, if
 * it is counted, a length in the next. Programs come from the controller and are trusted.
 *
 * The output is a sequence of items, the same for every call:
 *     a block    0 if it is null; else 1 and its bytes
 *     a text     u16 ITEM_NULL_TEXT; else u16 length, with ITEM_CUT_TEXT if there was more, and characters */
#ifndef PROBES_RUN_BYTECODE_H
#define PROBES_RUN_BYTECODE_H

#include "probes/run/evaluate.h"
#include "probes/shared/operator.h"

enum { MACHINE_SLOTS = 64, ITEM_CUT_TEXT = 0x8000, ITEM_NULL_TEXT = 0xFFFF, LONGEST_COMPARED_TEXT = 32768 };
enum { LONGEST_MEASURED_TEXT = 1 << 20 };

/* Below, `to` and `from` stand for the slots that they number, and `value` for the instruction's own. */
typedef enum {
    OP_END,
    OP_REQUIRE, /* drops the call unless `from` is true */

    OP_CONSTANT,        /* to = value */
    OP_NULL,            /* to = null */
    OP_REGISTER,        /* to = the 8 bytes at offset `value` of the CallState */
    OP_GATHER,          /* the same for `size` bytes, put at byte `count` of the slots from `to` on */
    OP_LOAD,            /* to = the `size` bytes at address from + value */
    OP_EXTRACT,         /* to = the `size` bytes at byte `value` of the slots from `from` on */
    OP_OFFSET,          /* to = from + value */
    OP_BITS,            /* to = `size` bits of `from`, starting at bit `count` */
    OP_CARRY,           /* carried[count] = from; carried[0] has a bit for each that is null */
    OP_RESTORE,         /* to = carried[count] */
    OP_NULL_IF_UNWOUND, /* to = null, if the call was unwound */

    OP_INTEGER, /* to = to OPERATION from, in `size` bytes; `count` is the Operator */
    OP_REAL,    /* the same for doubles, rounded to a float if `size` is 4 */
    OP_CONVERT, /* to = from; `count` is the Conversion */
    OP_TEST,    /* to = from != 0 */
    OP_IS_NULL, /* to = `from` is null or 0 */
    OP_SKIP_IF, /* skips `count` instructions if `from` equals `value` */
    OP_LOGIC,   /* to = `value` if `from` is; else null if either is; else `from`. Ends && (0) or || (1) */
    OP_SELECT,  /* to = to ? from : the slot after `from` */

    OP_BOUND,         /* to = null, unless it is below `from` */
    OP_NULL_UNLESS,   /* to = null, unless `from` is true */
    OP_CASE,          /* skips `count` instructions unless `from` is `value`. A choice has cases 0, 1, 2... */
    OP_REPEAT_UNLESS, /* goes `count` instructions back from the next, unless `from` is true or null */

    /* These walk a list or tree (nodes.h) that starts at `from`. The slot after that stands for no node. */
    OP_NODE,        /* to = the node at position `to` */
    OP_COUNT_NODES, /* to = how many there are */

    /* These look in the `limit` AddressRanges at offset `literal` of the program. */
    OP_FIND_RANGE, /* to = the position of the one that holds `from`, else `limit` */
    OP_UNDER,      /* to = one of them holds a call that is on the stack */

    /* These read a text of characters of `size` bytes at `from`, no longer than `limit` characters. */
    OP_EQUAL_LITERAL, /* to = it equals the `count` characters at offset `literal` of the program */
    OP_MATCH_LITERAL, /* the same for a wildcard */
    OP_EQUAL_TEXT,    /* to = it equals the counted text at `to` */
    OP_TEXT_LENGTH,   /* to = its length; null past LONGEST_MEASURED_TEXT */
    OP_EMIT_TEXT,     /* an item of at most `count` characters */

    OP_EMIT_SLOTS, /* an item of the `count` bytes at byte `value` of the slots from `from` on */
    OP_EMIT_MEMORY /* an item of the `count` bytes at address from + value */
} Opcode;

typedef enum {
    CONVERT_FLOAT_TO_DOUBLE,
    CONVERT_DOUBLE_TO_FLOAT,
    CONVERT_INTEGER_TO_DOUBLE,
    CONVERT_DOUBLE_TO_INTEGER
} Conversion;

enum {
    FLAG_SIGNED = 1,
    FLAG_COUNTED = 2,        /* the text at `from` has its length in the next slot, and may hold NULs */
    FLAG_TO_ENDS_AT_NUL = 4, /* the length of the text at `to` is only its limit */
    FLAG_TREE = 8
};

typedef struct {
    uint64_t begin, end;
} AddressRange;

typedef struct {
    uint8_t opcode, to, from, size, flags;
    uint16_t count;
    union {
        uint64_t value;
        struct {
            uint32_t limit, literal;
        };
        struct {
            uint32_t next, left; /* the offsets of a node's pointers; in a tree, `next` is the right */
        };
    };
} Instruction;

_Static_assert(sizeof(Instruction) == 16 && sizeof(ProbeProgram) == 16, "a program's parts are 8-aligned");

#endif
