/* layout.h: how a layout says what the items of a program (probes/run/bytecode.h) mean. Traces hold layouts,
 * so these numbers never change.
 *
 * A layout is a sequence of captures: u8 half (0 enter, 1 leave), a name, a node. A name is a u16 length
 * and UTF-8. A node is a u8 LayoutKind and what its comment lists. An `offset` is a u16, within the
 * innermost block. */
#ifndef PROBES_SHARED_LAYOUT_H
#define PROBES_SHARED_LAYOUT_H

typedef enum {
    LAYOUT_NULL,
    LAYOUT_BLOCK,      /* u16 size, a node. Takes a block item, in which that node finds its bytes */
    LAYOUT_TEXT,       /* u8 width. Takes a text item */
    LAYOUT_VECTOR,     /* u16 count, a node. Takes a block with the size, then the node `count` times */
    LAYOUT_UNSIGNED,   /* offset, u8 size, u8 first bit, u8 bits */
    LAYOUT_SIGNED,     /* the same */
    LAYOUT_BOOL,       /* the same */
    LAYOUT_POINTER,    /* the same */
    LAYOUT_REAL,       /* the same */
    LAYOUT_ENUM,       /* the same, u8 signed, u16 count, and that many of: u64 value, a name */
    LAYOUT_CHARACTERS, /* offset, u16 count, u8 width, u8 cut */
    LAYOUT_ARRAY,      /* offset, u16 count, u16 stride, u8 cut, a node whose offsets are from each element */
    LAYOUT_OBJECT,     /* u16 count, u8 cut, and that many of: a name, a node */
    LAYOUT_BYTES,      /* Takes a text item of width 1 */
    LAYOUT_TUPLE,      /* u16 count, and that many nodes */
    LAYOUT_CHOICE,     /* the same. Takes a block of one byte, then only the node that it numbers */
    LAYOUT_DISPLAY,    /* u16 count, that many of: a name, a node; and a name. All make one text */
    LAYOUT_NAME,       /* as LAYOUT_ENUM, but a value without a name is null */
    LAYOUT_FUNCTION    /* as LAYOUT_ENUM, but a value without a name is a pointer */
} LayoutKind;

enum { LAYOUT_DEEPEST = 48, LAYOUT_MOST_VALUES = 16384 /* in one call, with arrays unrolled */ };

#endif
