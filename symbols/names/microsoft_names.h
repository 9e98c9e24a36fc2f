/* microsoft_names.h: the two halves of the reader of Microsoft's decorated names, which call each other:
 * microsoft_names.c reads names and whole symbols, microsoft_types.c reads types. Results are spelled as
 * MSVC spells them in a PDB, so that a function has one name with and without its PDB. */
#ifndef SYMBOLS_NAMES_MICROSOFT_NAMES_H
#define SYMBOLS_NAMES_MICROSOFT_NAMES_H

#include "symbols/names/demangle.h"

enum { MS_BACK_REFERENCES = 10 };

/* A declaration is `before`, the declared name, then `after`. */
typedef struct {
    const char *before, *after;
    bool is_enum;
} MsType;

/* A digit stands for an earlier name, or for an earlier parameter's type. A template starts afresh. */
typedef struct {
    const char *names[MS_BACK_REFERENCES];
    MsType types[MS_BACK_REFERENCES];
    size_t name_count, type_count;
} MsMemory;

/* After a failure nothing more is consumed, and every result is some harmless string. */
typedef struct {
    const char *at;
    Arena arena;
    MsMemory memory;
    size_t allocated;
    int depth;
    bool failed;
} MsReader;

typedef struct {
    MsType result; /* empty for a constructor or destructor */
    const char *parameters, *qualifiers;
    CallingConvention convention;
} MsFunction;

bool microsoft_demangle(Arena *arena, const char *decorated, Demangled *result);

char ms_take(MsReader *reader);
bool ms_accept(MsReader *reader, const char *prefix);
const char *ms_fail(MsReader *reader);
/* Pair with `reader->depth--`. */
void ms_descend(MsReader *reader);
#define MS_JOIN(reader, ...) ms_join(reader, (const char *const[]){__VA_ARGS__, NULL})
const char *ms_join(MsReader *reader, const char *const *parts);
int64_t ms_number(MsReader *reader);
const char *ms_number_text(MsReader *reader);
const char *ms_type_name(MsReader *reader);
/* A whole symbol inside another; gives its name. */
const char *ms_nested_symbol(MsReader *reader);

MsType ms_type(MsReader *reader);
/* Skips the modifiers of a pointer, and gives " const" and the like. */
const char *ms_qualifiers(MsReader *reader);
MsFunction ms_function(MsReader *reader, bool has_this);
/* With their angle brackets. */
const char *ms_template_arguments(MsReader *reader);

#endif
