/* rust_names.h: Rust's two manglings. Each function gives the path as in the source, without any hash, or
 * NULL if `decorated` is not such a name. */
#ifndef SYMBOLS_NAMES_RUST_NAMES_H
#define SYMBOLS_NAMES_RUST_NAMES_H

#include "base/arena.h"

/* The older one, which is Itanium's with a hash and with escapes for punctuation. */
const char *rust_demangle(Arena *arena, const char *decorated);
/* `v0`, which also has the arguments of generics. */
const char *rust_v0_demangle(Arena *arena, const char *decorated);

#endif
