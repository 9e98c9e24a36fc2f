/* function_name.h: the FUNCTION of a probe against the names of functions. Spaces never count. */
#ifndef PROBES_LANGUAGE_FUNCTION_NAME_H
#define PROBES_LANGUAGE_FUNCTION_NAME_H

#include "base/arena.h"

Str name_without_spaces(Arena *arena, Str name);
bool names_equal(Str a, Str b);
/* `pattern` has no spaces. */
bool name_matches(Str pattern, Str name);

typedef struct {
    Str name;
    Str types; /* "(int, char *)" and any "const" after it; empty if there are none */
} OverloadName;

/* Splits off a last "(TYPES)", unless it is the name of operator(). */
OverloadName overload_name_split(Str function);
/* Whether typed "(TYPES)" stand for those that a PDB gives; `const` and `struct` may be left out. */
bool overload_types_match(Str typed, Str actual, bool exactly);

/* The names that `name` may stand for inside a function, innermost first: in a::B::f, they are a::B::name,
 * a::name and name. */
typedef struct {
    Str scope, name;
    bool done;
    char text[512];
} ScopedName;

ScopedName scoped_name(const char *function, Str name);
/* `candidate` lasts until the next call. */
bool scoped_name_next(ScopedName *scoped, Str *candidate);

#endif
