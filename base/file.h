/* file.h: files and folders by UTF-8 path, of any length. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/arena.h"
#include "base/byte_reader.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

typedef struct {
    bool exists, is_folder;
    uint64_t size;
    int64_t modified_ns; /* since 1970 */
} FileInfo;

FileInfo file_info(const char *path);
bool file_exists(const char *path);

/* The whole file, read-only. An empty file gives an empty span. */
bool file_map(const char *path, ByteSpan *bytes, Error *error);
void file_unmap(ByteSpan *bytes);
/* Takes a mapping's pages out of this process's working set. They come back when they are read. */
void file_release_pages(ByteSpan mapped);
/* These append the file as decode_text() and decode_text_lossy() do, and refuse more than 256 MB. */
bool file_read_text(const char *path, Text *out, Error *error);
bool file_read_text_lossy(const char *path, Text *out, Error *error);
/* Writes under a temporary name and renames, so that `path` is never left partly written. */
bool file_write_all(const char *path, const void *bytes, size_t size, Error *error);

typedef struct File File;
typedef enum {
    FILE_TO_READ,
    FILE_TO_WRITE,        /* created or emptied */
    FILE_TO_WRITE_PRIVATE /* must not exist yet; only its owner can read it */
} FileUse;

File *file_open(const char *path, FileUse use, Error *error);
/* Unbuffered; appends. */
bool file_write(File *file, const void *bytes, size_t size, Error *error);
/* False unless all `size` bytes are there. */
bool file_read_at(File *file, uint64_t offset, void *out, size_t size);
void file_close(File *file);

/* Whether some process has it open through file_open(FILE_TO_WRITE...). Windows, Wine and Linux see each
 * other's files so, but only through a file system that passes locks on. */
bool file_is_being_written(const char *path);

/* Replaces `to` if it exists. On Windows, both wait up to 2 s for a file that another program has open. */
bool file_rename(const char *from, const char *to, Error *error);
bool file_remove(const char *path);
char *file_absolute_path(Arena *arena, const char *path);

/* With any missing parents. */
bool folder_create(const char *path, Error *error);
/* Appends the full paths of the folder's entries, sorted by name. */
bool folder_list(Arena *arena, const char *path, StringList *paths, Error *error);
/* With all that it holds; links are removed, not followed. */
bool folder_remove(const char *path);

#ifdef _WIN32
/* Must not exist yet. Only its owner and the system can read what is put in it. */
bool folder_create_private(const char *path, Error *error);
/* For Win32 calls: absolute and \\?\-prefixed where the length needs it. The caller frees it. */
wchar_t *file_wide_path(const char *path);
#endif

#endif
