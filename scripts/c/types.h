/* types.h: the target's types as C declarations. A struct gets its true size, and those of its fields that
 * the script names, each at its true offset; so C++ classes and any packing come out right. */
#ifndef SCRIPTS_C_TYPES_H
#define SCRIPTS_C_TYPES_H

#include "scripts/common/lookup.h"

typedef struct {
    BindRequest *request;
    TypeTable *table;
    const StrMap *names; /* in the script */
    Text *out;

    IntMap progress;
    VECTOR(TypeId) pending, structs;
    StrMap all_fields; /* of the structs that were written, for suggestions */
} CTypes;

/* The C name of any type is this, with its TypeId. */
#define C_TYPE_NAME "sonde_type_%u"

/* Writes the type, if it is not there yet, so that a value of it can be declared. */
void c_types_write(CTypes *types, TypeId id);
/* Writes the structs that the others point to, and the readers of the containers among them all. */
void c_types_finish(CTypes *types);
/* Writes `const char *sonde_name_of_ID(long long)`. */
void c_types_write_enum_names(CTypes *types, TypeId id);
void c_types_free(CTypes *types);

#endif
