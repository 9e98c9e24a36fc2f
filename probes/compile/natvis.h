/* natvis.h: Visual Studio's .natvis files, as rules for containers. */
#ifndef PROBES_COMPILE_NATVIS_H
#define PROBES_COMPILE_NATVIS_H

#include "base/arena.h"
#include "base/error.h"
#include "probes/compile/container_rule.h"
#include "symbols/types/types.h"

/* Appends the rules of a file's decoded text. They live in the arena. An element that is not understood is
 * named in its rule's `problem`; only text that is no .natvis at all is an error. */
bool natvis_parse(Arena *arena, const char *name, Str text, ContainerRuleList *rules, Error *error);

/* Reads a file of --natvis for the rest of the process's life. Call it before any probe is compiled. */
bool natvis_give(const char *path, Error *error);
const ContainerRuleList *natvis_given(void);
/* The rules in the PDB that defines a struct. They last as long as the table. */
ContainerRuleList natvis_embedded(TypeTable *types, TypeId type);

/* natvis_expressions.c. `value` if the condition holds, else `otherwise`. Either of those may be NULL. */
const char *natvis_choose(Arena *arena, const char *condition, const char *value, const char *otherwise);

/* An expression and its format specifier, as in `data,[length]su`. */
typedef struct {
    const char *value;     /* with C++'s casts written as C's */
    const char *length;    /* or NULL */
    const char *character; /* "char" or "wchar_t" if the specifier is one for text; else NULL */
    Str style;             /* the specifier without the length */
} NatvisExpression;

NatvisExpression natvis_expression(Arena *arena, Str text);
/* As an expression of the probe language; NULL if the specifier is not understood. */
const char *natvis_value(Arena *arena, Str text);
/* Takes from a DisplayString the text up to its next {EXPRESSION} as `name`, and that, if any, as `value`. */
bool natvis_next_piece(Arena *arena, const char **text, RulePart *piece, Error *error);

#endif
