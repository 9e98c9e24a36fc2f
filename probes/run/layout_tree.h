/* layout_tree.h: a layout is checked once and becomes a tree with its keys already in JSON, which format.c
 * walks for each call. */
#ifndef PROBES_RUN_LAYOUT_TREE_H
#define PROBES_RUN_LAYOUT_TREE_H

#include "base/arena.h"
#include "probes/run/format.h"
#include "probes/shared/layout.h"

typedef struct {
    uint64_t value;
    Str json;
    size_t position;
} NamedValue;

typedef struct Node {
    LayoutKind kind;
    Str key;    /* "name": with its quotes, if it is a member */
    Str ending; /* of a display, as JSON */
    uint16_t offset, count, stride;
    uint8_t size, first_bit, bits;
    bool is_signed, cut, at_leave;
    size_t values; /* how many it prints, at most */
    struct Node *child, *next;
    NamedValue *names; /* sorted */
} Node;

struct CaptureLayout {
    Arena arena;
    Node *first;
};

#endif
