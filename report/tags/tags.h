/* tags.h: rules that give a stack a plain name, such as "antivirus" or "allocator". They come from
 * WPA's .stacktags files and from a built-in set, which yields to any rule from a file.
 *
 * A stack has one tag. Match each distinct function once, then fold a stack from its leaf outwards:
 *
 *     const Tag *tag = NULL;
 *     for (each frame, leaf first) tag = tag_prefer(tag, tags_match(tags, module, function));
 *
 * Loaded tags are read-only, so threads may share them. */
#ifndef REPORT_TAGS_TAGS_H
#define REPORT_TAGS_TAGS_H

#include "base/error.h"
#include "base/vector.h"

typedef struct {
    const char *name; /* nested tags are joined by backslashes, as in WPA */
    int64_t priority;
} Tag;

typedef struct Tags Tags;

/* The rules of `paths`, which may be NULL, and then the built-in ones. */
Tags *tags_load(const StringList *paths, Error *error);
/* Adds the rules in the text of one file, which errors call `name`. */
bool tags_add(Tags *tags, const char *name, Str text, Error *error);
/* Accepts NULL. */
void tags_free(Tags *tags);

/* NULL if no rule covers the frame. Either name may be NULL. */
const Tag *tags_match(const Tags *tags, const char *module, const char *function);

/* The higher priority wins, and of equals the tag nearer to the leaf. */
static inline const Tag *tag_prefer(const Tag *inner, const Tag *outer) {
    return !inner || (outer && outer->priority > inner->priority) ? outer : inner;
}

#endif
