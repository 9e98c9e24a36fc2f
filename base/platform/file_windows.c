#include "base/file_platform.h"
#include "base/path.h"
#include "base/utf.h"

#include <windows.h>

#include <sddl.h>

enum { LARGEST_TRANSFER = 1 << 30, LONGEST_PLAIN_PATH = MAX_PATH - 13, LONGEST_RETRY_MS = 2000 };
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define FILETIME_OF_1970 INT64_C(116444736000000000)

struct File {
    HANDLE handle;
    char *path;
};

char *file_absolute_path(Arena *arena, const char *path) {
    wchar_t *relative = utf16_from_utf8(str_from(path));
    DWORD capacity = GetFullPathNameW(relative, 0, NULL, NULL);
    wchar_t *full = NEW_ARRAY(wchar_t, capacity + 1);
    Text text = {0};
    utf8_from_wide(&text, GetFullPathNameW(relative, capacity, full, NULL) ? full : relative);
    char *absolute = arena_str(arena, text_str(&text));
    text_free(&text);
    free(full);
    free(relative);
    return absolute;
}

wchar_t *file_wide_path(const char *path) {
    Arena arena = {0};
    const char *full = file_absolute_path(&arena, path);
    if (strlen(full) > LONGEST_PLAIN_PATH && !str_starts_with(str_from(full), STR("\\\\?\\"))) {
        bool is_share = str_starts_with(str_from(full), STR("\\\\"));
        full = arena_printf(&arena, "\\\\?\\%s%s", is_share ? "UNC" : "", full + is_share);
    }
    wchar_t *wide = utf16_from_utf8(str_from(full));
    arena_free(&arena);
    return wide;
}

/* Frees a path without disturbing the error of the call that used it. */
static bool release(wchar_t *path, BOOL result) {
    DWORD code = GetLastError();
    free(path);
    SetLastError(code);
    return result;
}

FileInfo file_info(const char *path) {
    WIN32_FILE_ATTRIBUTE_DATA data;
    wchar_t *wide = file_wide_path(path);
    if (!release(wide, GetFileAttributesExW(wide, GetFileExInfoStandard, &data))) {
        return (FileInfo){0};
    }
    int64_t written = (int64_t)data.ftLastWriteTime.dwHighDateTime << 32 | data.ftLastWriteTime.dwLowDateTime;
    return (FileInfo){true, (data.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0,
                      (uint64_t)data.nFileSizeHigh << 32 | data.nFileSizeLow,
                      (int64_t)((uint64_t)(written - FILETIME_OF_1970) * 100)};
}

bool file_map(const char *path, ByteSpan *bytes, Error *error) {
    *bytes = (ByteSpan){0};
    File *file = file_open(path, FILE_TO_READ, error);
    if (!file) {
        return file_info(path).is_folder && error_set(error, "%s is not a file. Name a file.", path);
    }
    LARGE_INTEGER size = {0};
    bool mapped = GetFileSizeEx(file->handle, &size);
    HANDLE section = size.QuadPart ? CreateFileMappingW(file->handle, NULL, PAGE_READONLY, 0, 0, NULL) : NULL;
    const void *view = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0) : NULL;
    mapped = (mapped && (view || !size.QuadPart)) || error_system(error, "cannot read %s", path);
    if (view) {
        *bytes = span_of(view, (size_t)size.QuadPart);
    }
    if (section) {
        CloseHandle(section);
    }
    file_close(file);
    return mapped;
}

void file_release_pages(ByteSpan mapped) {
    /* On pages that are not locked, this is its documented effect. */
    VirtualUnlock((void *)mapped.data, mapped.size);
}

void file_unmap(ByteSpan *bytes) {
    if (bytes->data) {
        UnmapViewOfFile(bytes->data);
    }
    *bytes = (ByteSpan){0};
}

/* Names the user, not "the owner": an elevated process's files belong to Administrators, and the
 * user's ordinary prompt must still read them. The caller frees the result with LocalFree. */
