/* file_platform.h: what file.c needs from each platform. */
#ifndef BASE_FILE_PLATFORM_H
#define BASE_FILE_PLATFORM_H

#include "base/file.h"

/* A file's writer locks this byte, far past any end, since on Windows a lock also keeps readers out. */
#define FILE_LOCKED_BYTE (INT64_C(1) << 62)

/* For file_draft_keep(). If anything fails, `path` keeps the rights it has. */
void file_copy_rights(const char *path, const StringList *sources);
bool folder_create_one(const char *path);
/* Also removes a link to a folder. */
bool folder_remove_empty(const char *path);
bool folder_list_unsorted(Arena *arena, const char *path, StringList *paths);

#endif
