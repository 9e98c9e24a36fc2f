/* shorten.h: makes C++ names readable, and text fit a column of a terminal. */
#ifndef REPORT_TABLE_SHORTEN_H
#define REPORT_TABLE_SHORTEN_H

#include "base/arena.h"
#include "base/text.h"

/* A name longer than this is shortened even where there is room for it. */
enum { LONGEST_READABLE_NAME = 80 };

/* In terminal columns, of which East Asian characters take two. */
size_t shorten_width_of(Str text);
/* Puts `*` for the template arguments and parameters of a long name, innermost first, so that what is left
 * is a pattern which matches it. */
const char *shorten_name(Arena *arena, const char *name);

/* These replace each text that is wider than `width`, and number those that would then look alike.
 * Names, which may follow the lines of a tree, lose only what is in their brackets. */
void shorten_names(Arena *arena, const char **names, size_t count, size_t width);
/* "a < b < c" loses its last callers, and other text its middle. */
void shorten_texts(Arena *arena, const char **texts, size_t count, size_t width);

#endif
