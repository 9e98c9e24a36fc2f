/* containers.h: text_of(), container_size(), container_item(), container_part() and class_of() for a C
 * script. Each is a _Generic over the script's types. The branches for containers run the programs of
 * container_write_program(). */
#ifndef SCRIPTS_C_CONTAINERS_H
#define SCRIPTS_C_CONTAINERS_H

#include "scripts/c/types.h"

/* Writes those that the script names. */
void c_containers_write(CTypes *types);

#endif
