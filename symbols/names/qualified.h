/* qualified.h: C++ names with scopes, such as `geo::Mesh<a::b>::draw`. */
#ifndef SYMBOLS_NAMES_QUALIFIED_H
#define SYMBOLS_NAMES_QUALIFIED_H

#include "base/str.h"

typedef struct {
    Str scope; /* empty if there is none */
    Str own;
} QualifiedName;

/* Splits at the last `::` that is not inside brackets or the name of an operator. */
QualifiedName qualified_split(Str name);

#endif
