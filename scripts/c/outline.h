/* outline.h: a C script as a list of top-level items. Each probed function has its own `Call`, and each
 * module its own types, so the script is compiled in units: some handlers, with the items they use. */
#ifndef SCRIPTS_C_OUTLINE_H
#define SCRIPTS_C_OUTLINE_H

#include "scripts/common/script.h"

typedef enum { ITEM_DIRECTIVE, ITEM_DECLARATION, ITEM_FUNCTION, ITEM_HANDLER } ItemKind;

typedef struct {
    ItemKind kind;
    const Word *first, *end;
    const Word *body; /* the brace that opens a function's or a handler's */
    size_t handler;
    VECTOR(Str) names; /* those it declares */
} Item;

struct COutline {
    VECTOR(Item) items;
    StrMap declared;   /* by any item */
    bool needs_target; /* its end and exception handlers do, so they are compiled with every probe */
    StrMap units;      /* by all that went into them, to a CompiledUnit */
};

/* Fills in the script's outline and handlers. */
bool c_outline_read(Script *script, Error *error);
void c_outline_free(COutline *outline);

/* `chosen` has a flag for each item. Adds the directives and all that the chosen items use, and puts every
 * name in them into `names`. */
void c_outline_close_over(const COutline *outline, bool *chosen, StrMap *names);

#endif
