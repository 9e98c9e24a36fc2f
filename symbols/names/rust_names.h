/* rust_names.h: Rust's usual mangling, which is Itanium's with a hash and with escapes for punctuation. */
#ifndef SYMBOLS_NAMES_RUST_NAMES_H
#define SYMBOLS_NAMES_RUST_NAMES_H

#include "base/arena.h"

/* The path as in the source, without the hash; NULL if `decorated` is not such a name. */
const char *rust_demangle(Arena *arena, const char *decorated);

#endif
