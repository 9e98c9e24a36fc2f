/* file_draft.h: a file that is written piece by piece under a temporary name and then renamed, so that its
 * path is never left partly written. */
#ifndef BASE_FILE_DRAFT_H
#define BASE_FILE_DRAFT_H

#include "base/file.h"

typedef struct FileDraft FileDraft;

FileDraft *file_draft_open(const char *path, FileUse use, Error *error);
/* A failure is told by file_draft_keep(). */
void file_draft_write(FileDraft *draft, Str bytes);
/* Each of these ends the draft. A file made from `sources` shares their secrets, so unless there are none it
 * gets the rights that all of them have. */
bool file_draft_keep(FileDraft *draft, const StringList *sources, Error *error);
void file_draft_discard(FileDraft *draft);

#endif