static PSECURITY_DESCRIPTOR describe_user_only(bool for_folder) {
    union {
        TOKEN_USER token;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } user;
    HANDLE token = NULL;
    DWORD size = 0;
    char *sid = NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        return NULL;
    }
    if (GetTokenInformation(token, TokenUser, &user, sizeof user, &size) &&
        ConvertSidToStringSidA(user.token.User.Sid, &sid)) {
        Text rule = {0};
        text_printf(&rule, "O:%s", sid); /* or an elevated process would make Administrators the owner */
        text_printf(&rule, for_folder ? "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)" : "D:P(A;;FA;;;%s)", sid);
        ConvertStringSecurityDescriptorToSecurityDescriptorA(rule.data, SDDL_REVISION_1, &descriptor, NULL);
        text_free(&rule);
        LocalFree(sid);
    }
    CloseHandle(token);
    return descriptor;
}

bool folder_create_private(const char *path, Error *error) {
    SECURITY_ATTRIBUTES security = {sizeof security, describe_user_only(true), FALSE};
    wchar_t *wide = file_wide_path(path);
    bool created = release(wide, security.lpSecurityDescriptor && CreateDirectoryW(wide, &security));
    if (!created) {
        error_system(error, "cannot create %s", path);
    }
    LocalFree(security.lpSecurityDescriptor);
    return created;
}

/* Windows' own rules of sharing keep other writers out. The lock is for those who cannot see them: Linux,
 * and another Wine on the same machine. */
static BOOL lock_for_writer(HANDLE handle, DWORD flags) {
    OVERLAPPED at = {.OffsetHigh = (DWORD)(FILE_LOCKED_BYTE >> 32)};
    return LockFileEx(handle, flags | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &at);
}

File *file_open(const char *path, FileUse use, Error *error) {
    static const DWORD dispositions[] = {[FILE_TO_READ] = OPEN_EXISTING,
                                         [FILE_TO_WRITE] = CREATE_ALWAYS,
                                         [FILE_TO_WRITE_PRIVATE] = CREATE_NEW};
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    HANDLE handle = INVALID_HANDLE_VALUE;
    wchar_t *wide = file_wide_path(path);
    if (use == FILE_TO_WRITE_PRIVATE) {
        security.lpSecurityDescriptor = describe_user_only(false);
    }
    if (use != FILE_TO_WRITE_PRIVATE || security.lpSecurityDescriptor) {
        bool reads = use == FILE_TO_READ;
        handle = CreateFileW(wide, reads ? GENERIC_READ : GENERIC_WRITE, reads ? SHARE_ALL : FILE_SHARE_READ,
                             &security, dispositions[use], FILE_ATTRIBUTE_NORMAL, NULL);
    }
    bool opened = release(wide, handle != INVALID_HANDLE_VALUE);
    if (!opened) {
        error_system(error, "cannot %s %s", use == FILE_TO_READ ? "open" : "create", path);
    }
    if (security.lpSecurityDescriptor) {
        LocalFree(security.lpSecurityDescriptor);
    }
    if (opened && use != FILE_TO_READ) {
        lock_for_writer(handle, LOCKFILE_EXCLUSIVE_LOCK);
    }
    File *file = opened ? NEW(File) : NULL;
    if (file) {
        *file = (File){handle, memory_copy(path, strlen(path) + 1)};
    }
    return file;
}

bool file_write(File *file, const void *bytes, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        DWORD written = 0;
        DWORD wanted = (DWORD)MIN(size - done, LARGEST_TRANSFER);
        if (!WriteFile(file->handle, (const char *)bytes + done, wanted, &written, NULL) || !written) {
            return error_system(error, "cannot write %s", file->path);
        }
        done += written;
    }
    return true;
}

bool file_read_at(File *file, uint64_t offset, void *out, size_t size) {
    for (size_t done = 0; done < size;) {
        OVERLAPPED at = {.Offset = (DWORD)(offset + done), .OffsetHigh = (DWORD)((offset + done) >> 32)};
        DWORD got = 0;
        DWORD wanted = (DWORD)MIN(size - done, LARGEST_TRANSFER);
        if (!ReadFile(file->handle, (char *)out + done, wanted, &got, &at) || !got) {
            return false;
        }
        done += got;
    }
    return true;
}

void file_close(File *file) {
    if (file) {
        CloseHandle(file->handle);
        free(file->path);
        free(file);
    }
}

