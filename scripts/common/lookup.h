/* lookup.h: the target's types, globals and parameters, by the names that a script gives. A name is looked
 * for in the scopes around the probed function, in its module and then in the script's others, unless it
 * starts with MODULE!. */
#ifndef SCRIPTS_COMMON_LOOKUP_H
#define SCRIPTS_COMMON_LOOKUP_H

#include "scripts/common/script.h"

/* `name` may end in stars. TYPE_ID_NONE if there is no such type. */
TypeId lookup_type(BindRequest *request, Str name);
/* A global without a type is taken for a pointer-sized number. */
bool lookup_global(BindRequest *request, Str name, TypeId *type, uint64_t *address);
bool lookup_constant(BindRequest *request, Str name, int64_t *value);
/* These say that there is none, with the nearest names. They return false. */
bool lookup_type_error(BindRequest *request, Str name, uint32_t line, Error *error);
bool lookup_global_error(BindRequest *request, Str name, uint32_t line, Error *error);

typedef struct {
    const char *name;
    TypeId type;
    Place place;
} CallValue;

size_t lookup_parameter_count(const BindRequest *request);
/* One without a name is called argN. */
CallValue lookup_parameter(BindRequest *request, size_t index, Arena *arena);
/* Needs a signature. */
CallValue lookup_result(BindRequest *request);

typedef VECTOR(TypeMember) FieldList;

/* Appends the fields of a struct and of its bases that are not virtual, each name once. */
void lookup_fields(TypeTable *types, TypeId id, FieldList *fields);

typedef struct ClassFamily ClassFamily;

/* The classes of the probed module that an object of this type may really have; NULL if it has no vtable. */
const ClassFamily *lookup_family(BindRequest *request, TypeId id);
/* TYPE_ID_NONE in a family that is too large for the fields of each class to be loaded. */
TypeId lookup_family_member(BindRequest *request, const ClassFamily *family, size_t index);

#endif
