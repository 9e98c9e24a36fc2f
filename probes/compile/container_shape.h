/* container_shape.h: the types that are read for what they hold: Windows' counted strings, and the strings,
 * vectors and smart pointers of Microsoft's, GNU's and LLVM's C++ libraries. */
#ifndef PROBES_COMPILE_CONTAINER_SHAPE_H
#define PROBES_COMPILE_CONTAINER_SHAPE_H

#include "symbols/types/types.h"

enum { INLINE_STRING_BYTES = 16, DECLARED_STRING_SIZE = 32 };

typedef enum { CONTAINER_NONE, CONTAINER_STRING, CONTAINER_VECTOR, CONTAINER_POINTER } ContainerKind;

typedef struct {
    ContainerKind kind;
    TypeId item;       /* of a string: 1 or 2 bytes wide */
    TypeMember begin;  /* points to the first item */
    TypeMember extent; /* a string's length; the address past a vector's last item */
    TypeMember capacity;
    bool has_inline_buffer; /* below a capacity of INLINE_STRING_BYTES, `begin` is the text itself */
    bool extent_in_bytes;
} Container;

Container container_of(TypeTable *types, TypeId type);

#endif