bool file_is_being_written(const char *path) {
    wchar_t *wide = file_wide_path(path);
    HANDLE handle =
        CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, OPEN_EXISTING, 0, NULL);
    if (!release(wide, handle != INVALID_HANDLE_VALUE)) {
        return GetLastError() == ERROR_SHARING_VIOLATION;
    }
    bool is_locked = !lock_for_writer(handle, 0) && GetLastError() == ERROR_LOCK_VIOLATION;
    CloseHandle(handle);
    return is_locked;
}

/* Who may do what with a file, as a security descriptor; empty if that cannot be read. */
static Text read_rights(const char *path) {
    Text rights = {0};
    DWORD size = 0;
    wchar_t *wide = file_wide_path(path);
    GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    if (size && !GetFileSecurityW(wide, DACL_SECURITY_INFORMATION, text_extend(&rights, size), size, &size)) {
        text_truncate(&rights, 0);
    }
    free(wide);
    return rights;
}

void file_copy_rights(const char *path, const StringList *sources) {
    Text rights = read_rights(sources->items[0]);
    bool are_same = rights.size;
    for (size_t i = 1; are_same && i < sources->count; i++) {
        Text other = read_rights(sources->items[i]);
        are_same = str_equal(text_str(&rights), text_str(&other));
        text_free(&other);
    }
    if (are_same) {
        wchar_t *wide = file_wide_path(path);
        SetFileSecurityW(wide, DACL_SECURITY_INFORMATION, rights.data);
        free(wide);
    }
    text_free(&rights);
}

/* Virus scanners and indexers open a new file for a moment, and renaming or deleting it fails meanwhile.
 * After such a failure this waits, longer each time, and returns whether to try again. A folder or a
 * read-only file at `target` gives the same error for good. */
static bool wait_to_retry(const wchar_t *target, DWORD *waited_ms) {
    DWORD code = GetLastError();
    if ((code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION) || *waited_ms >= LONGEST_RETRY_MS) {
        return false;
    }
    DWORD attributes = GetFileAttributesW(target);
    if (attributes != INVALID_FILE_ATTRIBUTES &&
        attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) {
        SetLastError(code);
        return false;
    }
    DWORD pause_ms = MIN(*waited_ms + 1, 100);
    Sleep(pause_ms);
    *waited_ms += pause_ms;
    return true;
}

bool file_rename(const char *from, const char *to, Error *error) {
    wchar_t *wide_from = file_wide_path(from);
    wchar_t *wide_to = file_wide_path(to);
    DWORD waited_ms = 0;
    BOOL moved = FALSE;
    do {
        moved = MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING);
    } while (!moved && wait_to_retry(wide_to, &waited_ms));
    return release(wide_from, release(wide_to, moved)) || error_system(error, "cannot write %s", to);
}

bool file_remove(const char *path) {
    wchar_t *wide = file_wide_path(path);
    DWORD waited_ms = 0;
    BOOL removed = FALSE;
    do {
        removed = DeleteFileW(wide);
    } while (!removed && wait_to_retry(wide, &waited_ms));
    return release(wide, removed);
}

bool folder_create_one(const char *path) {
    wchar_t *wide = file_wide_path(path);
    return release(wide, CreateDirectoryW(wide, NULL)) ||
           (GetLastError() == ERROR_ALREADY_EXISTS && file_info(path).is_folder);
}

bool folder_remove_empty(const char *path) {
    wchar_t *wide = file_wide_path(path);
    return release(wide, RemoveDirectoryW(wide));
}

bool folder_list_unsorted(Arena *arena, const char *path, StringList *paths) {
    WIN32_FIND_DATAW entry;
    wchar_t *pattern = file_wide_path(path_join(arena, str_from(path), STR("*")));
    HANDLE search = FindFirstFileW(pattern, &entry);
    if (!release(pattern, search != INVALID_HANDLE_VALUE)) {
        return GetLastError() == ERROR_FILE_NOT_FOUND; /* an empty drive has not even "." */
    }
    Text name = {0};
    do {
        if (wcscmp(entry.cFileName, L".") != 0 && wcscmp(entry.cFileName, L"..") != 0) {
            text_truncate(&name, 0);
            utf8_from_wide(&name, entry.cFileName);
            vector_push(paths, path_join(arena, str_from(path), text_str(&name)));
        }
    } while (FindNextFileW(search, &entry));
    text_free(&name);
    FindClose(search);
    return true;
}
