/* container_rule.h: how to read the types of one name, in expressions over their fields. Sonde's own rules
 * and those of .natvis files have this one form.
 *
 * In an expression, $T1, $T2... are the template arguments that the stars of `type` matched, and $i is the
 * position of an item. */
#ifndef PROBES_COMPILE_CONTAINER_RULE_H
#define PROBES_COMPILE_CONTAINER_RULE_H

#include "base/str.h"
#include "base/vector.h"
#include "probes/shared/container.h"

typedef struct {
    const char *name, *value;
    const char *condition; /* NULL for always */
} RulePart;

typedef struct {
    const char *type; /* NULL if it only carries the problem of a whole file */
    ContainerKind kind;

    /* A pointer to the first character or item, to a list's first node or to a tree's root. For a pointer,
     * the field that holds it; for a variant, the field in which all its alternatives lie. */
    const char *first;
    /* How many characters or items there are, or which alternative. Text without it ends at a NUL. */
    const char *count;
    /* The end of the items, in place of `count`; in a tree, the node that stands for none. */
    const char *end;
    /* Fields of a node. A list has `next`, and a tree has `left` as well, with `next` for the right. */
    const char *next, *left;
    /* The item in a node; without `first`, the item at $i. For a tuple, the name that each part has. */
    const char *item;
    bool is_map;
    bool if_only_declared; /* it knows the fields' places, for a PDB that does not give them */
    bool last_part_first;  /* of a tuple */

    const RulePart *parts;
    size_t part_count;
    /* Each `value` is text with {EXPRESSION} in it. The first whose condition holds is shown. */
    const RulePart *displays;
    size_t display_count;

    const char *origin;  /* a .natvis file; NULL for Sonde's own */
    const char *problem; /* what was left out of it, as not understood; or NULL */
} ContainerRule;

typedef VECTOR(ContainerRule) ContainerRuleList;

/* library_rules.c. Of those that match a name, the first whose fields are all there applies. */
const ContainerRule *library_rules(size_t *count);

#endif
