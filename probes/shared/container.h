/* container.h: what a type is read as, if not as a plain struct. */
#ifndef PROBES_SHARED_CONTAINER_H
#define PROBES_SHARED_CONTAINER_H

typedef enum {
    CONTAINER_NONE,
    CONTAINER_STRING,
    CONTAINER_POINTER,
    CONTAINER_SEQUENCE, /* any number of items of one type; those of a map are pairs */
    CONTAINER_VALUE,    /* stands for its one part, which may be absent */
    CONTAINER_VARIANT,  /* holds one of its parts */
    CONTAINER_TUPLE,
    CONTAINER_RECORD /* a struct with computed fields, or a line of text that sums it up */
} ContainerKind;

#endif
