/* span.h: what a site inside a function does to a span, which is the time from one line to another.
 * probes/points/span_marks.c chooses the marks, and agent/call/span.c acts on them. */
#ifndef PROBES_SHARED_SPAN_H
#define PROBES_SHARED_SPAN_H

#include <stdbool.h>
#include <stdint.h>

/* Marks at one instruction act in this order. */
typedef enum {
    SPAN_NONE,
    SPAN_FORGET, /* the function or the inlined copy begins, so a span that is open is an earlier call's */
    SPAN_END,
    SPAN_START, /* anew, if one is open */
    SPAN_GO_ON  /* at the head of a loop that the span encloses: it starts unless it is open */
} SpanRole;

typedef struct {
    uint32_t first_line, last_line;
    uint32_t copy; /* as in a SymbolPlace */
    /* One call of the function is told from another by its caller's stack pointer, which is this far from
     * this register. */
    int32_t frame_offset;
    uint8_t frame_register;
    uint8_t role;
} SpanMark;

/* The `tail_depth` of an OpenCall that is a span. */
enum { ENDS_AT_LINE = UINT8_MAX - 1 };

static inline bool span_role_starts(unsigned role) {
    return role >= SPAN_START;
}

#endif
