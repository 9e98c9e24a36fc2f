/* formula.h: a container's formulas go through the probe compiler. Only their names mean other things: the
 * fields of one object, and its template arguments. */
#ifndef PROBES_COMPILE_FORMULA_H
#define PROBES_COMPILE_FORMULA_H

#include "probes/compile/compiler.h"

struct FormulaScope {
    const Container *container;
    Operand self;       /* the container, or one of its nodes */
    uint8_t index_slot; /* holds $i */
};

/* Whether `name` is the pattern, with template arguments for its stars. A last star takes all that are left.
 */
bool template_matches(const char *pattern, const char *name, Str arguments[MOST_TEMPLATE_ARGUMENTS],
                      size_t *count);

/* `text` must outlive the formula. */
bool formula_parse(Arena *arena, const char *text, Formula *formula, Error *error);
/* `slot` is above those of the scope. */
bool compile_formula(Compiler *compiler, FormulaScope scope, Formula formula, uint8_t slot, Operand *result);
/* load_number(), for a formula's result. */
bool formula_number(Compiler *compiler, Formula formula, Operand *result, uint8_t slot);
/* compile_expression(), while the compiler has a scope. */
bool compile_in_scope(Compiler *compiler, const Expression *node, uint8_t slot, Hint hint, Operand *result);

/* A type as C++ spells it, which may use $T1 and the like. TYPE_ID_NONE if the PDB has none. */
TypeId formula_type(TypeTable *types, const Container *container, Str name);
/* Before version 20, libc++ keeps many a field in a pair with an empty class. Anything else is left as it is.
 */
TypeMember compressed_first(TypeTable *types, TypeMember field);

#endif
