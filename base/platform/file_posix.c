#include "base/file_platform.h"
#include "base/path.h"
#include "base/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct File {
    int descriptor;
    char *path;
};

FileInfo file_info(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return (FileInfo){0};
    }
    return (FileInfo){true, S_ISDIR(status.st_mode), (uint64_t)status.st_size,
                      status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec};
}

bool file_map(const char *path, ByteSpan *bytes, Error *error) {
    *bytes = (ByteSpan){0};
    File *file = file_open(path, FILE_TO_READ, error);
    if (!file) {
        return false;
    }
    struct stat status;
    bool mapped = (fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode)) ||
                  error_set(error, "%s is not a file. Name a file.", path);
    if (mapped && status.st_size > 0) {
        void *view = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
        mapped = view != MAP_FAILED || error_system(error, "cannot read %s", path);
        *bytes = mapped ? span_of(view, (size_t)status.st_size) : *bytes;
    }
    file_close(file);
    return mapped;
}

void file_unmap(ByteSpan *bytes) {
    if (bytes->data) {
        munmap((void *)bytes->data, bytes->size);
    }
    *bytes = (ByteSpan){0};
}

void file_release_pages(ByteSpan mapped) {
    madvise((void *)mapped.data, mapped.size, MADV_DONTNEED);
}

/* Wine, Samba and NFS turn Windows' locks into this kind, and none of them into flock()'s. */
static struct flock writers_lock(short type) {
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = FILE_LOCKED_BYTE, .l_len = 1};
}

File *file_open(const char *path, FileUse use, Error *error) {
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    static const int flags[] = {[FILE_TO_READ] = O_RDONLY | O_NONBLOCK,
                                [FILE_TO_WRITE] = O_WRONLY | O_CREAT | O_TRUNC,
                                [FILE_TO_WRITE_PRIVATE] = O_WRONLY | O_CREAT | O_EXCL};
    int descriptor = open(path, flags[use] | O_CLOEXEC, use == FILE_TO_WRITE_PRIVATE ? 0600 : 0666);
    if (descriptor < 0) {
        error_system(error, "cannot %s %s", use == FILE_TO_READ ? "open" : "create", path);
        return NULL;
    }
    if (use != FILE_TO_READ) {
        struct flock lock = writers_lock(F_WRLCK);
        fcntl(descriptor, F_OFD_SETLK, &lock);
    }
    File *file = NEW(File);
    *file = (File){descriptor, memory_copy(path, strlen(path) + 1)};
    return file;
}

bool file_write(File *file, const void *bytes, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) {
            return error_system(error, "cannot write %s", file->path);
        }
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool file_read_at(File *file, uint64_t offset, void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (got <= 0) {
            return false;
        }
        done += (size_t)got;
    }
    return true;
}

void file_close(File *file) {
    if (file) {
        close(file->descriptor);
        free(file->path);
        free(file);
    }
}

bool file_is_being_written(const char *path) {
    File *file = file_open(path, FILE_TO_READ, NULL);
    struct flock lock = writers_lock(F_RDLCK);
    bool is_locked = file && fcntl(file->descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    file_close(file);
    return is_locked;
}

void file_copy_rights(const char *path, const StringList *sources) {
    mode_t mode = 0666;
    gid_t group = 0;
    for (size_t i = 0; i < sources->count; i++) {
        struct stat source;
        if (stat(sources->items[i], &source) != 0) {
            return;
        }
        mode &= source.st_mode & (i && source.st_gid != group ? ~(mode_t)S_IRWXG : ~(mode_t)0);
        group = source.st_gid;
    }
    /* What the sources' group may do must not be granted to another group. */
    if (mode & S_IRWXG && chown(path, (uid_t)-1, group) != 0) {
        mode &= ~(mode_t)S_IRWXG;
    }
    chmod(path, mode | S_IRUSR | S_IWUSR);
}

bool file_rename(const char *from, const char *to, Error *error) {
    return rename(from, to) == 0 || error_system(error, "cannot write %s", to);
}

bool file_remove(const char *path) {
    return unlink(path) == 0;
}

char *file_absolute_path(Arena *arena, const char *path) {
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = path_join(arena, str_from(folder), str_from(path));
    free(folder);
    return absolute;
}

bool folder_create_one(const char *path) {
    return mkdir(path, 0777) == 0 || (errno == EEXIST && file_info(path).is_folder);
}

bool folder_remove_empty(const char *path) {
    return rmdir(path) == 0;
}

bool folder_list_unsorted(Arena *arena, const char *path, StringList *paths) {
    DIR *folder = opendir(path);
    if (!folder) {
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            vector_push(paths, path_join(arena, str_from(path), str_from(entry->d_name)));
        }
    }
    closedir(folder);
    return true;
}
