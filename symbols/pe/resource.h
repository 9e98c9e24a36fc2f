/* resource.h: an image's resources. */
#ifndef SYMBOLS_PE_RESOURCE_H
#define SYMBOLS_PE_RESOURCE_H

#include "symbols/pe/pe.h"

/* The bytes from the start of the first resource of a type on; empty if there is none. The type is a number,
 * unless `type_name` is given. */
ByteSpan pe_resource(const PeImage *image, uint32_t type, const char *type_name);

#endif
