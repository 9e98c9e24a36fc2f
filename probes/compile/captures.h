/* captures.h: what the files that compile captures share. */
#ifndef PROBES_COMPILE_CAPTURES_H
#define PROBES_COMPILE_CAPTURES_H

#include "probes/compile/compiler.h"
#include "probes/shared/layout.h"

enum { DEEPEST_CAPTURE = 12 };

typedef struct Heading Heading;

/* Where in a captured value the walk has come to. */
typedef struct {
    uint64_t origin; /* the operand offset from which the layout's offsets count */
    uint64_t end;    /* the operand offset at which the block ends */
    uint8_t free_slot;
    unsigned depth, sequences;
    bool overlaid;          /* in a union, where a pointer may be no pointer */
    bool follows_pointers;  /* a smart pointer here is shown as what it points to */
    bool in_display;        /* only the value's own display is wanted, if it has one */
    const Heading *heading; /* for the record that comes next, which is then shown by its fields */
} Walk;

/* A member that goes before a record's fields. */
struct Heading {
    void (*write)(Compiler *compiler, Operand record, Walk walk);
    const void *context;
    bool is_incomplete; /* the object has more fields than the record */
};

static inline void put_u8(Compiler *compiler, uint64_t value) {
    text_bytes(&compiler->layout, &(uint8_t){(uint8_t)value}, 1);
}

static inline void put_u16(Compiler *compiler, uint64_t value) {
    text_bytes(&compiler->layout, &(uint16_t){(uint16_t)value}, 2);
}

static inline void put_name(Compiler *compiler, Str name) {
    name = str_slice(name, 0, UINT16_MAX);
    put_u16(compiler, name.size);
    text_append(&compiler->layout, name);
}

static inline void put_kind(Compiler *compiler, LayoutKind kind) {
    compiler->layout_values++;
    put_u8(compiler, kind);
}

/* Past these, program_fit() will fail and smaller limits be tried, so there is no use in going on. */
static inline bool is_overfull(const Compiler *compiler) {
    return compiler->layout_values > LAYOUT_MOST_VALUES || compiler->block_bytes > PROBE_MOST_BYTES ||
           compiler->code[compiler->half].count > MOST_INSTRUCTIONS;
}

/* captures.c. A value that is not within a block already. */
void capture_whole(Compiler *compiler, Operand operand, Walk walk);

/* capture_objects.c. Each returns false, having written nothing, for a value that is not of its kind. */
bool capture_by_rule(Compiler *compiler, Operand operand, Walk walk);
bool capture_real_class(Compiler *compiler, Operand operand, Walk walk);
/* This one is within a block. */
bool describe_function_pointer(Compiler *compiler, Operand operand, const Walk *walk);

#endif
