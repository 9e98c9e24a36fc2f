/* demangle.h: decorated Microsoft and Itanium names as C++. */
#ifndef SYMBOLS_NAMES_DEMANGLE_H
#define SYMBOLS_NAMES_DEMANGLE_H

#include "base/arena.h"
#include "symbols/types/types.h"

typedef struct {
    const char *name;       /* qualified, without parameters */
    const char *parameters; /* "char const *,int"; NULL unless it is a function */
    const char *result;     /* NULL if the name does not tell */
    bool has_this;          /* for Itanium, a guess from the name's scope */
    bool is_const;
    bool is_itanium;
    CallingConvention convention;
} Demangled;

/* Whether the name looks decorated at all; much cheaper than trying. */
bool demangle_applies(const char *decorated);
/* The result's strings live in `arena`. */
bool demangle(Arena *arena, const char *decorated, Demangled *result);
/* Whether a method of this qualified name is a constructor, a destructor or a conversion. */
bool demangle_has_no_result(Str name);
/* Whether a name, decorated or not, is that of an exception handler's block. */
bool demangle_is_funclet(Str name);

#endif
