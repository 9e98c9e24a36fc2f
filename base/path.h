/* path.h: the parts of a path, by its text alone. Both kinds of slash separate, on every platform,
 * since traces and PDBs hold Windows paths wherever they are read. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include "base/arena.h"
#include "base/text.h"

Str path_name(Str path);      /* C:\a\b.dll gives b.dll */
Str path_stem(Str path);      /* b */
Str path_extension(Str path); /* .dll */
Str path_folder(Str path);    /* C:\a; "." if the path names none */
char *path_join(Arena *arena, Str folder, Str name);
/* In lower case, with forward slashes. */
void path_append_comparable(Text *out, Str path);
/* Whether a pattern with wildcards names this module or program. Case does not count, in any alphabet, and
 * the extension may be left out. Folders in `name` count only if the pattern has some: they are its last. */
bool path_name_matches(Str pattern, Str name);

#endif
