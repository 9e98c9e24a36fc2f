/* container_shape.h: a rule (container_rule.h) as it applies to one type. Captures and conditions compile its
 * formulas in line, and scripts get them as programs of their own, so all three read a container alike. */
#ifndef PROBES_COMPILE_CONTAINER_SHAPE_H
#define PROBES_COMPILE_CONTAINER_SHAPE_H

#include "probes/compile/container_rule.h"
#include "probes/language/spec.h"
#include "symbols/types/types.h"

enum { MOST_TEMPLATE_ARGUMENTS = 64 };

/* One of a rule's expressions. */
typedef struct {
    const char *text;
    const Expression *root; /* NULL if the rule has none */
} Formula;

typedef struct {
    const char *name;
    Formula value, condition;
    TypeId type;       /* of a reference, what it refers to */
    TypeMember member; /* its place, if it has no `value` */
    bool is_computed;  /* it has no address */
} ContainerPart;

/* Each piece's `name` is the text before its value. The last has no value. */
typedef struct {
    const ContainerPart *pieces;
    size_t piece_count;
} ContainerDisplay;

typedef enum { WALK_ARRAY, WALK_INDEXED, WALK_LIST, WALK_TREE } ContainerWalk;

typedef struct {
    ContainerKind kind;
    const ContainerRule *rule;
    TypeMember self; /* what the formulas are about: the whole, or the member that it only wraps */
    const Str *arguments;
    size_t argument_count;

    Formula first, count, end, item;
    TypeId item_type; /* of a string: 1 or 2 bytes wide */
    bool item_is_computed;
    TypeMember first_field, end_field; /* the type is 0 unless the formula is just a field */
    ContainerWalk walk;
    TypeId node_type;
    uint32_t next_offset, left_offset;

    const ContainerPart *parts;
    size_t part_count;
    const ContainerDisplay *displays;
    size_t display_count;
    Formula chosen_display;

    const char *problem; /* what of a .natvis rule is not used, for the user; or NULL */
} Container;

/* Never NULL; it lasts as long as the table. */
const Container *container_of(TypeTable *types, TypeId type);
/* NULL if it has none of that name. */
const ContainerPart *container_part_named(const Container *container, Str name);

/* What a program computes: the count, the address of the text or of an item, or from here on a part. */
enum { QUERY_COUNT, QUERY_ITEM, QUERY_FIRST_PART };

/* Appends a program for probe_query() (probes/run/evaluate.h). */
void container_write_program(TypeTable *types, TypeId type, size_t query, Text *out);

#endif
